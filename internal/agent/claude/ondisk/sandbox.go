package ondisk

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/workspace"
)

var contents = agent.Contents{
	Settings: "skills commands agents rules output-styles workflows themes keybindings.json remote-settings.json policy-limits.json local",
	State: `settings.json plugins projects history.jsonl file-history shell-snapshots session-env sessions todos tasks teams plans jobs daemon*
		agent-memory debug logs paste-cache image-cache cache backups ide statsig telemetry usage-data downloads chrome state *-cache.json *.lock`,
}

const managedSettings = "/etc/claude-code/managed-settings.json"

// quiet turns off what Claude Code would fetch or send by itself, and the account's connectors, which act outside.
var quiet = []string{
	"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL=1", "ENABLE_CLAUDEAI_MCP_SERVERS=false",
}

func ownFolders(machine gate.Gate, _ []string) []string { return []string{machine.ClaudeFolder()} }

func needs(machine gate.Gate, place agent.Place, launch agent.Launch) agent.Needs {
	in := func(names ...string) string { return filepath.Join(machine.ClaudeFolder(), filepath.Join(names...)) }
	repo := machine.RepoOf(cmp.Or(workspace.Locate(place.Cwd).Worktree, place.Cwd))
	// A repository's settings are not among these, as they could name any server.
	env := slices.Concat(place.Env, UserEnv(machine), settingsEnv(managedSettings))
	written := agent.ReadSettings(in("settings.json"))
	settings := agent.TableOf(written)
	state, leftOut := stateFor(machine, place.Cwd, repo)
	n := agent.Needs{
		Writable: []string{in("projects", sandboxProject(place.Cwd))},
		Files:    map[string][]byte{in(".claude.json"): state.JSON()},
		LeftOut:  leftOut,
		Inherits: func(name string) bool { return claude.NeededInSandbox(name, env) },
		// With its folder named, it keeps .claude.json there, and not in the home, which is read-only.
		Env: append([]string{"CLAUDE_CONFIG_DIR=" + in(), "CLAUDE_CODE_PROJECT_DIR_NAME=" + sandboxProject(place.Cwd)}, quiet...),
	}
	var ownLogin bool
	if n.URLs, ownLogin = modelURLs(env, settings.Text("apiKeyHelper") != ""); ownLogin {
		n.Logins = []agent.Login{{Path: in(".credentials.json"), Members: []string{"claudeAiOauth"}}}
	}
	if settings != nil {
		proxies, credentials := trimEnv(settings.Table("env"), n.Inherits)
		n.Env, n.LeftOut = append(n.Env, proxies...), append(n.LeftOut, credentials...)
		// Every later session in the repository loads its memory, so the sandbox only reads that.
		memory := in("projects", projectName(repo), "memory")
		if _, err := os.Stat(filepath.Join(memory, "MEMORY.md")); err == nil && settings["autoMemoryDirectory"] == nil {
			n.Readable, settings["autoMemoryDirectory"] = append(n.Readable, memory), memory
		} else if settings["autoMemoryDirectory"] == nil {
			settings["autoMemoryEnabled"] = false
		}
		written = settings.JSON()
	}
	n.Fixed = map[string][]byte{in("settings.json"): written}
	delete(settings, "permissions") // which name files to keep it from them
	mentions := string(slices.Concat(settings.JSON(), state.Table("mcpServers").JSON(), agent.ReadSettings(in("CLAUDE.md"))))
	n.Readable = slices.Concat(n.Readable, contents.In(in(), mentions), agent.EntriesBut(in("plugins"), "data"))

	switch path := TranscriptOf(machine, launch.Resume); {
	case launch.Resume == "" || path == "" || filepath.Dir(path) == n.Writable[0]:
	case launch.Fork:
		n.Readable = append(n.Readable, filepath.Dir(path))
	default:
		n.Moved = []string{strings.TrimSuffix(path, ".jsonl"), path}
	}
	return n
}

// trimEnv takes out of the variables of the person's settings the credentials that are not the model's,
// and a proxy, which would replace the sandbox's. It returns that proxy, for the warden, and the credentials' names.
func trimEnv(env agent.Table, needed func(string) bool) (proxies, credentials []string) {
	kept := agent.Table{}
	for name, value := range env {
		if strings.HasSuffix(strings.ToUpper(name), "_PROXY") {
			proxies = append(proxies, name+"="+env.Text(name))
			delete(env, name)
		} else if needed(name) {
			kept[name] = value
			delete(env, name)
		}
	}
	credentials = env.DropSecrets()
	maps.Copy(env, kept)
	return proxies, credentials
}

// sandboxProject names the folder for the conversations of a working folder's sandboxes. They cannot share the usual one:
// a script could put a link in the place of a transcript, and a Claude Code outside would append to whatever that leads to.
func sandboxProject(cwd string) string {
	sum := sha256.Sum256([]byte(cwd))
	return fmt.Sprintf("sandbox-%s-%x", text.Head(projectName(filepath.Base(cwd)), 32), sum[:8])
}

// projectName is that of the folder in which Claude Code keeps the conversations and the memory of a folder.
func projectName(cwd string) string {
	const longest = 200
	var (
		name []byte
		hash int32
	)
	for _, unit := range utf16.Encode([]rune(cwd)) {
		hash = 31*hash + int32(unit)
		if unit >= 'a' && unit <= 'z' || unit >= 'A' && unit <= 'Z' || unit >= '0' && unit <= '9' {
			name = append(name, byte(unit))
		} else {
			name = append(name, '-')
		}
	}
	if len(name) <= longest {
		return string(name)
	}
	return string(name[:longest]) + "-" + strconv.FormatInt(max(int64(hash), -int64(hash)), 36)
}

// stateFor returns the person's .claude.json, less what it has of other projects, and the MCP servers that have a credential there.
func stateFor(machine gate.Gate, cwd, repo string) (_ agent.Table, leftOut []string) {
	state := agent.TableOf(agent.ReadSettings(trustFile(machine)))
	if state == nil {
		return agent.Table{}, nil
	}
	projects := state.Table("projects")
	for path := range projects {
		if !workspace.Within(path, cwd) && path != repo {
			delete(projects, path)
		}
		leftOut = append(leftOut, projects.Table(path).Table("mcpServers").DropSecrets()...)
	}
	delete(state, "githubRepoPaths")
	return state, append(leftOut, state.Table("mcpServers").DropSecrets()...)
}

// modelURLs also reports whether Claude Code may use the login that it has stored.
func modelURLs(env []string, hasKeyHelper bool) (urls []string, ownLogin bool) {
	get := func(name string) string { return agent.Getenv(env, name) }
	bedrock, mantle := claude.IsOn(env, "CLAUDE_CODE_USE_BEDROCK"), claude.IsOn(env, "CLAUDE_CODE_USE_MANTLE")
	switch base := get("ANTHROPIC_BASE_URL"); {
	case bedrock || mantle:
		region := cmp.Or(get("AWS_REGION"), get("AWS_DEFAULT_REGION"), "us-east-1")
		if mantle {
			urls = append(urls, cmp.Or(get("ANTHROPIC_BEDROCK_MANTLE_BASE_URL"), "https://bedrock-mantle."+region+".api.aws"))
		}
		if domain := region + ".amazonaws.com"; bedrock {
			urls = append(urls, cmp.Or(get("ANTHROPIC_BEDROCK_BASE_URL"), "https://bedrock-runtime."+domain), "https://bedrock."+domain)
		}
		if get("AWS_BEARER_TOKEN_BEDROCK") == "" && get("AWS_PROFILE")+get("AWS_ROLE_ARN") != "" {
			urls = append(urls, "https://sts."+region+".amazonaws.com")
		}
	case claude.IsOn(env, "CLAUDE_CODE_USE_VERTEX"):
		regional := agent.VertexURL(cmp.Or(get("CLOUD_ML_REGION"), "us-east5"))
		urls = []string{"https://oauth2.googleapis.com", cmp.Or(get("ANTHROPIC_VERTEX_BASE_URL"), regional)}
		for _, entry := range env {
			if name, region, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "VERTEX_REGION_") {
				urls = append(urls, agent.VertexURL(region))
			}
		}
	case claude.IsOn(env, "CLAUDE_CODE_USE_FOUNDRY"):
		urls = []string{cmp.Or(get("ANTHROPIC_FOUNDRY_BASE_URL"), "https://"+get("ANTHROPIC_FOUNDRY_RESOURCE")+".services.ai.azure.com")}
		if get("ANTHROPIC_FOUNDRY_API_KEY") == "" {
			urls = append(urls, "https://login.microsoftonline.com")
		}
	case base != "" && (hasKeyHelper || get("ANTHROPIC_API_KEY")+get("ANTHROPIC_AUTH_TOKEN") != ""): // a gateway, with a key of its own
		urls = []string{base}
	default:
		return []string{cmp.Or(base, "https://api.anthropic.com"), "https://api.anthropic.com", "https://platform.claude.com"}, true
	}
	return urls, false
}

// hasAskRules reports whether some settings that Claude Code loads tell it to ask about a call.
func hasAskRules(machine gate.Gate, place agent.Place) bool {
	own := machine.ClaudeFolder()
	files := []string{filepath.Join(own, "settings.json"), filepath.Join(own, "remote-settings.json"), managedSettings}
	more, _ := filepath.Glob(filepath.Join(filepath.Dir(managedSettings), "managed-settings.d", "*.json")) // a constant
	if files = append(files, more...); place.Trust == agent.TrustAll {
		top := cmp.Or(workspace.Locate(place.Cwd).Worktree, place.Cwd)
		files = slices.Concat(files, folderSettings(place.Cwd), folderSettings(top), folderSettings(machine.RepoOf(top)))
	}
	return slices.ContainsFunc(files, func(file string) bool {
		rules, _ := agent.TableOf(agent.ReadSettings(file)).Table("permissions")["ask"].([]any)
		return len(rules) > 0
	})
}
