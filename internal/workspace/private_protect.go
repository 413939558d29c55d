package workspace

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reins/reins/internal/base/lazy"
)

// commandKey matches the settings whose value git runs in the course of its ordinary commands.
var commandKey = lazy.MustCompile(`^(filter\..*\.(clean|smudge|process)|(diff|hook|difftool|mergetool)\..*\.(textconv|command|cmd)|` +
	`merge\..*\.driver|core\.(fsmonitor|sshcommand|askpass|editor|pager)|diff\.external|sequence\.editor|pager\..*|` +
	`credential\.(.*\.)?helper|gpg\.(.*\.)?program|lfs\.(extension|customtransfer)\..*)$`)

// hookManagers gives, by a word in an installed hook, the files of the work tree from which that hook takes its commands.
var hookManagers = map[string][]string{
	"pre-commit-config": {".pre-commit-config.yaml"},
	"lefthook":          {"lefthook.yml", ".lefthook.yml", "lefthook.yaml", "lefthook-local.yml", ".lefthook", ".lefthook-local"},
	"overcommit":        {".overcommit.yml", ".git-hooks"},
}

// protection collects the paths in a work tree that git outside would run, or read as settings.
type protection struct {
	top        string
	paths      []string
	submodules map[string]git // those that are checked out, by their git folders
}

// ProtectedIn is [PrivateGit.Protect] for a work tree whose own git folder a sandbox has, read-only. It leaves out that folder.
func ProtectedIn(ctx context.Context, top string) ([]string, error) {
	g, err := openGit(ctx, top)
	if err != nil || g.common == "" { // the user's own git does not work there either
		return nil, ctx.Err()
	}
	found := &protection{top: top, submodules: map[string]git{}}
	err = found.survey(ctx, g, nil)
	return found.outermost(resolve(g.common)), err
}

// survey looks at one repository, whose index has that content, and at its submodules.
func (f *protection) survey(ctx context.Context, g git, index []byte) error {
	f.add(filepath.Join(g.dir, ".git"))
	f.add(gitDirOf(g.dir))
	f.addExisting(filepath.Join(g.dir, ".lfsconfig"))
	err := errors.Join(f.addSettings(ctx, g), f.addHooks(g, filepath.Join(g.common, "hooks")))
	records, _ := filepath.Glob(filepath.Join(globEscaper.Replace(g.common), "worktrees", "*", "gitdir")) // the pattern is valid
	for _, record := range records {
		if other := filepath.Dir(absolute(filepath.Dir(record), firstLine(record))); !Within(resolve(other), f.top) {
			f.addExisting(other)
		}
	}
	// Most indexes nowhere have the mode of a submodule, which spares a process.
	if err != nil || index != nil && !bytes.Contains(index, binary.BigEndian.AppendUint32(nil, 0o160000)) {
		return err
	}
	entries, err := g.entries(ctx)
	if err != nil {
		return err
	}
	checkedOut := g.submodules(entries)
	for _, e := range entries {
		// Git's status would enter a repository that appeared there. An empty .git cannot keep the place, as git stops at that.
		if e.mode == gitlink && !slices.Contains(checkedOut, e.path) {
			f.add(filepath.Join(g.dir, e.path))
		}
	}
	for _, name := range checkedOut {
		sub, err := openGit(ctx, filepath.Join(g.dir, name))
		if err != nil || sub.common == "" {
			f.add(filepath.Join(g.dir, name))
			continue
		}
		f.submodules[resolve(sub.common)] = sub
		if err := f.survey(ctx, sub, nil); err != nil {
			return err
		}
	}
	return nil
}

func (f *protection) addSettings(ctx context.Context, g git) (err error) {
	settings, read := slices.Clone(g.config), map[string]bool{}
	for _, s := range settings {
		if !read[s.file] {
			read[s.file] = true
			f.add(s.file)
		}
	}
	for i := 0; i < len(settings); i++ {
		switch s := settings[i]; {
		case s.value == "":
		case s.key == "include.path" || matches(s.key, "includeif.", ".path"):
			file := expandPath(filepath.Dir(s.file), s.value)
			if read[file] || !Within(f.top, resolve(file)) {
				continue
			}
			// Its condition may come to hold, on another branch for one.
			read[file] = true
			err = errors.Join(err, f.addFile(g, file))
			fields, _ := g.list(ctx, "config", "--file", file, "--list", "-z") // what git cannot read sets nothing
			for _, field := range fields {
				key, value, _ := strings.Cut(field, "\n")
				settings = append(settings, setting{key: key, value: value, file: file})
			}
		case s.key == "core.hookspath":
			err = errors.Join(err, f.addHooks(g, expandPath(g.dir, s.value)))
		case commandKey.MatchString(s.key) && !installedLFS.MatchString(s.value):
			for _, name := range scriptNames(s.value) {
				if info, err := os.Stat(absolute(g.dir, name)); err == nil && !info.IsDir() {
					f.add(absolute(g.dir, name))
				}
			}
		}
	}
	return err
}

// expandPath returns the file that a setting names.
func expandPath(dir, value string) string {
	if rest, ok := strings.CutPrefix(value, "~/"); ok {
		home, _ := os.UserHomeDir() // without one, git fails as well
		return filepath.Join(home, rest)
	}
	return absolute(dir, value)
}

func (f *protection) addHooks(g git, folder string) (err error) {
	f.add(folder)
	if filepath.Base(folder) == "_" { // Husky's, whose hooks run those of the folder above
		err = f.addHooks(g, filepath.Dir(folder))
	}
	hooks, _ := os.ReadDir(folder) // no folder, no hooks
	for _, hook := range hooks {
		path := filepath.Join(folder, hook.Name())
		if strings.HasSuffix(path, ".sample") {
			continue
		}
		if target, notLink := os.Readlink(path); notLink == nil {
			err = errors.Join(err, f.addFile(g, absolute(resolve(folder), target)))
		}
		script, _ := ReadStart(path, 64<<10)
		for word, names := range hookManagers {
			if bytes.Contains(script, []byte(word)) {
				for _, name := range names {
					f.addExisting(filepath.Join(g.dir, name))
				}
			}
		}
	}
	return err
}

// add protects where a path leads, and each link on the way there.
func (f *protection) add(path string) {
	for range 40 { // the kernel follows no more
		link := ""
		for above := range Upward(path, "") {
			if _, err := os.Readlink(above); err == nil {
				link = above
			}
		}
		target, err := os.Readlink(link)
		if err != nil {
			break
		}
		f.paths = append(f.paths, link)
		path = absolute(filepath.Dir(link), target) + path[len(link):]
	}
	f.paths = append(f.paths, path)
}

func (f *protection) addExisting(path string) {
	if exists(path) {
		f.add(path)
	}
}

// addFile protects what must be a file. A folder in its place would stop git outside, so an absent one is made, empty and ignored.
func (f *protection) addFile(g git, path string) error {
	f.add(path)
	path = resolve(path)
	if exists(path) || !Within(g.dir, path) || Within(resolve(g.common), path) {
		return nil
	}
	name, _ := filepath.Rel(g.dir, path) // it is within
	return cmp.Or(appendTo(g.common, "info/exclude", "\n"+ignorePattern(filepath.ToSlash(name))), appendTo(g.dir, name, ""))
}

func appendTo(dir, name, content string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	_, err = file.WriteString(content)
	return errors.Join(err, file.Close())
}

var globEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?", "\r", "?")

// ignorePattern returns the line of an ignore file that matches just one path.
func ignorePattern(name string) string { return "/" + globEscaper.Replace(name) + "\n" }

// outermost returns the paths that are in the work tree, but not below another, nor in the common folder, which the sandbox does not see.
func (f *protection) outermost(common string) (paths []string) {
	slices.Sort(f.paths)
	for _, path := range f.paths {
		covered := slices.ContainsFunc(paths, func(above string) bool { return Within(above, path) })
		if !covered && Within(f.top, path) && (!Within(common, path) || Within(common, f.top)) {
			paths = append(paths, path)
		}
	}
	return paths
}
