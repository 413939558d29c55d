package cli

import (
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/mesh"
)

// joinFlags adds the flags by which a session joins the mesh. The result returns nil if none was given.
func joinFlags(f *pflag.FlagSet) func() (*api.Join, error) {
	var j api.Join
	f.StringVar(&j.Name, "name", "", "join the mesh under this `NAME`, so that it can message other agents")
	f.StringVar(&j.Role, "role", "", "take work that is sent to @`ROLE`")
	f.StringVar(&j.Space, "space", "", "the `SPACE` to join, which is sealed from the others (default \""+api.DefaultSpace+"\")")
	f.BoolVar(&j.CanSpawn, "can-spawn", false, "let it start, wait for and stop agents of its own")
	return func() (*api.Join, error) {
		if j == (api.Join{}) && !f.Changed("name") {
			return nil, nil
		} else if !f.Changed("name") {
			return nil, usagef("--role, --space and --can-spawn need --name")
		}
		tidy, err := mesh.CheckJoin(j)
		if err != nil {
			return nil, usageError{err}
		}
		return &tidy, nil
	}
}

// cutJoin takes those flags out of the arguments for an agent.
func cutJoin(args []string) (join *api.Join, rest []string, err error) {
	var ours []string
	for i := 0; i < len(args); i++ {
		switch name, _, joined := strings.Cut(args[i], "="); {
		case args[i] == "--":
			rest, i = append(rest, args[i:]...), len(args)
		case !slices.Contains([]string{"--name", "--role", "--space", "--can-spawn"}, name):
			rest = append(rest, args[i])
		case joined || name == "--can-spawn" || i+1 == len(args):
			ours = append(ours, args[i])
		default:
			ours, i = append(ours, args[i], args[i+1]), i+1
		}
	}
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	given := joinFlags(flags)
	if err := flags.Parse(ours); err != nil {
		return nil, nil, usageError{err}
	}
	join, err = given()
	return join, rest, err
}
