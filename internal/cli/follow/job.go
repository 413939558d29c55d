package follow

import (
	"context"
	"errors"
	"fmt"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/ui"
)

// Job waits for a job, and shows its commands' output on stdout, or prints only the job with asJSON.
// If the job has failed it says why, and returns [cmdutil.ExitFailed]. The caller says what a success means.
func Job(ctx context.Context, stdio *cmdutil.IO, c *api.Client, job api.Job, asJSON bool) (api.Job, error) {
	if s, err := c.Session(ctx, job.Session); err == nil && !s.HostOnline {
		stdio.Notef("Host %s is offline; waiting for it.", ui.Line(s.HostName))
	}
	job, err := c.AwaitJob(ctx, job, NewTail(stdio, c).Options(0).Reconnect, func(e api.Event) error {
		switch {
		case e.Kind == api.EventAsk && e.Ask != nil:
			for _, row := range AskRows(ctx, c, ui.StyleOf(stdio.Err), *e.Ask) {
				fmt.Fprintln(stdio.Err, row)
			}
		case e.Notice != nil && e.Notice.Level != api.LevelDetail && e.Ask == nil:
			stdio.Notef("%s", ui.Clean(e.Text))
		case e.Output == nil || e.Output.Job != job.ID || asJSON:
		case e.Output.Command != "":
			stdio.Notef("$ %s", ui.Clean(e.Output.Command))
		default:
			_, err := fmt.Fprint(stdio.Out, ui.Clean(e.Text))
			return err
		}
		return nil
	})
	if errors.Is(err, context.Canceled) {
		stdio.Notef("Detached; the %s goes on. `reins cancel %s` ends it.", ui.Line(string(job.Kind)), job.Session)
		return job, cmdutil.ExitInterrupted
	}
	if err == nil && asJSON {
		err = stdio.PrintJSON(job)
	}
	if err == nil && job.Failure != nil {
		stdio.Notef("reins: %s (%s)", ui.Clean(job.Failure.Message), ui.Line(job.Failure.Code))
		return job, cmdutil.ExitFailed
	}
	return job, err
}
