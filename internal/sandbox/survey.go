package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// Survey is what a writable folder held when its sandbox began.
type Survey struct {
	Top string `json:"top"`
	// Known are the settings and the repositories in it, which the sandbox has read-only.
	Known []Entry `json:"known,omitempty"`
	// Absent are further paths that must not appear, and that cannot have a placeholder.
	Absent []string `json:"absent,omitempty"`
}

// Entry is a name in a folder. It stays the same entry if the folder is moved, or a person saves the file anew.
type Entry struct {
	Path   string   `json:"path"`
	Folder Identity `json:"folder"`
	Link   string   `json:"link,omitempty"` // where it leads, if it is a symlink, which no mount can hold in place
}

func entryAt(path string) Entry {
	entry := Entry{Path: path}
	entry.Link, _ = os.Readlink(path) // most are none
	if folder := lstat(filepath.Dir(path)); folder != nil {
		entry.Folder = identityOf(folder)
	}
	return entry
}

func (e Entry) same(other Entry) bool {
	return e.Folder == other.Folder && e.Link == other.Link && filepath.Base(e.Path) == filepath.Base(other.Path)
}

// TakeSurvey looks through a folder. It also returns the paths there that hide says yes to; hide may be nil.
func TakeSurvey(top string, hide func(path string) bool) (s Survey, hidden []string) {
	s.Top = top
	found := func(path string) { s.Known = append(s.Known, entryAt(path)) }
	w := walker{top: top, settings: found, repository: found}
	if hide != nil {
		w.hides = func(path string) bool {
			hides := hide(path)
			if hides {
				hidden = append(hidden, path)
			}
			return hides
		}
	}
	w.walk(top, false)
	return s, hidden
}

// Expect adds a path that must stay as it is.
func (s *Survey) Expect(path string) {
	if lstat(path) == nil {
		s.Absent = append(s.Absent, path)
	} else {
		s.Known = append(s.Known, entryAt(path))
	}
}

// asideSuffix is put after the name of what a sweep has found.
const asideSuffix = ".from-sandbox"

// Sweep renames the settings that have appeared since the survey, so that nothing loads them, and gives disarm each
// repository that has. It returns the old paths of all that was renamed.
func (s Survey) Sweep(disarm func(path string) ([]string, error)) (renamed []string, err error) {
	root, err := os.OpenRoot(s.Top)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer root.Close()
	isKnown := func(path string) bool { return slices.ContainsFunc(s.Known, entryAt(path).same) }
	check := func(path string) {
		if lstat(path) != nil && !isKnown(path) && !isEmptyFolder(path) && !IsPlaceholder(path) {
			failure := setAside(root, path)
			if err = errors.Join(err, failure); failure == nil {
				renamed = append(renamed, path)
			}
		}
	}
	walker{top: s.Top, settings: check, repository: func(path string) {
		if !isKnown(path) {
			changed, failure := disarm(path)
			renamed, err = append(renamed, changed...), errors.Join(err, failure)
		}
	}}.walk(s.Top, false)
	for _, path := range s.Absent {
		check(path)
	}
	for _, entry := range s.Known { // it may be a link by now, or lie in another folder of the same name
		if filepath.Base(entry.Path) != ".git" && !IsGitFolder(entry.Path) {
			check(entry.Path)
		}
	}
	return renamed, err
}

// setAside goes through root, as the agent may be swapping folders for links meanwhile.
func setAside(root *os.Root, path string) error {
	name, err := filepath.Rel(root.Name(), path)
	if err != nil {
		return err
	}
	aside := name + asideSuffix
	for n := 2; lstat(filepath.Join(root.Name(), aside)) != nil; n++ {
		aside = fmt.Sprint(name, asideSuffix, "-", n)
	}
	if err = root.Rename(name, aside); errors.Is(err, fs.ErrPermission) {
		defer permit(root, filepath.Dir(name))()
		err = root.Rename(name, aside)
	}
	return err
}

// permit opens a folder to its owner, until undo is called. An agent can close one, to keep it from being looked at.
func permit(root *os.Root, name string) (undo func()) {
	info, err := root.Lstat(name)
	if err != nil || !info.IsDir() || root.Chmod(name, info.Mode()|0o700) != nil { // another user's is closed to the agent too
		return func() {}
	}
	return func() { _ = root.Chmod(name, info.Mode()) }
}

// walker goes through a writable folder, and follows no link.
type walker struct {
	top                  string
	settings, repository func(path string)
	hides                func(path string) bool // may be nil
}

// walk leaves out node_modules, which is most of many folders, and whose code is run outside as it is.
// In a folder that is protected as a whole, it only looks for what is to be hidden.
func (w walker) walk(dir string, isProtected bool) {
	if info := lstat(dir); info != nil && info.Mode().Perm()&0o500 != 0o500 {
		if root, err := os.OpenRoot(w.top); err == nil {
			defer root.Close()
			name, _ := filepath.Rel(w.top, dir) // it lies below
			defer permit(root, name)()
		}
	}
	entries, _ := os.ReadDir(dir) // what is left is another user's, or has just gone
	if !isProtected && dir != w.top && holdsRepository(entries) {
		w.repository(dir)
	}
	for _, entry := range entries {
		name, path := entry.Name(), dir+"/"+entry.Name()
		switch {
		case name == ".git":
			if !isProtected {
				w.repository(path)
			}
		case w.hides != nil && w.hides(path):
		case !isProtected && slices.Contains(settingsNames, name):
			w.settings(path)
			if entry.IsDir() && w.hides != nil {
				w.walk(path, true)
			}
		case entry.IsDir() && name != "node_modules":
			w.walk(path, isProtected)
		}
	}
}

// holdsRepository reports whether git would take a folder for a bare repository, and read its settings.
func holdsRepository(entries []fs.DirEntry) bool {
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == name })
	}
	return has("HEAD") && (has("commondir") || has("objects") && has("refs"))
}
