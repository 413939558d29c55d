package inspect

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/follow"
	"github.com/reins/reins/internal/cli/ui"
)

type logsOptions struct {
	stdio                  *cmdutil.IO
	after                  int64
	follow, native, asJSON bool
}

func logsCommand(stdio *cmdutil.IO) *cobra.Command {
	o := &logsOptions{stdio: stdio}
	cmd := &cobra.Command{
		Use:   "logs SESSION",
		Short: "Print a session's log",
		Long: `Print a session's log.

A terminal gets previews of long output; a pipe gets all of it.`,
		Args:              cobra.MatchAll(cmdutil.Takes("SESSION"), cmdutil.NotNegative("after", &o.after)),
		ValidArgsFunction: cmdutil.CompleteSessions,
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, args []string) error {
			s, err := c.Session(ctx, args[0])
			if err != nil {
				return err
			}
			return o.run(ctx, c, s.ID)
		}),
	}
	cmd.Flags().BoolVarP(&o.follow, "follow", "f", false, "keep printing new events")
	cmd.Flags().Int64Var(&o.after, "after", 0, "only events after this `SEQ`")
	cmd.Flags().BoolVar(&o.native, "native", false, "print the agent's own lines; with --json, add them to the events")
	cmd.Flags().BoolVar(&o.asJSON, "json", false, "print one JSON object a line")
	return cmd
}

func (o *logsOptions) run(ctx context.Context, c *api.Client, id string) error {
	if !o.follow {
		show := o.eventPrinter(ctx, c.Download)
		for e, err := range c.Events(ctx, id, api.EventQuery{After: o.after, Native: o.native}) {
			if err == nil {
				err = show(e)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	t := follow.NewTail(o.stdio, c)
	show, from := o.eventPrinter(ctx, t.Download), t.Options(o.after)
	from.Native = o.native
	for update, err := range c.Follow(ctx, id, from) {
		if update.Event != nil {
			err = show(*update.Event)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (o *logsOptions) eventPrinter(ctx context.Context, download follow.Downloader) func(api.Event) error {
	if o.asJSON {
		return func(e api.Event) error { return o.stdio.PrintJSONLine(e) }
	}
	if o.native {
		return func(e api.Event) (err error) {
			e.Text, e.Blob = e.Native, e.NativeBlob
			if e, err = follow.WithWholeText(ctx, download, e); err != nil || e.Text == "" {
				return err
			}
			return o.stdio.Printf("%s", text.CleanJSON([]byte(strings.TrimSuffix(e.Text, "\n"))))
		}
	}
	style := o.stdio.Style()
	transcript := ui.NewTranscript(&style)
	transcript.Whole = !style.Terminal()
	return func(e api.Event) (err error) {
		if e.Kind == api.EventAsk && e.Ask != nil {
			return o.stdio.PrintRows(transcript.Ask(follow.WithWholeInput(ctx, download, *e.Ask)))
		}
		if transcript.Whole {
			if e, err = follow.WithWholeText(ctx, download, e); err != nil {
				return err
			}
			e.Tool = follow.WholeTool(ctx, download, e.Tool)
		}
		return o.stdio.PrintRows(transcript.Event(e))
	}
}
