package codex

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/lazy"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/workspace"
)

// Codex has all projects' conversations together, so a sandbox gets none of them.
var contents = agent.Contents{
	Settings: "rules prompts agents hooks.json themes packages",
	State: `auth.json *config.toml secrets sessions archived_sessions session_index.jsonl history.jsonl *.sqlite* sqlite log tmp worktrees
		shell_snapshots memories* cache models_cache.json version.json installation_id app-server-* thread-* skills plugins`,
}

func ownFolders(machine gate.Gate, _ []string) []string { return []string{machine.CodexFolder()} }

func needs(machine gate.Gate, place agent.Place, launch agent.Launch) agent.Needs {
	in := func(name string) string { return filepath.Join(machine.CodexFolder(), name) }
	n := agent.Needs{Kept: []string{in("sessions"), in("sqlite")}}
	// A repository's settings are not among these, as they could name any server.
	var c modelConfig
	written := agent.ReadSettings(in("config.toml"))
	c.take(agent.ReadSettings("/etc/codex/config.toml"))
	c.take(written)
	c.takeFlags(place.Command)
	c.take(agent.ReadSettings("/etc/codex/managed_config.toml"))

	repo := machine.RepoOf(cmp.Or(workspace.Locate(place.Cwd).Worktree, place.Cwd))
	config, leftOut := configFor(written, c.Provider, func(dir string) bool { return workspace.Within(dir, place.Cwd) || dir == repo })
	n.Files, n.LeftOut = map[string][]byte{in("config.toml"): config}, leftOut
	mentions := string(agent.ReadSettings(in("hooks.json"))) + strings.ReplaceAll(string(config), "'", `"`)
	// It installs skills of its own beside the person's.
	n.Readable = slices.Concat(contents.In(in(""), mentions), agent.EntriesBut(in("skills"), ".system"))

	urls, variables, ownLogin := c.access(slices.Concat(place.Env, agent.Dotenv(in(".env"), func(string) bool { return true })))
	n.URLs, n.Inherits = urls, func(name string) bool { return name == "CODEX_CA_CERTIFICATE" || slices.Contains(variables, name) }
	n.Env = append(agent.Dotenv(in(".env"), n.Inherits), "CODEX_SQLITE_HOME="+in("sqlite"))
	if ownLogin {
		n.Logins = []agent.Login{{Path: in("auth.json")}}
	}
	if launch.Resume != "" {
		n.Carried = history(machine, launch.Resume)
	}
	return n
}

var historyBase = lazy.MustCompile(`"history_base":\{[^}]*"thread_id":"([\w-]+)"`)

// history returns the files of a conversation, and of those that it was forked from: a fork only refers to their turns.
func history(machine gate.Gate, conversation string) (files []string) {
	for pending := []string{conversation}; len(pending) > 0; pending = pending[1:] {
		for _, name := range rollouts(machine, pending[0]) {
			if path := filepath.Join(machine.CodexFolder(), name); !slices.Contains(files, path) {
				files = append(files, path)
				head, _ := workspace.ReadStart(path, 1<<20) // copying it will say what is wrong
				first, _, _ := strings.Cut(string(head), "\n")
				if m := historyBase().FindStringSubmatch(first); m != nil {
					pending = append(pending, m[1])
				}
			}
		}
	}
	return files
}

// configFor returns the person's settings as a sandbox has them. isOurs picks the projects that it may know of.
func configFor(written []byte, provider string, isOurs func(dir string) bool) (_ []byte, leftOut []string) {
	config := agent.Table{}
	if toml.Unmarshal(written, (*map[string]any)(&config)) != nil {
		return written, nil // Codex says what is wrong with it, and runs nothing
	}
	leftOut = append(config.Table("mcp_servers").DropSecrets(), config.Table("shell_environment_policy").Table("set").DropSecrets()...)
	maps.DeleteFunc(config.Table("model_providers"), func(name string, _ any) bool { return name != provider })
	maps.DeleteFunc(config.Table("projects"), func(dir string, _ any) bool { return !isOurs(dir) })
	for _, name := range []string{"otel", "sqlite_home", "log_dir", "cli_auth_credentials_store"} { // each leads out of the sandbox
		delete(config, name)
	}
	// With plugins it fetches a catalogue from GitHub at each start. Apps are the account's connectors, which act outside.
	for _, name := range []string{"plugins", "apps", "daemon_auto_start"} {
		config.Made("features")[name] = false
	}
	config.Made("analytics")["enabled"], config["check_for_update_on_startup"] = false, false
	data, _ := toml.Marshal(config) // it came as TOML
	return data, leftOut
}

// modelConfig has the members of Codex's settings that say where its model is.
type modelConfig struct {
	Provider  string `toml:"model_provider"`
	OpenAI    string `toml:"openai_base_url"`
	ChatGPT   string `toml:"chatgpt_base_url"`
	Providers map[string]struct {
		URL         string            `toml:"base_url"`
		Key         string            `toml:"env_key"`
		Headers     map[string]string `toml:"env_http_headers"`
		OpenAILogin bool              `toml:"requires_openai_auth"`
		AWS         struct{ Region string }
	} `toml:"model_providers"`
}

// take lays some settings over the earlier ones, and reports whether they are TOML.
func (c *modelConfig) take(settings []byte) bool { return toml.Unmarshal(settings, c) == nil }

// takeFlags takes -c. A profile is not read, as the app-server has none.
func (c *modelConfig) takeFlags(command []string) {
	for _, setting := range flagValues(command, "-c", "--config") {
		if name, value, _ := strings.Cut(setting, "="); !c.take([]byte(setting)) { // Codex takes it for a string then
			c.take([]byte(name + "='" + value + "'"))
		}
	}
}

// access returns how Codex reaches its model, and whether that is with the login that it has stored.
func (c *modelConfig) access(env []string) (urls, variables []string, ownLogin bool) {
	get := func(name string) string { return agent.Getenv(env, name) }
	provider := c.Providers[c.Provider]
	variables = append(slices.Collect(maps.Values(provider.Headers)), provider.Key)
	switch c.Provider {
	case "ollama", "lmstudio":
		port := cmp.Or(get("CODEX_OSS_PORT"), map[string]string{"ollama": "11434", "lmstudio": "1234"}[c.Provider])
		return []string{cmp.Or(get("CODEX_OSS_BASE_URL"), "http://localhost:"+port)}, []string{"CODEX_OSS_BASE_URL", "CODEX_OSS_PORT"}, false
	case "amazon-bedrock":
		region := cmp.Or(provider.AWS.Region, get("AWS_REGION"), get("AWS_DEFAULT_REGION"), "us-east-1")
		variables = append(variables, "AWS_REGION", "AWS_DEFAULT_REGION", "AWS_BEARER_TOKEN_BEDROCK")
		return []string{cmp.Or(provider.URL, "https://bedrock-mantle."+region+".api.aws")}, variables, false
	case "", "openai":
	default:
		if !provider.OpenAILogin {
			return []string{cmp.Or(provider.URL, "https://api.openai.com")}, variables, false
		}
	}
	urls = []string{
		cmp.Or(provider.URL, c.OpenAI, get("OPENAI_BASE_URL"), "https://api.openai.com"),
		cmp.Or(c.ChatGPT, "https://chatgpt.com"), "https://auth.openai.com",
	}
	const usual = "OPENAI_API_KEY OPENAI_BASE_URL OPENAI_ORGANIZATION OPENAI_PROJECT CODEX_API_KEY CODEX_ACCESS_TOKEN"
	return urls, append(variables, strings.Fields(usual)...), true
}

// flagValues returns what a command gives a flag that has these names.
func flagValues(command []string, names ...string) (values []string) {
	for i, word := range command {
		if name, value, joined := strings.Cut(word, "="); joined && slices.Contains(names, name) {
			values = append(values, value)
		} else if slices.Contains(names, word) && i+1 < len(command) {
			values = append(values, command[i+1])
		}
	}
	return values
}
