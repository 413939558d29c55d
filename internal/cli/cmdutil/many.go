package cmdutil

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
)

// TakesSessions checks the arguments of a command for one or more sessions.
func TakesSessions(_ *cobra.Command, args []string) error {
	switch {
	case len(args) == 0:
		return Usagef("missing SESSION")
	case slices.ContainsFunc(args, func(arg string) bool { return strings.TrimSpace(arg) == "" }):
		return Usagef("SESSION is empty")
	}
	return nil
}

// CompleteMoreSessions offers sessions' ids for every argument.
func CompleteMoreSessions(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	return CompleteSessions(cmd, nil, typed)
}

// Refused reports whether err is a refusal by the hub, which says nothing of the next request.
func Refused(err error) bool {
	return errors.As(err, new(*api.Problem)) && !errors.As(err, new(*api.UnreachableError))
}

// PrintOneOrAll prints sessions as JSON: an object if the command line named one, and else an array.
func PrintOneOrAll(stdio *IO, named int, sessions []api.Session) error {
	if named == 1 {
		return stdio.PrintJSON(sessions[0])
	}
	return stdio.PrintJSON(sessions)
}
