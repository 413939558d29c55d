// Package home is the folder where reins keeps its state and settings.
//
// Only its owner can read it, and a file written through it is whole after a
// crash: either the old content or the new.
package home

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// Dir is the absolute path of a reins home.
type Dir string

const defaultHome = "~/.reins"

// ErrGone says that a home, or a lock file in it, has left its place while reins ran on it.
var ErrGone = errors.New("the reins home was deleted or moved while reins ran, or its lock file was, so reins has stopped. Agents stop with their folders")

// Find returns $REINS_HOME, by default ~/.reins. It creates nothing.
func Find() (Dir, error) {
	path := os.Getenv("REINS_HOME")
	if path == "" {
		path = defaultHome
	}
	path, err := expandTilde(path)
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return "", fmt.Errorf("find the reins home: %w; set REINS_HOME", err)
	}
	return Dir(path), nil
}

// Path joins elem to the home.
func (d Dir) Path(elem ...string) string {
	return filepath.Join(append([]string{string(d)}, elem...)...)
}

// Ensure creates the home if it is missing, and closes it to other users.
func (d Dir) Ensure() error {
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return fmt.Errorf("create the reins home: %w", err)
	}
	if err := os.Chmod(string(d), 0o700); err != nil {
		return fmt.Errorf("make the reins home private: %w", err)
	}
	return nil
}

// WriteFile replaces a file in the home, atomically, with mode 0600. It
// returns once the file is durable. The file's folder must exist.
func (d Dir) WriteFile(name string, data []byte) error {
	path := d.Path(name)
	if err := replace(path, data); err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}

func replace(path string, data []byte) error {
	parent := filepath.Dir(path)
	tmp, err := os.CreateTemp(parent, "."+filepath.Base(path)+"-*")
	if err != nil {
		return err
	}
	_, err = tmp.Write(data)
	if err = errors.Join(err, tmp.Sync(), tmp.Close()); err == nil {
		err = os.Rename(tmp.Name(), path)
	}
	if err != nil {
		_ = os.Remove(tmp.Name())
		return err
	}
	if runtime.GOOS == "windows" { // it cannot sync a folder
		return nil
	}
	dir, err := os.Open(parent)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func expandTilde(path string) (string, error) {
	rest, ok := strings.CutPrefix(path, "~")
	if !ok || rest != "" && !os.IsPathSeparator(rest[0]) {
		return path, nil
	}
	user, err := os.UserHomeDir()
	if err != nil {
		return "", err
	}
	return filepath.Join(user, rest), nil
}

var errRelative = errors.New("must be an absolute path or start with ~/")

// absolute expands a path from the settings. A relative one would mean another folder wherever the host happened to start.
func absolute(typed string) (string, error) {
	path, err := expandTilde(typed)
	if err != nil {
		return "", fmt.Errorf("cannot be expanded: %w", err)
	} else if !filepath.IsAbs(path) {
		return "", errRelative
	}
	return filepath.Clean(path), nil
}

// RunDir is the folder of one of the host's runs. It belongs to the run's keeper, but for the blobs and files below it.
func (d Dir) RunDir(id string) string { return d.Path("runs", id) }
