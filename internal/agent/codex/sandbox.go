package codex

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/pelletier/go-toml/v2"

	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/gate"
)

// ownState is what Codex writes in its folder. It has all projects' conversations together, so a sandbox gets none of them.
const ownState = `.* auth.json config.toml sessions archived_sessions session_index.jsonl history.jsonl *.sqlite* sqlite log tmp
	shell_snapshots memories cache models_cache.json version.json installation_id app-server-* thread-* skills`

func ownFolders(machine gate.Gate, _ []string) []string { return []string{machine.CodexFolder()} }

// config has the members of Codex's settings that say where its model is.
type config struct {
	Provider  string `toml:"model_provider"`
	OpenAI    string `toml:"openai_base_url"`
	ChatGPT   string `toml:"chatgpt_base_url"`
	Providers map[string]struct {
		URL         string            `toml:"base_url"`
		Key         string            `toml:"env_key"`
		Headers     map[string]string `toml:"env_http_headers"`
		OpenAILogin bool              `toml:"requires_openai_auth"`
	} `toml:"model_providers"`
}

func needs(machine gate.Gate, place agent.Place, launch agent.Launch) agent.Needs {
	in := func(name string) string { return filepath.Join(machine.CodexFolder(), name) }
	settings, _ := os.ReadFile(in("config.toml")) // it may have none
	var c config
	_ = toml.Unmarshal(settings, &c) // Codex says what is wrong with them
	provider, custom := c.Providers[c.Provider]
	n := agent.Needs{
		// It installs skills of its own beside the person's.
		Readable: slices.Concat(agent.EntriesBut(in(""), ownState), agent.EntriesBut(in("skills"), ".system")),
		Kept:     []string{in("sessions"), in("sqlite")},
		Files:    map[string][]byte{in("config.toml"): settings},
		Env:      []string{"CODEX_SQLITE_HOME=" + in("sqlite")},
		URLs:     []string{provider.URL},
	}
	variables := append(slices.Collect(maps.Values(provider.Headers)), provider.Key, "CODEX_CA_CERTIFICATE")
	if !custom || provider.OpenAILogin {
		n.Logins = []agent.Login{{Path: in("auth.json")}}
		n.URLs = append(n.URLs, cmp.Or(c.OpenAI, agent.Getenv(place.Env, "OPENAI_BASE_URL"), "https://api.openai.com"),
			cmp.Or(c.ChatGPT, "https://chatgpt.com"), "https://auth.openai.com")
		variables = append(variables, "OPENAI_API_KEY", "OPENAI_BASE_URL", "OPENAI_ORGANIZATION", "OPENAI_PROJECT", "CODEX_API_KEY")
	}
	n.Inherits = func(name string) bool { return slices.Contains(variables, name) }
	if launch.Resume != "" {
		for _, name := range rollouts(machine, launch.Resume) {
			n.Carried = append(n.Carried, in(name))
		}
	}
	return n
}
