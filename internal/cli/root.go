// Package cli is the reins command. It reaches a hub only through the public API.
//
// Data goes to stdout and remarks to stderr. In a pipe nothing prompts or
// colours, and text from others is cleaned before it is printed anywhere.
package cli

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/build"
	"github.com/reins/reins/internal/cli/ui"
)

// exitCode is an error that has been explained already, and only sets the status.
type exitCode int

const (
	exitError       exitCode = 1
	exitUsage       exitCode = 2
	exitNeedsYou    exitCode = 10
	exitFailed      exitCode = 11
	exitTimeout     exitCode = 12
	exitInterrupted exitCode = 130
)

func (c exitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

type usageError struct{ error }

// usagef returns an error that exits 2 and points to the command's help.
func usagef(format string, args ...any) error {
	return usageError{fmt.Errorf(format, args...)}
}

// app is what every command works with.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
}

// Main runs a command line, without the program's name, and returns its exit
// status. SIGINT or SIGTERM ends the command's context; a second one kills.
func Main(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)
	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	return int(a.execute(ctx, args))
}

func (a *app) execute(ctx context.Context, args []string) exitCode {
	root := a.rootCommand()
	root.SetArgs(args)
	// Whatever fails before a command starts is cobra refusing the command line.
	started := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		started = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		return code
	}
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return exitInterrupted
	}
	a.notef("reins: %s", explainError(err))
	if _, ok := errors.AsType[usageError](err); ok || !started {
		a.notef("See `%s --help`.", cmd.CommandPath())
		return exitUsage
	}
	return exitError
}

func (a *app) rootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:           "reins",
		Short:         "Run coding agents on your own machines, and steer them from anywhere",
		Example:       "  reins up --detach\n  reins run \"fix the failing test\"",
		Version:       build.Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	group("Start and steer", a.runCommand(), a.sendCommand(), a.cancelCommand(), a.stopCommand(),
		a.resumeCommand(), a.forkCommand(), a.importCommand(), a.setCommand(), a.rmCommand(), a.steerCommand(), a.acpCommand())
	group("Watch", a.lsCommand(), a.showCommand(), a.attachCommand(), a.logsCommand(), a.waitCommand(), a.searchCommand(), a.transcriptsCommand())
	group("Native terminals", a.claudeCommand(), a.codexCommand(), a.hooksCommand(), a.panesCommand(), a.watchCommand(), a.screenCommand(), hookCommand())
	group("Mesh", a.rosterCommand(), a.tellCommand(), a.messagesCommand(), a.mcpCommand())
	group("Review", a.diffCommand(), a.worktreesCommand())
	group("Answer", a.inboxCommand(), a.approveCommand(), a.denyCommand(), a.answerCommand())
	group("Govern", a.policyCommand(), a.grantsCommand(), a.auditCommand(), a.usageCommand())
	group("Machines", append(a.hostingCommands(), a.pairCommand(), a.hostsCommand(), a.agentsCommand(), a.modelsCommand())...)
	group("People", a.inviteCommand(), a.loginCommand(), a.logoutCommand(), a.usersCommand(), a.tokenCommand())
	root.AddCommand(a.demoCommand(), a.demoAgentCommand(), a.bridgeCommand(), a.versionCommand(), a.completionCommand())
	return root
}

// advisedError knows what to do next.
type advisedError struct{ cause, advice string }

func (e *advisedError) Error() string { return e.cause + "\n" + e.advice }

// explainError adds what to do next where the error cannot know it.
func explainError(err error) string {
	text := strings.TrimSpace(err.Error())
	if errors.As(err, new(x509.UnknownAuthorityError)) {
		return text + "\nFor a private CA, set SSL_CERT_FILE to its PEM file; on macOS and Windows, add it to the system's store."
	}
	if lost, ok := errors.AsType[*api.UnreachableError](err); ok && !errors.As(err, new(*api.Problem)) {
		if lost.InDoubt {
			return text + "\nStart it with `reins up`, and look at `reins ls` before you repeat this."
		}
		return text + "\nIs it running? Start it with `reins up`."
	}
	if problem, ok := errors.AsType[*api.Problem](err); ok && problem.Ask != nil && !strings.Contains(text, problem.Ask.AnsweredBy) {
		return text + "\n" + ui.Verdict(*problem.Ask)
	}
	return text
}
