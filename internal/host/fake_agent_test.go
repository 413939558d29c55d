package host

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/keeper"
	"github.com/reins/reins/internal/testkit"
)

// fakeProgram is an agent whose lines are a word and an argument. A test prints them through its keeper.
func fakeProgram() agent.Program {
	return agent.Program{
		Name: "fake", Protocol: "fake", Command: []string{"sh"},
		Capabilities: api.Capabilities{Title: "Fake", Features: []api.Feature{api.FeatureFork, api.FeatureCost, api.FeatureSchema}},
		Prepare:      func(place agent.Place, _ agent.Launch) (args, env []string) { return nil, place.Env },
		Start: func(place agent.Place, launch agent.Launch, hooks agent.Hooks, _ *agent.Output) agent.Driver {
			return &fakeDriver{hooks: hooks, Cwd: place.Cwd, Forking: launch.Fork}
		},
		Restore: func(checkpoint []byte, hooks agent.Hooks) (agent.Driver, error) {
			d := &fakeDriver{hooks: hooks}
			return d, json.Unmarshal(checkpoint, d)
		},
	}
}

type fakeDriver struct {
	hooks                  agent.Hooks
	IsReady, Turn, Forking bool
	Cwd, Ask, Ballast      string
}

func (d *fakeDriver) Line(line []byte, _ bool, out *agent.Output) bool {
	switch word, arg, _ := strings.Cut(string(line), " "); word {
	case "ready":
		d.IsReady = true
		out.Report(agent.Report{Facts: &agent.Facts{Conversation: cmp.Or(arg, "talk")}})
	case "say":
		out.Event(api.Event{Kind: api.EventMessage, Text: arg})
	case "long":
		out.Event(api.Event{Kind: api.EventMessage, Blob: out.Blob([]byte(arg), "text/plain")})
	case "call":
		verdict := d.hooks.Judge(gate.Call{Tool: "Bash", Kind: "shell", Command: arg, Cwd: d.Cwd})
		out.Event(api.Event{Kind: api.EventMessage, Text: string(verdict.Action)})
	case "ask":
		d.Ask = arg
		out.Event(api.Event{Kind: api.EventAsk, Ask: &api.Ask{ID: arg, Kind: api.AskPermission}})
	case "spend":
		out.Spent.InputTokens += testkit.Must(strconv.ParseInt(arg, 10, 64))
	case "fail":
		out.Fail(agent.CodeTurnFailed, "It went wrong.")
		d.endTurn(api.StateErrored, out)
	case "done":
		d.endTurn(api.StateIdle, out)
	case "cancelled":
		d.endTurn(api.StateInterrupted, out)
	case "working":
		d.Turn = true
		out.Event(api.Event{Kind: api.EventState, Transition: &api.Transition{From: api.StateIdle, To: api.StateWorking}})
	case "tasks":
		out.Report(agent.Report{Facts: &agent.Facts{Conversation: "talk", Background: testkit.Must(strconv.Atoi(arg))}})
	case "forked":
		d.Forking = false
	case "ungated":
		out.Writes = append(out.Writes, []byte("go on"))
		out.End(agent.CodeAgentProtocol, "The gate is not in force.")
	case "flood":
		out.Writes = append(out.Writes, make([]byte, keeper.MaxWrite+1))
	case "swell":
		d.Ballast = strings.Repeat("x", 2*keeper.MaxLine)
	case "panic":
		panic("a bad line")
	default:
		return false
	}
	return true
}

func (d *fakeDriver) endTurn(to api.State, out *agent.Output) {
	d.Turn = false
	out.Event(api.Event{Kind: api.EventState, Transition: &api.Transition{From: api.StateWorking, To: to}})
}

func (d *fakeDriver) Prompt(p agent.Prompt, out *agent.Output) {
	if p.Text == "panic" {
		panic("a bad prompt")
	}
	d.Turn = true
	out.Writes = append(out.Writes, []byte(p.Text))
	for _, file := range p.Files {
		out.Writes = append(out.Writes, file.Data)
	}
	out.DeliverPrompt(p.ID)
}

func (d *fakeDriver) Answer(ref string, answer api.Answer, out *agent.Output) bool {
	if ref != d.Ask {
		return false
	}
	d.Ask = ""
	out.Writes = append(out.Writes, []byte(answer.Decision))
	return true
}

func (d *fakeDriver) Cancel(out *agent.Output)                  { out.Writes = append(out.Writes, []byte("cancel")) }
func (d *fakeDriver) Ready() bool                               { return d.IsReady }
func (d *fakeDriver) Busy() bool                                { return d.Turn }
func (d *fakeDriver) Idle() bool                                { return d.IsReady && !d.Turn }
func (d *fakeDriver) Copying() bool                             { return d.Forking }
func (d *fakeDriver) Checkpoint() ([]byte, error)               { return json.Marshal(d) }
func (*fakeDriver) Models() ([]api.Model, error)                { return []api.Model{{ID: "small"}}, nil }
func (*fakeDriver) Configure(c api.Settings, out *agent.Output) { out.TakeSettings(c) }
func (*fakeDriver) Due() time.Time                              { return time.Time{} }
func (*fakeDriver) Deferred() bool                              { return false }
func (*fakeDriver) Tick(*agent.Output)                          {}
func (*fakeDriver) Gone(*agent.Output)                          {}
func (*fakeDriver) Proceed(*agent.Output)                       {}
func (*fakeDriver) Halt(string, *agent.Output)                  {}

// fakeTranscripts has one conversation, to which a test lets someone else write.
type fakeTranscripts struct{ otherTurns atomic.Bool }

func (*fakeTranscripts) Path(gate.Gate, string) string                        { return "" }
func (*fakeTranscripts) Holders(gate.Gate, string) []proc.Process             { return nil }
func (*fakeTranscripts) Scheduled(gate.Gate, string, time.Time) (bool, error) { return false, nil }
func (*fakeTranscripts) Lines(gate.Gate, string, func([]byte))                {}
func (f *fakeTranscripts) NewReader() agent.TranscriptReader                  { return f }
func (f *fakeTranscripts) HasOtherTurns(_, _, _ string) bool                  { return f.otherTurns.Load() }
func (*fakeTranscripts) WarnOfSplit(*agent.Output)                            {}

func (*fakeTranscripts) Recall(agent.Gap, *agent.Output, func(string) error) error { return nil }
