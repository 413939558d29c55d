//go:build unix

package disk

import (
	"io/fs"
	"syscall"
)

// blockBytes is the unit in which stat counts, on any file system.
const blockBytes = 512

// Taken returns the room that a file takes on its disk, and the number that its hard links share, or 0 if that is unknown.
func Taken(info fs.FileInfo) (bytes int64, inode uint64) {
	stat := info.Sys().(*syscall.Stat_t)
	return stat.Blocks * blockBytes, stat.Ino
}
