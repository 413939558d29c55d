package ondisk

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/workspace"
)

const maxSettingsBytes = 1 << 20

func trustFile(machine gate.Gate) string {
	return filepath.Join(cmp.Or(machine.ClaudeHome, machine.UserHome), ".claude.json")
}

func folderSettings(cwd string) []string {
	return []string{filepath.Join(cwd, ".claude", "settings.json"), filepath.Join(cwd, ".claude", "settings.local.json")}
}

func partialTrust(cwd string, closed func(path string) bool) agent.Trust {
	// Along with its CLAUDE.md, Claude takes a folder's choice of plugins, and those bring hooks.
	if slices.ContainsFunc(folderSettings(cwd), choosesPlugins) {
		return agent.TrustNothing
	}
	// Claude follows a link among its instructions to any file, with no callback.
	for _, part := range claude.Program().FolderParts {
		if part.Partial && closed(filepath.Join(cwd, part.Path)) {
			return agent.TrustNothing
		}
	}
	return agent.TrustInstructions
}

// choosesPlugins says yes of settings that it cannot read.
func choosesPlugins(path string) bool {
	data, err := workspace.ReadStart(path, maxSettingsBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return false
	}
	var settings map[string]json.RawMessage
	return err != nil || json.Unmarshal(data, &settings) != nil ||
		settings["enabledPlugins"] != nil || settings["extraKnownMarketplaces"] != nil
}

// UserEnv returns the variables that Claude Code takes from the user's settings. People keep its key there.
func UserEnv(machine gate.Gate) []string {
	return settingsEnv(filepath.Join(machine.ClaudeFolder(), "settings.json"))
}

// FolderEnv returns those that it takes from a folder's settings.
func FolderEnv(cwd string) (env []string) {
	for _, path := range folderSettings(cwd) {
		env = append(env, settingsEnv(path)...)
	}
	return env
}

func settingsEnv(path string) (env []string) {
	var settings struct{ Env map[string]string }
	data, _ := workspace.ReadStart(path, maxSettingsBytes)                  // most are not there
	_ = json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &settings) // a value that is no string is left out
	for name, value := range settings.Env {
		env = append(env, name+"="+value)
	}
	return env
}
