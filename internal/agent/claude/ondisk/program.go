// Package ondisk reads what Claude Code keeps on a machine: its settings, its transcripts and its list of sessions.
// The driver in package claude does no I/O, so this is the other half of that agent.
package ondisk

import (
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/agent/claude/inline"
	"github.com/reins/reins/internal/gate"
)

// Program returns [claude.Program] with the parts that read the disk.
func Program() agent.Program {
	p := claude.Program()
	p.Home, p.Transcripts = &home, transcripts{}
	p.OwnFolders, p.Needs = ownFolders, needs
	survey := p.Survey
	p.Survey = func(place agent.Place, hooks agent.Hooks, out *agent.Output) (agent.Findings, *api.Failure) {
		found, failure := survey(place, hooks, out)
		machine := gate.Gate{UserHome: agent.Getenv(place.Env, "HOME"), ClaudeHome: agent.Getenv(place.Env, home.Variable), OnDisk: true}
		found.AskRules = hooks.InSandbox() && hasAskRules(machine, place)
		return found, failure
	}
	p.Inline, p.OwnWorktree = Inline, Worktree
	p.TrustFile, p.PartialTrust = trustFile, partialTrust
	p.Judge = func(hooks agent.Hooks, call gate.Call) gate.Verdict {
		verdict, _ := claude.Judge(hooks, call, new(agent.Output))
		return verdict
	}
	return p
}

var home = agent.Home{
	Variable: "CLAUDE_CONFIG_DIR",
	In:       inHome,
	Close: func(g gate.Gate, value string) gate.Gate {
		g.OtherClaudeHomes = append(g.OtherClaudeHomes, inHome(g, value).ClaudeFolder())
		return g
	},
	Has: func(machine gate.Gate, conversation string) bool { return TranscriptOf(machine, conversation) != "" },
}

func inHome(machine gate.Gate, value string) gate.Gate {
	machine.ClaudeHome = value
	return machine
}

// Inline returns what Claude Code would do by itself after a call.
func Inline(around agent.Surroundings, call gate.Call) agent.Inline {
	return inline.Places{
		UserHome: around.Machine.UserHome, Settings: around.Machine.ClaudeFolder(),
		Project: around.Cwd, Others: around.Others, Plugins: around.Plugins,
	}.Of(call)
}

// Worktree splits a folder that is in one of the worktrees which Claude Code makes by itself.
func Worktree(dir string) (repo, top string, ok bool) {
	const worktrees = "/.claude/worktrees/"
	repo, rest, ok := strings.Cut(dir, worktrees)
	name, _, _ := strings.Cut(rest, "/")
	return repo, repo + worktrees + name, ok
}
