package serve

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/spf13/cobra"
	"mvdan.cc/sh/v3/syntax"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/demo"
	"github.com/reins/reins/internal/cli/ui"
)

func demoCommand(stdio *cmdutil.IO) *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Try reins with a scripted agent; it needs no account",
		Long: `Try reins with a scripted agent. It needs only git, and no account.

It starts a hub of its own on loopback, with three sessions in a scratch
repository, and prints a sign-in link and the REINS_HOME for a second terminal.
Only the agent is a script: what you allow really runs. Send a session "help" to
see what the script knows, or "run COMMAND" to see how a command is judged.

Your own hub, settings and agents are not used. Ctrl-C ends the demo and removes
its folder.`,
		Args:              cmdutil.Takes(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if runtime.GOOS == "windows" {
				return errors.New("the demo runs an agent, which takes Linux or macOS; WSL will do")
			}
			// A window that is closed should leave as little as Ctrl-C does.
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGHUP)
			defer stop()
			log := slog.New(slog.NewTextHandler(stdio.Err, &slog.HandlerOptions{Level: slog.LevelError}))
			err := demo.Run(ctx, log, func(running demo.Demo) error { return presentDemo(ctx, stdio, running) })
			if err == nil {
				stdio.Notef("\nThe demo is over, and its folder is removed. For real work, start `reins up`.")
			}
			return err
		},
	}
}

func presentDemo(ctx context.Context, stdio *cmdutil.IO, running demo.Demo) error {
	invite, err := running.Client.CreateInvite(ctx, api.NewInvite{})
	if err != nil {
		return err
	}
	home, err := syntax.Quote(string(running.Home), syntax.LangBash)
	if err != nil {
		return err
	}
	export := "export REINS_HOME=" + home
	if os.Getenv("REINS_URL")+os.Getenv("REINS_TOKEN") != "" {
		export += " REINS_URL= REINS_TOKEN="
	}
	style := stdio.Style()
	try := func(command, what string) string {
		return "  " + style.Paint(ui.Cyan, command) + style.Paint(ui.Dim, what)
	}
	return stdio.PrintRows([]string{
		style.Paint(ui.Bold, "This is the reins demo.") + " Three sessions are at work in a scratch repository:",
		"  " + ui.Clean(running.Repo),
		"Their agent is scripted, with no model and no account. The gate, the inbox and",
		"the commands that you allow are real.",
		"",
		"Open the app with this link. It works once; `reins invite` makes another.",
		try(ui.Line(invite.URL), ""),
		"",
		"Or use a second terminal:",
		try(export, ""),
		try("reins inbox", "            # what waits for you, and how to answer"),
		try("reins ls", "               # the sessions"),
		try("reins attach SESSION", "   # follow one, answer it and talk to it"),
		try("reins audit", "            # every verdict and every answer"),
		"",
		"Ctrl-C ends the demo and removes its folder.",
	})
}

func demoAgentCommand(stdio *cmdutil.IO) *cobra.Command {
	return &cobra.Command{
		Use:    demo.AgentCommand + " PATH",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			signal.Reset(syscall.SIGTERM) // it has nothing to save, and a read of stdin cannot be cancelled
			return demo.Serve(cmd.Context(), stdio.In, stdio.Out, args[0])
		},
	}
}
