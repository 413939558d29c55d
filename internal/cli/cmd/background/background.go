package background

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/ui"
)

func backgroundCommand(stdio *cmdutil.IO) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "background SESSION",
		Short: "List, read and stop the commands that a session has left running",
		Long: `List the commands that a session runs in the background, with the ports on which
they listen. Those that it has left with & or nohup are among them.`,
		Args:              cmdutil.Takes("SESSION"),
		ValidArgsFunction: cmdutil.CompleteSessions,
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, args []string) error {
			commands, err := c.BackgroundCommands(ctx, args[0])
			if err != nil {
				return err
			}
			return cmdutil.PrintList(stdio, asJSON, commands, "It runs nothing in the background.", []string{"ID", "PORTS", "COMMAND"},
				func(_ ui.Style, command api.BackgroundCommand) []string {
					return []string{ui.Line(command.ID), cmp.Or(ui.Ports(command.Ports), "-"), ui.Line(command.Command)}
				})
		}),
	}
	cmdutil.JSONFlag(cmd, &asJSON)
	cmd.AddCommand(outputCommand(stdio), stopCommand(stdio))
	return cmd
}

func outputCommand(stdio *cmdutil.IO) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:               "output SESSION ID",
		Short:             "Print the end of what such a command has printed",
		Args:              cmdutil.Takes("SESSION", "ID"),
		ValidArgsFunction: cmdutil.CompleteSessions,
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, args []string) error {
			output, err := c.BackgroundOutput(ctx, args[0], args[1])
			switch {
			case err != nil:
				return err
			case asJSON:
				return stdio.PrintJSON(output)
			case !output.Available:
				return errors.New("its output goes to no file, so reins cannot read it; ask the agent, or have it start the command with >FILE")
			case output.Cut:
				stdio.Notef("Earlier output is left out.")
			}
			return stdio.Printf("%s", ui.Clean(output.Text))
		}),
	}
	cmdutil.JSONFlag(cmd, &asJSON)
	return cmd
}

func stopCommand(stdio *cmdutil.IO) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:               "stop SESSION ID",
		Short:             "End one such command, and leave the agent running",
		Args:              cmdutil.Takes("SESSION", "ID"),
		ValidArgsFunction: cmdutil.CompleteSessions,
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, args []string) error {
			command, err := c.StopBackgroundCommand(ctx, args[0], args[1])
			if err != nil {
				return err
			} else if asJSON {
				return stdio.PrintJSON(command)
			}
			return stdio.Printf("Stopped %s\n", ui.Line(command.Command))
		}),
	}
	cmdutil.JSONFlag(cmd, &asJSON)
	return cmd
}
