package e2e_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

// Three tasks run side by side. One fails its check and repairs it, one is undone, and two conflict.
func TestStory_ThreeTasksLand(t *testing.T) {
	testkit.FullOnly(t)
	t.Parallel()
	t.Run("sandboxed", func(t *testing.T) { landThreeTasks(newBox(t, subjects[0]), "--sandboxed") })
	t.Run("in the open", func(t *testing.T) {
		b := newBox(t, subjects[0])
		b.Must("trust")
		b.WriteFile(".reins/policy.toml", "[[rule]]\naction = 'allow'\ntool = '*'\n")
		landThreeTasks(b)
	})
}

func landThreeTasks(b box, flags ...string) {
	b.AddCodex()
	b.linkPrograms("node", "npm")
	b.script(b.Work, "sh "+testkit.Must(filepath.Abs("testdata/shop.sh"))+"; echo 'not committed' >>README.md")
	b.Up()
	start := func(agent, key, task string, steps ...model.Block) string {
		return b.Run(slices.Concat(flags, []string{"--agent", agent, "--worktree", key, "--check", "--title", task, task + " " + b.calls(steps...)})...)
	}
	const (
		discount = `exports.total = (cups) => dollars(cups * (cups < 10 ? 300 : 270));`
		both     = `exports.total = (cups, tip = 0) => dollars(tip + cups * (cups < 10 ? 300 : 270));`
	)
	price := func(line string) string {
		return `printf '%s\n' 'const { dollars } = require("money");' '` + line + `' >src/price.js`
	}
	repaired := start("claude", "discount", "Give a discount",
		shellCall(price(`exports.total = (cups) => dollars(cups * 270);`)+`; echo 'assert.equal(require("../src/price").total(10), "$27.00");' >>test/price.js`),
		model.Text("Done."), shellCall(price(discount)), model.Text("Mended."))
	undone := start("codex", "menu", "Add a menu", codexShell(`echo 'exports.menu = ["tea"];' >src/menu.js`), model.Text("Added."))
	conflicting := start("claude", "tip", "Take tips",
		shellCall(price(`exports.total = (cups, tip = 0) => dollars(tip + cups * 300);`)+
			`; echo 'require("node:assert").equal(require("../src/price").total(1, 50), "$3.50");' >test/tip.js; git add -A; git commit -qm Tips`),
		model.Text("Done."), shellCall("git merge main; "+price(both)+"; git commit -qam 'Merge main'"), model.Text("Resolved."))
	for _, id := range []string{repaired, undone, conflicting} {
		b.Wait(id, 0)
		b.same("cards, and the check", []any{b.cards(id), b.checkState(id)}, []any{0, api.CheckPassed})
	}
	b.same("the first task's jobs", b.jobs(repaired), []string{"setup", "check check_failed", "check"})

	b.Must("send", undone, "Tidy up. "+b.calls(codexShell("rm -rf src"), model.Text("Tidied.")))
	b.failed(undone, api.CodeCheckFailed)
	rig.Contains(b.T, b.Must("diff", undone, "--turn", "2"), "deleted file", "src/price.js", "src/menu.js")
	b.Must("undo", undone)
	s := b.Session(undone)
	b.same("after the undo", []any{b.script(s.Cwd, "ls src | xargs"), s.Check.State, s.Status}, []any{"menu.js price.js", api.CheckStale, api.StatusDone})
	b.sent(b.turn(undone, "Is the menu there?"), 0, "rm -rf src")

	landing := []func() rig.Result{b.Start("", "land", repaired), b.Start("", "land", undone, "--squash")}
	for _, wait := range landing {
		result := wait()
		b.same("a landing that says "+result.Stderr, result.Code, 0)
	}
	before := b.git("rev-parse", "main")
	rig.Contains(b.T, b.Expect(11, "land", conflicting, "--resolve").Stderr, "src/price.js")
	b.same("the base after a conflict", b.git("rev-parse", "main"), before)
	b.Wait(conflicting, 0)
	b.Must("land", conflicting)

	b.script(b.Work, "npm test")
	b.same("the base", b.script(b.Work, "tail -n 1 src/price.js; git ls-files src test | xargs"), both+"\nsrc/menu.js src/price.js test/price.js test/tip.js")
	b.same("the person's own work", b.git("status", "--porcelain"), "M README.md")
	b.same("worktrees and branches", []any{b.trees(), b.git("branch", "--format=%(refname:short)")}, []any{[]string(nil), "main"})
	b.Must("audit", "verify")
}
