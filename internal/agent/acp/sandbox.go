package acp

import (
	"cmp"
	"path/filepath"

	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/lazy"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/workspace"
)

// openCodeFolders returns those of its settings, its data and its state.
func openCodeFolders(machine gate.Gate, env []string) (folders []string) {
	for _, base := range [][2]string{{"XDG_CONFIG_HOME", ".config"}, {"XDG_DATA_HOME", ".local/share"}, {"XDG_STATE_HOME", ".local/state"}} {
		folders = append(folders, filepath.Join(cmp.Or(agent.Getenv(env, base[0]), filepath.Join(machine.UserHome, base[1])), OpenCodeName))
	}
	return folders
}

var baseURL = lazy.MustCompile(`"baseURL"\s*:\s*"([^"]+)"`)

func openCodeNeeds(machine gate.Gate, place agent.Place, _ agent.Launch) agent.Needs {
	folders := openCodeFolders(machine, place.Env)
	config, data := folders[0], folders[1]
	n := agent.Needs{
		Readable: append(agent.EntriesBut(config, ""), filepath.Join(machine.UserHome, ".cache/opencode/bin")),
		Kept:     []string{filepath.Join(data, "db")},
		Logins:   []agent.Login{{Path: filepath.Join(data, "auth.json")}},
		Inherits: agent.HasPrefix("OPENCODE_"),
		Env:      []string{"OPENCODE_DB=" + filepath.Join(data, "db", "opencode.db")},
	}
	settings := agent.Getenv(place.Env, envConfig)
	for _, name := range []string{"config.json", "opencode.json", "opencode.jsonc"} {
		text, _ := workspace.ReadStart(filepath.Join(config, name), 1<<20) // most are not there
		settings += string(text)
	}
	for _, match := range baseURL().FindAllStringSubmatch(settings, -1) {
		n.URLs = append(n.URLs, match[1])
	}
	return n
}

func geminiFolders(machine gate.Gate, env []string) []string {
	return []string{filepath.Join(cmp.Or(agent.Getenv(env, "GEMINI_CLI_HOME"), machine.UserHome), ".gemini")}
}

func geminiNeeds(machine gate.Gate, place agent.Place, _ agent.Launch) agent.Needs {
	folder := geminiFolders(machine, place.Env)[0]
	return agent.Needs{
		Readable: agent.EntriesBut(folder, "tmp history projects.json* state.json installation_id oauth_creds.json mcp-oauth-tokens.json"),
		Kept:     []string{filepath.Join(folder, "tmp")},
		Logins:   []agent.Login{{Path: filepath.Join(folder, "oauth_creds.json")}},
		Inherits: agent.HasPrefix("GEMINI_", "GOOGLE_GEMINI_", "GOOGLE_API_KEY", "GOOGLE_CLOUD_", "GOOGLE_GENAI_"),
		URLs: []string{
			cmp.Or(agent.Getenv(place.Env, "GOOGLE_GEMINI_BASE_URL"), "https://generativelanguage.googleapis.com"),
			"https://cloudcode-pa.googleapis.com", "https://oauth2.googleapis.com",
		},
	}
}
