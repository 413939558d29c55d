package workspace

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/lazy"
	wire "github.com/reins/reins/wire/link"
)

// Approvals are the [Program]s that git may run as filters, by their fingerprints.
type Approvals []string

// Program is something that decides what a filter runs: a setting of git's, or a script that one names.
type Program struct {
	Name        string // the setting's key, or the script's path
	Shown       string // the setting's value, or where the script was read
	Fingerprint string
	isScript    bool
}

func fingerprint(name string, content []byte) string {
	return fmt.Sprintf("%x", sha256.Sum256(append([]byte(name+"\x00"), content...)))
}

func (s setting) program() Program {
	return Program{Name: s.key, Shown: s.value, Fingerprint: fingerprint(s.key, []byte(s.value))}
}

// purpose is what filters are wanted for.
type purpose int

const (
	toCompare  purpose = iota // files are only cleaned
	toCheckOut                // files are smudged, for which Git LFS may download them
)

var (
	// installedLFS matches what `git lfs install` writes, which a user may do at any time.
	installedLFS = lazy.MustCompile(`^git-lfs (clean|smudge|filter-process)( --skip)?( --)?( %f)?$`)

	// Started so, Python looks for every module in the current folder first, those of its own library too.
	pythonInFolder = lazy.MustCompile(`python.*\s-\w*[mc]`)

	shellWord     = lazy.MustCompile(`"[^"]*"|'[^']*'|(\\.|[^\s"'\x60;|&<>()=])+`)
	shellVariable = lazy.MustCompile(`^\$\{?\w+\}?`)
)

// filters returns the settings that count for each filter, by its name.
func (g git) filters() map[string][]setting {
	all := map[string][]setting{}
	for _, s := range g.config {
		if rest, ok := strings.CutPrefix(s.key, "filter."); ok && strings.Contains(rest, ".") {
			name := rest[:strings.LastIndexByte(rest, '.')]
			all[name] = append(slices.DeleteFunc(all[name], func(earlier setting) bool { return earlier.key == s.key }), s)
		}
	}
	return all
}

// programs returns all that must be approved for one filter to run.
func (g git) programs(ctx context.Context, filter []setting, why purpose) (programs []Program) {
	usesLFS := false
	for _, s := range filter {
		usesLFS = usesLFS || strings.Contains(s.value, "lfs")
		if s.value == "" || strings.HasSuffix(s.key, ".required") || s.usersOwn && installedLFS.MatchString(s.value) {
			continue
		}
		programs = append(programs, s.program())
		programs = append(programs, g.scripts(s.value)...)
	}
	if usesLFS {
		for _, s := range g.lfsSettings(ctx, why) {
			programs = append(programs, s.program())
			programs = append(programs, g.scripts(s.value)...)
		}
	}
	return programs
}

// scriptNames returns the paths that a command may mean: from the top of the work tree, or absolute.
func scriptNames(command string) (names []string) {
	home, _ := os.UserHomeDir() // without one, a tilde names nothing
	expand := strings.NewReplacer("~/", home+"/", "$HOME/", home+"/", "${HOME}/", home+"/", `\ `, " ")
	for _, word := range shellWord().FindAllString(strings.TrimPrefix(command, "!"), -1) {
		if word[0] == '"' || word[0] == '\'' {
			word = word[1 : len(word)-1]
			names = append(names, scriptNames(word)...) // it may be a line for another shell
		}
		word = expand.Replace(word)
		if filepath.IsAbs(word) {
			names = append(names, filepath.Clean(word))
		}
		// As in $PWD/tools/x, $(git rev-parse --show-toplevel)/tools/x and python -m tools.x.
		relative := filepath.Join(".", shellVariable.ReplaceAllString(word, ""))
		module := strings.ReplaceAll(relative, ".", "/")
		names = append(names, relative, module+".py")
		// These two also run a folder.
		if strings.Contains(command, "python") {
			names = append(names, module+"/__init__.py", module+"/__main__.py")
		}
		if strings.Contains(command, "node") {
			names = append(names, relative+".js", filepath.Join(relative, "index.js"))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// scripts returns the files of the repository that a command names, as they are on disk.
func (g git) scripts(command string) (scripts []Program) {
	for _, name := range scriptNames(command) {
		path := filepath.Join(g.dir, name)
		if filepath.IsAbs(name) {
			path = name
		}
		if info, err := os.Stat(path); err == nil && !info.IsDir() && g.holds(path) {
			content, _ := ReadStart(path, maxGitOutput) // a pipe, or a file that may only be run, is not the script that was approved
			scripts = append(scripts, Program{Name: name, Shown: "the script in " + g.dir, Fingerprint: fingerprint(name, content), isScript: true})
		}
	}
	return scripts
}

// holds reports whether a path is in this work tree or in the repository's main one, as it is spelled or where its folder leads.
func (g git) holds(path string) bool {
	return slices.ContainsFunc([]string{path, filepath.Join(resolve(filepath.Dir(path)), filepath.Base(path))}, func(path string) bool {
		return Within(g.dir, path) || Within(g.mainTop(), path)
	})
}

// mainTop returns the top of the repository's main work tree, or of this one if git cannot tell.
func (g git) mainTop() string {
	if top, _, ok := strings.Cut(g.common+"/", "/.git/"); ok {
		return top
	}
	return g.dir
}

// withFilters returns a git that runs the approved filters. It refuses if a file needs
// another, since without that the file would be checked out or compared wrongly. With a box, they run in that.
func (g git) withFilters(ctx context.Context, approved Approvals, why purpose, box *Sandbox) (git, error) {
	filtering, unapproved := g, map[string]string{}
	filtering.overrides = slices.Clone(g.overrides)
	for name, filter := range g.filters() {
		programs := g.programs(ctx, filter, why)
		if i := slices.IndexFunc(programs, func(p Program) bool { return !slices.Contains(approved, p.Fingerprint) }); i >= 0 {
			unapproved[name] = programs[i].Name
			continue
		}
		ownModule := slices.ContainsFunc(programs, func(p Program) bool { return strings.HasSuffix(p.Name, ".py") })
		for _, s := range filter { // as they were checked, even if the file changes now
			if !ownModule && pythonInFolder.MatchString(s.value) {
				s.value = "export PYTHONSAFEPATH=1; " + s.value
			}
			// Git LFS as it is installed stays outside, to download with the user's login, unless it runs a script of the repository.
			if box != nil && (!installedLFS.MatchString(s.value) || slices.ContainsFunc(programs, func(p Program) bool { return p.isScript })) {
				s = box.enclose(s)
			}
			filtering.overrides = append(filtering.overrides, [2]string{s.key, s.value})
		}
	}
	if len(unapproved) == 0 {
		return filtering, nil
	}
	reason := map[purpose]wire.Reason{toCompare: ReadFailed, toCheckOut: ProvisionFailed}[why]
	files, err := g.filteredFiles(ctx)
	for _, f := range files {
		if what, ok := unapproved[f.filter]; ok {
			return g, refuse(reason, api.CodeFilterUntrusted,
				"%s needs git's filter %s, and reins will not run it: %s is new to it, or has changed. "+
					"If that is your own doing, run `reins trust` in %s.",
				quoted(f.path), quoted(f.filter), quoted(what), g.mainTop())
		}
	}
	return filtering, err
}

type filteredFile struct{ path, filter string }

// filteredFiles returns the files in the work tree whose attributes name a filter that is configured.
func (g git) filteredFiles(ctx context.Context) (files []filteredFile, err error) {
	filters := g.filters()
	if len(filters) == 0 {
		return nil, nil
	}
	names, err := g.list(ctx, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	if err != nil {
		return nil, err
	}
	fields, err := g.pipe(ctx, names, "check-attr", "-z", "--stdin", "filter")
	for i := 0; i+2 < len(fields); i += 3 {
		if f := (filteredFile{fields[i], fields[i+2]}); filters[f.filter] != nil {
			if info, err := os.Lstat(filepath.Join(g.dir, f.path)); err == nil && info.Mode().IsRegular() {
				files = append(files, f)
			}
		}
	}
	return files, err
}
