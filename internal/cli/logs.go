package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/cli/ui"
)

type logsOptions struct {
	after                  int64
	follow, native, asJSON bool
}

func (a *app) logsCommand() *cobra.Command {
	var opts logsOptions
	cmd := &cobra.Command{
		Use:   "logs SESSION",
		Short: "Print a session's log",
		Long: `Print a session's log.

A terminal gets previews of long output; a pipe gets all of it.`,
		Args:              cobra.MatchAll(takes("SESSION"), notNegative("after", &opts.after)),
		ValidArgsFunction: a.completeSessions,
		RunE: a.withHub(func(ctx context.Context, c *api.Client, args []string) error {
			s, err := c.Session(ctx, args[0])
			if err != nil {
				return err
			}
			return a.logs(ctx, c, s.ID, opts)
		}),
	}
	cmd.Flags().BoolVarP(&opts.follow, "follow", "f", false, "keep printing new events")
	cmd.Flags().Int64Var(&opts.after, "after", 0, "only events after this `SEQ`")
	cmd.Flags().BoolVar(&opts.native, "native", false, "print the agent's own lines; with --json, add them to the events")
	cmd.Flags().BoolVar(&opts.asJSON, "json", false, "print one JSON object a line")
	return cmd
}

func (a *app) logs(ctx context.Context, c *api.Client, id string, opts logsOptions) error {
	if !opts.follow {
		show := a.eventPrinter(ctx, c.Download, opts)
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
	t := &tail{app: a, hub: c}
	show, follow := a.eventPrinter(ctx, t.download, opts), t.options(opts.after)
	follow.Native = opts.native
	for update, err := range c.Follow(ctx, id, follow) {
		if update.Event != nil {
			err = show(*update.Event)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *app) eventPrinter(ctx context.Context, download downloader, opts logsOptions) func(api.Event) error {
	if opts.asJSON {
		return func(e api.Event) error { return a.encodeJSON(e, "") }
	}
	if opts.native {
		return func(e api.Event) (err error) {
			e.Text, e.Blob = e.Native, e.NativeBlob
			if e, err = withWholeText(ctx, download, e); err != nil || e.Text == "" {
				return err
			}
			return a.sayf("%s", text.CleanJSON([]byte(strings.TrimSuffix(e.Text, "\n"))))
		}
	}
	style := a.style()
	transcript := ui.NewTranscript(&style)
	transcript.Whole = !style.Terminal()
	return func(e api.Event) (err error) {
		if e.Kind == api.EventAsk && e.Ask != nil {
			return a.printRows(transcript.Ask(withWholeInput(ctx, download, *e.Ask)))
		}
		if transcript.Whole {
			if e, err = withWholeText(ctx, download, e); err != nil {
				return err
			}
			e.Tool = wholeTool(ctx, download, e.Tool)
		}
		return a.printRows(transcript.Event(e))
	}
}
