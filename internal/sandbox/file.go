package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
)

// Identity tells one file from all others on a machine, whatever its name.
type Identity struct {
	Device uint64 `json:"device"`
	Inode  uint64 `json:"inode"`
}

// File is the one that was at a path.
type File struct {
	Path string `json:"path"`
	Identity
}

func fileOf(path string, info fs.FileInfo) File { return File{path, identityOf(info)} }

// IsThere reports whether it is at that path for this process.
func (f File) IsThere() bool {
	info := lstat(f.Path)
	return info != nil && identityOf(info) == f.Identity
}

// RemoveAll is [os.RemoveAll] for what a sandbox has written in, which may have read-only folders, as Go's module cache does.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // the removal reports what stays
		}
		return nil
	})
	return os.RemoveAll(dir)
}

// RemoveLinks removes all that is neither a file nor a folder from below a folder.
func RemoveLinks(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil: // it has just gone
			return nil
		case entry.IsDir():
			return root.Chmod(name, 0o700) // or it could hide one
		case entry.Type().IsRegular():
			return nil
		}
		return root.Remove(name)
	})
}
