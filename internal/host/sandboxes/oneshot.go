package sandboxes

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/sandbox"
	"github.com/reins/reins/internal/sandbox/warden"
	"github.com/reins/reins/internal/workspace"
)

// The host runs some commands on what an agent has written. Each gets a sandbox of its own, with no network and no warden.

// oneShotVariables are all that such a command gets of the host's.
var oneShotVariables = []string{"HOME", "PATH", "LANG", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM", "GIT_EXEC_PATH"}

// Inside returns a command that runs the one which follows it with a work tree read-only. That is for reins' own git, and its filters.
func (s *Sandboxes) Inside(top string, c api.Confinement) (prefix []string, done func(), err error) {
	return s.oneShot(s.layOutWorkTree(top, c))
}

func (s *Sandboxes) layOutWorkTree(top string, c api.Confinement) *sandbox.Layout {
	machine := s.Rules.Gate()
	hidden := machine.Hidden(gate.Call{Cwd: top, Workspace: top, Confinement: c})
	l := s.layOutMachine(machine, hidden, os.Getenv("PATH"), append([]string{top}, c.AddDirs...))
	l.Reveal(top)
	for _, checkout := range slices.Compact([]string{top, machine.RepoOf(top)}) {
		l.Show(checkout)
		if hidden.Floats {
			_, paths := sandbox.TakeSurvey(checkout, hidden.Covers)
			for _, path := range paths {
				l.Hide(path)
			}
		}
	}
	return l
}

// forGit returns how to run git on a private git folder. The sandbox is laid out only if a command is run.
func (s *Sandboxes) forGit(git *workspace.PrivateGit) (inside workspace.Inside, done func()) {
	cleanUp := func() {}
	layOut := sync.OnceValues(func() (prefix []string, err error) {
		l := s.layOutWorkTree(git.Top, api.Confinement{Sandboxed: true})
		// Bubblewrap would follow a link that the agent has put on the way to a mount point in its folder.
		mountGit(l, git, slices.DeleteFunc(slices.Clone(git.ReadOnly), func(bind workspace.Bind) bool {
			return workspace.Within(git.Common, bind.To) && filepath.Dir(bind.To) != git.Common
		}))
		prefix, finish, err := s.oneShot(l, "--chdir", git.Top)
		if err == nil {
			cleanUp = finish
		}
		return prefix, err
	})
	return func(ctx context.Context, argv ...string) *exec.Cmd {
		prefix, err := layOut()
		if err != nil {
			return &exec.Cmd{Err: err}
		}
		cmd := exec.CommandContext(ctx, prefix[0], slices.Concat(prefix[1:], argv)...)
		cmd.WaitDelay = time.Second
		return cmd
	}, func() { cleanUp() }
}

// oneShot returns the command that runs the one which follows it in a layout. flags are further ones for bubblewrap.
func (s *Sandboxes) oneShot(l *sandbox.Layout, flags ...string) (prefix []string, done func(), err error) {
	bwrap, err := sandbox.Bubblewrap()
	if err != nil {
		return nil, nil, err
	}
	exe, err := s.Executable()
	if err != nil {
		return nil, nil, err
	}
	temp, err := os.MkdirTemp("", "reins-sandbox-")
	if err != nil {
		return nil, nil, err
	}
	dir, done := sandbox.Dir(temp), func() { _ = os.RemoveAll(temp) }
	l.Replace(sandbox.InnerReins, exe)
	l.Replace(sandbox.InnerPlan, dir.Path(sandbox.PlanFile))
	mounts, err := l.Mounts("")
	if err = errors.Join(err, dir.Write(sandbox.PlanFile, sandbox.Plan{Walls: mounts.Walls})); err != nil {
		done()
		return nil, nil, err
	}
	// Bubblewrap's own process inside would show any variable that it was started with.
	prefix = []string{"env", "-i"}
	for _, name := range oneShotVariables {
		if value := agent.Getenv(os.Environ(), name); value != "" {
			prefix = append(prefix, name+"="+value)
		}
	}
	inner := []string{"--new-session", sandbox.InnerReins, sandbox.Command, warden.RestrictFlag}
	return slices.Concat(prefix, []string{bwrap}, mounts.Args, flags, inner), done, nil
}
