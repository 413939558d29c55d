package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

// script runs shell lines in a folder, as the user would.
func (d desk) script(dir, lines string) string {
	d.T.Helper()
	d.WriteFile(".gitconfig", "[user]\nname = test\nemail = test@example.invalid\n")
	cmd := d.Command("sh", "-ec", lines)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		d.T.Fatalf("%s: %v: %s", lines, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (d desk) trees() (rows []string) {
	for _, w := range rig.JSON[[]api.Worktree](d.Machine, "worktrees") {
		row := fmt.Sprintf("%s dirty=%t sessions=%d", w.Key, w.Dirty, len(w.Sessions))
		if w.Ahead != nil {
			row += fmt.Sprintf(" %s ahead=%d merged=%t", w.Branch, *w.Ahead, *w.Merged)
		}
		rows = append(rows, row)
	}
	slices.Sort(rows)
	return rows
}

func (d desk) refuses(code string, args ...string) {
	d.T.Helper()
	rig.Contains(d.T, d.Expect(1, args...).Stderr, code)
}

func TestWorktrees_SeveralSessionsOnOneRepository(t *testing.T) {
	d := newDesk(t)
	d.writeJSON("work/.claude/settings.json", map[string]any{"hooks": commandHook("UserPromptSubmit", d.sign("repo-hook"))})
	d.script(d.Work, "mkdir secrets; echo HUSH >secrets/key; echo one >a.txt; git add .; git commit -qm first")
	d.signs()
	daemon := d.Up("--root", d.Work)
	d.Must("policy", "set", d.WriteFile("policy.toml", `
[[rule]]
action = "allow"
tool = "shell"
repo = "work"
[[rule]]
action = "allow"
tool = "edit"
repo = "work"
[[rule]]
name = "hush"
action = "deny"
tool = "read"
path = "~/work/secrets"
`))
	login := d.Run("--worktree", "login", "REMEMBER-LOGIN "+d.calls(shellCall("echo login >>a.txt && git commit -qam login")))
	docs := d.Run("--worktree", "docs", d.calls(shellCall("echo docs >notes.md")))
	d.Wait(login, 0)
	d.Wait(docs, 0)
	s := d.Session(login)
	d.same("the session", []string{s.Worktree, s.WorktreeOf, s.Branch}, []string{"login", d.Work, "reins/login"})
	d.same("the repository itself", d.script(d.Work, "git status -sb; cat a.txt"), "## main\none")
	rig.Contains(t, d.Must("diff", login), "+login")
	d.same("the other's diff", rig.JSON[api.Diff](d.Machine, "diff", docs).Files[0].Path, "notes.md")
	d.same("an untrusted repository's hook", d.signs(), []string(nil))
	rig.Contains(t, d.Notices(login, "folder_untrusted")[0], d.Work+" is not trusted")

	// A second session shares a worktree, which has the repository's trust and its rules.
	d.Must("trust", d.Work)
	shared := d.finished("--worktree", "docs", d.calls(shellCall("cat notes.md"), shellCall("cat secrets/key")))
	results := d.last().ToolResults
	rig.Contains(t, fmt.Sprint(results), "docs", `rule "hush"`)
	d.same("a trusted repository's hook", d.signs(), []string{"repo-hook"})

	daemon.Kill()
	d.Up("--root", d.Work)
	d.same("the list", d.trees(), []string{
		"docs dirty=true sessions=2 reins/docs ahead=0 merged=true", "login dirty=false sessions=1 reins/login ahead=1 merged=false",
	})
	d.refuses("(worktree_in_use)", "worktrees", "release", "login")
	d.stopped(login)
	d.refuses("(branch_not_merged)", "worktrees", "release", "login")
	d.stopped(shared)
	d.refuses("Stop "+docs+" with", "worktrees", "release", "docs")

	// Without its folder a session still resumes, and forks, on its branch.
	d.Must("worktrees", "release", "work/login", "--keep-branch")
	d.refuses("has been released", "diff", login)
	d.Must("set", login, "--mode", "acceptEdits")
	d.sent(d.turn(login, d.calls(model.Tool("Write", map[string]any{"file_path": s.Cwd + "/b.txt", "content": "b\n"}))), 1, "REMEMBER-LOGIN")
	fork := strings.TrimSpace(d.Must("fork", login, d.calls(shellCall("cat a.txt b.txt"))))
	d.Wait(fork, 0)
	d.sent(d.last(), 1, "REMEMBER-LOGIN")
	rig.Contains(t, fmt.Sprint(d.result()), "one\nlogin\nb")
	d.stopped(fork)
	d.stopped(login)
	d.refuses("(worktree_dirty)", "worktrees", "release", "login", "--keep-branch")

	d.script(s.Cwd, "git add .; git commit -qm b; git -C ~/work merge -q reins/login")
	d.Must("worktrees", "release", "--merged")
	d.same("after --merged", len(d.trees()), 1)
	rig.Contains(t, d.Expect(0, "worktrees", "release", "docs", "--force").Stderr, "after stopping "+docs)
	d.AwaitStatus(docs, api.StatusStopped)
	d.same("what is left", d.script(d.Work, "git branch; git worktree list | wc -l; ls ~/.reins/worktrees/*/"), "* main\n1")
	var actions []string
	for _, row := range rig.JSON[[]api.AuditRow](d.Machine, "audit", "--kind", "worktree") {
		actions = append(actions, row.Action+" "+filepath.Base(row.Summary))
	}
	slices.Sort(actions)
	d.same("the audit", actions, []string{"force docs", "release login", "release login"})
}

func TestWorktrees_OtherAgentsShareOne(t *testing.T) {
	testkit.FullOnly(t)
	d := newDesk(t)
	d.script(d.Work, "git commit -q --allow-empty -m first")
	for _, s := range subjects[1:] {
		s.install(d.Machine)
	}
	d.Up()
	d.Must("policy", "set", d.WriteFile("policy.toml", "[[rule]]\naction = 'allow'\ntool = 'shell'\ncommand = 'git commit *'\nrepo = 'work'\n"))
	for _, s := range subjects[1:] {
		d.finished("--agent", s.name, "--worktree", "k", d.calls(s.shell("git commit -q --allow-empty -m "+s.name), model.Text("Done.")))
	}
	d.same("the commits", d.script(d.Work, "git log --format=%s main..reins/k"), "opencode\ncodex")
}

func TestWorktrees_Refusals(t *testing.T) {
	d := desk{rig.WithStandIn(t)}
	d.script(d.Home, `mkdir plain; for r in 'my shop' big; do git init -q -b main "$r"; (cd "$r"; mkdir sub new; touch sub/f; git add .; git commit -qm first); done`)
	shop := filepath.Join(d.Home, "my shop")
	d.Up("--root", d.Work, "--root", shop, "--root", d.Home+"/plain", "--root", d.Home+"/big/sub")
	for _, tc := range [][3]string{
		{"work", "k", "no commit yet"}, {"plain", "k", "not in a git repository"}, {"big/sub", "k", "outside the roots"}, {"my shop", "../k", "The worktree key"},
	} {
		// A host that is slow to answer the check refuses when the run reaches it.
		r := d.Reins("run", "--cwd", filepath.Join(d.Home, tc[0]), "--worktree", tc[1], "hello")
		if rig.Contains(t, r.Stdout+r.Stderr, tc[2]); r.Code == 0 {
			t.Errorf("%q ran", tc)
		}
	}

	for folder, want := range map[string]string{"sub": "sub", "new": "k"} {
		id := d.finished("--cwd", filepath.Join(shop, folder), "--worktree", "k", "hello")
		d.same("the folder for "+folder, filepath.Base(d.Session(id).Cwd), want)
		d.stopped(id)
	}
	tree := rig.JSON[[]api.Worktree](d.Machine, "worktrees")[0].Path
	results, err := d.Client().ReleaseWorktrees(t.Context(), api.ReleaseWorktrees{Paths: []string{shop, tree + "/sub", tree + "/..", tree + "/../../../runs", ""}, Force: true})
	testkit.Check(t, err)
	for _, r := range results {
		d.same(r.Path, r.Failure.Code, api.CodeNotFound)
	}
	d.refuses("nothing was released", "worktrees", "release", "k", "other")

	testkit.Check(t, os.RemoveAll(shop))
	d.same("without its repository", d.trees(), []string{"k dirty=true sessions=0"})
	d.refuses("only copy", "worktrees", "release", "k")
	d.Must("worktrees", "release", tree, "--force")
	d.same("in the end", d.trees(), []string(nil))
}

func TestReview_FilesAndDiff(t *testing.T) {
	d, ctx := desk{rig.WithStandIn(t)}, t.Context()
	d.script(d.Home, `git init -q -b main big; cd big; mkdir sub; echo OUTSIDE >top.txt; echo in >sub/in.txt`)
	daemon := d.Up("--root", d.Work, "--root", d.Home+"/big/sub")
	d.Must("policy", "set", d.WriteFile("policy.toml", "[[rule]]\naction = 'deny'\ntool = 'read'\npath = '.env'\n"))
	id, c := d.finished("hello"), d.Client()
	d.script(d.Work, "seq 30 >a.txt; printf 'x\\r\\n' >dos")
	rig.Contains(t, d.Expect(0, "diff", id).Stderr, "2 files changed, +31 -0, in a repository with no commit")

	d.script(d.Work, `git add .; git commit -qm first; git clone -q . ../copy; mv a.txt 'b ü.txt'; printf 'y\r\n' >>dos; seq 60000 >long`)
	d.WriteFile("patch", d.Must("diff", id)+"\n")
	d.script(d.Home, "git -C copy apply --whitespace=nowarn ../patch; diff -r -x .git copy work")

	d.script(d.Work, `echo HUSH >.env; ln -s ../.reins/login.json login; ln -s .. up; printf 'a\0' >bin; head -c 9000000 /dev/zero | tr '\0' '\1' >huge
		printf '\033]0;title\007\n' >"$(printf 'odd\033[2J\nname')"`)
	d.script(d.Work, "rm long")
	shown := d.Terminal("diff", id).Await("files changed")
	rig.Contains(t, shown, "+<U+001B>]0;title<U+0007>", ".env (added), closed by the host's rules", "Binary files /dev/null and b/bin differ", "huge (added), over 8 MiB")
	stat := d.Must("diff", id, "--stat")
	rig.Contains(t, stat, "a.txt → b ü.txt", "odd<U+001B>[2J<U+000A>name")
	d.same("a secret or an escape", strings.Contains(shown, "HUSH") || strings.Contains(stat, "\x1b"), false)

	for path, code := range map[string]string{
		"../policy.toml": api.CodePathEscape, "up/policy.toml": api.CodePathEscape, "login": api.CodePathEscape, d.Home + "/policy.toml": api.CodePathEscape,
		".env": api.CodePathProtected, ".git/config": api.CodePathProtected, "bin": api.CodeFileBinary, "none": api.CodeNotFound,
	} {
		_, err := c.File(ctx, id, path)
		_ = refusal(t, err, code)
	}
	_, err := c.Folder(ctx, id, "up")
	_ = refusal(t, err, api.CodePathEscape)
	huge := testkit.Must(c.File(ctx, id, "huge"))
	d.same("a huge file", []any{len(huge.Text), huge.Size, huge.Cut}, []any{1 << 20, int64(9000000), true})
	d.script(d.Work, "mkdir many; cd many; seq 1000 2100 | xargs touch")
	many := testkit.Must(c.Folder(ctx, id, "many"))
	d.same("a folder of two pages", []any{len(many), many[1000].Name}, []any{1101, "2000"})

	// Where a root is part of a repository, so is what can be seen.
	part := d.finished("--cwd", d.Home+"/big/sub", "hello")
	d.same("a part's diff", strings.Fields(d.Must("diff", part, "--stat"))[4:], []string{"added", "+1", "-0", "in.txt"})
	_, err = c.File(ctx, part, "../top.txt")
	_ = refusal(t, err, api.CodePathEscape)

	daemon.Kill()
	d.Hub()
	d.refuses("offline", "diff", id)
}
