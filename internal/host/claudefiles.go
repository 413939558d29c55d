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
	"slices"
	"strconv"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/agent/claude/inline"
	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/gate"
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
	places := claudePlaces(r.machine(), r.cp.Cwd, r.repo(), cmp.Or(r.cp.Where.Origin, r.cp.Cwd))
	if r.plain {
		places.Plugins = r.cp.Plain.Plugins
	}
	return places.Of(call)
}

// transcriptIn returns a conversation's file in a folder of Claude's, in whichever project's folder it is now, or "".
func transcriptIn(folder, conversation string) string {
	projects := filepath.Join(folder, "projects")
	entries, _ := os.ReadDir(projects) // no folder, no transcript
	for _, project := range entries {
		path := filepath.Join(projects, project.Name(), filepath.Base(conversation)+".jsonl")
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return ""
}

func (r *run) transcriptOf(conversation string) string {
	return transcriptIn(r.claudeFolder(), conversation)
}

// eachLine visits the entries of a transcript that Claude has named, unless it lies outside the folder of those.
func (r *run) eachLine(path string, visit func(line []byte)) {
	if g := r.machine(); workspace.Within(g.Resolve(filepath.Join(g.ClaudeFolder(), "projects")), g.Resolve(path)) {
		eachEntry(path, 0, sizeOf(path), func(_ *claude.Entry, line []byte, _ int64) bool { visit(line); return true })
	}
}

const inUseAdvice = "Quit it and send the prompt again, or fork the session."

// conversationFree refuses to resume what another process has open: Claude has
// no lock of its own, and both would write to one transcript. The process own, and any that it has started, is no other.
func (h *Host) conversationFree(claudeFolder, conversation string, own proc.ID, advice string) *api.Failure {
	folder := filepath.Join(claudeFolder, "sessions")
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
		if descends(p, own) || slices.ContainsFunc(h.allRuns(), func(r *run) bool { return r.standing.Load().barred == p.PID }) {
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
