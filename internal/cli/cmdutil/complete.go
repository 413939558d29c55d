package cmdutil

import (
	"context"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
)

const (
	completionWait = 2 * time.Second // a shell is frozen meanwhile
	RecentSessions = 200             // how many sessions to fetch where the newest will do
)

// CompleteFixed completes a flag from fixed values.
func CompleteFixed[T ~string](cmd *cobra.Command, flag string, values ...T) {
	words := make([]string, len(values))
	for i, value := range values {
		words[i] = string(value)
	}
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
}

// Complete offers the listed items that start with typed. It stays silent without a hub.
func Complete[T any](cmd *cobra.Command, typed string,
	list func(context.Context, *api.Client) ([]T, error), describe func(T) (word, about string),
) ([]string, cobra.ShellCompDirective) {
	const directive = cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	c, err := Client()
	if err != nil {
		return nil, directive
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), completionWait)
	defer cancel()
	items, _ := list(ctx, c)
	var words []string
	for _, item := range items {
		if word, about := describe(item); strings.HasPrefix(word, typed) && !strings.ContainsFunc(word, ShellSpecial) {
			words = append(words, cobra.CompletionWithDesc(word, strings.Join(strings.FieldsFunc(about, ShellSpecial), " ")))
		}
	}
	return words, directive
}

// ShellSpecial reports whether a shell might act on r. It is wide on purpose: completion scripts pass what they are given
// through the shell's expansions, and titles come from others.
func ShellSpecial(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_.,/", r)
}

// CompleteSessions offers sessions' ids for a command's first argument.
func CompleteSessions(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	list := func(ctx context.Context, c *api.Client) ([]api.Session, error) {
		return c.Sessions(ctx, api.SessionQuery{Limit: RecentSessions})
	}
	return Complete(cmd, typed, list, func(s api.Session) (string, string) { return s.ID, string(s.Status) + ", " + s.Title })
}

func CompleteHosts(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	list := func(ctx context.Context, c *api.Client) ([]api.Host, error) { return c.Hosts(ctx) }
	return Complete(cmd, typed, list, func(h api.Host) (string, string) { return h.Name, strings.Join(h.Agents, ", ") })
}

func CompleteAgents(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	words, directive := Complete(cmd, typed, HostedAgents, func(agent HostedAgent) (string, string) { return agent.Name, agent.Title })
	slices.Sort(words)
	return slices.Compact(words), directive
}
