package sessions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/ui"
)

func transcriptsCommand(stdio *cmdutil.IO) *cobra.Command {
	var (
		asJSON bool
		host   string
		limit  int
	)
	cmd := &cobra.Command{
		Use:               "transcripts",
		Short:             "List Claude Code's past conversations on the hosts",
		Long:              `List the Claude Code conversations that are on the hosts, newest first.`,
		Args:              cobra.MatchAll(cmdutil.Takes(), cmdutil.NotNegative("limit", &limit)),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, _ []string) error {
			all, err := transcriptsOn(ctx, c, host, limit, stdio.Notef)
			if err != nil {
				return err
			}
			header := []string{"ID", "HOST", "AGE", "SIZE", "SESSION", "FOLDER", "TITLE"}
			err = cmdutil.PrintList(stdio, asJSON, all, "Claude Code has kept no conversations.", header, transcriptRow)
			if len(all) > 0 && stdio.Style().Terminal() && !asJSON {
				stdio.Hint("Bring one in with `reins import ID`.")
			}
			return err
		}),
	}
	cmd.Flags().StringVar(&host, "host", "", "only those on this `HOST` (default all that are online)")
	cmd.Flags().IntVarP(&limit, "limit", "n", 0, "only the newest `N` (default all)")
	_ = cmd.RegisterFlagCompletionFunc("host", cmdutil.CompleteHosts)
	cmdutil.JSONFlag(cmd, &asJSON)
	return cmd
}

// transcriptsOn asks a host or else each. Of several, one that cannot answer is only remarked on.
func transcriptsOn(ctx context.Context, c *api.Client, host string, limit int, remark func(string, ...any)) ([]api.Transcript, error) {
	hosts, err := c.Hosts(ctx)
	if err != nil {
		return nil, err
	}
	if host != "" || len(hosts) <= 1 {
		return c.Transcripts(ctx, host, limit)
	}
	all := []api.Transcript{}
	for _, h := range hosts {
		more, err := c.Transcripts(ctx, h.ID, limit)
		if _, refused := errors.AsType[*api.Problem](err); refused {
			remark("Left out %s: %v", ui.Line(h.Name), err)
		} else if err != nil {
			return nil, err
		}
		all = append(all, more...)
	}
	slices.SortStableFunc(all, func(a, b api.Transcript) int { return b.UpdatedAt.Compare(a.UpdatedAt) })
	return all[:min(len(all), cmp.Or(limit, len(all)))], nil
}

func transcriptRow(style ui.Style, t api.Transcript) []string {
	id := ui.Line(t.ID)
	if uuid.Validate(id) == nil && style.Terminal() { // enough to tell them apart
		id = id[:8]
	}
	session := cmp.Or(ui.Line(t.Session), "-")
	if t.Newer {
		session = style.Paint(ui.Yellow, session+" (behind)")
	}
	return []string{
		id, ui.Line(t.HostName), ui.Duration(time.Since(t.UpdatedAt)), ui.Size(t.Size), session,
		cmp.Or(ui.Line(t.Cwd), "?"), cmp.Or(ui.Line(text.Line(t.Title, 80)), "-"),
	}
}

func completeTranscripts(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	list := func(ctx context.Context, c *api.Client) ([]api.Transcript, error) {
		return transcriptsOn(ctx, c, cmd.Flag("host").Value.String(), cmdutil.RecentSessions, func(string, ...any) {})
	}
	return cmdutil.Complete(cmd, typed, list, func(t api.Transcript) (string, string) { return t.ID, t.Title })
}

func importCommand(stdio *cmdutil.IO) *cobra.Command {
	var (
		asJSON bool
		from   api.Import
	)
	cmd := &cobra.Command{
		Use:   "import ID",
		Short: "Make a session of a past Claude Code conversation",
		Long: `Bring a Claude Code conversation in as a session, and print the session's id.

ID is from reins transcripts. Importing it again adds what has been said since.`,
		Example:           `  reins send "$(reins import 7e24793f)" "carry on"`,
		Args:              cmdutil.Takes("ID"),
		ValidArgsFunction: completeTranscripts,
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, args []string) error {
			s, err := c.ImportTranscript(ctx, args[0], from)
			if err != nil {
				return err
			}
			if asJSON {
				return stdio.PrintJSON(s)
			}
			did := "Nothing was added to"
			if s.Added > 0 {
				did = "Added " + ui.Counted(s.Added, "entry", "entries") + " to"
			}
			stdio.Hint(ui.Line(fmt.Sprintf("%s session %s, on %s in %s. Go on with `reins attach %[2]s`.", did, s.ID, s.HostName, s.Cwd)))
			return stdio.Printf("%s", s.ID)
		}),
	}
	cmd.Flags().StringVar(&from.Host, "host", "", "the `HOST` that has it (default whichever does)")
	_ = cmd.RegisterFlagCompletionFunc("host", cmdutil.CompleteHosts)
	cmdutil.JSONFlag(cmd, &asJSON)
	return cmd
}
