package ondisk

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"unicode/utf16"

	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/workspace"
)

// ownState is what Claude Code writes in its folder. Some is of other projects, and some it would run in another session.
// All else there is the person's: settings, skills, plugins and the scripts of hooks.
const ownState = `.* projects history.jsonl file-history shell-snapshots session-env sessions todos tasks teams plans jobs daemon*
	debug logs paste-cache image-cache cache backups ide statsig telemetry usage-data downloads chrome state *-cache.json *.lock`

func ownFolders(machine gate.Gate, _ []string) []string { return []string{machine.ClaudeFolder()} }

func needs(machine gate.Gate, place agent.Place, launch agent.Launch) agent.Needs {
	folder, env := machine.ClaudeFolder(), slices.Concat(place.Env, UserEnv(machine))
	project := filepath.Join(folder, "projects", projectName(place.Cwd))
	n := agent.Needs{
		Readable: agent.EntriesBut(folder, ownState),
		Writable: []string{project},
		// Every later session in the project loads its memory, and follows links there.
		ReadOnly: []string{filepath.Join(project, "memory")},
		Files:    map[string][]byte{filepath.Join(folder, ".claude.json"): stateFor(machine, place.Cwd)},
		Logins:   []agent.Login{{Path: filepath.Join(folder, ".credentials.json"), Members: []string{"claudeAiOauth"}}},
		Inherits: func(name string) bool { return claude.NeededToLogIn(name, env) },
		// With its folder named, it keeps .claude.json there, and not in the home, which is read-only.
		Env:  []string{"CLAUDE_CONFIG_DIR=" + folder, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "CLAUDE_CODE_DISABLE_AUTO_MEMORY=1"},
		URLs: modelURLs(env),
	}
	// A conversation may have begun in another folder.
	if other := filepath.Dir(TranscriptOf(machine, launch.Resume)); launch.Resume != "" && filepath.IsAbs(other) && other != project {
		if launch.Fork {
			n.Readable = append(n.Readable, other)
		} else {
			n.Writable, n.ReadOnly = append(n.Writable, other), append(n.ReadOnly, filepath.Join(other, "memory"))
		}
	}
	return n
}

// projectName is that of the folder in which Claude Code keeps the conversations of a working folder.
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

// stateFor returns the person's .claude.json, less what it has of other projects.
func stateFor(machine gate.Gate, cwd string) []byte {
	var state, projects map[string]json.RawMessage
	data, _ := os.ReadFile(trustFile(machine)) // Claude makes one
	if json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &state) != nil || state == nil {
		return []byte("{}")
	}
	_ = json.Unmarshal(state["projects"], &projects) // what cannot be read is left out
	repo := machine.RepoOf(cmp.Or(workspace.Locate(cwd).Worktree, cwd))
	maps.DeleteFunc(projects, func(path string, _ json.RawMessage) bool { return !workspace.Within(path, cwd) && path != repo })
	delete(state, "githubRepoPaths")
	if delete(state, "projects"); len(projects) > 0 {
		state["projects"], _ = json.Marshal(projects) // it came as JSON
	}
	data, _ = json.Marshal(state) // likewise
	return data
}

// modelURLs go by the person's own settings alone, as a repository's could name any server.
func modelURLs(env []string) []string {
	get := func(name string) string { return agent.Getenv(env, name) }
	switch {
	case claude.IsOn(env, "CLAUDE_CODE_USE_BEDROCK"):
		domain := cmp.Or(get("AWS_REGION"), get("AWS_DEFAULT_REGION"), "us-east-1") + ".amazonaws.com"
		return []string{cmp.Or(get("ANTHROPIC_BEDROCK_BASE_URL"), "https://bedrock-runtime."+domain), "https://bedrock." + domain, "https://sts." + domain}
	case claude.IsOn(env, "CLAUDE_CODE_USE_VERTEX"):
		regional := "https://" + cmp.Or(get("CLOUD_ML_REGION"), "us-east5") + "-aiplatform.googleapis.com"
		return []string{cmp.Or(get("ANTHROPIC_VERTEX_BASE_URL"), regional), "https://aiplatform.googleapis.com", "https://oauth2.googleapis.com"}
	case claude.IsOn(env, "CLAUDE_CODE_USE_FOUNDRY"):
		resource := "https://" + get("ANTHROPIC_FOUNDRY_RESOURCE") + ".services.ai.azure.com"
		return []string{cmp.Or(get("ANTHROPIC_FOUNDRY_BASE_URL"), resource), "https://login.microsoftonline.com"}
	case get("ANTHROPIC_BASE_URL") != "" && get("ANTHROPIC_API_KEY")+get("ANTHROPIC_AUTH_TOKEN") != "": // a gateway, with a key of its own
		return []string{get("ANTHROPIC_BASE_URL")}
	}
	return []string{cmp.Or(get("ANTHROPIC_BASE_URL"), "https://api.anthropic.com"), "https://api.anthropic.com", "https://platform.claude.com"}
}
