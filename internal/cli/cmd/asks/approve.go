package asks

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
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/ui"
)

var scopes = []api.Scope{api.ScopeSession, api.ScopeRepo, api.ScopeToday}

func approveCommand(stdio *cmdutil.IO) *cobra.Command {
	var (
		answer = api.Answer{Decision: api.Allow}
		yes    bool
	)
	cmd := settleCommand(stdio, &answer, &cobra.Command{
		Use:   "approve ASK",
		Short: "Allow a tool call, or accept a plan",
		Long: `Allow a tool call, or accept a plan.

With --similar it also saves a grant, which allows such calls in that SCOPE. It
shows what that covers and asks first; in a pipe it does nothing without --yes.

Waits up to 5 s, and says whether the agent got the answer. Exits 0 if it did,
or if the hub holds the answer for later, as when the host is offline. Exits 1
if the answer is invalid (the ask stays open), somebody answered first, the
agent withdrew the ask, or delivery is uncertain.`,
		Args: cobra.MatchAll(cmdutil.Takes("ASK"), func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("similar") && !slices.Contains(scopes, answer.Similar) {
				return cmdutil.Usagef("--similar takes session, repo or today, not %q", answer.Similar)
			}
			return nil
		}),
		PreRunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, args []string) error {
			if answer.Similar == "" {
				return nil
			}
			return confirmGrant(ctx, stdio, c, args[0], answer.Similar, yes)
		}),
	})
	f := cmd.Flags()
	f.StringVar(&answer.Mode, "mode", "", "for a plan, the `MODE` to carry it out in: default or acceptEdits")
	f.StringVar((*string)(&answer.Similar), "similar", "", "also allow similar calls, for this `SCOPE`: session, repo or today")
	f.BoolVarP(&yes, "yes", "y", false, "with --similar, save the grant without asking")
	cmdutil.CompleteFixed(cmd, "mode", api.ModeDefault, api.ModeAcceptEdits)
	cmdutil.CompleteFixed(cmd, "similar", scopes...)
	return cmd
}

// confirmGrant shows what a grant would cover, and fails unless the person wants that.
func confirmGrant(ctx context.Context, stdio *cmdutil.IO, c *api.Client, id string, scope api.Scope, yes bool) error {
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
	style := ui.StyleOf(stdio.Err)
	stdio.Notef("%s", ui.Line("This allows, on host "+s.HostName+", "+where+":"))
	fmt.Fprintln(stdio.Err, strings.Join(style.Covers(ask.Similar.Covers), "\n"))
	if scope == api.ScopeRepo && ask.Similar.Workspace != "" {
		stdio.Notef("It covers the same files in the repository's other worktrees.")
	}
	const unchanged = "nothing was saved, and the ask is still open"
	switch {
	case yes:
		return nil
	case !ui.CanPrompt(stdio.In) || !style.Terminal():
		return errors.New(unchanged + "; add --yes to approve it and save this grant")
	}
	fmt.Fprint(stdio.Err, "Approve, and save this grant? [y/N] ")
	line, err := cmdutil.UnlessCancelled(ctx, func() ([]byte, error) { return bufio.NewReader(stdio.In).ReadBytes('\n') })
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if reply := strings.ToLower(strings.TrimSpace(string(line))); reply != "y" && reply != "yes" {
		return errors.New(unchanged)
	}
	return nil
}
