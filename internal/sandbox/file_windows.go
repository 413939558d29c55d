package sandbox

import "io/fs"

// identityOf is never needed, as no host runs on Windows.
func identityOf(fs.FileInfo) Identity { return Identity{} }
