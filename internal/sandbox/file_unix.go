//go:build unix

package sandbox

import (
	"io/fs"
	"syscall"
)

func identityOf(info fs.FileInfo) Identity {
	stat := info.Sys().(*syscall.Stat_t)
	return Identity{Device: uint64(stat.Dev), Inode: stat.Ino} //nolint:unconvert // it is narrower on macOS
}
