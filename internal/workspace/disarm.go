package workspace

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/reins/reins/internal/base/lazy"
)

// disarmed ends the name of what was put aside.
const disarmed = ".disarmed"

var (
	// Only the plain lines that git itself writes are understood, so reins and git cannot read one in two ways.
	plainSection = lazy.MustCompile(`^\[([a-zA-Z]+)( "[^"\\[:cntrl:]]*")?\]$`)
	plainSetting = lazy.MustCompile(`^([a-zA-Z][a-zA-Z0-9-]*) ?= ?([^"\\#;[:cntrl:]]*)$`)

	// A clone of the sandbox's own git folder borrows what that does, at paths that lead nowhere outside.
	sandboxAlternates = lazy.MustCompile(`^(` + borrowed + `/\d+/objects\n)*$`)

	// harmlessSetting matches what git init and git clone write, and a name to commit under. A * stands for a subsection.
	harmlessSetting = lazy.MustCompile(`^((core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|` +
		`symlinks|autocrlf|sparsecheckout|sparsecheckoutcone)|extensions\.(objectformat|refstorage|worktreeconfig)|user\.(name|email)|` +
		`remote\.\*\.(fetch|tagopt|mirror)|branch\.\*\.(merge|rebase)|submodule\.(\*\.)?active|lfs\.repositoryformatversion|` +
		`init\.defaultbranch|index\.sparse|gc\.auto)=.*|(commit|tag)\.gpgsign=false|branch\.\*\.remote=[\w.][\w./-]*|` +
		// Not a remote helper, as in ext::command.
		`(remote|submodule)\.\*\.url=((https?|ssh|git|file)://[^-].*|[\w./][^:]*(:[^:]+)?))$`)
)

// DisarmRepository sees to it that git runs nothing because of a repository that an agent has made. gitPath is its .git,
// a folder or a file, or the folder of a bare one. What could make git run something, or leads it to files elsewhere, is renamed,
// and the paths that it had are returned. Nothing is deleted, and no link is followed.
// A plain `git init` or `git clone` is left as it is.
func DisarmRepository(gitPath string) (changed []string, err error) {
	root, err := os.OpenRoot(filepath.Dir(gitPath))
	if err != nil {
		return nil, err
	}
	defer root.Close()
	d := &disarming{root: root}
	name := filepath.Base(gitPath)
	if info, err := root.Lstat(name); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil || !info.IsDir() || !d.disarm(name, "") {
		d.putAside(name) // it points elsewhere, or cannot be looked through
	}
	return d.changed, d.err
}

type disarming struct {
	root    *os.Root
	visited int
	changed []string
	err     error
}

// disarm reports whether a git folder is harmless now. It lies below the git folder owner, if it has one.
func (d *disarming) disarm(dir, owner string) bool {
	entries, ok := d.list(dir)
	if !ok {
		return false
	}
	for _, entry := range entries {
		name, harmless := path.Join(dir, entry.Name()), true
		switch strings.ToLower(entry.Name()) {
		case "config", "config.worktree":
			harmless = entry.Type().IsRegular() && d.isHarmlessConfig(name)
		case "hooks":
			harmless = entry.IsDir() && d.hasOnlySamples(name)
		case "modules", "worktrees":
			harmless = entry.IsDir() && d.disarmBelow(name, dir)
		case "commondir":
			harmless = entry.Type().IsRegular() && path.Dir(dir) == owner+"/worktrees" && d.leadsUp(name)
		case "rebase-merge": // its list of things to do may hold commands
			harmless = false
		default:
			if !strings.Contains(entry.Name(), disarmed) && !d.cutLinks(name, entry, dir) {
				return false
			}
		}
		if !harmless && !d.putAside(name) {
			return false
		}
	}
	// The next sandbox would be given whatever folders this names.
	alternates := path.Join(dir, "objects/info/alternates")
	content, err := readIn(d.root, alternates, 1<<20)
	return err == nil && sandboxAlternates.MatchString(content) || d.putAside(alternates)
}

// cutLinks reports whether no symlink is left at or below name. Through one, git outside would write any
// file, and the next sandbox be given any. They go to the top of the git folder, since deeper down git uses any name.
func (d *disarming) cutLinks(name string, entry fs.DirEntry, gitDir string) bool {
	if entry.Type()&fs.ModeSymlink != 0 {
		return d.move(name, path.Join(gitDir, entry.Name()+disarmed))
	} else if !entry.IsDir() {
		return true
	}
	f, err := openIn(d.root, name, fs.ModeDir)
	if err != nil {
		return false
	}
	entries, err := f.ReadDir(-1) // a large repository's loose objects are over the limit of list
	_ = f.Close()
	for _, below := range entries {
		if !d.cutLinks(path.Join(name, below.Name()), below, gitDir) {
			return false
		}
	}
	return err == nil
}

// disarmBelow looks through the git folders below one, at any depth, since a submodule's name may have slashes.
func (d *disarming) disarmBelow(dir, owner string) bool {
	entries, ok := d.list(dir)
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		_, noHead := d.root.Lstat(path.Join(name, "HEAD"))
		switch {
		case entry.Type()&fs.ModeSymlink != 0:
			return false
		case !entry.IsDir():
		case noHead == nil:
			ok = ok && d.disarm(name, owner)
		default:
			ok = ok && d.disarmBelow(name, owner)
		}
	}
	return ok
}

func (d *disarming) list(dir string) ([]fs.DirEntry, bool) {
	const maxEntries = 10_000
	f, err := openIn(d.root, dir, fs.ModeDir)
	if err != nil {
		return nil, false
	}
	defer f.Close()
	entries, err := f.ReadDir(maxEntries + 1)
	d.visited += len(entries)
	return entries, d.visited <= maxEntries && (err == nil || errors.Is(err, io.EOF))
}

func (d *disarming) hasOnlySamples(dir string) bool {
	entries, ok := d.list(dir)
	for _, entry := range entries {
		ok = ok && strings.HasSuffix(entry.Name(), ".sample")
	}
	return ok
}

// leadsUp reports whether a worktree's commondir is the one that git writes.
func (d *disarming) leadsUp(name string) bool {
	content, err := readIn(d.root, name, 100)
	return err == nil && content == "../..\n"
}

func (d *disarming) isHarmlessConfig(name string) bool {
	content, err := readIn(d.root, name, 1<<20)
	section := ""
	for line := range strings.SplitSeq(content, "\n") {
		line = strings.Trim(line, " \t")
		if header := plainSection.FindStringSubmatch(line); header != nil {
			section = strings.ToLower(header[1])
			if header[2] != "" {
				section += ".*"
			}
		} else if s := plainSetting.FindStringSubmatch(line); s != nil {
			if !harmlessSetting.MatchString(section + "." + strings.ToLower(s[1]) + "=" + s[2]) {
				return false
			}
		} else if line != "" {
			return false
		}
	}
	return err == nil
}

func (d *disarming) putAside(name string) bool { return d.move(name, name+disarmed) }

// move renames an entry, and reports whether that worked. The agent may have closed the folder to keep it from that.
func (d *disarming) move(name, to string) bool {
	if _, err := d.root.Lstat(to); err == nil {
		to += "-" + rand.Text()[:8]
	}
	err := d.root.Rename(name, to)
	if errors.Is(err, fs.ErrPermission) {
		if info, statErr := d.root.Lstat(path.Dir(name)); statErr == nil && d.root.Chmod(path.Dir(name), info.Mode().Perm()|0o700) == nil {
			err = d.root.Rename(name, to)
		}
	}
	if err != nil {
		d.err = errors.Join(d.err, fmt.Errorf("put %s aside: %w", quoted(filepath.Join(d.root.Name(), name)), err))
		return false
	}
	d.changed = append(d.changed, filepath.Join(d.root.Name(), name))
	return true
}
