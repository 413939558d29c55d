package gate

import (
	"io"
	"os"
	"path"
	"strings"
)

// worktrees is the one folder in reins' home that belongs to agents.
const worktrees = "worktrees"

// RepoOf returns the repository that a workspace is a worktree of, and any other workspace as it is.
func (g Gate) RepoOf(workspace string) string { return g.mainCheckout(g.madeFrom(workspace)) }

// madeFrom returns the folder that one of reins' worktrees was made from, by the link that the host keeps, and any other workspace as it is.
func (g Gate) madeFrom(workspace string) string {
	folder := path.Dir(workspace)
	if path.Base(path.Dir(folder)) != worktrees || path.Dir(path.Dir(folder)) != g.resolve(g.ReinsHome) {
		return workspace
	}
	if repo := g.resolve(path.Join(g.ReinsHome, "repositories", path.Base(folder))); !under(g.resolve(g.ReinsHome), repo) {
		return repo
	}
	return workspace
}

// mainCheckout returns the repository of a git worktree, and any other folder as it is. An
// agent can write a worktree's .git file, so the repository has to name the worktree in turn.
func (g Gate) mainCheckout(top string) string {
	record := g.pointer(top, ".git", "gitdir: ")
	if path.Base(path.Dir(record)) != worktrees || g.pointer(record, "gitdir", "") != top+"/.git" {
		return top
	}
	return strings.TrimSuffix(path.Dir(path.Dir(record)), "/.git") // a bare one has no checkout
}

// pointer returns the path that one of git's small files holds, or "".
func (g Gate) pointer(dir, name, prefix string) string {
	if !g.OnDisk {
		return ""
	}
	if info, err := os.Lstat(dir + "/" + name); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	f, err := os.Open(dir + "/" + name)
	if err != nil {
		return ""
	}
	defer f.Close()
	data, _ := io.ReadAll(io.LimitReader(f, maxPathBytes)) // what cannot be read names nothing
	to, ok := strings.CutPrefix(strings.TrimSpace(string(data)), prefix)
	if !ok {
		return ""
	}
	return path.Clean(g.resolve(g.absolute(dir, to)))
}

// checkoutOf returns the innermost checkout of the session's repository that holds p, or "".
// A rule about a file of a repository holds for its copy in each of them.
func (j *judgement) checkoutOf(p string) (top string) {
	for _, known := range []string{j.call.Workspace, j.repo} {
		if under(known, p) && len(known) > len(top) {
			top = known
		}
	}
	dir := "/"
	for _, step := range steps(p) {
		dir = path.Join(dir, step)
		if _, there := j.links[dir]; !there { // resolving the path has noted each folder that exists
			break
		}
		if _, seen := j.checkouts[dir]; !seen {
			j.checkouts[dir] = j.mainCheckout(dir) == j.repo
		}
		if j.checkouts[dir] && len(dir) > len(top) {
			top = dir
		}
	}
	return top
}

// inRepo reports whether a rule's repo, or a grant's, names the session's.
func (j *judgement) inRepo(r *rule) bool {
	if r.workspace != "" && r.workspace != j.repo && r.workspace != j.checkout {
		return false
	}
	// An agent can name a worktree as it likes, so that name never earns it an allow.
	return r.repo.matchesFolded(j.repo) || r.repo.matchesFolded(path.Base(j.repo)) ||
		(r.Action != Allow || !strings.HasPrefix(r.Repo, "*")) && r.repo.matchesFolded(j.checkout) ||
		r.Action != Allow && r.repo.matchesFolded(path.Base(j.checkout))
}
