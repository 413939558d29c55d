package host

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/agent/claude/inline"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/proc"
	"github.com/reins/reins/internal/workspace"
)

const maxSettingsBytes = 1 << 20

// claudeFolder is where Claude Code keeps the user's settings and conversations.
func (h *Host) claudeFolder() string { return h.machine.ClaudeFolder() }

// claudePlaces returns where a Claude Code that works in a folder finds its skills and instructions.
func claudePlaces(g gate.Gate, cwd string, others ...string) inline.Places {
	return inline.Places{UserHome: g.UserHome, Settings: g.ClaudeFolder(), Project: cwd, Others: others}
}

// inline returns what Claude Code would do by itself after a call.
func (r *run) inline(call gate.Call) agent.Inline {
	places := claudePlaces(r.host.machine, r.cp.Cwd, r.repo(), cmp.Or(r.cp.Where.Origin, r.cp.Cwd))
	if r.plain {
		places.Plugins = r.cp.Plain.Plugins
	}
	return places.Of(call)
}

// conversationFree refuses to resume what another process has open: Claude has
// no lock of its own, and both would write to one transcript.
func (h *Host) conversationFree(conversation, advice string) *api.Failure {
	folder := filepath.Join(h.claudeFolder(), "sessions")
	entries, _ := os.ReadDir(folder) // no folder, no processes
	for _, entry := range entries {
		var listed struct {
			PID          int    `json:"pid"`
			Conversation string `json:"sessionId"`
			Start        string `json:"procStart"`
		}
		data, err := workspace.ReadStart(filepath.Join(folder, entry.Name()), maxSettingsBytes)
		if err != nil || json.Unmarshal(data, &listed) != nil || listed.Conversation != conversation {
			continue
		}
		// A killed Claude leaves its file, and its pid may have gone to another process.
		p, err := proc.Find(listed.PID)
		if err != nil || runtime.GOOS == "linux" && listed.Start != "" && listed.Start != strconv.FormatUint(p.Start, 10) {
			continue
		}
		return &api.Failure{
			Code:    agent.CodeConversationInUse,
			Message: fmt.Sprintf("Another Claude Code (pid %d) has this conversation open on %s. %s", listed.PID, h.Name, advice),
		}
	}
	return nil
}

// instructions are what Claude loads from a folder at [agent.TrustInstructions].
var instructions = []string{"CLAUDE.md", ".claude/CLAUDE.md", ".claude/rules"}

// guarded reports whether the gate would keep Claude's tools, in cwd, from reading path.
func (h *Host) guarded(cwd, path string) bool {
	call := gate.Call{Tool: "Read", Kind: string(api.ToolRead), Paths: []string{path}, Cwd: cwd, Workspace: WorkspaceOf(h.machine, cwd), Agent: claude.Name}
	return h.rules.current().Judge(call).Action == gate.Deny
}

// claudeTrust decides how much of an untrusted folder Claude may load.
func (h *Host) claudeTrust(cwd, top string) agent.Trust {
	level := agent.TrustInstructions
	// Along with its CLAUDE.md, Claude takes a folder's choice of plugins, and those bring hooks.
	if choosesPlugins(filepath.Join(cwd, ".claude", "settings.json")) || choosesPlugins(filepath.Join(cwd, ".claude", "settings.local.json")) {
		level = agent.TrustNothing
	}
	// Claude follows a link here to any file, with no callback.
	for _, name := range instructions {
		if path := filepath.Join(cwd, name); !workspace.Within(top, h.machine.Resolve(path)) || h.guarded(cwd, path) {
			level = agent.TrustNothing
		}
	}
	return level
}

// choosesPlugins says yes of settings that it cannot read.
func choosesPlugins(path string) bool {
	data, err := workspace.ReadStart(path, maxSettingsBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return false
	}
	var settings map[string]json.RawMessage
	return err != nil || json.Unmarshal(data, &settings) != nil || settings["enabledPlugins"] != nil || settings["extraKnownMarketplaces"] != nil
}
