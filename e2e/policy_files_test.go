package e2e_test

import (
	"os"
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/rig"
)

func TestGate_AsksAboutReadsThatLeakAndNoOthers(t *testing.T) {
	d := upDesk(t)
	d.WriteFile("work/.env", "TOKEN=the-token\n")
	d.WriteFile("work/src/a.go", "// TOKEN is read here\n")
	d.WriteFile("work/.claude/settings.json", `{"model": "SHARED-MODEL"}`)
	d.script(d.Work, "git add .claude; git commit -qm first")
	d.enforce(toolRule("deny", "read", ".env"), toolRule("deny", "read", "secrets/**"))
	id := d.finished(d.calls(shellCall("grep -rn TOKEN src"), shellCall("grep -rn --include='*.go' TOKEN ."),
		shellCall("cat .claude/settings.json"), shellCall("git diff .claude/settings.json"), shellCall("ls .claude/*")))
	d.sent(d.last(), 2, "TOKEN is read here")
	d.sent(d.last(), 1, "SHARED-MODEL")
	d.same("denials", d.Notices(id, "gate_denied"), []string(nil))

	d.Must("send", id, d.calls(shellCall("grep -rn TOKEN ."), shellCall("echo $(("+strings.Repeat("(", 250_000))))
	ask := d.heldBy(id, "no read .env")
	rig.Contains(t, ask.Reason, d.Work+"/.env")
	d.Must("deny", ask.ID)
	d.Must("deny", d.heldBy(id, "unclear-input").ID)
	d.Wait(id, 0)
	d.same("the token was read", d.heard("the-token"), false)
}

func TestPolicy_AHostThatCannotReadItsRulesAllowsNothing(t *testing.T) {
	d := newDesk(t)
	target := d.WriteFile("dotfiles/policy.toml", shellRule("marks", "allow", "touch *"))
	d.WriteFile(".reins/config.toml", "")
	testkit.Check(t, os.Symlink(target, d.Home+"/.reins/policy.toml"))
	d.Up()
	id := d.finished(d.calls(shellCall("touch first")))
	d.remove("dotfiles/policy.toml")
	d.turn(id, d.calls(shellCall("touch never")))
	rig.Contains(t, d.result().Text, "is a link to", "which is gone")
	testkit.Eventually(t, "the doctor to name it", func() bool { return strings.Contains(d.Reins("doctor").Stdout, "which is gone") })
	d.WriteFile("dotfiles/policy.toml", shellRule("marks", "allow", "touch again"))
	d.turn(id, d.calls(shellCall("touch again")))
	d.same("what was made", d.script(d.Work, "echo *"), "again first")
}

func TestPolicyCLI_NamesRulesThatCanNeverAct(t *testing.T) {
	d := desk{rig.Bare(t)}
	d.WriteFile(".reins/policy.toml", "[[rule]]\naction = \"deny\"\ntool = \"fetsh\"\n"+shellRule("own", "deny", "nc *"))
	d.Up()
	d.AwaitOnline(true)
	typo := d.WriteFile("typo.toml", "[[rule]]\naction = \"deny\"\ntool = \"shel\"\ncommand = \"rm *\"\n")
	for _, args := range [][]string{{"policy", "set", typo}, {"policy", "replay", typo}, {"policy", "check", "--file", typo, "ls"}} {
		rig.Contains(t, d.Expect(1, args...).Stderr, "line 1", `did you mean "shell"?`)
	}
	d.same("the policy", rig.JSON[api.Policy](d.Machine, "policy", "show").Text, "")

	bash := "[[rule]]\naction = \"deny\"\ntool = \"Bash\"\n"
	rig.Contains(t, d.Expect(0, "policy", "set", d.WriteFile("push.toml", shellRule("push", "allow", "git push *")+bash)).Stderr, "line 1", `lift = "git-push"`)
	rig.Contains(t, d.Expect(0, "policy", "show").Stderr, `lift = "git-push"`, `did you mean "fetch"?`)
	rig.Contains(t, d.Expect(1, "doctor").Stdout, `did you mean "fetch"?`)
	rig.Contains(t, d.Must("policy", "check", "--agent", "claude", "ls"), "deny (line 6)")
	rig.Contains(t, d.Must("policy", "check", "--agent", "gemini", "nc a"), "deny (own)")
}
