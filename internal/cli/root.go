// Package cli is the reins command. It puts together the groups of commands under cmd.
// Commands reach a hub only through the public API.
package cli

import (
	"context"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/reins/reins/internal/base/build"
	"github.com/reins/reins/internal/cli/cmd/asks"
	"github.com/reins/reins/internal/cli/cmd/background"
	"github.com/reins/reins/internal/cli/cmd/database"
	"github.com/reins/reins/internal/cli/cmd/doctor"
	"github.com/reins/reins/internal/cli/cmd/govern"
	"github.com/reins/reins/internal/cli/cmd/hosts"
	"github.com/reins/reins/internal/cli/cmd/inspect"
	"github.com/reins/reins/internal/cli/cmd/messaging"
	"github.com/reins/reins/internal/cli/cmd/people"
	"github.com/reins/reins/internal/cli/cmd/review"
	"github.com/reins/reins/internal/cli/cmd/serve"
	"github.com/reins/reins/internal/cli/cmd/sessions"
	"github.com/reins/reins/internal/cli/cmd/terminals"
	"github.com/reins/reins/internal/cli/cmdutil"
)

// Main runs a command line, without the program's name, and returns its exit
// status. SIGINT or SIGTERM ends the command's context; a second one kills.
func Main(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)
	stdio := &cmdutil.IO{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}
	// Each sandbox and each member of the mesh has this server, so it does not pay for the other commands.
	if len(args) > 1 && args[0] == "mcp" && args[1] == "--home" {
		return int(cmdutil.Execute(ctx, stdio, messaging.MCPCommand(), args[1:]))
	}
	return int(cmdutil.Execute(ctx, stdio, rootCommand(stdio), args))
}

// everyday are the commands of a normal day. The help lists them first, and not in their groups.
const everyday = "up run ls attach send inbox approve deny diff stop"

func rootCommand(stdio *cmdutil.IO) *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:     "reins",
		Short:   "Run coding agents on your own machines, and steer them from anywhere",
		Version: build.Version(),
	}
	root.SetUsageFunc(printUsage)

	group := func(title string, commands ...[]*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, cmd := range slices.Concat(commands...) {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	group("More on sessions", inspect.Commands(stdio), asks.Commands(stdio), review.Commands(stdio), background.Commands(stdio), sessions.Commands(stdio))
	group("Agents in their own terminals", terminals.Commands(stdio))
	group("Messages between agents", messaging.Commands(stdio))
	group("Rules, audit and cost", govern.Commands(stdio))
	group("This machine", serve.Commands(stdio), database.Commands(stdio), doctor.Commands(stdio))
	group("Machines that run agents", hosts.Commands(stdio))
	group("People", people.Commands(stdio))
	group("Other commands", []*cobra.Command{versionCommand(stdio), completionCommand(stdio)})
	return root
}
