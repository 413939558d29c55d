package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/ui"
)

func roleFlag(cmd *cobra.Command, to *api.Role, about string) {
	cmd.Flags().Func("role", "the `ROLE` (viewer, operator or admin) "+about, func(s string) error {
		if *to = api.Role(strings.ToLower(strings.TrimSpace(s))); !to.Can(api.RoleViewer) {
			return errors.New("the roles are viewer, operator and admin")
		}
		return nil
	})
	offer(cmd, "role", api.RoleViewer, api.RoleOperator, api.RoleAdmin)
}

func whoIs(user string, role api.Role) string {
	may := map[api.Role]string{
		api.RoleViewer:   ", who can read every session",
		api.RoleOperator: ", who can run agents on every host and answer them",
		api.RoleAdmin:    ", who can do everything",
	}
	return ui.Line(user + ", as " + string(role) + may[role])
}

func (a *app) completeUsers(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	list := func(ctx context.Context, c *api.Client) ([]api.User, error) { return c.Users(ctx) }
	return complete(a, cmd, typed, list, func(u api.User) (string, string) { return u.Name, string(u.Role) })
}

func (a *app) usersCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:               "users",
		Short:             "List people; change their roles, or remove them",
		Args:              takes(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.withHub(func(ctx context.Context, c *api.Client, _ []string) error {
			users, err := c.Users(ctx)
			if err != nil {
				return err
			}
			return printList(a, asJSON, users, "No users.", []string{"NAME", "ROLE", "ADDED"}, func(_ ui.Style, u api.User) []string {
				return []string{ui.Line(u.Name), ui.Line(string(u.Role)), ago(u.CreatedAt)}
			})
		}),
	}
	jsonFlag(cmd, &asJSON)
	cmd.AddCommand(a.usersSetCommand(), a.usersRmCommand())
	return cmd
}

func (a *app) usersSetCommand() *cobra.Command {
	var (
		asJSON bool
		update api.UserUpdate
	)
	cmd := &cobra.Command{
		Use:               "set NAME --role ROLE",
		Short:             "Change a person's role, on all their devices at once",
		Args:              takes("NAME"),
		ValidArgsFunction: a.completeUsers,
		RunE: a.withHub(func(ctx context.Context, c *api.Client, args []string) error {
			user, err := c.UpdateUser(ctx, args[0], update)
			if err != nil {
				return err
			}
			if asJSON {
				return a.printJSON(user)
			}
			a.notef("%s now has the role %s.", ui.Line(user.Name), ui.Line(string(user.Role)))
			return nil
		}),
	}
	roleFlag(cmd, &update.Role, "to give")
	_ = cmd.MarkFlagRequired("role")
	jsonFlag(cmd, &asJSON)
	return cmd
}

func (a *app) usersRmCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "rm NAME",
		Short:             "Remove a person, and end all their tokens and notifications",
		Args:              takes("NAME"),
		ValidArgsFunction: a.completeUsers,
		RunE: a.withHub(func(ctx context.Context, c *api.Client, args []string) error {
			err := c.RemoveUser(ctx, args[0])
			if err == nil {
				a.notef("Removed, and signed out everywhere. Sessions that they started go on.")
			}
			return err
		}),
	}
}
