package launch

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/home"
)

// PinOnce is [PinExecutable] until that has worked, as it does not on a full disk.
func PinOnce(dir home.Dir) func() (string, error) {
	var (
		mu   sync.Mutex
		path string
	)
	return func() (string, error) {
		mu.Lock()
		defer mu.Unlock()
		if path == "" {
			pinned, err := PinExecutable(dir)
			if err != nil {
				return "", err
			}
			path = pinned
		}
		return path, nil
	}
}

// PinExecutable returns a path to this binary that outlives `go run` and an upgrade.
func PinExecutable(dir home.Dir) (_ string, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("keep a copy of reins for keepers: %w", err)
		}
	}()
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	if self, err = filepath.EvalSymlinks(self); err != nil {
		return "", err
	}
	name := filepath.Join("bin", "reins")
	pinned := dir.Path(name)
	if self == pinned {
		return pinned, nil
	}
	if err := os.MkdirAll(filepath.Dir(pinned), 0o700); err != nil {
		return "", err
	}
	// It takes the old one's place in one step, as hooks may start at any moment. Running keepers keep the old file.
	name += "-" + ids.New()
	next := dir.Path(name)
	defer func() { _ = os.Remove(next) }() // a rename leaves it if both are one file
	// A link shares its memory with us, but cannot cross file systems.
	if os.Link(self, next) != nil {
		data, err := os.ReadFile(self)
		if err != nil {
			return "", err
		}
		if err := dir.WriteFile(name, data); err != nil {
			return "", err
		}
		if err := os.Chmod(next, 0o700); err != nil {
			return "", err
		}
	}
	return pinned, os.Rename(next, pinned)
}
