//go:build linux || darwin

package disk

import (
	"io/fs"
	"syscall"
)

// Free returns how many bytes an ordinary user may still write to the file system that holds path.
func Free(path string) (uint64, error) {
	var s syscall.Statfs_t
	if err := syscall.Statfs(path, &s); err != nil {
		return 0, &fs.PathError{Op: "statfs", Path: path, Err: err}
	}
	return s.Bavail * uint64(s.Bsize), nil
}
