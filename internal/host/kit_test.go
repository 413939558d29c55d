package host

import (
	"context"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/host/launch"
	"github.com/reins/reins/internal/host/pairing"
	"github.com/reins/reins/internal/keeper"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/testkit"
	wire "github.com/reins/reins/wire/link"
)

// These tests run a whole host in process, on the clock of testing/synctest. Its database and
// files are real. Its keepers, its agent and its hub are fakes, and minutes pass in milliseconds.

func TestMain(m *testing.M) {
	userHome, path := testkit.Must(os.MkdirTemp("", "home")), os.Getenv("PATH")
	os.Clearenv()
	_, _ = os.Setenv("HOME", userHome), os.Setenv("PATH", path)
	_ = os.Setenv("SHOP_API_KEY", secretValue)
	http.DefaultTransport = &network
	goleak.VerifyTestMain(m, goleak.Cleanup(func(code int) {
		_ = os.RemoveAll(userHome)
		os.Exit(code)
	}))
}

// secretValue is that of a variable which every agent inherits.
const secretValue = "dummy-0123456789-abcdefghij"

// full is read before the environment is cleared.
var full = os.Getenv("REINS_TEST_FULL") != ""

// rig is a host with its fakes. Each of its methods returns once everything is at rest.
type rig struct {
	t       *testing.T
	hub     *fakeHub
	opts    Options
	program *agent.Program
	work    string
	stopped chan error
	cancel  func()

	keepers sync.Map // by folder
}

// withHost runs a test against a host that is connected. The changes are made before it starts.
func withHost(t *testing.T, test func(*rig), changes ...func(*rig)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, hub: newFakeHub(t), work: testkit.Must(filepath.EvalSymlinks(t.TempDir()))}
		r.opts = Options{
			Home: home.Dir(t.TempDir()), Name: "desk", Roots: []string{r.work}, HomeGone: func() bool { return false },
			Credential: pairing.Credential{Hub: "http://" + r.hub.name, HostID: "desk", Credential: "dummy"},
			Log:        slog.New(slog.NewTextHandler(t.Output(), nil)),
		}
		r.opts.Outside = &Outside{
			Programs:     []agent.Program{fakeProgram()},
			Keeper:       func(dir string) launch.Keeper { return r.keeperIn(dir) },
			Executable:   func() (string, error) { return "reins", nil },
			ProbeSandbox: func() error { return nil },
		}
		r.program = &r.opts.Outside.Programs[0]
		for _, change := range changes {
			change(r)
		}
		r.up()
		defer r.down()
		test(r)
	})
}

func (r *rig) keeperIn(dir string) *fakeKeeper {
	k, _ := r.keepers.LoadOrStore(dir, newFakeKeeper(dir))
	return k.(*fakeKeeper)
}

func (r *rig) up() {
	ctx, cancel := context.WithCancel(r.t.Context())
	r.stopped, r.cancel = make(chan error, 1), cancel
	go func() {
		r.stopped <- Run(ctx, r.opts)
		close(r.stopped)
	}()
	synctest.Wait()
}

func (r *rig) down() {
	r.cancel()
	testkit.Check(r.t, <-r.stopped)
	synctest.Wait()
}

// pass moves the clock.
func (*rig) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// reconnect cuts the link, and gives the host the time to dial again.
func (r *rig) reconnect() {
	r.hub.cut(false)
	r.pass(10 * time.Second)
}

// tell sends a frame that belongs to no lane.
func (r *rig) tell(payload wire.Payload) {
	r.hub.with(func() { r.hub.write(wire.Frame{Payload: payload}) })
	synctest.Wait()
}

// newRun returns one that only the fakes know of.
func (r *rig) newRun() *testRun {
	id := ids.New()
	x := &testRun{rig: r, id: id, lane: new(fakeLane), keeper: r.keeperIn(r.opts.Home.RunDir(id))}
	r.hub.with(func() { r.hub.lanes[id] = x.lane })
	return x
}

// start asks for a run, and returns it before its agent has said anything.
func (r *rig) start(changes ...func(*link.Start)) *testRun {
	x := r.newRun()
	start := &link.Start{Session: ids.New(), Agent: "fake", Cwd: r.work}
	for _, change := range changes {
		change(start)
	}
	x.send(start)
	return x
}

// ready returns a run whose agent waits for its first prompt.
func (r *rig) ready(changes ...func(*link.Start)) *testRun {
	x := r.start(changes...)
	x.print("ready")
	return x
}

type testRun struct {
	*rig
	id     string
	lane   *fakeLane
	keeper *fakeKeeper
}

func (x *testRun) send(command wire.Payload) {
	x.hub.with(func() {
		x.lane.commands = append(x.lane.commands, command)
		x.hub.write(wire.Frame{SessionID: x.id, Seq: int64(len(x.lane.commands)), Payload: command})
	})
	synctest.Wait()
}

// prompt sends prompts of the first round, each with its text as its id.
func (x *testRun) prompt(texts ...string) {
	for _, text := range texts {
		x.send(&link.Prompt{ID: text, Round: 1, NewPrompt: api.NewPrompt{Text: text}})
	}
}

func (x *testRun) change(fn func(k *fakeKeeper)) {
	x.keeper.with(func() { fn(x.keeper) })
	synctest.Wait()
}

// print has the agent print some lines at once.
func (x *testRun) print(lines ...string) {
	x.change(func(k *fakeKeeper) {
		for _, line := range lines {
			k.journal = append(k.journal, keeper.Item{Kind: keeper.Line, Data: []byte(line)})
		}
	})
}

// logged checks all that the hub has stored of the run since the last check.
func (x *testRun) logged(want ...string) {
	x.t.Helper()
	var got []string
	x.hub.with(func() { got, x.lane.log = x.lane.log, nil })
	testkit.Same(x.t, "the log", got, want)
}

// read checks all that the agent has been sent since the last check.
func (x *testRun) read(want ...string) {
	x.t.Helper()
	testkit.Same(x.t, "the agent's input", x.takeInput(), want)
}

func (x *testRun) takeInput() (lines []string) {
	x.keeper.with(func() { lines, x.keeper.stdin = x.keeper.stdin, nil })
	return lines
}

func (x *testRun) starts() (n int) {
	x.keeper.with(func() { n = x.keeper.starts })
	return n
}

// forgotten checks that nothing of the run is left on the host.
func (x *testRun) forgotten() {
	x.t.Helper()
	_, err := os.Stat(x.keeper.dir)
	testkit.Same(x.t, "its agent lives, and its folder is there", []bool{x.keeper.Alive(), err == nil}, []bool{false, false})
}
