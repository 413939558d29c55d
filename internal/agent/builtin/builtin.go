// Package builtin lists the agents that every host knows, whether it has them installed or not.
package builtin

import (
	"slices"
	"sync"

	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/acp"
	"github.com/reins/reins/internal/agent/claude/ondisk"
	"github.com/reins/reins/internal/agent/codex"
)

var programs = sync.OnceValue(func() []agent.Program {
	return []agent.Program{
		ondisk.Program(),
		codex.Program(),
		acp.OpenCode(),
		acp.Gemini(),
	}
})

// Programs returns them all.
func Programs() []agent.Program { return slices.Clone(programs()) }

// Named returns one of them, or the zero Program.
func Named(name string) agent.Program {
	if i := slices.IndexFunc(programs(), func(p agent.Program) bool { return p.Name == name }); i >= 0 {
		return programs()[i]
	}
	return agent.Program{}
}
