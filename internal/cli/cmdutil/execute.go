package cmdutil

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
)

// Execute runs a command line against root. It explains an error on stderr, and returns the exit status.
func Execute(ctx context.Context, stdio *IO, root *cobra.Command, args []string) ExitCode {
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetIn(stdio.In)
	root.SetOut(stdio.Out)
	root.SetErr(stdio.Err)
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
	if code, ok := errors.AsType[ExitCode](err); ok {
		return code
	}
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return ExitInterrupted
	}
	stdio.Notef("reins: %s", Explain(err))
	if _, ok := errors.AsType[UsageError](err); ok || !started {
		stdio.Notef("See `%s --help`.", cmd.CommandPath())
		return ExitUsage
	}
	return ExitError
}
