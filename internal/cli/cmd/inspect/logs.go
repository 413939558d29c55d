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
	after                  int64
	follow, native, asJSON bool
}

func logsCommand(stdio *cmdutil.IO) *cobra.Command {
	var opts logsOptions
	cmd := &cobra.Command{
		Use:   "logs SESSION",
		Short: "Print a session's log",
		Long: `Print a session's log.

A terminal gets previews of long output; a pipe gets all of it.`,
		Args:              cobra.MatchAll(cmdutil.Takes("SESSION"), cmdutil.NotNegative("after", &opts.after)),
		ValidArgsFunction: cmdutil.CompleteSessions,
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, args []string) error {
			s, err := c.Session(ctx, args[0])
			if err != nil {
				return err
			}
			return logs(ctx, stdio, c, s.ID, opts)
		}),
	}
	cmd.Flags().BoolVarP(&opts.follow, "follow", "f", false, "keep printing new events")
	cmd.Flags().Int64Var(&opts.after, "after", 0, "only events after this `SEQ`")
	cmd.Flags().BoolVar(&opts.native, "native", false, "print the agent's own lines; with --json, add them to the events")
	cmd.Flags().BoolVar(&opts.asJSON, "json", false, "print one JSON object a line")
	return cmd
}

func logs(ctx context.Context, stdio *cmdutil.IO, c *api.Client, id string, opts logsOptions) error {
	if !opts.follow {
		show := eventPrinter(ctx, stdio, c.Download, opts)
		for e, err := range c.Events(ctx, id, api.EventQuery{After: opts.after, Native: opts.native}) {
			if err == nil {
				err = show(e)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	t := follow.NewTail(stdio, c)
	show, from := eventPrinter(ctx, stdio, t.Download, opts), t.Options(opts.after)
	from.Native = opts.native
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

func eventPrinter(ctx context.Context, stdio *cmdutil.IO, download follow.Downloader, opts logsOptions) func(api.Event) error {
	if opts.asJSON {
		return func(e api.Event) error { return stdio.PrintJSONLine(e) }
	}
	if opts.native {
		return func(e api.Event) (err error) {
			e.Text, e.Blob = e.Native, e.NativeBlob
			if e, err = follow.WithWholeText(ctx, download, e); err != nil || e.Text == "" {
				return err
			}
			return stdio.Printf("%s", text.CleanJSON([]byte(strings.TrimSuffix(e.Text, "\n"))))
		}
	}
	style := stdio.Style()
	transcript := ui.NewTranscript(&style)
	transcript.Whole = !style.Terminal()
	return func(e api.Event) (err error) {
		if e.Kind == api.EventAsk && e.Ask != nil {
			return stdio.PrintRows(transcript.Ask(follow.WithWholeInput(ctx, download, *e.Ask)))
		}
		if transcript.Whole {
			if e, err = follow.WithWholeText(ctx, download, e); err != nil {
				return err
			}
			e.Tool = follow.WholeTool(ctx, download, e.Tool)
		}
		return stdio.PrintRows(transcript.Event(e))
	}
}
