package run

import (
	"fmt"
	"log/slog"
	"os"
	"testing"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/host/folders"
	"github.com/reins/reins/internal/host/hostdb"
	"github.com/reins/reins/internal/host/launch"
	"github.com/reins/reins/internal/host/rules"
	"github.com/reins/reins/internal/host/sandboxes"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/sandbox"
	"github.com/reins/reins/internal/terminal/control"
	"github.com/reins/reins/internal/testkit"
)

// boxed is the sandbox of a run that has no process.
type boxed struct {
	*Sandbox
	t     *testing.T
	rules *rules.Rules
	dir   sandbox.Dir
}

func newBoxed(t *testing.T, config home.HostConfig) boxed {
	dir := home.Dir(t.TempDir())
	db := testkit.Must(hostdb.Open(dir))
	t.Cleanup(func() { _ = db.Close() })
	machine := gate.Gate{ReinsHome: string(dir), UserHome: "/home/u"}
	inForce := testkit.Must(rules.Load(db, dir, machine, slog.New(slog.DiscardHandler)))
	all := &sandboxes.Sandboxes{Home: dir, Config: home.Config{Host: config}}
	r := &Run{Dir: dir.RunDir("r"), runs: NewRegistry(t.Context(), Env{Launcher: &launch.Launcher{Options: launch.Options{Sandboxes: all}}})}
	cp, step := &Checkpoint{Location: Location{Cwd: "/work", Workspace: "/work"}}, new(Step)
	cp.Confinement.Sandboxed, step.Now = true, time.Now()
	b := boxed{t: t, rules: inForce, dir: sandbox.Dir(r.Dir + "/sandbox")}
	b.Sandbox = newSandbox(r, cp, step, new(Agent), &Place{run: r, cp: cp, step: step, folders: &folders.Folders{Machine: machine}, rules: inForce})
	testkit.Check(t, os.MkdirAll(string(b.dir), 0o700))
	return b
}

func (b boxed) enforce(action, tool, key, value string) {
	text := fmt.Sprintf("[[rule]]\naction = %q\ntool = %q\n%s = %q\n", action, tool, key, value)
	testkit.Check(b.t, b.rules.SetHub(link.Policy{Text: text}))
}

func wordFor(o control.Outcome) string {
	return map[control.Outcome]string{{Waiting: true}: "waits", {Allowed: true}: "passes", {}: "fails"}[control.Outcome{Waiting: o.Waiting, Allowed: o.Allowed}]
}

func (b boxed) connects(name, want string) {
	b.t.Helper()
	testkit.Same(b.t, name, wordFor(b.Network.Connect(control.Connection{Call: gate.Connection(name+":443", "")})), want)
}

// reported checks the asks, their ends and the notices since the last check.
func (b boxed) reported(want ...string) {
	b.t.Helper()
	var got []string
	for _, r := range b.step.Reports {
		switch {
		case r.Ask != nil:
			got = append(got, string(r.Ask.State)+" "+r.Ask.Ref)
		case r.Event != nil && r.Event.Ask != nil:
			got = append(got, r.Event.Ask.ID)
		case r.Event != nil:
			got = append(got, r.Event.Notice.Code)
		}
	}
	b.step.Reports = nil
	testkit.Same(b.t, "the reports", got, want)
}

func TestNetwork_ANameHasOneCardAndADenialLastsATurn(t *testing.T) {
	b := newBoxed(t, home.HostConfig{})
	b.connects("a.example", "waits")
	b.connects("a.example", "waits")
	b.reported("network-1")
	b.Network.answer("network-1", api.Answer{Decision: api.Deny})
	b.connects("a.example", "fails")
	b.reported(NoticeSandboxBlocked)

	b.Network.turnBegan()
	b.connects("a.example", "waits")
	b.Network.answer("network-2", api.Answer{Decision: api.Allow})
	b.Network.turnBegan()
	b.connects("a.example", "passes")
	b.Network.review()
	var left sandbox.Network
	testkit.Check(t, b.dir.Read(sandbox.NetworkFile, &left))
	testkit.Same(t, "what the warden has", left.Allowed, []string{"a.example:443"})

	b.enforce("deny", "network", "domain", "*.example")
	b.connects("a.example", "fails")
	b.connects("a.example", "fails")
	b.reported("network-2", NoticeSandboxBlocked)
}

func TestNetwork_AScriptCannotFloodAPerson(t *testing.T) {
	b := newBoxed(t, home.HostConfig{})
	for i := range maxNetworkAsks {
		b.connects(fmt.Sprintf("n%d.example", i), "waits")
	}
	for i := range 2 * maxLoggedConnections {
		b.connects(fmt.Sprintf("more%d.example", i), "fails")
	}
	testkit.Same(t, "the reports, two for each name", len(b.step.Reports), 2*(maxNetworkAsks+maxLoggedConnections))
	testkit.Same(t, "the notes", len(b.state.Notes), maxNotes)
}

func TestNetwork_ARuleClosesACardButWaitsForTheAnswerThatMadeIt(t *testing.T) {
	b := newBoxed(t, home.HostConfig{})
	b.connects("a.example", "waits")
	b.enforce("allow", "network", "domain", "a.example")
	b.Network.review()
	b.connects("a.example", "passes")
	b.reported("network-1")
	b.step.Now = b.Network.due()
	b.Network.review()
	b.reported("withdrawn network-1")
}

func TestWayOut_OnlyAPersonSaysYes(t *testing.T) {
	b := newBoxed(t, home.HostConfig{})
	asks := func(key, command, want string) {
		t.Helper()
		testkit.Same(t, key, wordFor(b.WayOut.Request(control.Outside{Key: key, Command: command})), want)
	}
	b.enforce("allow", "shell", "command", "make *")
	asks("first", "make deploy", "waits")
	asks("first", "make deploy", "waits")
	asks("second", "make clean", "waits")
	b.reported("outside-1")

	b.enforce("deny", "shell", "command", "make deploy")
	b.WayOut.answer("outside-1", api.Answer{Decision: api.Allow})
	asks("first", "make deploy", "fails")
	asks("second", "make clean", "waits")
	b.WayOut.TurnEnded(nil)
	asks("second", "make clean", "fails")
	b.reported("gate_denied", "outside-2", "withdrawn outside-2")
	testkit.Same(t, "whether anything is to run", b.WayOut.toFollow(), false)

	b = newBoxed(t, home.HostConfig{Sandbox: home.SandboxAlways})
	asks("always", "make", "fails")
	b = newBoxed(t, home.HostConfig{Sandbox: home.SandboxAlways, Allow: []home.Power{home.AllowOutside}})
	asks("allowed", "make", "waits")
}
