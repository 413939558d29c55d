// Package sockpath lets a Unix socket have a path of any length.
package sockpath

import (
	"os"
	"path/filepath"
)

// limit is safely below those of Linux (107) and macOS (103).
const limit = 100

// Short returns a name for an absolute path that can be bound or dialled, until done is called.
func Short(path string) (short string, done func(), err error) {
	if len(path) <= limit {
		return path, func() {}, nil
	}
	// Not $TMPDIR, which may be long itself.
	private, err := os.MkdirTemp("/tmp", "reins-")
	if err != nil {
		return "", nil, err
	}
	done = func() { _ = os.RemoveAll(private) }
	link := filepath.Join(private, "d")
	if err := os.Symlink(filepath.Dir(path), link); err != nil {
		done()
		return "", nil, err
	}
	return filepath.Join(link, filepath.Base(path)), done, nil
}
