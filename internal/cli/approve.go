package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/ui"
)

var scopes = []api.Scope{api.ScopeSession, api.ScopeRepo, api.ScopeToday}

func (a *app) approveCommand() *cobra.Command {
	var (
		answer = api.Answer{Decision: api.Allow}
		yes    bool
	)
	cmd := a.settleCommand(&answer, &cobra.Command{
		Use:   "approve ASK",
		Short: "Allow a tool call, or accept a plan",
		Args: cobra.MatchAll(takes("ASK"), func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("similar") && !slices.Contains(scopes, answer.Similar) {
				return usagef("--similar takes session, repo or today, not %q", answer.Similar)
			}
			return nil
		}),
		PreRunE: a.withHub(func(ctx context.Context, c *api.Client, args []string) error {
			if answer.Similar == "" {
				return nil
			}
			return a.confirmGrant(ctx, c, args[0], answer.Similar, yes)
		}),
	})
	f := cmd.Flags()
	f.StringVar(&answer.Mode, "mode", "", "for a plan, the `MODE` to carry it out in: default or acceptEdits")
	f.StringVar((*string)(&answer.Similar), "similar", "", "also allow similar calls, for this `SCOPE`: session, repo or today")
	f.BoolVarP(&yes, "yes", "y", false, "with --similar, save the grant without asking")
	offer(cmd, "mode", api.ModeDefault, api.ModeAcceptEdits)
	offer(cmd, "similar", scopes...)
	return cmd
}

// confirmGrant shows what a grant would cover, and fails unless the person wants that.
func (a *app) confirmGrant(ctx context.Context, c *api.Client, id string, scope api.Scope, yes bool) error {
	ask, err := c.Ask(ctx, id)
	if err != nil || ask.Similar == nil || ask.State != api.AskOpen {
		return err // the hub refuses the answer, and says why
	}
	s, err := c.Session(ctx, ask.Session)
	if err != nil {
		return err
	}
	where := map[api.Scope]string{
		api.ScopeSession: "in session " + s.ID,
		api.ScopeRepo:    "in every session in " + ask.Similar.Repo,
		api.ScopeToday:   "in every session until midnight",
	}[scope]
	style := ui.StyleOf(a.stderr)
	a.notef("%s", ui.Line("This allows, on host "+s.HostName+", "+where+":"))
	fmt.Fprintln(a.stderr, strings.Join(style.Covers(ask.Similar.Covers), "\n"))
	if scope == api.ScopeRepo && ask.Similar.Workspace != "" {
		a.notef("It covers the same files in the repository's other worktrees.")
	}
	const unchanged = "nothing was saved, and the ask is still open"
	switch {
	case yes:
		return nil
	case !ui.CanPrompt(a.stdin) || !style.Terminal():
		return errors.New(unchanged + "; add --yes to approve it and save this grant")
	}
	fmt.Fprint(a.stderr, "Approve, and save this grant? [y/N] ")
	line, err := unlessCancelled(ctx, func() ([]byte, error) { return bufio.NewReader(a.stdin).ReadBytes('\n') })
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if reply := strings.ToLower(strings.TrimSpace(string(line))); reply != "y" && reply != "yes" {
		return errors.New(unchanged)
	}
	return nil
}
