package workspace

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// UsersPrograms returns what the user's own settings give filters to run, in any repository.
func UsersPrograms(ctx context.Context) (programs []Program, err error) {
	g, err := openGit(ctx, string(filepath.Separator))
	for _, s := range g.config {
		if s.usersOwn && (strings.HasPrefix(s.key, "filter.") || s.runByLFS(toCheckOut)) {
			programs = append(programs, s.program())
		}
	}
	return programs, err
}

// Programs returns what filters would run now in the repository at top: in
// its worktrees and submodules, and in those that its branches would make.
func Programs(ctx context.Context, top string) ([]Program, error) {
	g, err := openGit(ctx, top)
	if err != nil {
		return nil, err
	}
	listed, err := g.run(ctx, "worktree", "list", "--porcelain")
	if err != nil {
		return nil, err
	}
	programs := g.allPrograms(ctx)
	for line := range strings.SplitSeq(listed, "\n") {
		if path, ok := strings.CutPrefix(line, "worktree "); ok && path != top {
			if tree, err := openGit(ctx, path); err == nil { // else it is gone, and runs nothing
				programs = append(programs, tree.allPrograms(ctx)...)
			}
		}
	}
	programs = append(programs, g.committedScripts(ctx)...)
	seen := map[string]bool{}
	return slices.DeleteFunc(programs, func(p Program) bool {
		again := seen[p.Fingerprint]
		seen[p.Fingerprint] = true
		return again
	}), ctx.Err()
}

// allPrograms returns those of a work tree and its submodules. What cannot be read is not approved.
func (g git) allPrograms(ctx context.Context) (programs []Program) {
	filters := g.filters()
	for _, name := range slices.Sorted(maps.Keys(filters)) {
		programs = append(programs, g.programs(ctx, filters[name], toCheckOut)...)
	}
	entries, _ := g.entries(ctx)
	for _, name := range g.submodules(entries) {
		if inside, err := openGit(ctx, filepath.Join(g.dir, name)); err == nil {
			programs = append(programs, inside.allPrograms(ctx)...)
		}
	}
	return programs
}

// committedScripts returns the filters' scripts as a new worktree would have them.
func (g git) committedScripts(ctx context.Context) (scripts []Program) {
	var names []string
	for _, s := range g.config {
		if strings.HasPrefix(s.key, "filter.") && !installedLFS.MatchString(s.value) && !strings.HasSuffix(s.key, ".required") {
			names = append(names, slices.DeleteFunc(scriptNames(s.value), func(name string) bool { return !filepath.IsLocal(name) })...)
		}
	}
	if len(names) == 0 {
		return nil
	}
	branches, _ := g.run(ctx, "for-each-ref", "--format=%(refname)", "refs/heads/reins/")
	for _, ref := range append([]string{"HEAD"}, strings.Fields(branches)...) {
		there, _ := g.list(ctx, append([]string{"ls-tree", "-z", "--name-only", ref, "--"}, names...)...)
		for _, name := range there {
			if content, err := g.output(ctx, nil, "cat-file", "--filters", ref+":"+name); err == nil && slices.Contains(names, name) {
				shown := "the script on " + strings.TrimPrefix(ref, "refs/heads/")
				scripts = append(scripts, Program{Name: name, Shown: shown, Fingerprint: fingerprint(name, []byte(content))})
			}
		}
	}
	return scripts
}
