//go:build unix

package workspace

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	wire "github.com/reins/reins/wire/link"
)

func TestKeysAndSchemes(t *testing.T) {
	for _, key := range []string{"a", "fix-1.2_x", "größe", "a@b", "{repo}", "$(x)", strings.Repeat("k", 200)} {
		branch, err := ExpandScheme(DefaultScheme, "/x/shop", key)
		if CheckKey(key) != nil || err != nil || branch != "shop/"+key || exec.Command("git", "check-ref-format", "refs/heads/"+branch).Run() != nil {
			t.Errorf("%q gave %q, %v, %v", key, branch, CheckKey(key), err)
		}
	}
	bad := []string{"", " ", "a b", "a\u00a0b", "a\nb", "a\x7f", "\xff", strings.Repeat("k", 201)}
	for _, key := range append(bad, strings.Fields(`a/b a\b a..b a@{b a:b ~ ^ ? * [ " < > | .a a. a.lock -f`)...) {
		refused(t, key, CheckKey(key), ProvisionFailed, api.CodeInvalid)
	}
	for _, scheme := range []string{"", "{repo}", "{key}/{user}", "{key}}", "a b/{key}", "/{key}", "{key}.lock", "-{key}"} {
		refused(t, scheme, CheckScheme(scheme, "/x/shop"), InvalidSetting, api.CodeInvalid)
	}
	refused(t, "an illegal folder name", CheckScheme(DefaultScheme, "/x/my shop"), InvalidSetting, api.CodeInvalid)
	_, err := ExpandScheme("{key}", "/x/shop", "HEAD")
	refused(t, "HEAD", err, ProvisionFailed, api.CodeInvalid)
}

func TestProvision(t *testing.T) {
	s := newSite(t)
	var group errgroup.Group
	for i := range 8 {
		group.Go(func() error { _, err := s.Provision(t.Context(), fmt.Sprint("k", i%4)); return err })
	}
	testkit.Same(t, "at once", group.Wait(), nil)
	testkit.Same(t, "a new one", s.sh("trees/k3", "git status -sb; wc -l <a.txt"), "## shop/k3\n20")

	s.tree("k0", "echo kept >b.txt; git add .; git commit -qm b; echo draft >c.txt")
	s.tree("k0", "test -f c.txt; rm -rf ../k0")
	s.tree("k0", "test -f b.txt")

	s.sh("shop", "git worktree add -q --no-checkout --lock --reason "+unfinished+" -b shop/half ../trees/half; mkdir ../trees/empty; ln -s ../shop ../trees/link")
	s.tree("half", "test -f a.txt")
	s.tree("empty", "test -f a.txt")
	_, err := s.Provision(t.Context(), "link")
	refused(t, "a link", err, ProvisionFailed, api.CodePathEscape)
	_, err = s.Provision(t.Context(), "../out")
	refused(t, "a path", err, ProvisionFailed, api.CodeInvalid)
	_, err = Provider{}.Provision(t.Context(), "k")
	refused(t, "no root", err, ProvisionFailed, api.CodeUnsupported)

	s = emptySite(t)
	_, err = s.Provision(t.Context(), "k")
	refused(t, "no commit", err, ProvisionFailed, api.CodeNoRepository)
	refused(t, "no commit, checked", s.Check(t.Context(), "k"), ProvisionFailed, api.CodeNoRepository)
}

func TestList(t *testing.T) {
	s := newSite(t)
	const commit = "GIT_COMMITTER_DATE=2021-01-01T00:00:00Z git commit -q --allow-empty -m x;"
	s.tree("z-ahead", commit+commit)
	s.tree("b-detached", "git checkout -q --detach; git worktree lock .")
	s.tree("a-gone", "rm -rf ../a-gone")
	s.tree("0-unborn", "git checkout -q --orphan none")
	s.sh("shop", "git worktree add -q ../elsewhere")
	list := func() (rows []string) {
		entries, trunk, err := s.List(t.Context())
		testkit.Same(t, "error", err, nil)
		for _, e := range entries {
			rows = append(rows, fmt.Sprint(e.Key, show(e.Branch), show(e.AheadCount), show(e.Merged), show(e.LastCommitAt), " ", e.Detached, e.Locked, e.Prunable))
		}
		return append(rows, show(trunk))
	}
	testkit.Same(t, "list", list(), []string{
		"z-ahead shop/z-ahead 2 false 2021-01-01T00:00:00Z false false false",
		"a-gone shop/a-gone 0 true 2020-01-01T00:00:00Z false false true",
		"b-detached - 0 true 2020-01-01T00:00:00Z true true false",
		"0-unborn none - - - false false false",
		" main",
	})
	s.sh("shop", "git update-ref refs/remotes/origin/dev shop/z-ahead; git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/dev")
	testkit.Same(t, "merged at origin", []string{list()[0][:27], list()[4]}, []string{"z-ahead shop/z-ahead 0 true", " dev"})
	s.sh("shop", "git symbolic-ref -d refs/remotes/origin/HEAD; git branch -m trunk")
	testkit.Same(t, "no default branch", []string{list()[0][:24], list()[4]}, []string{"z-ahead shop/z-ahead - -", " -"})
}

func show[T any](p *T) string {
	if p == nil {
		return " -"
	}
	return fmt.Sprint(" ", *p)
}

func TestReleaseLosesNothingWithoutForce(t *testing.T) {
	s := newSite(t)
	const commit = "git commit -q --allow-empty -m x"
	for key, tc := range map[string]struct{ script, code string }{
		"edited":    {"echo more >>a.txt", api.CodeWorktreeDirty},
		"staged":    {"git rm -q a.txt", api.CodeWorktreeDirty},
		"new":       {"git config status.showUntrackedFiles no; touch new", api.CodeWorktreeDirty},
		"detached":  {"git checkout -q --detach; git commit -q --allow-empty -m alone", api.CodeWorktreeDirty},
		"assumed":   {"git update-index --assume-unchanged a.txt; echo more >>a.txt", api.CodeWorktreeDirty},
		"skipped":   {"git update-index --skip-worktree a.txt; echo more >>a.txt", api.CodeWorktreeDirty},
		"damaged":   {"rm .git", api.CodeWorktreeDirty},
		"submodule": {"git init -q sub; (cd sub; " + commit + "); git add sub 2>&1; " + commit + "; git -C ../../shop merge -q shop/submodule", api.CodeWorktreeDirty},
		"locked":    {"git worktree lock .", api.CodeWorktreeLocked},
		"unmerged":  {commit, api.CodeBranchNotMerged},
	} {
		s.tree(key, tc.script)
		ask, reason := wire.Release{WorkspaceKey: &key, DeleteBranch: true}, ReleaseFailed
		if tc.code == api.CodeBranchNotMerged {
			reason = BranchNotMerged
		}
		result, err := s.Release(t.Context(), ask)
		refused(t, key, err, reason, tc.code)
		testkit.Same(t, key+" refused", []bool{result.Refusal != nil, result.DirectoryRemoved, result.BranchDeleted, s.has("trees/" + key)}, []bool{true, false, false, true})
		ask.Force = true
		result, err = s.Release(t.Context(), ask)
		testkit.Same(t, key+" forced", []any{err, result.DirectoryRemoved, result.BranchDeleted, s.has("trees/" + key)}, []any{nil, true, true, false})
	}
	testkit.Same(t, "what is left", s.sh("shop", "git branch; git worktree list | wc -l"), "* main\n1")
}

func TestReleaseAll(t *testing.T) {
	s := newSite(t)
	clean := s.tree("clean", "touch ignored.log")
	s.tree("kept", "git commit -q --allow-empty -m x")
	s.sh("shop", "git checkout -q -b other")
	s.tree("on-main", "git checkout -q main")
	busy := s.tree("busy", "mkdir ../stray; ln -s ../shop ../link")
	s.InUse = func(path string) bool { return path == busy }
	var got []string
	for _, r := range s.ReleaseAll(t.Context(), []wire.Release{
		{Path: &clean, DeleteBranch: true},
		{WorkspaceKey: new("clean")},
		{WorkspaceKey: new("kept")},
		{WorkspaceKey: new("on-main"), DeleteBranch: true, Force: true},
		{WorkspaceKey: new("never"), DeleteBranch: true},
		{WorkspaceKey: new("link"), Force: true},
		{WorkspaceKey: new("busy"), Force: true},
		{WorkspaceKey: new("stray")},
		{Path: &s.Repository, Force: true},
		{Path: new(busy + "/.."), Force: true},
		{Path: &busy, WorkspaceKey: new("busy")},
		{},
	}) {
		got = append(got, fmt.Sprint(r.DirectoryRemoved, r.BranchDeleted, r.Refusal != nil))
	}
	const no = "false false true"
	testkit.Same(t, "removed, deleted, refused", got, []string{"true true false", no, "true false false", "true false false", "false false false", "true false false", no, no, no, no, no, no})
	testkit.Same(t, "branches", s.sh("shop", "git branch --format '%(refname:short)' | xargs"), "main other shop/busy shop/kept shop/on-main")

	s.OwnBranch = true
	moved := s.tree("moved", "git checkout -q shop/kept")
	s.ReleaseAll(t.Context(), []wire.Release{{Path: &moved, DeleteBranch: true, Force: true}})
	testkit.Same(t, "only its own branch", s.sh("shop", "git branch --list shop/kept shop/moved"), "shop/kept")

	s.Root = s.home
	_, err := s.Release(t.Context(), wire.Release{WorkspaceKey: new("shop"), Force: true})
	refused(t, "the repository", err, ReleaseFailed, api.CodeInvalid)
}

func TestPlainFolders(t *testing.T) {
	s := emptySite(t)
	s.Repository = ""
	b, a := s.tree("b", "touch file"), s.tree("a", "")
	entries, trunk, err := s.List(t.Context())
	testkit.Same(t, "list", []any{entries, trunk == nil, err}, []any{[]Entry{
		{WorkspaceEntry: wire.WorkspaceEntry{Key: "a", Path: a}}, {WorkspaceEntry: wire.WorkspaceEntry{Key: "b", Path: b}},
	}, true, nil})
	for _, removed := range []bool{true, false} {
		result, _ := s.Release(t.Context(), wire.Release{Path: &b, DeleteBranch: true})
		testkit.Same(t, "release", result.ReleaseResult, wire.ReleaseResult{WorkspaceKey: new("b"), Path: &b, DirectoryRemoved: removed})
	}
	testkit.Same(t, "the trash", s.sh("trash", "ls */files"), "file")
}

func TestNothingPlantedRuns(t *testing.T) {
	s := newSite(t)
	s.sh("shop", `
		echo '* filter=a=b diff=x' >.gitattributes; echo '*.in filter=late' >>.gitattributes; echo x >b.in; git add .; git commit -qm attributes
		printf '#!/bin/sh\necho "$0 $*" >>%s/ran; exit 1\n' "$HOME" >../trap; chmod +x ../trap
		mkdir -p .git/hooks; for hook in post-checkout reference-transaction post-index-change; do cp ../trap .git/hooks/$hook; done
		for key in core.fsmonitor core.pager pager.diff diff.external diff.x.command diff.x.textconv hook.h.command \
			filter.a=b.clean filter.a=b.smudge filter.a=b.process; do git config $key "$HOME/trap $key"; done
		git config filter.a=b.required true; git config --add hook.h.event reference-transaction; git config --add hook.h.event post-index-change
		git config -f ../late filter.late.smudge "$HOME/trap late"; git config 'includeIf.onbranch:shop/*.path' "$HOME/late"
		mkdir ../secret; echo key >../secret/key; git config core.worktree "$HOME/secret"; echo more >>a.txt`)
	_, err := s.Provision(t.Context(), "k")
	refused(t, "a checkout that needs a filter", err, ProvisionFailed, api.CodeFilterUntrusted)
	_, err = Repository{Root: s.Repository}.Diff(t.Context(), "", "")
	refused(t, "a diff that needs one", err, ReadFailed, api.CodeFilterUntrusted)

	s.sh("shop", "mkdir -p .git/info; echo '* -filter' >.git/info/attributes")
	path := s.tree("k", "test -f b.in; echo more >>a.txt; touch b.in")
	for _, root := range []string{path, s.Repository} {
		diff, err := Repository{Root: root}.Diff(t.Context(), "", "")
		testkit.Same(t, "diff", []any{err, summary(diff)}, []any{nil, []string{"modified a.txt +1 -0"}})
	}
	_, _, err = s.List(t.Context())
	testkit.Same(t, "list", err, nil)
	_, err = s.Release(t.Context(), wire.Release{Path: &path})
	refused(t, "release", err, ReleaseFailed, api.CodeWorktreeDirty)
	_, err = s.Release(t.Context(), wire.Release{Path: &path, DeleteBranch: true, Force: true})
	testkit.Same(t, "forced", err, nil)

	// A partial clone fetches what it lacks.
	s.sh("shop", `git config remote.origin.url ../nowhere; git config remote.origin.promisor true; git config remote.origin.uploadpack "$HOME/trap fetch"
		rm -f .git/objects/$(git rev-parse HEAD:a.txt | sed 's,..,&/,')`)
	testkit.Same(t, "a missing object", summary(s.diff("shop", "", "")), []string{"modified a.txt +0 -0 not_fetched"})
	testkit.Same(t, "what ran", s.sh(".", "touch ran; cat ran"), "")
	if s.sh("shop", "git status >/dev/null 2>&1 || true; cat ../ran") == "" {
		t.Error("the traps do not work")
	}
}
