package people

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/ui"
)

func completeTokens(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	list := func(ctx context.Context, c *api.Client) ([]api.Token, error) { return c.Tokens(ctx) }
	return cmdutil.Complete(cmd, typed, list, func(t api.Token) (string, string) { return t.ID, t.Name })
}

func tokenCommand(stdio *cmdutil.IO) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "token",
		Short: "Manage tokens for scripts and other machines",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return cmdutil.Usagef("missing command: create, ls or revoke") },
	}
	cmd.AddCommand(tokenCreateCommand(stdio), tokenLsCommand(stdio), tokenRevokeCommand(stdio))
	return cmd
}

func tokenCreateCommand(stdio *cmdutil.IO) *cobra.Command {
	var (
		asJSON bool
		req    api.NewToken
	)
	cmd := &cobra.Command{
		Use:               "create NAME",
		Short:             "Print a new token, alone on stdout; it is shown only once",
		Args:              cmdutil.Takes("NAME"),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, args []string) error {
			req.Name = args[0]
			token, err := c.CreateToken(ctx, req)
			switch {
			case err != nil:
				return err
			case token.Secret == "":
				return fmt.Errorf("the reply with the secret was lost; run `reins token revoke %s`, and create another", token.ID)
			case asJSON:
				return stdio.PrintJSON(token)
			}
			if token.ExpiresAt != nil {
				stdio.Notef("It expires on %s.", token.ExpiresAt.Local().Format("2006-01-02 15:04 MST"))
			}
			return stdio.Printf("%s", token.Secret)
		}),
	}
	roleFlag(cmd, &req.Role, "of the token (default, and at most: yours)")
	cmd.Flags().Func("expires", "end it after a `DURATION`, such as 12h or 30d (default: never)", func(s string) error {
		life, err := lifetime(s)
		req.ExpiresInMS = life.Milliseconds()
		return err
	})
	cmdutil.JSONFlag(cmd, &asJSON)
	return cmd
}

func lifetime(s string) (time.Duration, error) {
	const day = 24 * time.Hour
	s = strings.TrimSpace(s)
	life, err := time.ParseDuration(s)
	if days, ok := strings.CutSuffix(s, "d"); ok {
		var n uint64
		n, err = strconv.ParseUint(days, 10, 16)
		life = time.Duration(n) * day
	}
	if err != nil || life < time.Millisecond || life > 3650*day {
		return 0, errors.New("give a time such as 90m, 12h or 30d, up to 3650d")
	}
	return life, nil
}

func expiry(t api.Token) string {
	switch {
	case t.ExpiresAt == nil:
		return "never"
	case t.Expired(time.Now()):
		return "expired"
	}
	return "in " + ui.Duration(time.Until(*t.ExpiresAt))
}

func tokenLsCommand(stdio *cmdutil.IO) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:               "ls",
		Short:             "List your tokens, or as an admin everybody's",
		Args:              cmdutil.Takes(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, _ []string) error {
			tokens, err := c.Tokens(ctx)
			if err != nil {
				return err
			}
			return cmdutil.PrintList(stdio, asJSON, tokens, "No tokens.", []string{"ID", "NAME", "USER", "ROLE", "CREATED", "EXPIRES"},
				func(_ ui.Style, t api.Token) []string {
					return []string{ui.Line(t.ID), ui.Line(t.Name), ui.Line(t.User), ui.Line(string(t.Role)), ui.Ago(t.CreatedAt), expiry(t)}
				})
		}),
	}
	cmdutil.JSONFlag(cmd, &asJSON)
	return cmd
}

func tokenRevokeCommand(stdio *cmdutil.IO) *cobra.Command {
	return &cobra.Command{
		Use:               "revoke ID",
		Short:             "End a token",
		Args:              cmdutil.Takes("ID"),
		ValidArgsFunction: completeTokens,
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, args []string) error {
			err := c.RevokeToken(ctx, args[0])
			if err == nil {
				stdio.Notef("Revoked.")
			}
			return err
		}),
	}
}
