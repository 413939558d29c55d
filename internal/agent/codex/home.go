package codex

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/gate"
)

var home = agent.Home{
	Variable: "CODEX_HOME",
	In:       inHome,
	Close: func(g gate.Gate, value string) gate.Gate {
		g.OtherCodexHomes = append(g.OtherCodexHomes, inHome(g, value).CodexFolder())
		return g
	},
	Has: func(machine gate.Gate, conversation string) bool { return len(rollouts(machine, conversation)) > 0 },
}

// rollouts returns the files of a conversation, relative to Codex's folder.
func rollouts(machine gate.Gate, conversation string) []string {
	pattern := "sessions/*/*/*/rollout-*-" + filepath.Base(conversation) + ".jsonl*"
	found, _ := fs.Glob(os.DirFS(machine.CodexFolder()), pattern) // a bad id is in none
	return found
}

func inHome(machine gate.Gate, value string) gate.Gate {
	machine.CodexHome = value
	return machine
}
