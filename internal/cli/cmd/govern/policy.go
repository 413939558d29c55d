package govern

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/follow"
	"github.com/reins/reins/internal/cli/ui"
	"github.com/reins/reins/internal/gate/policy"
)

func policyCommand(stdio *cmdutil.IO) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "policy",
		Short: "Set, show and try the rules that judge every tool call",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return cmdutil.Usagef("missing command: set, show, check or replay")
		},
	}
	cmd.AddCommand(policySetCommand(stdio), policyShowCommand(stdio), policyCheckCommand(stdio), policyReplayCommand(stdio))
	return cmd
}

// readPolicy returns the text of a file, or of stdin for "-".
func readPolicy(ctx context.Context, stdio *cmdutil.IO, path string) (string, error) {
	data, err := cmdutil.UnlessCancelled(ctx, func() ([]byte, error) {
		if path != "-" {
			return cmdutil.ReadAtMost(path, api.MaxPolicyBytes+1)
		}
		if ui.CanPrompt(stdio.In) {
			stdio.Notef("Type the policy, then Ctrl-D.")
		}
		return io.ReadAll(io.LimitReader(stdio.In, api.MaxPolicyBytes+1))
	})
	if err != nil {
		return "", err
	}
	text := policy.Text(data)
	if len(data) > api.MaxPolicyBytes {
		err = fmt.Errorf("a policy may have %s at most", ui.Size(api.MaxPolicyBytes))
	} else if !utf8.ValidString(text) { // JSON would mend it in silence
		_, err = policy.Parse(text, policy.OfHub)
	}
	return text, inFile(path, err)
}

func inFile(path string, err error) error {
	if err == nil {
		return nil
	}
	if path == "-" {
		path = "stdin"
	}
	return fmt.Errorf("%s: %w", path, err)
}

func policySetCommand(stdio *cmdutil.IO) *cobra.Command {
	var (
		key    string
		force  bool
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "set FILE",
		Short: "Put a policy file in force on every host",
		Long: `Put a policy file in force on every host. A FILE of - is read from stdin.

Without --force, it refuses to replace a policy that somebody has set since this
machine last showed or set one. It waits up to 5 s for online hosts, names those
that lack the policy, and exits 1 if one refused it.`,
		Args: cmdutil.Takes("FILE"),
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, args []string) error {
			text, err := readPolicy(ctx, stdio, args[0])
			if err != nil {
				return err
			}
			p, err := setPolicy(ctx, c, text, force, key)
			switch {
			case cmdutil.RefusedAs(err, api.CodePolicyChanged):
				return &cmdutil.AdvisedError{
					Cause:  ui.Line(err.Error()),
					Advice: "Read it with `reins policy show`, bring its changes into your file, and set that. --force replaces it unseen.",
				}
			case cmdutil.RefusedAs(err, api.CodeInvalidPolicy):
				return fmt.Errorf("%w\nNothing has changed", inFile(args[0], err))
			case err != nil:
				return err
			case asJSON:
				err = stdio.PrintJSON(p)
			default:
				err = stdio.Printf("The policy is set: revision %d, %s.", p.Revision, ui.PolicySummary(p.Rules, p.Budget))
			}
			if err != nil {
				return err
			}
			noteWarnings(stdio, "", p.Rules)
			return noteBehind(stdio, awaitHosts(ctx, stdio, c, p.Revision))
		}),
	}
	cmd.Flags().BoolVar(&force, "force", false, "replace the policy even if somebody has changed it since you last saw it")
	cmdutil.KeyFlag(cmd, &key)
	cmdutil.JSONFlag(cmd, &asJSON)
	return cmd
}

func setPolicy(ctx context.Context, c *api.Client, text string, force bool, key string) (api.Policy, error) {
	hub, err := c.Info(ctx)
	if err != nil {
		return api.Policy{}, err
	}
	file := api.NewPolicy{Text: text}
	if !force {
		seen, err := seenRevision(ctx, c, hub)
		if err != nil {
			return api.Policy{}, err
		}
		file.Revision = &seen
	}
	p, err := c.SetPolicy(ctx, file, api.WithKey(key))
	if err == nil && p.Text == text { // the reply to a repeat may be somebody else's file
		saveSeen(hub, p)
	}
	return p, err
}

// awaitHosts gives online hosts a while to take a revision, and returns all that have not.
func awaitHosts(ctx context.Context, stdio *cmdutil.IO, c *api.Client, revision int64) []api.Host {
	deadline := time.Now().Add(follow.ConfirmWait)
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
		hosts, err := c.Hosts(ctx)
		if err != nil {
			stdio.Notef("Could not see whether the hosts have it: %v", err)
			return nil
		}
		behind := slices.DeleteFunc(hosts, func(h api.Host) bool { return h.Policy.Revision >= revision })
		if time.Now().After(deadline) || !slices.ContainsFunc(behind, func(h api.Host) bool { return h.Online }) {
			return behind
		}
		select {
		case <-ctx.Done():
			return behind
		case <-time.After(pause):
		}
	}
}

func noteBehind(stdio *cmdutil.IO, hosts []api.Host) (err error) {
	for _, h := range hosts {
		switch name := ui.Line(h.Name); {
		case !h.Online:
			stdio.Notef("Host %s is offline, and keeps its old policy until it is back.", name)
		case h.Policy.Problem != "":
			stdio.Notef("reins: host %s has not taken it, and keeps its old policy: %s", name, ui.Line(h.Policy.Problem))
			err = cmdutil.ExitError
		default:
			stdio.Notef("Host %s has yet to confirm it.", name)
		}
	}
	return err
}

func policyShowCommand(stdio *cmdutil.IO) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "show",
		Short: "Print the hub's policy file",
		Long: `Print the hub's policy file. The hosts' own rules and problems go to stderr, or
with --json under "hosts".`,
		Args:              cmdutil.Takes(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, _ []string) error {
			hub, err := c.Info(ctx)
			if err != nil {
				return err
			}
			p, err := c.Policy(ctx)
			if err != nil {
				return err
			}
			saveSeen(hub, p)
			hosts, err := c.Hosts(ctx)
			switch {
			case err != nil:
				return err
			case asJSON:
				return stdio.PrintJSON(struct {
					api.Policy
					Hosts []api.Host `json:"hosts"`
				}{p, hosts})
			}
			lines := strings.Split(p.Text, "\r\n") // which are kept, so that the file comes back as it was
			for i, line := range lines {
				lines[i] = ui.Clean(line)
			}
			if _, err := io.WriteString(stdio.Out, strings.Join(lines, "\r\n")); err != nil {
				return err
			}
			if p.Text != "" && p.Text[len(p.Text)-1] != '\n' && stdio.Style().Terminal() {
				fmt.Fprintln(stdio.Out)
			}
			if p.SetAt == nil {
				stdio.Notef("The hub has no policy, beside the built-in rules. Set one with `reins policy set FILE`.")
			} else {
				stdio.Hint(ui.Line(fmt.Sprintf("Revision %d. The file was set by %s, %s.", p.Revision, p.SetBy, ui.Ago(*p.SetAt))))
			}
			noteWarnings(stdio, "", p.Rules)
			for _, h := range hosts {
				noteHostPolicy(stdio, h, p.Revision)
			}
			return nil
		}),
	}
	cmdutil.JSONFlag(cmd, &asJSON)
	return cmd
}

func noteWarnings(stdio *cmdutil.IO, where string, rules []api.Rule) {
	for _, warning := range policy.Warnings(rules) {
		stdio.Notef("Warning: %s%s", where, ui.Line(warning))
	}
}

func noteHostPolicy(stdio *cmdutil.IO, h api.Host, revision int64) {
	name, own := ui.Line(h.Name), h.Policy
	if len(own.Rules) > 0 || own.Budget != (api.Budget{}) {
		stdio.Notef("Host %s adds its own %s: %s.", name, policy.HostFile, ui.PolicySummary(own.Rules, own.Budget))
	}
	for _, rule := range own.Rules {
		stdio.Notef("  %s", ui.Line(fmt.Sprintf("%s %s (%s)", rule.Action, rule.Text(), rule.Name)))
	}
	noteWarnings(stdio, "host "+name+", ", own.Rules)
	if own.Revision != revision {
		stdio.Notef("Host %s is still at revision %d.", name, own.Revision)
	}
	if own.Problem != "" {
		stdio.Notef("Host %s refused a file, and keeps the one before it: %s", name, ui.Line(own.Problem))
	}
}
