package govern

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/ui"
	"github.com/reins/reins/internal/gate/domain"
	"github.com/reins/reins/internal/gate/policy"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/host/rules"
)

type checkOptions struct {
	stdio    *cmdutil.IO
	check    api.Check
	draft    string // the path of a policy file
	useDraft bool
	asJSON   bool
}

func policyCheckCommand(stdio *cmdutil.IO) *cobra.Command {
	o := &checkOptions{stdio: stdio}
	check := &o.check
	cmd := &cobra.Command{
		Use:   "check [flags] -- INPUT",
		Short: "Print the verdict on a call, the rule and why, without running it",
		Long: `Print the verdict on a call, the rule and why, without running it.

INPUT is a shell line as one argument, a path, or else the tool's arguments. For
the tool network it is a name or an address, with a port unless that is 443. The
first word is allow, ask, deny or agent, and the exit status is 0 for each.

A host judges the call. With --file, or when no host is online, this machine
does; with --file it needs no hub.`,
		Example: "  reins policy check -- 'go test ./... && git push'\n" +
			"  reins policy check --file draft.toml --tool edit -- db/migrations/1.sql\n" +
			"  reins policy check --tool network registry.npmjs.org",
		Args: func(_ *cobra.Command, args []string) error {
			switch {
			case len(args) > 1:
				return cmdutil.Usagef("give the line as one argument, in quotes")
			case len(args) == 0 && slices.Contains([]string{"shell", "read", "edit", "search", "network"}, check.Tool):
				return cmdutil.Usagef("missing INPUT")
			case check.Tool == "":
				return cmdutil.Usagef("--tool is empty")
			case check.Tool == "network":
				return checkTarget(args[0])
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			check.Input, o.useDraft = strings.Join(args, ""), cmd.Flags().Changed("file")
			return o.run(cmd.Context())
		},
	}
	f := cmd.Flags()
	f.StringVar(&check.Tool, "tool", "shell", "shell, read, edit, search, fetch, mcp, network, or an agent's own `NAME` for a tool")
	f.StringVar(&check.Host, "host", "", "the `HOST` that judges (default the only one online)")
	f.StringVar(&check.Agent, "agent", "", "the `AGENT` that calls (default as for run)")
	f.StringVar(&check.Cwd, "cwd", "", "the `DIR` that it calls from (default the current folder)")
	f.StringVar(&check.Session, "session", "", "judge it as this `SESSION`'s, with its grants")
	f.BoolVar(&check.Sandboxed, "sandboxed", false, "judge it as a call from inside a sandbox")
	f.StringVar(&o.draft, "file", "", "judge on this machine, with this `DRAFT` in place of the hub's policy")
	for _, pair := range [][]string{{"file", "host"}, {"session", "host"}, {"session", "agent"}, {"session", "cwd"}, {"session", "sandboxed"}} {
		cmd.MarkFlagsMutuallyExclusive(pair...)
	}
	cmdutil.CompleteFixed(cmd, "tool", "shell", "read", "edit", "search", "fetch", "mcp", "network")
	_ = cmd.MarkFlagDirname("cwd")
	_ = cmd.RegisterFlagCompletionFunc("agent", cmdutil.CompleteAgents)
	_ = cmd.RegisterFlagCompletionFunc("host", cmdutil.CompleteHosts)
	_ = cmd.RegisterFlagCompletionFunc("session", cmdutil.CompleteSessions)
	cmdutil.JSONFlag(cmd, &o.asJSON)
	return cmd
}

func checkTarget(input string) error {
	if strings.Contains(input, "/") {
		return cmdutil.Usagef("give only a name or an address, such as registry.npmjs.org or 10.0.0.5:5432")
	}
	if _, err := domain.ParseTarget(domain.WithPort(strings.TrimSpace(input), "443")); err != nil {
		return cmdutil.Usagef("nothing can connect to that: %v", err)
	}
	return nil
}

func (o *checkOptions) run(ctx context.Context) (err error) {
	if err := cmdutil.CheckText("the input", o.check.Input, api.MaxRequestBytes); err != nil {
		return err
	}
	if o.check.Cwd, err = cmdutil.HostPath(o.check.Cwd); err != nil {
		return err
	}
	judge := o.judgeInForce
	if o.useDraft {
		judge = o.judgeDraft
	}
	verdict, err := judge(ctx)
	switch {
	case err != nil:
		return err
	case o.asJSON:
		return o.stdio.PrintJSON(verdict)
	case verdict.Rule != "":
		verdict.Reason = "(" + verdict.Rule + ") " + verdict.Reason
	}
	return o.stdio.PrintRows([]string{o.stdio.Style().Action(string(verdict.Action)) + " " + ui.Line(verdict.Reason)})
}

// judgeInForce asks a host, and judges on this machine only when none is online.
func (o *checkOptions) judgeInForce(ctx context.Context) (api.Verdict, error) {
	c, err := cmdutil.Client()
	if err != nil {
		return api.Verdict{}, err
	}
	verdict, refusal := c.Check(ctx, o.check)
	if !cmdutil.RefusedAs(refusal, api.CodeNoHost, api.CodeHostOffline, api.CodeAmbiguous) {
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
	o.stdio.Hint("No host is online, so this is judged on this machine.")
	return judgeHere(ctx, o.check, p.Text, grants)
}

// judgeDraft needs no hub.
func (o *checkOptions) judgeDraft(ctx context.Context) (api.Verdict, error) {
	text, err := readPolicy(ctx, o.stdio, o.draft)
	if err != nil {
		return api.Verdict{}, err
	}
	file, err := policy.Parse(text, policy.OfHub)
	if err = cmp.Or(err, file.Review(time.Now())); err != nil {
		return api.Verdict{}, inFile(o.draft, err)
	}
	noteWarnings(o.stdio, "", file.Rules)
	var grants []api.Grant
	c, err := cmdutil.Client()
	if err == nil {
		grants, err = c.Grants(ctx)
	}
	if err != nil {
		o.stdio.Hint("The draft is judged on this machine, without grants, as no hub gave any.")
	} else {
		o.stdio.Hint("The draft is judged on this machine.")
	}
	return judgeHere(ctx, o.check, text, grants)
}

func judgeHere(ctx context.Context, check api.Check, text string, grants []api.Grant) (api.Verdict, error) {
	if check.Session != "" {
		c, err := cmdutil.Client()
		if err != nil {
			return api.Verdict{}, err
		}
		s, err := c.Session(ctx, check.Session)
		if err != nil {
			return api.Verdict{}, err
		}
		check.Session, check.Agent, check.Cwd, check.Confinement = s.ID, s.Agent, s.Cwd, s.Confinement
	}
	dir, err := home.Find()
	if err != nil {
		return api.Verdict{}, err
	}
	g, err := rules.LocalGate(dir, text, grants)
	if err != nil {
		return api.Verdict{}, err
	}
	check.Agent = cmp.Or(check.Agent, claude.Name)
	calls := policy.CallsFor(check)
	return policy.Combine(calls, rules.Verdicts(g, calls)), nil
}
