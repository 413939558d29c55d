package gate

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// maxLinks ends a symlink loop. Kernels give up sooner, so a path that needs
// more cannot be opened.
const maxLinks = 255

// ResolveOnDisk returns where an absolute path leads, following symlinks as far
// as it exists. Unlike filepath.EvalSymlinks it follows a dangling link, since
// writing to one creates its target. Pass the path uncleaned: "link/.." is the
// parent of the link's target.
func ResolveOnDisk(path string) string { return links(nil).follow(path) }

// Resolve is [ResolveOnDisk] for a gate that is on disk. Any other follows no link.
func (g Gate) Resolve(path string) string {
	if !g.OnDisk {
		return path
	}
	return g.links.follow(path)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// links has the target of each path that was found to exist, or "" if that is no link. A nil one remembers nothing.
type links map[string]string

func (l links) read(path string) string {
	target, known := l[path]
	if !known {
		var err error
		// What does not exist is left out, as an agent can make up any amount of it.
		if target, err = os.Readlink(path); l != nil && (err == nil || errors.Is(err, syscall.EINVAL)) {
			l[path] = target
		}
	}
	return target
}

func (l links) follow(path string) string {
	if !filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	done, todo := splitRoot(path)
	for followed := 0; todo != ""; {
		var name string
		name, todo, _ = strings.Cut(todo, "/")
		next := filepath.Join(done, name)
		target := l.read(next)
		if target == "" || followed == maxLinks {
			done = next
			continue
		}
		followed++
		if filepath.IsAbs(target) {
			done, target = splitRoot(target)
		}
		todo = filepath.ToSlash(target) + "/" + todo
	}
	return done
}

func splitRoot(path string) (root, rest string) {
	volume := filepath.VolumeName(path)
	return volume + string(filepath.Separator), filepath.ToSlash(path[len(volume):])
}
