package background

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/lazy"
	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/host/run"
	"github.com/reins/reins/internal/link"
)

const (
	maxLineBytes   = 1000
	maxOutputBytes = 64 << 10

	// A command gets stopGrace to end when its agent has been asked, and as long again after SIGTERM.
	stopGrace = 3 * time.Second
	stopTime  = 15 * time.Second
)

// Commands answers the hub's requests about them.
type Commands struct {
	Runs    *run.Registry
	Watcher *Watcher
}

// look returns a run's commands as they are now. One that has ended or is parked has none.
func look(r *run.Run) (*table, []*command, *api.Failure) {
	if r == nil {
		return nil, nil, nil
	}
	s, live := subjectOf(r)
	if !live {
		return nil, nil, nil
	}
	t, err := readTable()
	if err != nil {
		return nil, nil, &api.Failure{Code: api.CodeInternal, Message: "The host could not " + err.Error() + "."}
	}
	return t, t.commands(s), nil
}

// List answers [link.ListBackground].
func (cs Commands) List(_ context.Context, request link.ListBackground) ([]api.BackgroundCommand, *api.Failure) {
	r := cs.Runs.Get(request.Run)
	t, commands, failure := look(r)
	var listed []api.BackgroundCommand
	for _, c := range commands {
		listed = append(listed, describe(r, t, c))
	}
	return listed, failure
}

func describe(r *run.Run, t *table, c *command) api.BackgroundCommand {
	secrets := r.Secrets.Known()
	return api.BackgroundCommand{
		ID: c.id(), PID: c.tops[0].PID, Ports: c.ports(), Tracked: c.task.ID != "",
		Command: text.Line(secrets.Mask(t.line(c)), maxLineBytes), Description: text.Line(secrets.Mask(c.task.Description), maxLineBytes),
	}
}

func (cs Commands) find(named link.BackgroundCommand) (*run.Run, *table, *command, *api.Failure) {
	r := cs.Runs.Get(named.Run)
	t, commands, failure := look(r)
	commands = slices.DeleteFunc(commands, func(c *command) bool { return !strings.HasPrefix(c.id(), strings.ToLower(named.Command)) })
	switch shown := text.Line(named.Command, 40); {
	case failure != nil:
	case len(commands) == 0 || named.Command == "":
		failure = &api.Failure{
			Code: api.CodeNotFound, Message: "No command with the id " + shown + " runs in that session. `reins background SESSION` lists them.",
		}
	case len(commands) > 1:
		failure = &api.Failure{Code: api.CodeAmbiguous, Message: "The id " + shown + " fits several commands. Give more of it."}
	default:
		return r, t, commands[0], nil
	}
	return nil, nil, nil, failure
}

// Output answers [link.ReadBackground].
func (cs Commands) Output(ctx context.Context, request link.ReadBackground) (api.BackgroundOutput, *api.Failure) {
	r, _, c, failure := cs.find(request.BackgroundCommand)
	if failure != nil {
		return api.BackgroundOutput{}, failure
	}
	out := outputInFile(c)
	if !out.Available && c.task.ID != "" {
		// If the run has gone, so has the output.
		_, _ = r.Do(ctx, func(w *run.Worker) { out.Text, out.Cut, out.Available = w.Background.Output(c.task.ID) })
	}
	if out.Cut { // the rest of a secret could not be told from other text
		_, out.Text, _ = strings.Cut(out.Text, "\n")
	}
	secrets := r.Secrets.Known()
	out.Text = secrets.Mask(plain(secrets.Mask(out.Text))) // colours may hide a secret, and so may taking them out
	return out, nil
}

// outputInFile reads the file of the first member whose stdout is one with something in it. In `server >log`, the shell's is empty.
func outputInFile(c *command) (out api.BackgroundOutput) {
	for _, member := range c.members[:min(len(c.members), maxCommands)] {
		if tail, cut, ok := proc.OutputTail(member.PID, maxOutputBytes); ok && member.Running() {
			out = api.BackgroundOutput{Text: string(tail), Cut: cut, Available: true}
		}
		if out.Text != "" {
			break
		}
	}
	return out
}

var (
	escapes     = lazy.MustCompile(`\x1b(\[[0-?]*[ -/]*[@-~]|\][^\a\x1b\n]*(\a|\x1b\\)|[ -/]*[0-~])|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]`)
	overwritten = lazy.MustCompile(`(?m)^.*\r(.)`)
)

// plain takes out escape sequences, and what a progress bar has drawn over.
func plain(output string) string {
	output = strings.ReplaceAll(escapes().ReplaceAllString(output, ""), "\r\n", "\n")
	return strings.ToValidUTF8(strings.ReplaceAll(overwritten().ReplaceAllString(output, "$1"), "\r", ""), "\uFFFD")
}

// Stop answers [link.StopBackground].
func (cs Commands) Stop(ctx context.Context, request link.StopBackground) (api.BackgroundCommand, *api.Failure) {
	r, t, c, failure := cs.find(request.BackgroundCommand)
	if failure != nil {
		return api.BackgroundCommand{}, failure
	}
	described := describe(r, t, c)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTime) // half a stop would leave children with no parent
	defer cancel()
	defer cs.Watcher.Look(r)

	if c.task.ID != "" {
		grace, cancel := context.WithTimeout(ctx, stopGrace)
		defer cancel()
		var asked bool
		if _, err := r.Do(grace, func(w *run.Worker) { asked = w.Background.Stop(c.task.ID) }); err == nil && asked {
			proc.Await(grace, c.tops[0].ID)
		}
	}
	if err := proc.NewTree("", c.members...).End(ctx, stopGrace); err != nil {
		return described, &api.Failure{Code: api.CodeAgentFailed, Message: "The command could not be ended: " + err.Error() + "."}
	}
	return described, nil
}
