package agent

import (
	"slices"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/gate"
)

// Program is an agent that a host can start.
type Program struct {
	Name         string
	Protocol     string   // names the driver, which a later host must find to restore it
	Command      []string // a program to look up on the PATH, and its first arguments
	Install      string   // a command that installs it, if one is known
	Tested       string   // the release that reins is tested with, if one is
	Capabilities api.Capabilities
	FolderParts  []FolderPart
	MayHang      bool // at its start, in a way that starting it again cures

	// Survey, if set, reads the agent's own settings before a session's run starts, and may refuse that.
	Survey func(Place, Hooks, *Output) (Findings, *api.Failure)
	// Prepare returns the arguments after Command, and the whole environment.
	Prepare func(Place, Launch) (args, env []string)
	// Start returns the driver of a new process, and writes the handshake.
	Start func(Place, Launch, Hooks, *Output) Driver
}

// Findings are what [Program.Survey] has come to.
type Findings struct {
	Files   map[string][]byte // by name, to be in [Place.Dir] when it starts
	Unasked []Unasked
	// Excluded are patterns for the files that its instructions import, and that it must not load.
	Excluded []string
}

// Unasked are tools that an agent's own settings keep it from asking about.
type Unasked struct {
	Tool string `json:"tool"` // their names, with *
	Why  string `json:"why"`  // a sentence that names the file
}

// FolderPart is something that an agent loads from a folder only if that is trusted.
type FolderPart struct {
	Path, What string
	Forced     bool // the agent cannot be kept from it, here or in any folder above, so it does not start without trust
}

// Place is where a run starts.
type Place struct {
	Cwd   string   // without symlinks
	Dir   string   // the run's own, which is closed to agents' tools
	Env   []string // the host's, less what no agent should have
	Trust Trust
	Mesh  []string // the command of an MCP server to add, for a member

	Findings Findings
}

// Trust says how much of a folder's own configuration an agent may load. Without a terminal, none asks.
type Trust int

// The degrees of trust.
const (
	TrustNothing      Trust = iota
	TrustInstructions       // what the model reads, and nothing that runs
	TrustAll
)

// Hooks are what a driver asks its host. All but the first two may be nil.
type Hooks struct {
	Judge  func(gate.Call) gate.Verdict
	Reach  func(gate.Call) gate.Reach // for an agent whose modes reins keeps
	Offer  func(gate.Call) *api.Offer // what allowing similar calls would cover
	Paused func() bool                // a tool call must wait, unjudged
	Priced func() bool                // cost matters before the turn ends
	// Restrictions returns the policy's rules that ask or deny in this session.
	Restrictions func() gate.Restrictions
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

// Driver is the state of one agent process. It is not safe for concurrent use.
type Driver interface {
	// Line takes one line of stdout, and reports false if that is not even of
	// the protocol's form. Cut says that its end is missing.
	Line(line []byte, cut bool, out *Output) bool
	// Due returns when Tick next has work, or the zero time.
	Due() time.Time
	Tick(out *Output)
	// Gone takes the end of the process.
	Gone(out *Output)

	// Ready reports whether the handshake is over. No command comes before that.
	Ready() bool
	// Models returns the catalogue from the handshake.
	Models() ([]api.Model, error)
	// Busy reports whether a turn runs or is about to. Only a prompt that steers comes then.
	Busy() bool
	// Idle reports whether nothing is under way, and a resume would bring back all that the agent knows.
	Idle() bool
	// Copying reports whether this is a fork that would be lost if the process ended now.
	Copying() bool

	// Prompt hands p over. The driver reports its outcome once the agent shows it.
	Prompt(p Prompt, out *Output)
	// Answer writes the one answer to an ask, and reports false if none is wanted any more.
	Answer(ref string, answer api.Answer, out *Output) bool
	// Cancel interrupts the turn, if there is one.
	Cancel(out *Output)
	// Configure asks for the members of change that are set, and reports each as taken or refused.
	Configure(change api.Settings, out *Output)

	// Deferred reports whether tool calls wait, unjudged, because the run was paused.
	Deferred() bool
	// Proceed lets them go on to the gate.
	Proceed(out *Output)
	// Halt refuses them, and interrupts the turn.
	Halt(why string, out *Output)

	// Checkpoint returns all that a later host needs to carry on without a word to the agent.
	Checkpoint() ([]byte, error)
}

// Getenv returns a variable of an environment.
func Getenv(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// Without returns an environment less some variables.
func Without(env []string, names ...string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(names, name)
	})
}
