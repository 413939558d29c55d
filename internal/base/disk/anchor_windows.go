package disk

import "io/fs"

// unlinked is never so, as Windows refuses to delete a file that is open.
func unlinked(fs.FileInfo) bool { return false }
