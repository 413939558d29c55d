package disk

import "io/fs"

// Taken knows only a file's length here.
func Taken(info fs.FileInfo) (bytes int64, inode uint64) { return info.Size(), 0 }
