package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// treatment is what a sandbox does with a path. Of two for one path, the later in this list holds.
type treatment int

const (
	passage  treatment = iota // it only leads to other paths
	shown                     // readable, unless it lies in what is hidden
	linked                    // a symlink in its place
	revealed                  // readable, wherever it lies
	writable                  // as it is outside
	scratch                   // an empty private folder in its place
	replaced                  // another file or folder in its place
	hidden                    // absent, or empty
)

// node is one step of a path.
type node struct {
	treatment treatment
	source    string // of a link, or of a replacement
	readOnly  bool   // of a replacement
	protected bool   // it is read-only, even in what is writable
	pinned    bool   // the folders above it cannot be renamed
	children  map[string]*node
}

// Layout collects the exceptions to a read-only machine. The rule for the longest path holds, whatever their order.
// All paths are absolute, and may lead through symlinks. The zero value is ready for use.
type Layout struct{ root node }

// maxLinks is how many symlinks the kernel follows in one path.
const maxLinks = 40

// Show keeps a path readable in a folder that is private, such as /tmp. It does not reveal what is hidden.
func (l *Layout) Show(path string) { l.set(path, node{treatment: shown}) }

// Reveal makes a path readable even in a hidden folder.
func (l *Layout) Reveal(path string) { l.set(path, node{treatment: revealed}) }

// Write makes a path writable, if it exists.
func (l *Layout) Write(path string) { l.set(path, node{treatment: writable}) }

// Protect keeps a path read-only in a writable folder. It reveals nothing, so it may be a symlink that an agent has made.
func (l *Layout) Protect(path string) { l.find(path, passage).protected = true }

// Pin keeps the folders above a path from being renamed. Each becomes a mount point, across which no file can be renamed either.
func (l *Layout) Pin(path string) { l.find(path, passage).pinned = true }

// Hide keeps a path out of the sandbox. Outside writable folders, that holds for one that is made later too.
// In one it is pinned, or it could be moved to where the next sandbox would not look for it.
func (l *Layout) Hide(path string) {
	l.set(path, node{treatment: hidden})
	if lstat(path) != nil {
		l.Pin(path)
	}
}

// Scratch puts an empty, private and writable folder at a path.
func (l *Layout) Scratch(path string) { l.set(path, node{treatment: scratch}) }

// Link puts a symlink at a path. If anything below that path is to be seen, it puts a scratch folder instead.
func (l *Layout) Link(path, target string) { l.set(path, node{treatment: linked, source: target}) }

// Replace puts another file or folder at a path, read-only.
func (l *Layout) Replace(path, source string) {
	l.set(path, node{treatment: replaced, source: source, readOnly: true})
}

// ReplaceWritable is [Layout.Replace] for one that may be written.
func (l *Layout) ReplaceWritable(path, source string) {
	l.set(path, node{treatment: replaced, source: source})
}

// Reset forgets the rule for just this path, so that a weaker one can take its place.
func (l *Layout) Reset(path string) { l.find(path, passage).treatment = passage }

// Covered returns the paths in a folder that the rules so far hide, replace or keep read-only.
func (l *Layout) Covered(dir string) []string { return l.at(dir).covered(dir) }

func (n *node) covered(dir string) (paths []string) {
	for name, child := range n.children {
		if path := filepath.Join(dir, name); child.treatment >= scratch || child.protected {
			paths = append(paths, path)
		} else {
			paths = append(paths, child.covered(path)...)
		}
	}
	return paths
}

func (l *Layout) set(path string, rule node) {
	onLinks := passage
	switch rule.treatment {
	case revealed, writable:
		onLinks = revealed
	case shown, linked, scratch:
		onLinks = shown
	default:
	}
	if n := l.find(path, onLinks); rule.treatment > n.treatment {
		n.treatment, n.source, n.readOnly = rule.treatment, rule.source, rule.readOnly
	}
}

// find returns the node of the file that a path leads to. The symlinks on the way get a treatment too, or the path would lead nowhere inside.
func (l *Layout) find(path string, onLinks treatment) *node {
	at, rest, links := "/", steps(path), 0
	for len(rest) > 0 {
		next := filepath.Join(at, rest[0])
		rest = rest[1:]
		target, err := os.Readlink(next)
		// What reins puts in a sandbox has nothing to do with what the machine has there.
		if err != nil || links == maxLinks || next == "/run/reins" {
			at = next
			continue
		}
		links++
		link := l.at(next)
		link.treatment = max(link.treatment, onLinks)
		if rest = append(steps(target), rest...); filepath.IsAbs(target) {
			at = "/"
		}
	}
	return l.at(at)
}

// at returns the node of a path without symlinks.
func (l *Layout) at(path string) *node {
	n := &l.root
	for _, name := range steps(path) {
		if n.children[name] == nil {
			if n.children == nil {
				n.children = map[string]*node{}
			}
			n.children[name] = new(node)
		}
		n = n.children[name]
	}
	return n
}

func steps(path string) []string {
	return strings.FieldsFunc(path, func(r rune) bool { return r == '/' })
}

// any reports whether n or a node below it fits.
func (n *node) any(fits func(*node) bool) bool { return fits(n) || n.anyBelow(fits) }

func (n *node) anyBelow(fits func(*node) bool) bool {
	for _, child := range n.children {
		if child.any(fits) {
			return true
		}
	}
	return false
}

// lstat returns nil for what is not there, or cannot be reached.
func lstat(path string) fs.FileInfo {
	info, err := os.Lstat(path)
	if err != nil {
		return nil
	}
	return info
}
