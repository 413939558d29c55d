package ui

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/skip2/go-qrcode"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/home"
)

// blackOnWhite is from the fixed part of the palette: a theme's own black and white may be any greys.
const blackOnWhite Ink = "38;5;16;48;5;231"

// InviteRows lays out a sign-in link, with a QR code if a phone can open it.
func InviteRows(style Style, invite api.Invite) []string {
	link := Line(invite.URL)
	rows := []string{
		fmt.Sprintf("Open the app with this link. It works once, until %s; `reins invite` makes another.",
			invite.ExpiresAt.Local().Format("15:04")),
		"  " + style.Paint(Cyan, link),
		"",
	}
	if hint := PhoneHint(invite); hint != nil {
		return append(rows, hint...)
	}
	return append(rows, qrRows(style, link)...)
}

// PhoneHint is the next step to a link that a phone can open, or nil if it can open this one.
func PhoneHint(invite api.Invite) []string {
	u, err := url.Parse(invite.URL)
	if err != nil || !home.Loopback(u.Hostname()) {
		return nil
	}
	target := Line(u.Port())
	if u.Scheme != "http" || target == "" {
		return []string{"A phone cannot reach that address. Start reins with a --public-url that it can: see docs/phone.md."}
	}
	return []string{
		"A phone cannot reach that address. With Tailscale, run `tailscale serve --bg " + target + "`",
		"and start reins with --public-url set to the URL it prints. Other ways: docs/phone.md.",
	}
}

// qrRows draws two rows of the code in each line of text. Without colour it has to guess, and takes the background for dark.
func qrRows(style Style, link string) []string {
	code, err := qrcode.New(link, qrcode.Low)
	if err != nil { // too long, and the link is printed anyway
		return nil
	}
	rows := strings.Split(strings.TrimSuffix(code.ToSmallString(style.Color), "\n"), "\n")
	if style.Terminal() && Width(rows[0]) > style.Width {
		return []string{"The terminal is too narrow for the QR code. Widen it, and run `reins invite`."}
	}
	for i, row := range rows {
		rows[i] = style.Paint(blackOnWhite, row)
	}
	return rows
}
