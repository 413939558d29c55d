package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
)

// maxArguments is a little below the most that bubblewrap takes.
const maxArguments = 8900

// Mounts are a [Layout] as the disk has it now.
type Mounts struct {
	Args  []string // for bubblewrap
	Walls Walls
	// Scratch has the folder outside that stands behind each scratch folder.
	Scratch map[string]string
}

// Walls are what a sandbox must prove of its mounts before anything runs in it.
type Walls struct {
	Hidden    []File   `json:"hidden,omitempty"`    // none of these is at its path
	Protected []File   `json:"protected,omitempty"` // each of these is, and is read-only
	Writable  []File   `json:"writable,omitempty"`  // and each of these is
	Private   []string `json:"private,omitempty"`   // the other writable places, which nothing outside uses
	// Held are the mounts that the kernel takes away if what they cover is replaced or deleted outside.
	Held []string `json:"held,omitempty"`
}

// ground is what a folder is in the sandbox. The zero value is the machine's own folder, read-only.
type ground struct {
	writable bool // the machine's own folder, writable

	made      bool // a folder of the sandbox's own, which has only what is mounted in it
	mirror    bool // that is, all of the machine's folder that is not hidden
	sealed    bool // and it is made read-only in the end
	concealed bool // it lies in what is hidden
}

// mounter walks a layout from the root.
type mounter struct {
	Mounts
	dir    string
	sealed []string
	err    error
}

// Mounts works out the mounts. What stands behind them is made in dir, which must be new: bubblewrap follows any
// symlink that it finds on the way to a mount point. With a dir of "", scratch folders are in memory.
func (l *Layout) Mounts(dir string) (Mounts, error) {
	m := mounter{dir: dir, Mounts: Mounts{Args: slices.Clone(isolation), Scratch: map[string]string{}}}
	*l.at("/dev"), *l.at("/proc") = node{}, node{}
	m.visit("/", &l.root, ground{made: true, mirror: true})
	m.add("--dev", "/dev", "--proc", "/proc")
	m.Walls.Private = append(m.Walls.Private, "/dev", "/proc")
	for _, path := range m.sealed {
		m.add("--remount-ro", path)
	}
	if len(m.Args) > maxArguments {
		m.err = errors.Join(m.err, fmt.Errorf("it would take over %d mounts, one for each entry beside something hidden; "+
			"look for a folder with that many, such as the home", maxArguments/3))
	}
	return m.Mounts, m.err
}

func (m *mounter) add(args ...string) { m.Args = append(m.Args, args...) }

func (m *mounter) visitChildren(path string, n *node, g ground) {
	for _, name := range slices.Sorted(maps.Keys(n.children)) {
		m.visit(filepath.Join(path, name), n.children[name], g)
	}
}

func (m *mounter) visit(path string, n *node, parent ground) {
	info, args := lstat(path), len(m.Args)
	switch t := n.treatment; {
	case t == hidden:
		m.hide(path, info, n, parent)
	case !parent.made && info == nil: // there is nothing to mount on
	case t == replaced:
		m.replace(path, n)
	case t == scratch, t == linked && n.anyBelow(func(n *node) bool { return n.treatment != passage && n.treatment != hidden }):
		m.scratch(path, n, parent)
	case t == linked && parent.made:
		m.add("--symlink", n.source, path)
	case t == writable && info != nil && (!parent.writable || !n.protected):
		m.add("--bind", path, path)
		m.Walls.Writable = append(m.Walls.Writable, fileOf(path, info))
		m.visitChildren(path, n, ground{writable: true})
	case parent.writable:
		m.inWritable(path, info, n)
	case info != nil && (!parent.made || parent.mirror || t == revealed || t == shown && !parent.concealed):
		m.show(path, info, n, parent)
	default:
		parent.mirror = false
		m.visitChildren(path, n, parent)
	}
	// Sockets come and go, and one that has gone hides nothing.
	mounted := len(m.Args) > args && slices.Contains(m.Args[args:min(args+3, len(m.Args))], path)
	if mounted && !parent.made && info.Mode().Type() != fs.ModeSocket {
		m.Walls.Held = append(m.Walls.Held, path)
	}
}

// hide leaves a path out of a folder of the sandbox's own, and masks it in one of the machine's.
func (m *mounter) hide(path string, info fs.FileInfo, n *node, parent ground) {
	if info != nil {
		m.Walls.Hidden = append(m.Walls.Hidden, fileOf(path, info))
	}
	switch {
	case parent.made:
		m.visitChildren(path, n, ground{made: true, sealed: parent.sealed, concealed: true})
	case info == nil:
	case info.IsDir():
		m.seal(path)
		m.visitChildren(path, n, ground{made: true, sealed: true, concealed: true})
	default:
		// It is empty rather than unreadable, as a build that looks for a .env fails on one that it cannot open.
		m.add("--ro-bind", m.emptyFile(), path)
	}
}

func (m *mounter) emptyFile() string {
	if m.dir == "" {
		return os.DevNull
	}
	path := filepath.Join(m.dir, "mask")
	if lstat(path) == nil {
		m.err = errors.Join(m.err, os.WriteFile(path, nil, 0o444))
	}
	return path
}

func (m *mounter) seal(path string) {
	m.add("--tmpfs", path)
	m.sealed = append(m.sealed, path)
}

func (m *mounter) replace(path string, n *node) {
	if n.readOnly {
		m.add("--ro-bind", n.source, path)
	} else {
		m.add("--bind", n.source, path)
		m.Walls.Private = append(m.Walls.Private, path)
	}
	m.visitChildren(path, n, ground{made: true, concealed: true})
}

func (m *mounter) scratch(path string, n *node, parent ground) {
	if m.dir == "" {
		m.add("--tmpfs", path)
	} else {
		source := filepath.Join(m.dir, "scratch-"+strconv.Itoa(len(m.Scratch)))
		m.err = errors.Join(m.err, os.Mkdir(source, 0o700))
		m.Scratch[path] = source
		m.add("--bind", source, path)
	}
	m.Walls.Private = append(m.Walls.Private, path)
	m.visitChildren(path, n, ground{made: true, concealed: parent.concealed})
}

// inWritable takes a path that exists in a writable folder.
func (m *mounter) inWritable(path string, info fs.FileInfo, n *node) {
	switch {
	case info.Mode().Type() == fs.ModeSymlink: // nothing can be mounted on one
	case n.protected:
		m.add("--ro-bind", path, path)
		m.Walls.Protected = append(m.Walls.Protected, fileOf(path, info))
		m.visitChildren(path, n, ground{})
	default:
		if n.anyBelow(func(n *node) bool { return n.pinned }) {
			m.add("--bind", path, path)
			m.Walls.Writable = append(m.Walls.Writable, fileOf(path, info))
		}
		m.visitChildren(path, n, ground{writable: true})
	}
}

// show makes a path that exists readable.
func (m *mounter) show(path string, info fs.FileInfo, n *node, parent ground) {
	switch {
	case info.IsDir() && mustRebuild(path, n):
		m.rebuild(path, n, parent)
		return
	case parent.made:
		m.mirror(path, info.Mode())
	}
	if info.IsDir() {
		m.visitChildren(path, n, ground{})
	}
}

func (m *mounter) mirror(path string, mode fs.FileMode) {
	switch mode.Type() {
	case fs.ModeSymlink:
		if target, err := os.Readlink(path); err == nil {
			m.add("--symlink", target, path)
		}
	case fs.ModeDir, 0:
		m.add("--ro-bind-try", path, path) // it may have gone by then
	default: // a socket or a pipe leads to a process outside
	}
}

// mustRebuild reports whether a folder needs an entry left out or put in, which no mount in the folder itself can do.
func mustRebuild(path string, n *node) bool {
	for name, child := range n.children {
		if child.treatment == hidden || child.treatment == linked {
			return true
		}
		if info := lstat(filepath.Join(path, name)); child.treatment == replaced && info != nil && !info.IsDir() {
			return true
		}
		if child.any(func(n *node) bool { return n.treatment == linked || n.treatment >= scratch }) && lstat(filepath.Join(path, name)) == nil {
			return true
		}
	}
	return false
}

// rebuild puts a folder of the sandbox's own in the place of one of the machine's, with all the same entries but the hidden.
// A mask would not do: it goes when its file is replaced, as tools do when they renew a login, and cannot cover a file to come.
func (m *mounter) rebuild(path string, n *node, parent ground) {
	switch {
	case path == "/": // bubblewrap's own root is such a folder
		m.sealed = append(m.sealed, path)
	case parent.sealed:
		m.add("--dir", path)
	default:
		m.seal(path)
	}
	entries, _ := os.ReadDir(path) // what cannot be listed stays out
	for _, entry := range entries {
		if n.children[entry.Name()] == nil {
			m.mirror(filepath.Join(path, entry.Name()), entry.Type())
		}
	}
	m.visitChildren(path, n, ground{made: true, mirror: true, sealed: true})
}
