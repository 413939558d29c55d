package hosts

import (
	"context"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/ui"
	"github.com/reins/reins/internal/home"
)

func pairCommand(stdio *cmdutil.IO) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "pair",
		Short: "Print a one-time code that lets a machine join as a host",
		Long: `Print a one-time code that lets a machine join as a host, in the command to run
there.`,
		Args:              cmdutil.Takes(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, _ []string) error {
			code, err := c.CreatePairCode(ctx)
			if err != nil {
				return err
			}
			if asJSON {
				return stdio.PrintJSON(code)
			}
			stdio.Notef("Run this on the other machine. The code works once, until %s.", code.ExpiresAt.Local().Format("15:04"))
			if err := stdio.Printf("reins host --hub %s --code %s", shellWord(code.URL), shellWord(code.Code)); err != nil {
				return err
			}
			stdio.Notef("To keep it running there, put `service install` after `reins`.")
			if u, err := url.Parse(code.URL); err == nil && home.Loopback(u.Hostname()) {
				stdio.Notef("Only this machine can reach that address. For others, start the hub with --public-url.")
			}
			return nil
		}),
	}
	cmdutil.JSONFlag(cmd, &asJSON)
	return cmd
}

// shellWord is for a line that is to be pasted, in which the brackets of an IPv6 address would be a pattern.
func shellWord(s string) string {
	s = ui.Line(s)
	if strings.ContainsFunc(s, func(r rune) bool { return r != ':' && cmdutil.ShellSpecial(r) }) {
		return text.ShellQuote(s)
	}
	return s
}
