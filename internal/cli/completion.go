package cli

import (
	"context"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/ui"
)

const (
	completionWait     = 2 * time.Second // a shell is frozen meanwhile
	completionSessions = 200
)

func (a *app) completionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "completion bash|zsh|fish|powershell",
		Short: "Print a shell's completion script",
		Example: `  source <(reins completion bash)     # in ~/.bashrc
  source <(reins completion zsh)      # in ~/.zshrc
  reins completion fish | source      # in config.fish`,
		Args:      cobra.MatchAll(takes("SHELL"), cobra.OnlyValidArgs),
		ValidArgs: []string{"bash", "zsh", "fish", "powershell"},
		RunE: func(cmd *cobra.Command, args []string) error {
			switch args[0] {
			case "bash":
				return cmd.Root().GenBashCompletionV2(a.stdout, true)
			case "zsh":
				return cmd.Root().GenZshCompletion(a.stdout)
			case "fish":
				return cmd.Root().GenFishCompletion(a.stdout, true)
			}
			return cmd.Root().GenPowerShellCompletionWithDesc(a.stdout)
		},
	}
}

// offer completes a flag from fixed values.
func offer[T ~string](cmd *cobra.Command, flag string, values ...T) {
	words := make([]string, len(values))
	for i, value := range values {
		words[i] = string(value)
	}
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
}

// complete offers the listed items that start with typed. It stays silent without a hub.
func complete[T any](a *app, cmd *cobra.Command, typed string,
	list func(context.Context, *api.Client) ([]T, error), describe func(T) (word, about string),
) ([]string, cobra.ShellCompDirective) {
	const directive = cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	c, err := a.client()
	if err != nil {
		return nil, directive
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), completionWait)
	defer cancel()
	items, _ := list(ctx, c)
	var words []string
	for _, item := range items {
		if word, about := describe(item); strings.HasPrefix(word, typed) && !strings.ContainsFunc(word, shellSpecial) {
			words = append(words, cobra.CompletionWithDesc(word, strings.Join(strings.FieldsFunc(about, shellSpecial), " ")))
		}
	}
	return words, directive
}

// shellSpecial is wide on purpose: completion scripts pass what they are given
// through the shell's expansions, and titles come from others.
func shellSpecial(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_.,/", r)
}

func (a *app) completeSessions(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	list := func(ctx context.Context, c *api.Client) ([]api.Session, error) {
		return c.Sessions(ctx, api.SessionQuery{Limit: completionSessions})
	}
	return complete(a, cmd, typed, list, func(s api.Session) (string, string) { return s.ID, string(s.Status) + ", " + s.Title })
}

func (a *app) completeAsks(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	list := func(ctx context.Context, c *api.Client) ([]api.Ask, error) { return c.Asks(ctx, api.AskQuery{}) }
	return complete(a, cmd, typed, list, func(ask api.Ask) (string, string) { return ask.ID, ui.AskTitle(ask) })
}

func (a *app) completeHosts(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	list := func(ctx context.Context, c *api.Client) ([]api.Host, error) { return c.Hosts(ctx) }
	return complete(a, cmd, typed, list, func(h api.Host) (string, string) { return h.Name, strings.Join(h.Agents, ", ") })
}

func (a *app) completeAgents(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	words, directive := complete(a, cmd, typed, hostedAgents, func(agent hostedAgent) (string, string) { return agent.Name, agent.Title })
	slices.Sort(words)
	return slices.Compact(words), directive
}

// completeSetting offers the values of the agent that the command line means: its session's, or the one that it would start.
func (a *app) completeSetting(values func(api.Capabilities) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		list := func(ctx context.Context, c *api.Client) ([]string, error) {
			name, err := cmd.Flags().GetString("agent")
			if err != nil && len(args) > 0 {
				s, err := c.Session(ctx, args[0])
				if err != nil || s.Capabilities == nil {
					return nil, err
				}
				return values(*s.Capabilities), nil
			}
			agents, err := hostedAgents(ctx, c)
			for _, agent := range agents {
				if agent.Name == name || name == "" && agent.Default {
					return values(agent.Capabilities), nil
				}
			}
			return nil, err
		}
		return complete(a, cmd, typed, list, func(value string) (string, string) { return value, "" })
	}
}

func (a *app) completeTokens(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	list := func(ctx context.Context, c *api.Client) ([]api.Token, error) { return c.Tokens(ctx) }
	return complete(a, cmd, typed, list, func(t api.Token) (string, string) { return t.ID, t.Name })
}
