package agent

import (
	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/gate"
)

// Program is an agent that a host can start. It holds all that the host does differently for that agent.
type Program struct {
	Name         string
	Protocol     string   // names the driver, which a later host must find to restore it
	Command      []string // a program to look up on the PATH, and its first arguments
	Install      string   // a command that installs it, if one is known
	Tested       string   // the release that reins is tested with, if one is
	Capabilities api.Capabilities
	FolderParts  []FolderPart
	MayHang      bool // at its start, in a way that starting it again cures
	ForksAt      bool // it can start on a copy of a conversation that ends at a tip which its driver has reported

	// Survey, if set, reads the agent's own settings before a session's run starts, and may refuse that.
	Survey func(Place, Hooks, *Output) (Findings, *api.Failure)
	// Prepare returns the arguments after Command, and the whole environment.
	Prepare func(Place, Launch) (args, env []string)
	// Start returns the driver of a new process, and writes the handshake.
	Start func(Place, Launch, Hooks, *Output) Driver
	// Restore returns the driver of a process that runs already. It is the same for all programs with one Protocol.
	Restore func(checkpoint []byte, hooks Hooks) (Driver, error)

	// The members from here on may be nil.

	// OwnFolders returns those with the agent's login, settings and conversations. No other agent's sandbox sees them.
	OwnFolders func(machine gate.Gate, env []string) []string
	// Needs returns what it must have in a sandbox of its own. The place has all of the host's environment.
	Needs func(machine gate.Gate, place Place, launch Launch) Needs

	Home        *Home
	Transcripts Transcripts
	// Defuse keeps a peer's text from acting as a command when it is part of a prompt.
	Defuse func(text string) string
	// Inline returns what the agent would go on to do by itself, if a call were let through.
	Inline func(Surroundings, gate.Call) Inline
	// Judge returns the verdict on a call that no run is making, where the driver would judge more than the call itself.
	Judge func(Hooks, gate.Call) gate.Verdict
	// OwnWorktree splits a folder that is in a worktree which the agent makes by itself, as for a subagent.
	OwnWorktree func(dir string) (repo, top string, ok bool)
	// TrustFile returns where the agent records the folders that a person has trusted in its own dialog.
	TrustFile func(machine gate.Gate) string
	// PartialTrust says how much the agent may load of a folder that is not trusted. Without it, that is its instructions.
	// closed reports whether a file lies outside the repository, or may not be read.
	PartialTrust func(cwd string, closed func(path string) bool) Trust
}

// Home is the folder of an agent's settings and conversations, which a person can move with a variable.
type Home struct {
	Variable string
	// In returns the machine as an agent sees it whose variable has this value.
	In func(machine gate.Gate, value string) gate.Gate
	// Close returns a gate that also guards the login and the settings in the folder that this value names.
	Close func(g gate.Gate, value string) gate.Gate
	// Has reports whether a conversation is stored in the machine's folder.
	Has func(machine gate.Gate, conversation string) bool
}

// Surroundings are the folders in which an agent finds its skills and instructions.
type Surroundings struct {
	Machine gate.Gate
	Cwd     string
	Others  []string // where it has worked before, and its repository
	Plugins []string
}

// Findings are what [Program.Survey] has come to.
type Findings struct {
	Files   map[string][]byte // by name, to be in [Place.Dir] when it starts
	Unasked []Unasked
	// Excluded are patterns for the files that its instructions import, and that it must not load.
	Excluded []string
	// AskRules says that its own settings tell it to ask about some calls.
	AskRules bool
	// Trusted has it take an untrusted folder for trusted, which has nothing that it would run.
	Trusted bool
}

// Unasked are tools that an agent's own settings keep it from asking about.
type Unasked struct {
	Tool string `json:"tool"` // their names, with *
	Why  string `json:"why"`  // a sentence that names the file
}

// FolderPart is something that an agent loads from a folder only if that is trusted.
type FolderPart struct {
	Path, What string
	Partial    bool // it is loaded from the working folder at [TrustInstructions] too
	Forced     bool // the agent cannot be kept from it, here or in any folder above, so it does not start without trust
}

// Place is where a run starts.
type Place struct {
	Command []string // as the host's owner has set it
	Cwd     string   // without symlinks
	Dir     string   // where it finds the Files of its Findings
	Env     []string // the host's, less what no agent should have
	Trust   Trust
	Mesh    []string // the command of an MCP server to add, for a member or in a sandbox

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
