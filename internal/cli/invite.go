package cli

import (
	"context"
	"fmt"
	"net/url"
	"strings"

	"github.com/skip2/go-qrcode"
	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/ui"
	"github.com/reins/reins/internal/home"
)

// blackOnWhite is from the fixed part of the palette: a theme's own black and white may be any greys.
const blackOnWhite ui.Ink = "38;5;16;48;5;231"

func (a *app) inviteCommand() *cobra.Command {
	var (
		asJSON bool
		req    api.NewInvite
	)
	cmd := &cobra.Command{
		Use:   "invite",
		Short: "Print a one-time link that signs a phone, a browser or a command line in",
		Example: `  reins invite                             # another device of yours
  reins invite --user ann --role viewer    # add a person`,
		Args:              cobra.MatchAll(takes(), notBlank("user")),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.withHub(func(ctx context.Context, c *api.Client, _ []string) error {
			invite, err := c.CreateInvite(ctx, req)
			if err == nil && !asJSON && req != (api.NewInvite{}) {
				what := "one more device of"
				if invite.Added {
					what = "a new user,"
				}
				a.notef("This signs in %s %s.", what, whoIs(invite.User, invite.Role))
			}
			switch {
			case err != nil:
				return err
			case asJSON:
				return a.printJSON(invite)
			case a.style().Terminal():
				return a.printRows(inviteRows(a.style(), invite))
			}
			a.notef("The link works once, until %s: in a browser, or with `reins login`.", invite.ExpiresAt.Local().Format("15:04"))
			if hint := phoneHint(invite); hint != nil {
				a.notef("%s", strings.Join(hint, "\n"))
			}
			return a.sayf("%s", ui.Line(invite.URL))
		}),
	}
	cmd.Flags().StringVar(&req.User, "user", "", "sign in as `NAME`, who is added if new (default: you)")
	roleFlag(cmd, &req.Role, "of a new user (default operator), or else the most that this device may do")
	_ = cmd.RegisterFlagCompletionFunc("user", a.completeUsers)
	jsonFlag(cmd, &asJSON)
	return cmd
}

func inviteRows(style ui.Style, invite api.Invite) []string {
	link := ui.Line(invite.URL)
	rows := []string{
		fmt.Sprintf("Open the app with this link. It works once, until %s; `reins invite` makes another.", invite.ExpiresAt.Local().Format("15:04")),
		"  " + style.Paint(ui.Cyan, link),
		"",
	}
	if hint := phoneHint(invite); hint != nil {
		return append(rows, hint...)
	}
	return append(rows, qrRows(style, link)...)
}

// phoneHint is the next step to a link that a phone can open, or nil if it can open this one.
func phoneHint(invite api.Invite) []string {
	u, err := url.Parse(invite.URL)
	if err != nil || !home.Loopback(u.Hostname()) {
		return nil
	}
	target := ui.Line(u.Port())
	if u.Scheme != "http" || target == "" {
		return []string{"A phone cannot reach that address. Start reins with a --public-url that it can: see docs/phone.md."}
	}
	return []string{
		"A phone cannot reach that address. With Tailscale, run `tailscale serve --bg " + target + "`",
		"and start reins with --public-url set to the URL it prints. Other ways: docs/phone.md.",
	}
}

// qrRows draws two rows of the code in each line of text. Without colour it has to guess, and takes the background for dark.
func qrRows(style ui.Style, link string) []string {
	code, err := qrcode.New(link, qrcode.Low)
	if err != nil { // too long, and the link is printed anyway
		return nil
	}
	rows := strings.Split(strings.TrimSuffix(code.ToSmallString(style.Color), "\n"), "\n")
	if style.Terminal() && ui.Width(rows[0]) > style.Width {
		return []string{"The terminal is too narrow for the QR code. Widen it, and run `reins invite`."}
	}
	for i, row := range rows {
		rows[i] = style.Paint(blackOnWhite, row)
	}
	return rows
}
