// Package opencode reads OpenCode's files on a machine, and works out what it needs of them in a sandbox.
package opencode

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/lazy"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/sandbox"
	"github.com/reins/reins/internal/workspace"
)

var (
	settingsFiles = []string{"config.json", "opencode.json", "opencode.jsonc"}
	contents      = agent.Contents{
		Settings: "agent agents command commands mode modes plugin plugins skill skills tool tools prompts node_modules package.json package-lock.json",
		State:    strings.Join(settingsFiles, " "),
	}
	switches = lazy.MustCompile(`^OPENCODE_((DISABLE|ENABLE|EXPERIMENTAL)\w*|CONFIG(_DIR|_CONTENT)?|PERMISSION|PURE|LOG_LEVEL)$`)
)

func folderOf(machine gate.Gate, env []string, variable, usual string) string {
	return filepath.Join(cmp.Or(agent.Getenv(env, variable), filepath.Join(machine.UserHome, usual)), "opencode")
}

// Folders returns those of its settings, its data and its state.
func Folders(machine gate.Gate, env []string) []string {
	return []string{
		folderOf(machine, env, "XDG_CONFIG_HOME", ".config"), folderOf(machine, env, "XDG_DATA_HOME", ".local/share"),
		folderOf(machine, env, "XDG_STATE_HOME", ".local/state"),
	}
}

// Needs implements [agent.Program.Needs].
func Needs(machine gate.Gate, place agent.Place, _ agent.Launch) agent.Needs {
	folders := Folders(machine, place.Env)
	config, data, recent := folders[0], folders[1], filepath.Join(folders[2], "model.json")
	cache, top := folderOf(machine, nil, "", ".cache"), cmp.Or(workspace.Locate(place.Cwd).Worktree, place.Cwd)
	catalogue := cmp.Or(agent.Getenv(place.Env, "OPENCODE_MODELS_PATH"),
		filepath.Join(folderOf(machine, place.Env, "XDG_CACHE_HOME", ".cache"), "models.json"))
	n := agent.Needs{
		Readable: slices.Concat(
			[]string{catalogue, recent, filepath.Join(machine.UserHome, ".claude/CLAUDE.md"), filepath.Join(machine.UserHome, ".claude/skills")},
			agent.EntriesBut(filepath.Join(cache, "bin"), ""), agent.EntriesBut(filepath.Join(cache, "packages"), "")),
		Kept:  []string{filepath.Join(data, "db"), filepath.Join(data, "snapshot")},
		Files: installed(config), Fixed: map[string][]byte{}, Ensured: map[string][]byte{},
		Env: []string{
			"OPENCODE_DB=" + filepath.Join(data, "db", "opencode.db"), "OPENCODE_MODELS_PATH=" + catalogue,
			"OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1",
		},
	}
	var mentions []byte
	for _, name := range settingsFiles {
		if path := filepath.Join(config, name); len(agent.ReadSettings(path)) > 0 {
			written, loading, leftOut := withoutSecrets(agent.ReadSettings(path))
			n.Fixed[path], mentions, n.LeftOut = written, append(mentions, loading...), append(n.LeftOut, leftOut...)
		}
	}
	n.Readable = append(n.Readable, contents.In(config, string(mentions))...)

	// It fails at its start if it cannot write this file into each folder of settings.
	others := []string{filepath.Join(machine.UserHome, ".opencode"), agent.Getenv(place.Env, "OPENCODE_CONFIG_DIR")}
	loaded := slices.Clone(others)
	for dir := range workspace.Upward(place.Cwd, top) {
		if place.Trust == agent.TrustAll {
			loaded = append(loaded, filepath.Join(dir, ".opencode"))
		}
	}
	for _, dir := range slices.DeleteFunc(loaded, func(dir string) bool { return !filepath.IsAbs(dir) }) {
		n.Ensured[filepath.Join(dir, ".gitignore")] = []byte(sandbox.OpenCodeIgnores)
	}

	// A repository's settings are not read, as they could name any server.
	s := setup{env: place.Env, home: machine.UserHome, workspace: top, byID: map[string]*provider{}}
	for _, dir := range slices.Concat([]string{config}, others, []string{"/etc/opencode"}) {
		for _, name := range settingsFiles {
			s.takeFile(filepath.Join(dir, name))
		}
	}
	s.takeFile(agent.Getenv(place.Env, "OPENCODE_CONFIG"))
	s.take([]byte(agent.Getenv(place.Env, "OPENCODE_CONFIG_CONTENT")), "")
	s.takeRecent(agent.ReadSettings(recent))
	login := filepath.Join(data, "auth.json")
	logins := agent.TableOf(agent.ReadSettings(login))
	a := s.access(logins, agent.ReadSettings(catalogue))
	if len(a.logins) > 0 {
		n.Logins = []agent.Login{{Path: login, Members: a.logins}}
	}
	n.URLs, n.Readable = a.urls, append(n.Readable, a.files...)
	n.Inherits = func(name string) bool { return switches.MatchString(name) || slices.Contains(a.variables, name) }
	return n
}

// installed returns the files by which OpenCode takes its plugin package for installed, where it is not. reins' plugin does without.
func installed(config string) map[string][]byte {
	files := map[string][]byte{}
	for name, content := range map[string]string{
		"node_modules/.keep": "", "package-lock.json": `{"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}`,
	} {
		first, _, _ := strings.Cut(name, "/")
		if _, err := os.Lstat(filepath.Join(config, first)); err != nil {
			files[filepath.Join(config, name)] = []byte(content)
		}
	}
	return files
}

// withoutSecrets returns settings less the MCP servers that have a credential there, and their part that may load files.
// The rest stays as it is written, since the order of its rules counts.
func withoutSecrets(written []byte) (_, loading []byte, leftOut []string) {
	members := agent.ArgsOf(agent.PlainJSON(written))
	if members == nil {
		return written, written, nil
	}
	servers := agent.TableOf(members["mcp"])
	if leftOut = servers.DropSecrets(); leftOut != nil {
		members["mcp"] = servers.JSON()
		written, _ = json.Marshal(members) // it came as JSON
	}
	maps.DeleteFunc(members, func(name string, _ json.RawMessage) bool { return name == "permission" || name == "permissions" })
	loading, _ = json.Marshal(members) // likewise
	return written, loading, leftOut
}
