package people

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/ui"
)

func roleFlag(cmd *cobra.Command, to *api.Role, about string) {
	cmd.Flags().Func("role", "the `ROLE` (viewer, operator or admin) "+about, func(s string) error {
		*to = api.Role(strings.ToLower(strings.TrimSpace(s)))
		if *to == api.RoleCI {
			return errors.New("that is the role of a token from `reins token create NAME --under DIR`")
		} else if !to.Can(api.RoleViewer) {
			return errors.New("the roles are viewer, operator and admin")
		}
		return nil
	})
	cmdutil.CompleteFixed(cmd, "role", api.RoleViewer, api.RoleOperator, api.RoleAdmin)
}

func whoIs(user string, role api.Role) string {
	may := map[api.Role]string{
		api.RoleViewer:   ", who can read every session",
		api.RoleOperator: ", who can run agents on every host and answer them",
		api.RoleAdmin:    ", who can do everything",
	}
	return ui.Line(user + ", as " + string(role) + may[role])
}

func completeUsers(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	list := func(ctx context.Context, c *api.Client) ([]api.User, error) { return c.Users(ctx) }
	return cmdutil.Complete(cmd, typed, list, func(u api.User) (string, string) { return u.Name, string(u.Role) })
}

func usersCommand(stdio *cmdutil.IO) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:               "users",
		Short:             "List people; change their roles, or remove them",
		Args:              cmdutil.Takes(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, _ []string) error {
			users, err := c.Users(ctx)
			if err != nil {
				return err
			}
			return cmdutil.PrintList(stdio, asJSON, users, "No users.",
				[]string{"NAME", "ROLE", "ADDED"}, func(_ ui.Style, u api.User) []string {
					return []string{ui.Line(u.Name), ui.Line(string(u.Role)), ui.Ago(u.CreatedAt)}
				})
		}),
	}
	cmdutil.JSONFlag(cmd, &asJSON)
	cmd.AddCommand(usersSetCommand(stdio), usersRmCommand(stdio))
	return cmd
}

func usersSetCommand(stdio *cmdutil.IO) *cobra.Command {
	var (
		asJSON bool
		update api.UserUpdate
	)
	cmd := &cobra.Command{
		Use:               "set NAME --role ROLE",
		Short:             "Change a person's role, on all their devices at once",
		Args:              cmdutil.Takes("NAME"),
		ValidArgsFunction: completeUsers,
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, args []string) error {
			user, err := c.UpdateUser(ctx, args[0], update)
			if err != nil {
				return err
			}
			if asJSON {
				return stdio.PrintJSON(user)
			}
			stdio.Notef("%s now has the role %s.", ui.Line(user.Name), ui.Line(string(user.Role)))
			return nil
		}),
	}
	roleFlag(cmd, &update.Role, "to give")
	_ = cmd.MarkFlagRequired("role")
	cmdutil.JSONFlag(cmd, &asJSON)
	return cmd
}

func usersRmCommand(stdio *cmdutil.IO) *cobra.Command {
	return &cobra.Command{
		Use:               "rm NAME",
		Short:             "Remove a person, and end all their tokens and notifications",
		Args:              cmdutil.Takes("NAME"),
		ValidArgsFunction: completeUsers,
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, args []string) error {
			err := c.RemoveUser(ctx, args[0])
			if err == nil {
				stdio.Notef("Removed, and signed out everywhere. Sessions that they started go on.")
			}
			return err
		}),
	}
}
