package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

const helpWidth = 80

// section is a list of commands under a title.
type section struct {
	title    string
	commands []*cobra.Command
}

// sections returns the subcommands of cmd that the help lists, in its order.
func sections(cmd *cobra.Command) []section {
	listed := func(keep func(*cobra.Command) bool) []*cobra.Command {
		return slices.DeleteFunc(slices.Clone(cmd.Commands()),
			func(sub *cobra.Command) bool { return !sub.IsAvailableCommand() || !keep(sub) })
	}
	switch {
	case !cmd.HasAvailableSubCommands():
		return nil
	case cmd.HasParent():
		return []section{{"Commands", listed(func(*cobra.Command) bool { return true })}}
	}
	first, names := section{title: "Everyday commands"}, strings.Fields(everyday)
	for _, name := range names {
		first.commands = append(first.commands, listed(func(sub *cobra.Command) bool { return sub.Name() == name })...)
	}
	all := []section{first}
	for _, group := range cmd.Groups() {
		inGroup := func(sub *cobra.Command) bool { return sub.GroupID == group.ID && !slices.Contains(names, sub.Name()) }
		all = append(all, section{group.Title, listed(inGroup)})
	}
	return all
}

// printUsage writes what follows a command's description in its help. Unlike cobra's own, it wraps the flags.
func printUsage(cmd *cobra.Command) error {
	var parts []string
	add := func(title, body string) {
		body = strings.TrimRight(body, "\n")
		if body != "" {
			parts = append(parts, title+":\n"+body)
		}
	}
	var usage string
	if cmd.Runnable() {
		usage = "  " + cmd.UseLine() + "\n"
	}
	if cmd.HasAvailableSubCommands() {
		usage += "  " + cmd.CommandPath() + " COMMAND"
	}
	add("Usage", usage)
	add("Examples", cmd.Example)
	for _, s := range sections(cmd) {
		var list strings.Builder
		for _, sub := range s.commands {
			fmt.Fprintf(&list, "  %-*s  %s\n", sub.NamePadding(), sub.Name(), sub.Short)
		}
		add(s.title, list.String())
	}
	add("Flags", cmd.Flags().FlagUsagesWrapped(helpWidth))
	if cmd.HasAvailableSubCommands() {
		parts = append(parts, "See `"+cmd.CommandPath()+" COMMAND --help` for more on a command.")
	}
	if !cmd.HasParent() {
		parts = append(parts,
			"New here? Try `reins demo`, which needs no agent. For real work:\n  reins up --detach\n  reins run \"fix the failing test\"")
	}
	_, err := io.WriteString(cmd.OutOrStderr(), strings.Join(parts, "\n\n")+"\n")
	return err
}
