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
		under  []string
	)
	cmd := &cobra.Command{
		Use:   "create NAME",
		Short: "Print a new token, alone on stdout; it is shown only once",
		Long: `Print a new token, alone on stdout. It is shown only once.

With --under it is a token for CI, with the role ci. That starts sessions in
those folders, and follows and stops them. It sees no other session, and
answers no ask.`,
		Example: `  reins token create dashboard --role viewer
  reins token create ci --under /srv/shop --expires 90d`,
		Args:              cmdutil.Takes("NAME"),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, args []string) error {
			req.Name = args[0]
			if len(under) > 0 {
				scope, err := scopeOf(under)
				if err != nil {
					return err
				}
				req.Role, req.Scope = api.RoleCI, scope
			}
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
	cmd.Flags().StringArrayVar(&under, "under", nil, "make a token for CI that starts sessions only in this `DIR` of a host; repeatable")
	_ = cmd.MarkFlagDirname("under")
	cmd.MarkFlagsMutuallyExclusive("role", "under")
	cmd.Flags().Func("expires", "end it after a `DURATION`, such as 12h or 30d (default: never)", func(s string) error {
		life, err := lifetime(s)
		req.ExpiresInMS = life.Milliseconds()
		return err
	})
	cmdutil.JSONFlag(cmd, &asJSON)
	return cmd
}

func scopeOf(under []string) (*api.TokenScope, error) {
	scope := new(api.TokenScope)
	for _, dir := range under {
		if strings.TrimSpace(dir) == "" { // an unset variable must not mean the current folder
			return nil, cmdutil.Usagef("--under is empty")
		}
		dir, err := cmdutil.HostPath(dir)
		if err != nil {
			return nil, err
		}
		scope.Under = append(scope.Under, dir)
	}
	return scope, nil
}

func roleOf(t api.Token) string {
	if t.Scope == nil {
		return string(t.Role)
	}
	return string(t.Role) + " under " + strings.Join(t.Scope.Under, ", ")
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
					return []string{ui.Line(t.ID), ui.Line(t.Name), ui.Line(t.User), ui.Line(roleOf(t)), ui.Ago(t.CreatedAt), expiry(t)}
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
