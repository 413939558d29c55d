package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/cli/ui"
	"github.com/reins/reins/internal/gate/policy"
	"github.com/reins/reins/internal/host"
)

func (a *app) policyCheckCommand() *cobra.Command {
	var (
		check  api.Check
		draft  string
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "check [flags] -- INPUT",
		Short: "Print the verdict on a call, the rule and why, without running it",
		Long: `Print the verdict on a call, the rule and why, without running it.

INPUT is a shell line as one argument, a path, or else the tool's arguments.
The first word is allow, ask, deny or agent, and the exit status is 0 for each.`,
		Example: "  reins policy check -- 'go test ./... && git push'\n  reins policy check --file draft.toml --tool edit -- db/migrations/1.sql",
		Args: func(_ *cobra.Command, args []string) error {
			switch {
			case len(args) > 1:
				return usagef("give the line as one argument, in quotes")
			case len(args) == 0 && slices.Contains([]string{"shell", "read", "edit", "search"}, check.Tool):
				return usagef("missing INPUT")
			case check.Tool == "":
				return usagef("--tool is empty")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			check.Input = strings.Join(args, "")
			if err := checkText("the input", check.Input, api.MaxRequestBytes); err != nil {
				return err
			}
			if check.Cwd, err = hostPath(check.Cwd); err != nil {
				return err
			}
			judge := a.checkInForce
			if cmd.Flags().Changed("file") {
				judge = func(ctx context.Context, check api.Check) (api.Verdict, error) {
					return a.checkDraft(ctx, check, draft)
				}
			}
			verdict, err := judge(cmd.Context(), check)
			switch {
			case err != nil:
				return err
			case asJSON:
				return a.printJSON(verdict)
			case verdict.Rule != "":
				verdict.Reason = "(" + verdict.Rule + ") " + verdict.Reason
			}
			return a.printRows([]string{a.style().Action(string(verdict.Action)) + " " + ui.Line(verdict.Reason)})
		},
	}
	f := cmd.Flags()
	f.StringVar(&check.Tool, "tool", "shell", "shell, read, edit, search, fetch, mcp, or an agent's own `NAME` for a tool")
	f.StringVar(&check.Host, "host", "", "the `HOST` that judges (default the only one online)")
	f.StringVar(&check.Agent, "agent", "", "the `AGENT` that calls (default as for run)")
	f.StringVar(&check.Cwd, "cwd", "", "the `DIR` that it calls from (default the current folder)")
	f.StringVar(&check.Session, "session", "", "judge it as this `SESSION`'s, with its grants")
	f.StringVar(&draft, "file", "", "judge on this machine, with this `DRAFT` in place of the hub's policy")
	for _, pair := range [][]string{{"file", "host"}, {"session", "host"}, {"session", "agent"}, {"session", "cwd"}} {
		cmd.MarkFlagsMutuallyExclusive(pair...)
	}
	offer(cmd, "tool", "shell", "read", "edit", "search", "fetch", "mcp")
	_ = cmd.MarkFlagDirname("cwd")
	_ = cmd.RegisterFlagCompletionFunc("agent", a.completeAgents)
	_ = cmd.RegisterFlagCompletionFunc("host", a.completeHosts)
	_ = cmd.RegisterFlagCompletionFunc("session", a.completeSessions)
	jsonFlag(cmd, &asJSON)
	return cmd
}

func (a *app) checkInForce(ctx context.Context, check api.Check) (api.Verdict, error) {
	c, err := a.client()
	if err != nil {
		return api.Verdict{}, err
	}
	verdict, refusal := c.Check(ctx, check)
	if !refusedAs(refusal, api.CodeNoHost, api.CodeHostOffline, api.CodeAmbiguous) {
		return verdict, refusal
	}
	hosts, err := c.Hosts(ctx)
	if err != nil {
		return verdict, err
	}
	for _, h := range hosts {
		if h.Online {
			return verdict, refusal
		}
	}
	p, err := c.Policy(ctx)
	if err != nil {
		return verdict, err
	}
	grants, err := c.Grants(ctx)
	if err != nil {
		return verdict, err
	}
	a.hint("No host is online, so this is judged on this machine.")
	return a.checkHere(ctx, check, p.Text, grants)
}

// checkDraft needs no hub.
func (a *app) checkDraft(ctx context.Context, check api.Check, path string) (api.Verdict, error) {
	text, err := a.readPolicy(ctx, path)
	if err != nil {
		return api.Verdict{}, err
	}
	file, err := policy.Parse(text, policy.OfHub)
	if err = cmp.Or(err, file.Review(time.Now())); err != nil {
		return api.Verdict{}, inFile(path, err)
	}
	a.noteWarnings("", file.Rules)
	var grants []api.Grant
	c, err := a.client()
	if err == nil {
		grants, err = c.Grants(ctx)
	}
	if err != nil {
		a.hint("The draft is judged on this machine, without grants, as no hub gave any.")
	} else {
		a.hint("The draft is judged on this machine.")
	}
	return a.checkHere(ctx, check, text, grants)
}

func (a *app) checkHere(ctx context.Context, check api.Check, text string, grants []api.Grant) (api.Verdict, error) {
	if check.Session != "" {
		c, err := a.client()
		if err != nil {
			return api.Verdict{}, err
		}
		s, err := c.Session(ctx, check.Session)
		if err != nil {
			return api.Verdict{}, err
		}
		check.Session, check.Agent, check.Cwd = s.ID, s.Agent, s.Cwd
	}
	dir, err := a.home()
	if err != nil {
		return api.Verdict{}, err
	}
	g, err := host.LocalGate(dir, text, grants)
	if err != nil {
		return api.Verdict{}, err
	}
	check.Agent = cmp.Or(check.Agent, claude.Name)
	calls := policy.CallsFor(check)
	return policy.Combine(calls, host.Verdicts(g, calls)), nil
}
