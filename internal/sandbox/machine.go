package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// SharedFolders are where a machine's processes leave files and sockets for each other. A sandbox has its own.
var SharedFolders = []string{"/tmp", "/var/tmp", "/run"}

// HideSockets hides the Unix sockets that listen now: a read-only mount does not stop a connection.
// Where the kernel can, the sandbox is also kept from those that are made later.
func (l *Layout) HideSockets() {
	table, _ := os.ReadFile("/proc/net/unix") // without it, there is no sandbox either
	for line := range strings.Lines(string(table)) {
		_, path, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " /")
		if info := lstat("/" + path); info != nil && info.Mode().Type() == fs.ModeSocket {
			l.Hide("/" + path)
		}
	}
}

// HideWithTargets hides a path and, if it is a folder, what the symlinks in it lead to, as where dotfiles are kept in a repository.
func (l *Layout) HideWithTargets(path string) {
	l.Hide(path)
	entries, _ := os.ReadDir(path) // most are files, or absent
	for _, entry := range entries {
		if entry.Type() == fs.ModeSymlink {
			l.Hide(filepath.Join(path, entry.Name()))
		}
	}
}

// ProtectTargets keeps in place what the symlinks in a folder lead to, down to some depth. The workspace may be where dotfiles are kept.
func (l *Layout) ProtectTargets(dir string, depth int) {
	entries, _ := os.ReadDir(dir) // most are absent
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if entry.Type() == fs.ModeSymlink {
			l.Protect(path)
			l.Pin(path)
		} else if entry.IsDir() && depth > 1 {
			l.ProtectTargets(path, depth-1)
		}
	}
}

// ShowPath keeps the programs on a PATH working, even if they lie in a folder that the sandbox has its own of.
// It passes over the entries that isWritable says yes to, where an agent could have put a link to anything.
func (l *Layout) ShowPath(path string, isWritable func(string) bool) {
	for _, dir := range filepath.SplitList(path) {
		real, err := filepath.EvalSymlinks(dir)
		if err != nil || !filepath.IsAbs(dir) || isWritable(dir) || isWritable(real) {
			continue
		}
		l.Show(dir)
		l.Show(installationOf(real))
		if strings.HasPrefix(real, "/usr/") { // its thousands of links stay within the system
			continue
		}
		entries, _ := os.ReadDir(real) // the shell finds nothing there either
		for _, entry := range entries {
			if entry.Type() == fs.ModeSymlink {
				l.ShowProgram(filepath.Join(real, entry.Name()))
			}
		}
	}
}

// ShowProgram keeps a program readable, with the files that were installed with it.
func (l *Layout) ShowProgram(path string) {
	real, err := filepath.EvalSymlinks(path)
	if info := lstat(real); err == nil && info != nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
		l.Show(path)
		if installation := installationOf(filepath.Dir(real)); installation != filepath.Dir(real) {
			l.Show(installation)
		}
	}
}

// installationOf returns the folder that holds all that the programs in dir are likely to need.
func installationOf(dir string) string {
	names := steps(dir)
	if i := slices.Index(names, "node_modules"); i >= 0 {
		return "/" + filepath.Join(names[:i+1]...)
	} else if filepath.Base(dir) == "bin" {
		return filepath.Dir(dir)
	}
	return dir
}
