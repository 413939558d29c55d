//go:build linux || darwin

package disk

import (
	"io/fs"
	"syscall"
)

func unlinked(open fs.FileInfo) bool { return open.Sys().(*syscall.Stat_t).Nlink == 0 }
