package run

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/host/launch"
	"github.com/reins/reins/internal/host/sandboxes"
	"github.com/reins/reins/internal/keeper"
)

const (
	// JobCommandTime is how long one command of a job may take.
	JobCommandTime = time.Hour
	// The log has this much of the start of a command's output, as it comes, and then this much of its end.
	loggedBytes = 256 << 10
	tailBytes   = 16 << 10
)

// JobCommand is a shell command of a job. It runs in the session's sandbox if that has one, and its output goes to the log.
type JobCommand struct {
	Name  string // tells it from the job's other commands, and can name a file
	Line  string
	Shown string // in the log; by default the line
	Cwd   string // by default the top of the workspace
	Env   []string
	// Commits has those that it makes in a sandbox taken out, as an agent's are.
	Commits bool
	// Outside runs it without a sandbox whatever the session has. It must run nothing that an agent has written.
	Outside bool
}

// CommandOutcome is how a [JobCommand] has ended.
type CommandOutcome struct {
	launch.Exit
	Tail    string       `json:"tail,omitempty"`    // the end of its output, without secrets
	Refused *api.Failure `json:"refused,omitempty"` // why its commits have not left its sandbox
}

// Succeeded reports whether it has exited with the status 0.
func (o CommandOutcome) Succeeded() bool { return o.Code == 0 && o.Refused == nil }

type commandRecord struct {
	Deadline time.Time     `json:"deadline"`
	Cursor   keeper.Cursor `json:"cursor"`
	Printed  int           `json:"printed,omitempty"` // bytes
	Logged   int           `json:"logged,omitempty"`
	Ended    bool          `json:"ended,omitempty"`
	CommandOutcome
}

// Run runs a command, unless the job has run one of that name: then it returns how that has ended, or follows it there.
// It fails only if the job is cancelled before the command has succeeded. The caller has asked the gate.
func (j *Job) Run(ctx context.Context, c JobCommand) (CommandOutcome, *api.Failure) {
	var record commandRecord
	failure := j.Do(ctx, func(w *Worker) {
		if j.record.Commands[c.Name] == nil && j.Cancelled() == nil {
			j.begin(w, c)
		}
		if stored := j.record.Commands[c.Name]; stored != nil {
			record = *stored
		}
	})
	if failure != nil || record.Deadline.IsZero() {
		return CommandOutcome{}, errJobCancelled
	}
	if !record.Ended && j.Own.persist(ctx, "follow a command", func() error { return j.follow(ctx, c, &record) }) != nil {
		return CommandOutcome{}, errJobCancelled
	}
	if record.Cut {
		return record.CommandOutcome, j.Cancelled()
	}
	return record.CommandOutcome, nil
}

func (j *Job) begin(w *Worker, c JobCommand) {
	if j.record.Commands == nil {
		j.record.Commands = map[string]*commandRecord{}
	}
	j.record.Commands[c.Name] = &commandRecord{Deadline: w.Step.Now.Add(JobCommandTime)}
	w.Step.Sync()
	w.Step.Event(api.Event{Kind: api.EventJobOutput, Output: &api.JobOutput{Job: j.Result.ID, Command: cmp.Or(c.Shown, c.Line)}})
}

// follow keeps record as it is committed.
func (j *Job) follow(ctx context.Context, c JobCommand, record *commandRecord) error {
	update := func(change func(w *Worker, stored *commandRecord)) error {
		if j.Do(ctx, func(w *Worker) {
			stored := j.record.Commands[c.Name]
			change(w, stored)
			*record = *stored
		}) != nil {
			return ctx.Err()
		}
		return nil
	}
	command := launch.Command{
		Dir: launch.CommandDir(j.Own.Dir, j.Result.ID+"-"+c.Name), Cwd: cmp.Or(c.Cwd, j.Workspace), Line: c.Line, Env: c.Env,
		Deadline: record.Deadline, Stop: j.cancelled, Session: j.Session, Agent: j.Checkout.Agent,
	}
	if !c.Outside {
		command.Confinement = j.Checkout.Confinement
	}
	exit, err := j.Env.Launcher.Run(ctx, command, record.Cursor, func(batch []byte, next keeper.Cursor) error {
		output := j.Own.Secrets.Known().Mask(lastDrawn(strings.ToValidUTF8(string(batch), "\uFFFD")))
		return update(func(w *Worker, stored *commandRecord) {
			stored.Cursor = next
			j.logOutput(w, stored.take(output))
			w.Step.Sync() // a step with no report is not committed otherwise
		})
	})
	if err != nil {
		return err
	}
	remarks, refused := closeBox(ctx, j.Env.Launcher.Sandboxes.Of(command.Dir), c.Commits)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	err = update(func(w *Worker, stored *commandRecord) {
		stored.Ended, stored.Exit, stored.Refused = true, exit, refused
		j.logOutput(w, stored.rest())
		for _, remark := range remarks {
			w.Step.Notice(api.LevelWarning, remark.Code, remark.Text)
		}
		w.Step.Sync()
	})
	if err == nil && j.last == nil { // else its end is not committed yet, and the run's folder is about to go
		j.Env.Launcher.RemoveCommand(ctx, command.Dir, c.Commits)
	}
	return err
}

// lastDrawn keeps what follows the last carriage return in each line. A progress bar would fill the log, and the agent's prompt.
func lastDrawn(lines string) string {
	var drawn strings.Builder
	for line := range strings.Lines(lines) {
		line = strings.TrimRight(line, "\r\n")
		drawn.WriteString(line[strings.LastIndexByte(line, '\r')+1:] + "\n")
	}
	return drawn.String()
}

func closeBox(ctx context.Context, box sandboxes.Box, commits bool) (remarks []sandboxes.Remark, refused *api.Failure) {
	if commits {
		remarks, refused = box.Settle(ctx)
	} else {
		remarks = box.Sweep()
	}
	if ctx.Err() == nil {
		box.Close()
	}
	return remarks, refused
}

func (j *Job) logOutput(w *Worker, output string) {
	for output != "" { // in pieces that stay inline
		piece := text.Head(output, 2*tailBytes)
		w.Step.Event(api.Event{Kind: api.EventJobOutput, Text: piece, Output: &api.JobOutput{Job: j.Result.ID}})
		output = output[len(piece):]
	}
}

// take notes more output, and returns what the log is to have of it.
func (r *commandRecord) take(output string) (logged string) {
	if r.Logged == r.Printed {
		logged = text.Head(output, loggedBytes-r.Logged)
	}
	r.Logged, r.Printed, r.Tail = r.Logged+len(logged), r.Printed+len(output), text.Tail(r.Tail+output, tailBytes)
	return logged
}

// rest returns the end of the output, if the log has only its start.
func (r *commandRecord) rest() string {
	missing := r.Printed - r.Logged
	if missing <= len(r.Tail) {
		return r.Tail[len(r.Tail)-missing:]
	}
	return fmt.Sprintf("\n[%d bytes of output are left out.]\n%s", missing-len(r.Tail), r.Tail)
}

// RepositoryEnv returns the variables that tell a repository's own command where it runs.
func (j *Job) RepositoryEnv() []string {
	env := []string{"REINS_CHECKOUT=" + j.Env.Folders.CheckoutOf(j.Workspace)}
	if spot, ok := j.Env.Folders.Worktrees().Find(j.Workspace); ok {
		env = append(env, "REINS_WORKTREE="+spot.Key)
	}
	return env
}
