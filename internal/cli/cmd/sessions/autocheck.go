package sessions

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
)

// autoCheckFlags adds --check and the flags that go with it, and returns what reads them. That gives nil without any.
func autoCheckFlags(cmd *cobra.Command) func() (*api.AutoCheck, error) {
	f := cmd.Flags()
	on := f.Bool("check", false, "run the repository's check after each turn, and give a failure back to the agent")
	command := f.String("check-command", "", "the shell `COMMAND` to check with; implies --check")
	tries := f.Int("tries", api.DefaultCheckTries, "how many times in a row, `N`, a failed check goes back to the agent")
	return func() (*api.AutoCheck, error) {
		switch given := f.Changed("check-command"); {
		case given && strings.TrimSpace(*command) == "":
			return nil, cmdutil.Usagef("--check-command is empty")
		case !*on && !given && f.Changed("tries"):
			return nil, cmdutil.Usagef("--tries goes with --check")
		case !*on && !given:
			return nil, nil
		case *tries < 0 || *tries > api.MaxCheckTries:
			return nil, cmdutil.Usagef("--tries must be from 0 to %d", api.MaxCheckTries)
		}
		check := &api.AutoCheck{NewCheck: api.NewCheck{Command: *command}, Tries: tries}
		return check, cmdutil.CheckText("the check's command", *command, api.MaxCheckCommandBytes)
	}
}
