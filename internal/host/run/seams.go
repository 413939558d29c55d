package run

import (
	"context"
	"time"

	"github.com/reins/reins/internal/link"
	wire "github.com/reins/reins/wire/link"
)

// Kind makes the two parts that differ between runs. The host chooses it once for each, from the checkpoint.
type Kind struct {
	Key string // the run's name on the link, if that is not its id

	// Upstream is called first for each new worker. It fails only if its part of the checkpoint cannot be read.
	Upstream func(*Worker) (Upstream, error)
	Process  func(*Worker) Process
}

// Process is how a worker reaches its agent: through a keeper, a bridge, or a terminal's hooks.
// Between Open and Close the worker calls the other methods once in each step, in this order.
// It may also commit, and so call Stage and Stored, while the process is not open.
type Process interface {
	// Open starts the agent or finds the one that runs, and sets its driver. It may finish the run instead.
	Open(ctx context.Context) error

	// Read gives the driver what the agent has done, and any news from [Run.Tell]. It reports whether it has
	// stopped short of the end. If the agent has gone, it finishes the run.
	Read(ctx context.Context, news any) (more bool, err error)
	// Tick lets time pass. It is left out while there is more to read, or what happened while the host was down would look late.
	Tick()
	// Settle follows the step's command and prompts.
	Settle(more bool)
	// Stage reports whether the step is to be committed, and if so puts the process's own state in the checkpoint.
	// It must say yes if the commit is due for other reasons.
	Stage(due bool) (commit bool, err error)
	// Stored acts on a step once it is committed, or has proved not to need that.
	Stored(writes [][]byte)
	// Next returns when the next step is due, if ever, and a channel that may call for it sooner.
	Next(more bool) (time.Time, <-chan struct{})

	// Close lets go of the agent, which runs on. It follows an Open that has failed too.
	Close()
}

// Upstream is what a worker speaks to the other end of the link: reins' own frames, or protocol 9's.
type Upstream interface {
	// Start launches the agent as the run's first command asks and commits, or finishes the run with the reason why not.
	Start(ctx context.Context) error
	// Take acts on a later command.
	Take(wire.Frame) error
	// Line gives the driver a line of the agent's, and reports as [agent.Driver] does.
	Line(line []byte, cut bool) bool
	// Tick lets time pass, and Due returns when that is next needed, or the zero time.
	Tick()
	Due() time.Time

	// Stage comes before each commit, and reports whether there are frames that need one even if the step has no reports.
	Stage() bool
	// Frames turns the step into the outbox's next frames, and puts the upstream's own state in the checkpoint.
	Frames() ([]link.Stored, error)
	// Stored acts on a step that is committed. What it starts ends with ctx, and Close waits for that.
	Stored(ctx context.Context)
	Close()

	// CanResume reports whether the other end starts a new run for the commands that this one has not taken.
	// Only then can an idle agent be parked or replaced.
	CanResume() bool
}
