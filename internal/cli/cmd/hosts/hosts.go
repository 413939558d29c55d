package hosts

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/ui"
)

func hostsCommand(stdio *cmdutil.IO) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "hosts",
		Short: "List hosts; configure, admit or revoke one",
		Long: `List the hosts: the machines that run agents.

SANDBOX says whether one can run an agent in a sandbox, or always does. On a
guarded host, only an admin may steer an agent that has none.`,
		Args:              cmdutil.Takes(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, _ []string) error {
			hosts, err := c.Hosts(ctx)
			if err != nil {
				return err
			}
			header := []string{"ID", "NAME", "STATUS", "SESSIONS", "LABELS", "AGENTS", "SANDBOX", "ALLOWS", "ROOTS"}
			err = cmdutil.PrintList(stdio, asJSON, hosts, "No hosts. Add one with `reins pair`.", header, hostRow)
			for _, h := range hosts {
				if why := ui.NoSandbox(h); why != "" && !asJSON {
					stdio.Notef("%s", ui.Line(h.Name+" has no sandbox. "+why))
				}
			}
			if !asJSON && slices.ContainsFunc(hosts, func(h api.Host) bool { return h.Held }) {
				stdio.Notef("A restore could not tell which hosts were revoked. For each that is held off: " +
					"`reins hosts admit HOST`, or `reins hosts revoke HOST`.")
			}
			return err
		}),
	}
	cmdutil.JSONFlag(cmd, &asJSON)
	cmd.AddCommand(hostsConfigureCommand(stdio), hostsAdmitCommand(stdio), hostsRevokeCommand(stdio))
	return cmd
}

func hostRow(style ui.Style, h api.Host) []string {
	status := style.Paint(ui.Green, "online")
	if h.Held {
		status = style.Paint(ui.Alert, "held off")
	} else if !h.Online {
		status = "offline"
		if h.LastSeen != nil {
			status += " for " + ui.Duration(time.Since(*h.LastSeen))
		}
		status = style.Paint(ui.Yellow, status)
	} else if h.Trouble != nil {
		status = style.Paint(ui.Alert, strings.ReplaceAll(ui.Line(h.Trouble.Code), "_", " "))
	}
	load := strconv.Itoa(h.Sessions)
	if h.MaxSessions > 0 {
		load += "/" + strconv.Itoa(h.MaxSessions)
	}
	return []string{
		ui.Line(h.ID), ui.Line(h.Name), status, load, ui.Cell(h.Labels), ui.Cell(h.Agents), sandboxCell(h), ui.Cell(h.Allow), ui.Cell(h.Roots),
	}
}

func sandboxCell(h api.Host) string {
	cell := "yes"
	if ui.NoSandbox(h) != "" {
		cell = "no"
	} else if h.Sandbox.Always {
		cell = "always"
	}
	if h.Sandbox != nil && h.Sandbox.Guarded {
		cell += ",guarded"
	}
	return cell
}

func completeFirstHost(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return cmdutil.CompleteHosts(cmd, args, typed)
}

func hostsAdmitCommand(stdio *cmdutil.IO) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "admit HOST",
		Short: "Let a host back in that is held off after a restore",
		Long: `Let a host back in that is held off after a restore.

It takes the hub's policy as it was in the backup, so check that first.`,
		Args:              cmdutil.Takes("HOST"),
		ValidArgsFunction: completeFirstHost,
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, args []string) error {
			host, err := c.AdmitHost(ctx, args[0])
			if err != nil {
				return err
			}
			if asJSON {
				return stdio.PrintJSON(host)
			}
			stdio.Notef("%s (%s) is let in. If it runs, it connects within seconds.", ui.Line(host.Name), ui.Line(host.ID))
			return nil
		}),
	}
	cmdutil.JSONFlag(cmd, &asJSON)
	return cmd
}

func hostsRevokeCommand(stdio *cmdutil.IO) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "revoke HOST",
		Short: "Cut a host off at once, and end its sessions",
		Long: `Cut a host off at once, and end its sessions. Their logs stay.

The host ends its agents and exits as soon as it hears of this. To join again it
needs a new code.`,
		Args:              cmdutil.Takes("HOST"),
		ValidArgsFunction: completeFirstHost,
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, args []string) error {
			host, err := c.RevokeHost(ctx, args[0])
			if err != nil {
				return err
			}
			if asJSON {
				return stdio.PrintJSON(host)
			}
			stdio.Notef("%s (%s) is revoked, and its sessions have ended. It ends their agents as soon as it reaches the hub.",
				ui.Line(host.Name), ui.Line(host.ID))
			return nil
		}),
	}
	cmdutil.JSONFlag(cmd, &asJSON)
	return cmd
}

func settingsByName(s api.HostSettings) [][2]string {
	return [][2]string{
		{"repository_root", s.RepositoryRoot},
		{"workspace_root", s.WorkspaceRoot},
		{"branch_scheme", s.BranchScheme},
		{"agent_home", s.AgentHome},
		{"controller_url", s.ControllerURL},
		{"decision_url", s.DecisionURL},
	}
}

func parseSettings(args []string) (map[string]string, error) {
	var names []string
	for _, setting := range settingsByName(api.HostSettings{}) {
		names = append(names, setting[0])
	}
	set := map[string]string{}
	for _, arg := range args {
		typed, value, ok := strings.Cut(arg, "=")
		name := strings.ReplaceAll(strings.ToLower(typed), "-", "_")
		if _, twice := set[name]; !ok || twice || !slices.Contains(names, name) {
			return nil, cmdutil.Usagef("%q: give each setting once, as NAME=VALUE; the names are %s", arg, strings.Join(names, ", "))
		}
		set[name] = value
	}
	return set, nil
}

func hostsConfigureCommand(stdio *cmdutil.IO) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "configure HOST NAME=VALUE...",
		Short: "Change a host's protocol 9 settings, if its owner allows",
		Long: `Change a host's settings of protocol 9, all of them or none. NAME= removes one.

The names are repository_root, workspace_root, branch_scheme, agent_home,
controller_url and decision_url.`,
		Example:           "  reins hosts configure server repository_root=/srv/app workspace_root=/srv/work",
		Args:              cmdutil.Takes("HOST", "NAME=VALUE..."),
		ValidArgsFunction: completeFirstHost,
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, args []string) error {
			set, err := parseSettings(args[1:])
			if err != nil {
				return err
			}
			now, err := c.ConfigureHost(ctx, args[0], api.ConfigureHost{Set: set})
			if err != nil {
				return err
			}
			if asJSON {
				return stdio.PrintJSON(now)
			}
			return cmdutil.PrintList(stdio, false, settingsByName(now), "",
				[]string{"SETTING", "IN FORCE", "NOTE"}, func(_ ui.Style, s [2]string) []string {
					note := "-"
					if slices.Contains(now.Overridden, s[0]) {
						note = "a variable on the host decides it"
					} else if slices.Contains(now.PendingRestart, s[0]) {
						note = "changes when the host next starts"
					}
					return []string{s[0], cmp.Or(ui.Line(s[1]), "-"), note}
				})
		}),
	}
	cmdutil.JSONFlag(cmd, &asJSON)
	return cmd
}
