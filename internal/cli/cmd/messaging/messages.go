package messaging

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/ui"
)

func rosterCommand(stdio *cmdutil.IO) *cobra.Command {
	var (
		space  string
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "roster",
		Short: "List the agents that can message each other",
		Long: `List the agents that can message each other (the mesh), with their presence. A
session joins with reins run --name NAME.`,
		Args:              cmdutil.Takes(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, _ []string) error {
			members, err := c.Roster(ctx, space)
			if err != nil {
				return err
			}
			return cmdutil.PrintList(stdio, asJSON, members, "Nobody is in the mesh. `reins run --name NAME` starts a member.",
				[]string{"NAME", "ROLE", "SPACE", "PRESENCE", "AGENT", "HOST", "SESSION", "CHANNELS", "DOING"}, memberRow)
		}),
	}
	cmd.Flags().StringVar(&space, "space", "", "only this `SPACE`")
	cmdutil.JSONFlag(cmd, &asJSON)
	return cmd
}

func memberRow(style ui.Style, m api.Member) []string {
	presence := ui.Line(string(m.Presence))
	if m.Presence == api.PresenceWaiting {
		presence = style.Paint(ui.Yellow, presence)
	} else if m.Presence != api.PresenceOffline {
		presence = style.Paint(ui.Green, presence)
	}
	return []string{
		ui.Line(m.Name), ui.Line(cmp.Or(m.Role, "-")), ui.Line(m.Space), presence, ui.Line(m.Agent), ui.Line(m.HostName), ui.Line(m.Session),
		ui.Cell(slices.Sorted(maps.Keys(m.Channels))), ui.Line(m.Activity),
	}
}

func tellCommand(stdio *cmdutil.IO) *cobra.Command {
	var (
		message api.NewMessage
		key     string
		asJSON  bool
	)
	cmd := &cobra.Command{
		Use:   "tell TARGET TEXT",
		Short: "Message an agent, a '#channel', or any one holder of an @role",
		Long: `Message an agent by its name, a '#channel', or any one holder of an @role. A
TEXT of - is read from stdin.

It interrupts nothing, and arrives as a message from a peer. To instruct a
session, use reins send.`,
		Args:              cmdutil.Takes("TARGET", "TEXT..."),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, args []string) (err error) {
			if message.Text, err = stdio.ReadPrompt(ctx, args[1:]); err != nil {
				return err
			}
			message.To = args[0]
			sent, err := c.Tell(ctx, message, api.WithKey(key))
			if err != nil {
				return err
			} else if asJSON {
				return stdio.PrintJSON(sent)
			}
			stdio.Notef("Sent as %s: %s.", ui.Line(sent.ID), deliverySummary(sent))
			return nil
		}),
	}
	cmd.Flags().StringVar(&message.Space, "space", "", "the target's `SPACE` (default \""+api.DefaultSpace+"\")")
	cmdutil.KeyFlag(cmd, &key)
	cmdutil.JSONFlag(cmd, &asJSON)
	return cmd
}

func deliverySummary(m api.Message) string {
	words := map[api.MailState]string{
		api.MailQueued: "waits for", api.MailLeased: "on its way to", api.MailDelivered: "delivered to", api.MailDead: "DEAD for",
	}
	var parts []string
	for _, d := range m.Deliveries {
		parts = append(parts, cmp.Or(words[d.State], string(d.State))+" "+cmp.Or(d.Name, "a holder"))
	}
	if m.Held != "" {
		parts = append(parts, "wakes nobody ("+m.Held+")")
	}
	return ui.Line(cmp.Or(strings.Join(parts, ", "), "nobody is in that channel"))
}

func messagesCommand(stdio *cmdutil.IO) *cobra.Command {
	var (
		query  api.MessageQuery
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:               "messages [TARGET]",
		Short:             "List messages between agents, and what became of each",
		Long:              `List messages between agents, newest first, and what became of each.`,
		Args:              cmdutil.Takes("[TARGET]"),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, args []string) error {
			query.To = cmp.Or(args...)
			messages, err := c.Messages(ctx, query)
			if err != nil {
				return err
			}
			return cmdutil.PrintList(stdio, asJSON, messages, "No messages.",
				[]string{"ID", "AGE", "FROM", "TO", "STATE", "TEXT"}, func(_ ui.Style, m api.Message) []string {
					return []string{
						ui.Line(m.ID), ui.Duration(time.Since(m.At)), ui.Sender(m.From), ui.Line(m.To), deliverySummary(m),
						ui.Line(fmt.Sprintf("%.200s", m.Text)),
					}
				})
		}),
	}
	cmd.Flags().StringVar(&query.Space, "space", "", "the `SPACE` (default \""+api.DefaultSpace+"\")")
	cmd.Flags().BoolVar(&query.Dead, "dead", false, "only those that could not be delivered")
	cmd.Flags().IntVarP(&query.Limit, "limit", "n", 50, "at most `N`; 0 for all")
	cmdutil.JSONFlag(cmd, &asJSON)
	return cmd
}
