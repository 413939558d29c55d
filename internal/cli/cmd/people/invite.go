package people

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/ui"
)

func inviteCommand(stdio *cmdutil.IO) *cobra.Command {
	var (
		asJSON bool
		req    api.NewInvite
	)
	cmd := &cobra.Command{
		Use:   "invite",
		Short: "Print a one-time link that signs a phone or a browser in",
		Long: `Print a one-time link that signs in a phone, a browser or, with reins login, a
command line. In a pipe, the link is alone on stdout.`,
		Example: `  reins invite                             # another device of yours
  reins invite --user ann --role viewer    # add a person`,
		Args:              cobra.MatchAll(cmdutil.Takes(), cmdutil.NotBlank("user")),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, _ []string) error {
			invite, err := c.CreateInvite(ctx, req)
			if err == nil && !asJSON && req != (api.NewInvite{}) {
				what := "one more device of"
				if invite.Added {
					what = "a new user,"
				}
				stdio.Notef("This signs in %s %s.", what, whoIs(invite.User, invite.Role))
			}
			switch {
			case err != nil:
				return err
			case asJSON:
				return stdio.PrintJSON(invite)
			case stdio.Style().Terminal():
				return stdio.PrintRows(ui.InviteRows(stdio.Style(), invite))
			}
			stdio.Notef("The link works once, until %s: in a browser, or with `reins login`.", invite.ExpiresAt.Local().Format("15:04"))
			if hint := ui.PhoneHint(invite); hint != nil {
				stdio.Notef("%s", strings.Join(hint, "\n"))
			}
			return stdio.Printf("%s", ui.Line(invite.URL))
		}),
	}
	cmd.Flags().StringVar(&req.User, "user", "", "sign in as `NAME`, who is added if new (default: you)")
	roleFlag(cmd, &req.Role, "of a new user (default operator), or else the most that this device may do")
	_ = cmd.RegisterFlagCompletionFunc("user", completeUsers)
	cmdutil.JSONFlag(cmd, &asJSON)
	return cmd
}
