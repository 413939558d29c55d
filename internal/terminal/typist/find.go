package typist

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/terminal/screen"
	"github.com/reins/reins/internal/terminal/tmux"
)

// Found is a pane that runs an agent.
type Found struct {
	Target
	Place   string // session:window.pane
	Cwd     string
	Reading screen.Reading
}

// Find returns the panes of a server that have a Claude Code or a Codex in their foreground.
func Find(ctx context.Context, socket string) ([]Found, error) {
	panes, err := tmux.List(ctx, socket)
	if err != nil || len(panes) == 0 {
		return nil, err
	}
	all, err := proc.List()
	if err != nil {
		return nil, err
	}
	// The oldest is the agent, and not a copy that it has started.
	slices.SortFunc(all, func(a, b proc.Process) int { return cmp.Or(cmp.Compare(a.Start, b.Start), a.PID-b.PID) })
	front := map[int]int{}
	for _, p := range all {
		front[p.PID] = p.Foreground
	}
	var found []Found
	for _, pane := range panes {
		for _, p := range all {
			if p.Group != front[pane.PID] {
				continue
			}
			t := Target{Pane: pane.Pane, Agent: agentOf(proc.Args(p.PID)), Process: p.ID}
			if t.Agent == "" {
				continue
			}
			if v, err := look(ctx, t); err == nil {
				found = append(found, Found{t, pane.Place, v.pane.Cwd, v.Reading})
			} else if !errors.Is(err, ErrGone) {
				return nil, err
			}
			break
		}
	}
	return found, nil
}

// agentOf names the agent whose TUI these arguments start. Under Node, codex is only a launcher for its child.
func agentOf(args []string) string {
	if len(args) > 1 && slices.Contains([]string{"node", "bun"}, filepath.Base(args[0])) && strings.Contains(args[1], "claude") {
		args = args[1:]
	}
	if len(args) == 0 {
		return ""
	}
	switch name := strings.TrimSuffix(filepath.Base(args[0]), ".exe"); {
	case name == "claude" || strings.HasSuffix(args[0], "/claude-code/cli.js") || strings.HasSuffix(filepath.Dir(args[0]), "/claude/versions"):
		if !slices.Contains(args, "-p") && !slices.Contains(args, "--print") {
			return screen.Claude
		}
	case name == "codex":
		if len(args) == 1 || !slices.Contains([]string{"exec", "e", "app-server", "mcp-server", "login"}, args[1]) {
			return screen.Codex
		}
	}
	return ""
}
