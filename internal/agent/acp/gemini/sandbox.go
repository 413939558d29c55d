package gemini

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/lazy"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/mesh"
	"github.com/reins/reins/internal/sandbox"
	"github.com/reins/reins/internal/workspace"
)

var (
	contents = agent.Contents{
		Settings: "commands skills policies agents extensions trustedFolders.json google_accounts.json policy_integrity.json mcp-server-enablement.json",
		State:    "settings.json tmp history projects.json* state.json installation_id oauth_creds.json *-oauth-tokens.json gemini-credentials.json",
	}
	variables = lazy.MustCompile(`^(GEMINI_(API_\w+|MODEL|SANDBOX|SYSTEM_MD|RESTRICTED_MODE|CLI_(HOME|CUSTOM_HEADERS|SYSTEM_\w+|TRUST\w+|NO_RELAUNCH))|` +
		`GOOGLE_(API_KEY|GENAI_\w+|\w+_BASE_URL|CLOUD_(PROJECT|PROJECT_ID|LOCATION))|CODE_ASSIST_\w+)$`)
)

// Folders returns the one that has all its files.
func Folders(host gate.Gate, env []string) []string {
	return []string{filepath.Join(cmp.Or(agent.Getenv(env, "GEMINI_CLI_HOME"), host.UserHome), ".gemini")}
}

// Needs implements [agent.Program.Needs].
func Needs(host gate.Gate, place agent.Place, launch agent.Launch) agent.Needs {
	folder := Folders(host, place.Env)[0]
	in := func(name string) string { return filepath.Join(folder, name) }
	n := agent.Needs{Kept: []string{in("tmp")}, Inherits: variables.MatchString}
	isLacking := func(name string) bool { return variables.MatchString(name) && agent.Getenv(place.Env, name) == "" }
	// People keep its key in these. A repository's are not read, as they could name any server.
	for _, file := range []string{filepath.Join(filepath.Dir(folder), ".env"), in(".env")} {
		n.Env = append(n.Env, agent.Dotenv(file, isLacking)...)
	}
	written := agent.ReadSettings(in("settings.json"))
	settings := agent.TableOf(agent.PlainJSON(written))
	if settings != nil { // else the survey has refused it
		n.LeftOut = settings.Made("mcpServers").DropSecrets()
		if len(place.Mesh) > 0 { // the protocol has no way to give a server more than ten minutes
			settings.Made("mcpServers")[mesh.Server] = agent.Table{
				"command": place.Mesh[0], "args": place.Mesh[1:], "timeout": agent.ToolTime.Milliseconds(),
			}
		}
		settings["telemetry"], settings.Made("privacy")["usageStatisticsEnabled"] = agent.Table{"enabled": false}, false
		settings.Made("general")["enableAutoUpdate"], settings.Made("general")["enableAutoUpdateNotification"] = false, false
		if place.Findings.Trusted {
			settings.Made("advanced")["ignoreLocalEnv"] = true
		}
		written = settings.JSON()
	}
	n.Fixed = map[string][]byte{in("settings.json"): written}
	n.Readable = contents.In(folder, string(written)+string(agent.ReadSettings(in("GEMINI.md"))))
	for _, extension := range agent.EntriesBut(in("extensions"), "*.json") {
		n.Hidden = append(n.Hidden, filepath.Join(extension, ".env"))
	}

	get := func(name string) string { return agent.Getenv(slices.Concat(place.Env, n.Env), name) }
	switch how := settings.Table("security").Table("auth").Text("selectedType"); {
	case how == "oauth-personal", how == "" && get("GOOGLE_GENAI_USE_GCA") == "true":
		n.Logins = []agent.Login{{Path: in("oauth_creds.json")}}
		n.URLs = []string{cmp.Or(get("CODE_ASSIST_ENDPOINT"), "https://cloudcode-pa.googleapis.com"), "https://oauth2.googleapis.com"}
	case how == "vertex-ai", how == "" && get("GOOGLE_GENAI_USE_VERTEXAI") == "true":
		n.URLs = []string{cmp.Or(get("GOOGLE_VERTEX_BASE_URL"), agent.VertexURL(get("GOOGLE_CLOUD_LOCATION"))), "https://oauth2.googleapis.com"}
	default:
		n.URLs = []string{cmp.Or(get("GOOGLE_GEMINI_BASE_URL"), "https://generativelanguage.googleapis.com")}
	}
	if launch.Resume != "" {
		n.Carried = conversationFiles(in("tmp"), place.Cwd, launch.Resume)
	}
	return n
}

// conversationFiles returns those of one that began outside, with the mark by which Gemini knows whose folder they are in.
func conversationFiles(tmp, cwd, conversation string) (files []string) {
	for _, project := range agent.EntriesBut(tmp, "") {
		mark := filepath.Join(project, ".project_root")
		if strings.TrimSpace(string(agent.ReadSettings(mark))) != cwd {
			continue
		}
		for _, chat := range agent.EntriesBut(filepath.Join(project, "chats"), "") {
			if head, _ := workspace.ReadStart(chat, 200); strings.Contains(string(head), `"`+conversation+`"`) { // a folder has none
				files = append(files, mark, chat)
			}
		}
	}
	return files
}

// hasNothingToRun reports whether trusting the folder would load only instructions from it.
func (m machine) hasNothingToRun() bool {
	for dir := range workspace.Upward(m.Cwd, "/") {
		for _, name := range []string{".gemini", ".agents"} {
			path := filepath.Join(dir, name)
			if _, err := os.Lstat(path); err == nil && dir != filepath.Dir(m.home) && !sandbox.IsPlaceholder(path) {
				return false
			}
		}
	}
	return true
}
