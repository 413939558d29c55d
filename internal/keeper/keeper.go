// Package keeper keeps one agent process alive and on record, whatever happens
// to the host that asked for it.
//
// A keeper is a small detached process. It owns the agent's pipes, appends what
// passes through them to a journal in the run's folder, and parses nothing.
// The host reads that journal with a [Reader], which needs no living keeper,
// and sends commands over a [Conn].
//
// At most one agent is started for a folder, until [Reset]. Its output is
// journalled once and in order, and its exit last. A write to its stdin happens
// at most once, and is journalled first. If the host falls too far behind, the
// agent blocks. The journal survives the death of any process, but is not synced
// against a loss of power.
//
// Keepers outlive upgrades of the host: docs/keeper.md is the contract that
// every later version must keep.
package keeper

import (
	"errors"
	"path/filepath"
	"time"
)

// EnvRun names the variable that marks the agent and whatever it starts. Its
// value is the base name of the run's folder.
const EnvRun = "REINS_RUN"

const (
	// MaxLine is the longest line of stdout that is returned whole.
	MaxLine = 64 << 20
	// MaxWrite is the most that one [Conn.Write] takes.
	MaxWrite = 64 << 20
	// DefaultJournalCap is how much journal may wait untrimmed.
	DefaultJournalCap = 256 << 20
	// DefaultGrace is how long an agent has to exit after SIGTERM.
	DefaultGrace = 5 * time.Second

	minJournalCap = 256 << 10
	// treeGrace is how long the rest of the tree has after its own SIGTERM.
	treeGrace = 2 * time.Second
)

var (
	// ErrGone means that the keeper is dead. Its agent need not be: see [End].
	ErrGone = errors.New("the keeper is gone")
	// ErrProtocolVersion means that the keeper speaks a protocol we do not know.
	ErrProtocolVersion = errors.New("unknown keeper protocol version")
	// ErrJournalVersion means that the journal has a format we do not know.
	ErrJournalVersion = errors.New("unknown journal version")
	// ErrCorrupt means that the journal is damaged or missing at the cursor.
	ErrCorrupt = errors.New("corrupt journal")
	// ErrTooLarge means that a write is longer than [MaxWrite].
	ErrTooLarge = errors.New("more than 64 MiB in one write")
)

// Spec says which agent to run. None of it is written to disk.
type Spec struct {
	Path string   // the program; a bare name is looked up on the caller's PATH
	Args []string // without the program's name
	Dir  string   // empty means the caller's
	Env  []string // the whole environment, to which EnvRun is added

	// JournalCap is zero for DefaultJournalCap, and at least 256 KiB. Lines
	// are cut at about three quarters of it.
	JournalCap int64
	// Grace is zero for DefaultGrace.
	Grace time.Duration
}

// Status says how the agent ended.
type Status struct {
	Code    int    `json:"code"`              // -1 with Signal or Error
	Signal  string `json:"signal,omitempty"`  // what killed it, as "SIGTERM"
	Stopped bool   `json:"stopped,omitempty"` // we asked it to end
	Error   string `json:"error,omitempty"`   // why it could not start
}

// The files of a run's folder, besides the journal's segments.
const (
	lockFile    = "lock"       // locked for as long as the keeper lives
	socketFile  = "sock"       // commands in, wake-ups out
	agentFile   = "agent"      // exists once an agent may have been started
	doneFile    = "done"       // exists once no process of the run is left
	logFile     = "keeper.log" // the keeper's own stderr
	spoolPrefix = "stdin-"     // a write that waits for the agent
)

// agentFormat is the content of agentFile: pid, start time and boot.
const agentFormat = "%d %d %q\n"

// marker is the environment entry of the run in the absolute folder dir.
func marker(dir string) string { return EnvRun + "=" + filepath.Base(dir) }
