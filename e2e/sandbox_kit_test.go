package e2e_test

import (
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/sandbox"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
)

// box is a desk with one agent and a repository that has a commit.
type box struct {
	desk
	subject
}

// needSandbox skips a test where there can be none.
func needSandbox(t *testing.T) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has the sandbox")
	} else if err := sandbox.Available(); err != nil {
		testkit.Missing(t, "a bubblewrap that works ("+err.Error()+")")
	}
}

func newBox(t *testing.T, s subject) box {
	t.Helper()
	needSandbox(t)
	b := box{newDesk(t), s}
	s.install(b.Machine)
	b.script(b.Work, "echo one >README.md; git add .; git commit -qm first")
	return b
}

// withEachAgent runs a test with Claude Code, and in make full with the other agents too.
func withEachAgent(t *testing.T, test func(box)) {
	t.Parallel()
	for i, s := range append(slices.Clip(subjects), geminiSubject) {
		t.Run(s.name, func(t *testing.T) {
			if i > 0 {
				testkit.FullOnly(t)
			}
			test(newBox(t, s))
		})
	}
}

// sandboxed starts a session in a sandbox, whose model makes some calls.
func (b box) sandboxed(flags []string, calls ...model.Block) string {
	b.T.Helper()
	return b.Run(slices.Concat([]string{"--agent", b.name, "--sandboxed"}, flags, []string{b.calls(calls...)})...)
}

// does has a session's agent run a command, and returns what the model is given of it.
func (b box) does(id, command string) string {
	b.T.Helper()
	b.turn(id, b.calls(b.shell(command)))
	return b.result().Text
}

// outside is a call of the way out.
func (b box) outside(command string) model.Block {
	name := map[string]string{"claude": "mcp__reins__outside", "codex": "mcp__reins.outside", "opencode": "reins_outside", "gemini": "mcp_reins_outside"}
	return namedCall(name[b.name], "command", command, "reason", "It needs the login.")
}

// cards returns how many asks a session has had.
func (b box) cards(id string) int {
	return len(slices.DeleteFunc(b.Events(id, api.EventAsk), isUpdate))
}

func isUpdate(ev api.Event) bool { return ev.Ask.State != api.AskOpen }

// withEachAgentAndUser also runs it as an ordinary user in make full. The test calls becomeUser once its files are written.
func withEachAgentAndUser(t *testing.T, test func(b box, becomeUser func())) {
	t.Parallel()
	for i, s := range subjects {
		t.Run(s.name, func(t *testing.T) {
			if i > 0 {
				testkit.FullOnly(t)
			}
			test(newBox(t, s), func() {})
		})
		t.Run(s.name+" as another user", func(t *testing.T) {
			testkit.FullOnly(t)
			b := newBox(t, s)
			test(b, b.DropRoot)
		})
	}
}

// script is the desk's, but leaves git's settings as they are once they belong to the machine's user.
func (b box) script(dir, lines string) string {
	b.T.Helper()
	if !b.Exists(".gitconfig") {
		return b.desk.script(dir, lines)
	}
	cmd := b.Command("sh", "-ec", lines)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		b.T.Fatalf("%s: %v: %s", lines, err, out)
	}
	return strings.TrimSpace(string(out))
}

// git runs that in the person's checkout.
func (b box) git(args ...string) string {
	b.T.Helper()
	out, err := b.Command("git", args...).Output()
	testkit.Check(b.T, err)
	return strings.TrimSpace(string(out))
}
