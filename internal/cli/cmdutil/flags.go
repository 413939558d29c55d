package cmdutil

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/mesh"
)

// HostPath makes a folder absolute. A path that starts with a slash is left alone:
// it is absolute on the host, even when it is typed on Windows.
func HostPath(dir string) (string, error) {
	if strings.HasPrefix(dir, "/") {
		return dir, nil
	}
	abs, err := filepath.Abs(dir)
	if err != nil {
		return "", fmt.Errorf("find the current folder: %w", err)
	}
	return abs, nil
}

// ConfinementFlags adds the flags that say what an agent can reach. Pass the folders through [AddedDirs].
func ConfinementFlags(cmd *cobra.Command, to *api.Confinement) {
	f := cmd.Flags()
	f.BoolVar(&to.Sandboxed, "sandboxed", false, "run the whole agent in a sandbox, in which it needs no approvals; Linux hosts only")
	f.StringArrayVar(&to.AddDirs, "add-dir", nil, "another `DIR` that counts as its workspace; repeatable")
	_ = cmd.MarkFlagDirname("add-dir")
}

// AddedDirs makes the values of --add-dir absolute, and drops repeats.
func AddedDirs(typed []string) (dirs []string, err error) {
	for _, dir := range typed {
		if dir == "" { // an unset variable must not mean the current folder
			return nil, Usagef("--add-dir is empty")
		}
		if dir, err = HostPath(dir); err != nil {
			return nil, err
		}
		if !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	if len(dirs) > api.MaxAddDirs {
		return nil, Usagef("--add-dir takes at most %d folders", api.MaxAddDirs)
	}
	return dirs, nil
}

func JSONFlag(cmd *cobra.Command, to *bool) {
	cmd.Flags().BoolVar(to, "json", false, "print JSON")
}

func KeyFlag(cmd *cobra.Command, to *string) {
	cmd.Flags().StringVar(to, "key", "", "do nothing if this `KEY` was used before, so that a script can retry")
}

// JoinFlags adds the flags by which a session joins the mesh. The result returns nil if none was given.
func JoinFlags(f *pflag.FlagSet) func() (*api.Join, error) {
	var j api.Join
	f.StringVar(&j.Name, "name", "", "join the mesh under this `NAME`, so that it can message other agents")
	f.StringVar(&j.Role, "role", "", "take work that is sent to @`ROLE`")
	f.StringVar(&j.Space, "space", "", "the `SPACE` to join, which is sealed from the others (default \""+api.DefaultSpace+"\")")
	f.BoolVar(&j.CanSpawn, "can-spawn", false, "let it start, wait for and stop agents of its own")
	return func() (*api.Join, error) {
		if j == (api.Join{}) && !f.Changed("name") {
			return nil, nil
		} else if !f.Changed("name") {
			return nil, Usagef("--role, --space and --can-spawn need --name")
		}
		tidy, err := mesh.CheckJoin(j)
		if err != nil {
			return nil, UsageError{Err: err}
		}
		return &tidy, nil
	}
}
