package rules

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/builtin"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/gate/policy"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/host/pairing"
	"github.com/reins/reins/internal/workspace"
)

// Machine returns a gate that knows this machine and has no rules. A rule can name the host by any of names.
func Machine(dir home.Dir, names ...string) (gate.Gate, error) {
	userHome, err := os.UserHomeDir()
	return gate.Gate{
		ReinsHome: string(dir), UserHome: userHome, TempDir: os.TempDir(), Host: names,
		ClaudeHome: os.Getenv("CLAUDE_CONFIG_DIR"), CodexHome: os.Getenv("CODEX_HOME"),
		OnDisk: true, Unignored: workspace.Unignored, Patched: workspace.Patched,
	}, err
}

// LocalGate returns the gate that a host on this home would have, given the hub's policy and grants.
func LocalGate(dir home.Dir, hubText string, grants []api.Grant) (gate.Gate, error) {
	paired, _ := pairing.Load(dir) // without one, no rule can name this host
	config, err := dir.LoadConfig()
	if err != nil {
		return gate.Gate{}, err
	}
	hub, err := policy.Parse(hubText, policy.OfHub)
	if err != nil {
		return gate.Gate{}, err
	}
	file := ownPolicy{path: dir.Path(policy.HostFile)}
	file.refresh()
	if file.unread != nil {
		return gate.Gate{}, file.unread
	}
	own, err := file.parse()
	if err != nil {
		return gate.Gate{}, err
	}
	g, err := Machine(dir, cmp.Or(config.Host.Name, paired.Name), paired.HostID)
	return g.With(slices.Concat(own.Rules, hub.Rules), grants), err
}

// WorkspaceOf returns the repository that cwd is in, or else cwd. A home that
// is a repository, for its dotfiles, does not make all of it a workspace.
func WorkspaceOf(g gate.Gate, cwd string) string {
	cwd = g.Resolve(cwd)
	top := workspace.Locate(cwd).Worktree
	if top == "" || workspace.Within(top, g.Resolve(g.UserHome)) {
		return cwd
	}
	return top
}

// Verdicts judges calls that no run is making, in the way that a run would.
func Verdicts(g gate.Gate, calls []gate.Call) (verdicts []api.Verdict) {
	g = g.Remembering()
	for _, call := range calls {
		if call.Workspace == "" {
			call.Workspace = WorkspaceOf(g, call.Cwd)
		}
		verdicts = append(verdicts, api.Verdict(verdictOn(g, call)))
	}
	return verdicts
}

func verdictOn(g gate.Gate, call gate.Call) gate.Verdict {
	program := builtin.Named(call.Agent)
	if program.Judge == nil {
		return g.Judge(call)
	}
	hooks := agent.Hooks{Judge: func(c gate.Call) gate.Verdict {
		c.Workspace, c.Repo, c.Agent, c.Session, c.Confinement = call.Workspace, call.Repo, call.Agent, call.Session, call.Confinement
		return g.Judge(c)
	}}
	if program.Inline != nil {
		around := agent.Surroundings{Machine: g, Cwd: call.Cwd, Others: []string{g.RepoOf(call.Workspace)}}
		hooks.Inline = func(c gate.Call) agent.Inline { return program.Inline(around, c) }
	}
	return program.Judge(hooks, call)
}

// Files returns the files under root as a hub may read them for an agent whose workspace is top.
// What the gate would deny that agent is closed, and so are a hub's own secrets, and .git, whose remotes may hold a password.
func (r *Rules) Files(root, top, agentName string) workspace.Repository {
	g := r.Gate()
	isSecret := r.hubSecrets(g)
	return workspace.Repository{Root: root, Protected: func(path string) bool {
		if isSecret(path) {
			return true
		}
		read := gate.Call{Tool: "Read", Kind: string(api.ToolRead), Paths: []string{path}, Cwd: root, Workspace: top, Agent: agentName}
		return slices.Contains(strings.Split(strings.ToLower(path), string(filepath.Separator)), ".git") || g.Judge(read).Action == gate.Deny
	}}
}

// hubSecrets returns a test for those that the gate does not know. It does know the home in use, whose worktrees are open.
func (r *Rules) hubSecrets(g gate.Gate) func(path string) bool {
	var secrets []string
	if r.HubSecrets != nil {
		for _, secret := range r.HubSecrets(g.UserHome) {
			secrets = append(secrets, strings.ToLower(g.Resolve(secret))) // a disk may ignore case
		}
	}
	own := g.Resolve(g.ReinsHome)
	return func(path string) bool {
		holds := func(secret string) bool { return workspace.Within(secret, strings.ToLower(path)) }
		return slices.ContainsFunc(secrets, holds) && !workspace.Within(own, path)
	}
}
