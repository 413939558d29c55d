package workspace

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Git reads a repository's settings anew for each command, and has no switch for all filters or merge drivers.
// One that an agent adds after [openGit] has looked would so be run. Each command therefore gets a
// stand-in for the repository's common folder: the settings as they were read, and links to all the rest.

// needRealFolder are the commands that name or change the repository's own files. None of them reads a work tree's.
var needRealFolder = []string{"config", "rev-parse", "worktree", "branch", "update-ref", "symbolic-ref", "clone", "fetch"}

// freeze returns a git for one command, and a function to call after it.
func (g git) freeze(command string) (frozen git, release func(), err error) {
	if slices.Contains(needRealFolder, command) {
		return g, func() {}, nil
	}
	entries, err := os.ReadDir(g.common)
	if err != nil {
		return g, nil, fmt.Errorf("git %s in %s: not a git repository", command, g.dir)
	}
	dir, err := os.MkdirTemp("", "reins-git-")
	if err != nil {
		return g, nil, err
	}
	release = func() { _ = os.RemoveAll(dir) }
	err = os.WriteFile(filepath.Join(dir, "config"), repositoryConfig(g.config), 0o400)
	for _, entry := range entries {
		if name := entry.Name(); name != "config" {
			err = errors.Join(err, os.Symlink(filepath.Join(g.common, name), filepath.Join(dir, name)))
		}
	}
	if err != nil {
		release()
		return g, nil, fmt.Errorf("copy git's settings: %w", err)
	}
	return g.with("GIT_COMMON_DIR=" + dir), release, nil
}

var configEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// repositoryConfig writes a repository's settings as one file. Those of its other files are among them, so it leads to none.
func repositoryConfig(settings []setting) (file []byte) {
	for _, s := range settings {
		section, rest, _ := strings.Cut(s.key, ".")
		if s.usersOwn || section == "include" || section == "includeif" || s.key == "extensions.worktreeconfig" {
			continue
		}
		if i := strings.LastIndexByte(rest, '.'); i >= 0 {
			section, rest = section+` "`+configEscaper.Replace(rest[:i])+`"`, rest[i+1:]
		}
		file = fmt.Appendf(file, "[%s]\n\t%s = \"%s\"\n", section, rest, configEscaper.Replace(s.value))
	}
	return file
}
