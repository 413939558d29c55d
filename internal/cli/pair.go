package cli

import (
	"context"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/ui"
	"github.com/reins/reins/internal/home"
)

func (a *app) pairCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:               "pair",
		Short:             "Mint a one-time code that lets a machine join as a host",
		Args:              takes(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.withHub(func(ctx context.Context, c *api.Client, _ []string) error {
			code, err := c.CreatePairCode(ctx)
			if err != nil {
				return err
			}
			if asJSON {
				return a.printJSON(code)
			}
			a.notef("Run this on the other machine. The code works once, until %s.", code.ExpiresAt.Local().Format("15:04"))
			if err := a.sayf("reins host --hub %s --code %s", shellWord(code.URL), shellWord(code.Code)); err != nil {
				return err
			}
			a.notef("To keep it running there, put `service install` after `reins`.")
			if u, err := url.Parse(code.URL); err == nil && home.Loopback(u.Hostname()) {
				a.notef("Only this machine can reach that address. For others, start the hub with --public-url.")
			}
			return nil
		}),
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}

// shellWord is for a line that is to be pasted, in which the brackets of an IPv6 address would be a pattern.
func shellWord(s string) string {
	if s = ui.Line(s); strings.ContainsFunc(s, func(r rune) bool { return r != ':' && shellSpecial(r) }) {
		return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
	}
	return s
}
