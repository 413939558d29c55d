package agent

import (
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/gate"
)

// ToolTime is how long one of reins' tools may take, as one of them waits for a person. It fits a timer of JavaScript's.
const ToolTime = 20 * 24 * time.Hour

// Hooks are what a driver asks its host. All but the first two may be nil.
type Hooks struct {
	Judge  func(gate.Call) gate.Verdict
	Reach  func(gate.Call) gate.Reach // for an agent whose modes reins keeps
	Offer  func(gate.Call) *api.Offer // what allowing similar calls would cover
	Paused func() bool                // a tool call must wait, unjudged
	Priced func() bool                // cost matters before the turn ends
	// Restrictions returns the policy's rules that ask or deny in this session.
	Restrictions func() gate.Restrictions
	// Sandboxed reports whether the agent runs in a sandbox.
	Sandboxed func() bool
	// Lax says why the host refuses a mode that may not ask, or returns nil.
	Lax func(mode string) *api.Failure
	// Inline returns what the agent would go on to do by itself, if a call were let through.
	Inline func(gate.Call) Inline
	// Closed returns the patterns of the files that the session may not read unasked.
	Closed func() []string
	// Moved takes a folder where the agent has settled, and returns the session's folder from now on.
	Moved func(here string) string
	// ThinkingTokens returns the budget that thinking should have while it is on, or 0 for the agent's own choice.
	ThinkingTokens func() int64
	// Transcript visits the lines of one of the agent's own transcripts.
	Transcript func(path string, visit func(line []byte))
	// Mail returns the peers' messages that wait, if any, and ties them to a carrier whose outcome the driver must report.
	Mail func(carrier string) string
}

// Controls are what a host can do with any agent, whether it holds the agent's pipes or a person has it in a terminal.
// They are not safe for concurrent use.
type Controls interface {
	// Tick lets time pass.
	Tick(out *Output)
	// Gone takes the end of the process.
	Gone(out *Output)
	// Busy reports whether a turn runs or is about to. Only a prompt that steers comes then.
	Busy() bool

	// Prompt hands p over. The driver reports its outcome once the agent shows it.
	Prompt(p Prompt, out *Output)
	// Answer writes the one answer to an ask, and reports false if none is wanted any more.
	Answer(ref string, answer api.Answer, out *Output) bool
	// Cancel interrupts the turn, if there is one.
	Cancel(out *Output)
	// Halt refuses the tool calls that wait unjudged, and interrupts the turn.
	Halt(why string, out *Output)
	// Configure asks for the members of change that are set, and reports each as taken or refused.
	Configure(change api.Settings, out *Output)

	// Checkpoint returns all that a later host needs to carry on without a word to the agent.
	Checkpoint() ([]byte, error)
}

// Driver is the state of an agent that speaks a protocol on its stdin and stdout.
type Driver interface {
	Controls

	// Line takes one line of stdout, and reports false if that is not even of
	// the protocol's form. Cut says that its end is missing.
	Line(line []byte, cut bool, out *Output) bool
	// Due returns when Tick next has work, or the zero time.
	Due() time.Time

	// Ready reports whether the handshake is over. No command comes before that.
	Ready() bool
	// Models returns the catalogue from the handshake.
	Models() ([]api.Model, error)
	// Idle reports whether nothing is under way, and a resume would bring back all that the agent knows.
	Idle() bool
	// Copying reports whether this is a fork that would be lost if the process ended now.
	Copying() bool

	// Deferred reports whether tool calls wait, unjudged, because the run was paused.
	Deferred() bool
	// Proceed lets them go on to the gate.
	Proceed(out *Output)
}

// Husher is a driver whose agent would lose the reply that it is writing if it were ended at once.
type Husher interface {
	// Hush interrupts that reply, if there is one, so that the agent stores it.
	Hush(out *Output)
	// Hushing reports whether a stop should still wait for that.
	Hushing() bool
}

// Recaller is a driver that can ask its agent for the turns that a conversation has had without reins.
type Recaller interface {
	// CatchUp logs the turns that follow the tip.
	CatchUp(tip string, out *Output)
}

// Waker is a driver whose agent takes peers' messages through [Hooks.Mail] alone, and never as part of a prompt.
type Waker interface {
	// Wake has the agent start a turn, so that it takes them. It reports false if it cannot.
	Wake(out *Output) bool
}

// Teller is a driver that can add a note to the turn that runs, without the risk of starting another.
type Teller interface {
	// CanBeTold reports whether there is such a turn.
	CanBeTold() bool
	Tell(note string, out *Output)
}
