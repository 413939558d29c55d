// Package demo shows reins to someone who has no agent yet.
//
// The agent is a script, and says so. The rest is the product: a hub, a host,
// keepers and the gate, all in one temporary folder that is removed at the end.
// The user's own reins home, settings and agents are never used.
package demo

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/daemon"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/host/launch"
)

// AgentCommand is the hidden command of reins that runs [Serve]. Its argument is the PATH for the agent's commands.
const AgentCommand = "demo-agent"

const agentName = "scripted"

const policy = `# The demo's policy. Edit it, and the next tool call follows the change.

[[rule]]
name = "tests"
action = "allow"
tool = "shell"
command = "sh test.sh"

[[rule]]
name = "secrets"
action = "deny"
tool = "read"
path = ".env"
`

// Demo is a running demo.
type Demo struct {
	Home   home.Dir
	Repo   string
	Client *api.Client
}

// Run blocks until ctx ends, and leaves nothing behind. It leaves only git on the process's PATH.
func Run(ctx context.Context, log *slog.Logger, ready func(Demo) error) (err error) {
	self, err := os.Executable()
	if err != nil {
		return fmt.Errorf("find the reins binary: %w", err)
	}
	top, err := os.MkdirTemp("", "reins-demo-")
	if err != nil {
		return fmt.Errorf("make the demo's folder: %w", err)
	}
	defer func(made string) { err = errors.Join(err, os.RemoveAll(made)) }(top)
	if top, err = filepath.Abs(top); err == nil {
		top, err = filepath.EvalSymlinks(top)
	}
	if err != nil {
		return fmt.Errorf("find the demo's folder: %w", err)
	}
	demo := Demo{Home: home.Dir(filepath.Join(top, "home")), Repo: filepath.Join(top, "teashop")}
	if err := makeRepo(ctx, demo.Repo); err != nil {
		return err
	}
	config := home.Config{
		Hub:    home.HubConfig{Listen: "127.0.0.1:0", PreviewListen: "127.0.0.1:0"},
		Host:   home.HostConfig{Name: "demo", Roots: []string{demo.Repo}, Allow: []home.Power{home.AllowBypass}},
		Agents: map[string]home.Agent{agentName: {Command: []string{self, AgentCommand, os.Getenv("PATH")}}},
	}
	// A host offers the agents on its PATH, and a real one would spend money and keep a history.
	if err := keepOnlyGit(filepath.Join(top, "bin")); err != nil {
		return fmt.Errorf("make the demo's PATH: %w", err)
	}

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var failure error // Run returns only after Ready has
	err = daemon.Run(ctx, daemon.Options{Home: demo.Home, Config: config, Hub: true, Host: true, Log: log, Ready: func(s daemon.Started) {
		demo.Client = s.Client
		failure = demo.startSessions(ctx)
		if failure == nil {
			failure = ready(demo)
		}
		if failure != nil {
			stop()
		}
	}})
	return errors.Join(err, failure, launch.EndAgents(context.WithoutCancel(ctx), demo.Home))
}

func keepOnlyGit(bin string) error {
	git, err := exec.LookPath("git")
	if err != nil {
		return err
	}
	return errors.Join(os.Mkdir(bin, 0o700), os.Symlink(git, filepath.Join(bin, "git")), os.Setenv("PATH", bin))
}

func (d Demo) startSessions(ctx context.Context) error {
	if _, err := d.Client.SetPolicy(ctx, api.NewPolicy{Text: policy}); err != nil {
		return fmt.Errorf("set the demo's policy: %w", err)
	}
	for _, prompt := range []string{"Fix the failing test", "Find out why the deploy fails", "Release the next version"} {
		if _, err := d.Client.CreateSession(ctx, api.NewSession{Agent: agentName, Cwd: d.Repo, Prompt: prompt}); err != nil {
			return fmt.Errorf("start the session %q: %w", prompt, err)
		}
	}
	return nil
}
