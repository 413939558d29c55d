package people

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/ui"
	"github.com/reins/reins/internal/home"
)

const (
	linkMark       = "#/signin/"
	tokenMark      = "reins_"
	maxSecretBytes = 4 << 10
	revokeTime     = 5 * time.Second // for a login that is being replaced
)

// loginInput is what a person gives to log in.
type loginInput struct{ hub, code, token string }

// parse tells apart a link, a hub's address, a token or a code, as they are pasted.
func (e *loginInput) parse(pasted string) error {
	pasted = strings.Trim(pasted, " \t\r\n\ufeff\u00a0<>\"'")
	address, code, isLink := strings.Cut(pasted, linkMark)
	address = strings.TrimRight(address, "/")
	switch {
	case isLink && e.hub != "" && e.hub != address:
		return cmdutil.Usagef("the link is for the hub at %s, and not %s", address, e.hub)
	case isLink:
		e.hub, e.code = address, code
	case strings.Contains(pasted, "://"):
		e.hub = address
	case strings.HasPrefix(pasted, tokenMark):
		e.token = pasted
	default:
		e.code = pasted
	}
	return nil
}

func loginCommand(stdio *cmdutil.IO) *cobra.Command {
	var (
		code, token string
		asJSON      bool
	)
	cmd := &cobra.Command{
		Use:   "login [LINK|URL]",
		Short: "Sign this command line in to a hub, with an invite or a token",
		Long: `Sign this command line in to a hub, with a link from "reins invite", its code,
or a token. What is not given is read from stdin, which keeps it out of the
shell's history.`,
		Example: `  reins login                                     # and paste the link
  reins login https://hub.example.com --code CODE
  reins login https://hub.example.com < token.txt`,
		Args:              cmdutil.Takes("[LINK]"),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, err := cmdutil.OwnersHome()
			if err != nil {
				return err
			}
			e, err := readLoginInput(cmd.Context(), stdio, strings.Join(args, ""), code, token)
			if err != nil {
				return err
			}
			info, err := logIn(cmd.Context(), stdio, dir, e)
			if err == nil && asJSON {
				return stdio.PrintJSON(info)
			}
			return err
		},
	}
	cmd.Flags().StringVar(&code, "code", "", "the `CODE` at the end of an invite's link")
	cmd.Flags().StringVar(&token, "token", "", "a `TOKEN` from reins token create; - reads stdin")
	cmd.MarkFlagsMutuallyExclusive("code", "token")
	cmdutil.JSONFlag(cmd, &asJSON)
	return cmd
}

func readLoginInput(ctx context.Context, stdio *cmdutil.IO, arg, code, token string) (e loginInput, err error) {
	if arg != "" && !strings.Contains(arg, "://") {
		return e, cmdutil.Usagef("give an invite's whole link, or the hub's address, such as https://hub.example.com")
	}
	if err := errors.Join(e.parse(arg), e.parse(cmp.Or(code, e.code))); err != nil {
		return e, err
	}
	if token != "-" {
		e.token = cmp.Or(strings.TrimSpace(token), e.token)
	}
	if e.code+e.token == "" {
		if ui.CanPrompt(stdio.In) {
			fmt.Fprint(stdio.Err, "Paste the link from `reins invite`, its code, or a token: ")
		}
		line, err := cmdutil.UnlessCancelled(ctx, func() ([]byte, error) {
			return bufio.NewReader(io.LimitReader(stdio.In, maxSecretBytes)).ReadBytes('\n')
		})
		if err != nil && !errors.Is(err, io.EOF) {
			return e, fmt.Errorf("read the link: %w", err)
		}
		if err := errors.Join(cmdutil.CheckText("the link or token", string(line), maxSecretBytes-1), e.parse(string(line))); err != nil {
			return e, err
		}
	}
	e.hub = cmp.Or(e.hub, strings.TrimRight(strings.TrimSpace(os.Getenv("REINS_URL")), "/"))
	switch {
	case e.code+e.token == "":
		return e, cmdutil.Usagef("no link, code or token was given; `reins invite` prints a link")
	case e.code != "" && e.token != "":
		return e, cmdutil.Usagef("give a link or a token, not both")
	case e.hub == "":
		return e, cmdutil.Usagef("name the hub too, as in `reins login https://hub.example.com`")
	}
	return e, nil
}

// logIn changes login.json only once the hub has taken the code or the token.
func logIn(ctx context.Context, stdio *cmdutil.IO, dir home.Dir, e loginInput) (info api.Info, err error) {
	before, err := dir.ReadLogins()
	if errors.Is(err, os.ErrNotExist) {
		err = dir.Ensure()
	}
	if err != nil {
		return info, err
	}
	c, err := api.NewClient(e.hub, e.token)
	if err != nil {
		return info, cmdutil.UsageError{Err: err}
	}
	if e.code != "" {
		machine, _ := os.Hostname() // the name is only a label
		token, err := c.LogIn(ctx, api.SignIn{Code: e.code, Name: fmt.Sprintf("cli on %.80s", cmp.Or(machine, "a machine"))})
		if err != nil {
			return info, err
		}
		e.token = token.Secret
		if c, err = api.NewClient(e.hub, e.token); err != nil {
			return info, err
		}
	}
	if info, err = c.Info(ctx); err != nil {
		return info, err
	}
	if err := dir.ChooseLogin(home.Login{URL: c.URL(), Token: e.token}, e.code != "" || before.Minted && before.Token == e.token); err != nil {
		return info, err
	}
	stdio.Notef("Logged in to %s: %s.", ui.Line(c.URL()), whoIs(info.User, info.Role))
	if u, _ := url.Parse(c.URL()); u.Scheme == "http" && !home.Loopback(u.Hostname()) { // the client has parsed it
		stdio.Notef("That is plain HTTP, which shows the token to anyone on the way.")
	}
	if before.Minted && before.Token != e.token {
		ctx, cancel := context.WithTimeout(ctx, revokeTime)
		defer cancel()
		if err := revoke(ctx, before.Login); err != nil {
			stdio.Notef("The login that this replaces could not be revoked: %s", ui.Line(err.Error()))
		}
	}
	noteOverride(stdio)
	return info, nil
}

// revoke succeeds also for a token that has ended already.
func revoke(ctx context.Context, login home.Login) error {
	c, err := api.NewClient(login.URL, login.Token)
	if err == nil {
		err = c.SignOut(ctx)
	}
	if cmdutil.RefusedAs(err, api.CodeUnauthorized) {
		return nil
	}
	return err
}

func noteOverride(stdio *cmdutil.IO) {
	if os.Getenv("REINS_TOKEN") != "" {
		stdio.Notef("REINS_TOKEN is set, and commands use that while it is.")
	}
}

func logoutCommand(stdio *cmdutil.IO) *cobra.Command {
	var forget bool
	cmd := &cobra.Command{
		Use:               "logout",
		Short:             "Revoke this command line's login, and forget it",
		Args:              cmdutil.Takes(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, err := cmdutil.OwnersHome()
			if err != nil {
				return err
			}
			defer noteOverride(stdio)
			logins, err := dir.ReadLogins()
			if errors.Is(err, os.ErrNotExist) {
				stdio.Notef("Not logged in.")
				return nil
			} else if err != nil {
				return err
			}
			done := "Forgot the login to %s. Its token was not revoked."
			if !forget {
				done = "Logged out of %s, and revoked the token."
				if err := revoke(cmd.Context(), logins.Login); err != nil {
					return errors.New("the token is not revoked, so the login is kept: " + err.Error() +
						"\nTry again, or drop it as it is with `reins logout --forget`.")
				}
			}
			if err := dir.DropLogin(); err != nil {
				return err
			}
			stdio.Notef(done, ui.Line(logins.URL))
			if logins.Own != nil {
				stdio.Notef("Commands use this machine's own hub again.")
			} else if !logins.Chosen {
				stdio.Notef("That hub is this machine's, and logs it in again when it next starts.")
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&forget, "forget", false, "do not revoke the token: it is used elsewhere, or the hub is gone")
	return cmd
}
