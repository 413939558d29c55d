package workspace

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// listTime bounds what a verdict waits for git.
const listTime = 10 * time.Second

// Unignored returns the files below a folder that a search which honours .gitignore comes
// upon, relative to that folder. It reports false where git cannot speak for such a search.
func Unignored(folder string) ([]string, bool) {
	top := Locate(folder).Worktree
	if info, err := os.Stat(folder); err != nil || !info.IsDir() || top == "" {
		return nil, false
	}
	ctx, cancel := context.WithTimeout(context.Background(), listTime)
	defer cancel()
	g, err := openGit(ctx, top)
	if err != nil {
		return nil, false
	}
	below, _ := filepath.Rel(top, folder) // it is above the folder
	listed, err := g.run(ctx, "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", below)
	// A folder that is ignored itself, or is git's own, has no files in this list, and is searched when it is named.
	if err != nil || listed == "" {
		return nil, false
	}
	names, folders := strings.Split(strings.TrimSuffix(listed, "\x00"), "\x00"), map[string]bool{}
	for i, name := range names {
		names[i] = strings.TrimSuffix(strings.TrimPrefix(name, below+"/"), "/")
		for dir := range Upward(filepath.Dir(filepath.Join(folder, names[i])), "") {
			if folders[dir] {
				break
			}
			folders[dir] = true
			if slices.ContainsFunc(searchersOwnFiles, func(own string) bool { return exists(filepath.Join(dir, own)) }) {
				return nil, false
			}
		}
	}
	return names, true
}

// Patched returns the files whose changes git would print, given the arguments of a diff, a show or a log. It reports false if git cannot tell.
func Patched(folder string, args []string) ([]string, bool) {
	top := Locate(folder).Worktree
	if top == "" {
		return nil, false
	}
	ctx, cancel := context.WithTimeout(context.Background(), listTime)
	defer cancel()
	g, err := openGit(ctx, top)
	if err != nil {
		return nil, false
	}
	// Paths are as the agent would give them: from its folder, and with wildcards.
	listed, err := g.with("GIT_LITERAL_PATHSPECS=0").run(ctx, slices.Concat(
		[]string{"--git-dir=" + filepath.Join(top, ".git"), "--work-tree=" + top, "-C", folder, "-c", "log.showRoot=true", args[0]},
		[]string{"--name-only", "-z", "--format=", "--no-renames", "--no-relative", "--no-ext-diff", "--no-textconv", "--ignore-submodules"}, args[1:])...)
	if err != nil {
		return nil, false
	}
	var paths []string
	for name := range strings.SplitSeq(listed, "\x00") {
		if name = strings.TrimLeft(name, "\n"); name != "" {
			paths = append(paths, filepath.Join(top, name))
		}
	}
	return paths, true
}

// searchersOwnFiles are read by ripgrep beside .gitignore, and can bring back what that leaves out.
var searchersOwnFiles = []string{".ignore", ".rgignore"}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
