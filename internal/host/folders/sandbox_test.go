//go:build unix

package folders

import (
	"errors"
	"log/slog"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/testkit"
	wire "github.com/reins/reins/wire/link"
)

func TestConfine_RemembersASandboxedSessionsWorktreeWhileItsBranchLasts(t *testing.T) {
	dir := testkit.Must(filepath.EvalSymlinks(t.TempDir()))
	t.Setenv("GIT_CONFIG_GLOBAL", dir+"/none")
	testkit.Check(t, exec.CommandContext(t.Context(), "sh", "-ec",
		`git init -q "$0"; git -C "$0" -c user.name=test -c user.email=test@example.invalid commit -q --allow-empty -m first`, dir+"/shop").Run())
	var unavailable error
	f := &Folders{Home: home.Dir(dir + "/reins"), Roots: func() []string { return []string{dir} }, Log: slog.New(slog.DiscardHandler)}
	f.Machine.UserHome = dir
	f.Sandboxes = Sandboxes{
		Available: func() error { return unavailable },
		Inside:    func(string, api.Confinement) ([]string, func(), error) { return []string{"env"}, func() {}, nil },
		Hides:     func(string) func(string) bool { return nil },
	}
	enter := func(sandboxed bool) string {
		start := link.Start{}
		start.Cwd, start.Worktree, start.Launch.Sandboxed = dir+"/shop", "k", sandboxed
		testkit.Same(t, "the failure", f.Enter(t.Context(), &start, func(string) {}, nil), nil)
		return start.Cwd
	}
	confined := func(top string) bool { return testkit.Must(f.Confine(api.Confinement{})(top)) != nil }
	release := func(deleteBranch bool) {
		p := f.Worktrees().Provider(dir + "/shop")
		testkit.Must(p.Release(t.Context(), wire.Release{WorkspaceKey: new("k"), DeleteBranch: deleteBranch}))
	}

	unavailable = errors.New("no bubblewrap")
	testkit.Same(t, "after a start that will be refused", confined(enter(true)), false)
	_, err := f.Confine(api.Confinement{Sandboxed: true})(dir + "/shop")
	testkit.Same(t, "it fails closed", errors.Is(err, unavailable), true)

	unavailable = nil
	testkit.Same(t, "after a sandboxed one", confined(enter(true)), true)
	testkit.Same(t, "the repository itself", confined(dir+"/shop"), false)
	release(false)
	testkit.Same(t, "on the same branch", confined(enter(false)), true)
	release(true)
	testkit.Same(t, "on a new one", confined(enter(false)), false)
}
