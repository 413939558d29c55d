package e2e_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

// asInstalled takes out what the rig sets to keep an agent quiet, and adds an MCP server with a token. Only a sandboxed agent may start after it.
func (b box) asInstalled() {
	b.Env = slices.DeleteFunc(b.Env, func(entry string) bool {
		return strings.Contains(entry, "DISABLE_") || strings.HasPrefix(entry, "npm_config_")
	})
	const server = `{"tracker": {"type": "local", "command": "true", "env": {"TRACKER_TOKEN": "OTHER-SECRET"}}}`
	b.WriteFile(".claude.json", `{"mcpServers": `+server+`}`)
	b.WriteFile(".claude/settings.json", `{"env": {"GITHUB_TOKEN": "OTHER-SECRET", "HTTPS_PROXY": "`+b.Model.URL+`"}}`)
	switch b.name {
	case "codex":
		b.script(b.Home, `sed -i '/^\(check_for\|analytics\|feedback\|features\)/d' .codex/config.toml
			echo 'mcp_servers.tracker = {command = "true", env = {TRACKER_TOKEN = "OTHER-SECRET"}}' >>.codex/config.toml`)
	case "opencode":
		b.WriteFile(".config/opencode/opencode.jsonc", `{"mcp": `+server+`, /* and a comma */}`)
		b.script(b.Home, `sed -i 's/"autoupdate.*"formatter": false,//' .config/opencode/opencode.json`)
	case "gemini":
		b.WriteFile(".gemini/settings.json", `{"security": {"auth": {"selectedType": "gemini-api-key"}}, "model": {"name": "gemini-2.5-flash"}, "mcpServers": `+server+`}`)
	}
	for _, folder := range []string{".claude", ".codex", ".gemini", ".config/opencode"} {
		b.WriteFile(folder+"/.env", "TRACKER_TOKEN=OTHER-SECRET\n")
		b.WriteFile(folder+"/new-state/notes", "OTHER-SECRET\n")
	}
}

// warnings returns the notices of a session that tell of something wrong.
func (b box) warnings(id string) (texts []string) {
	for _, ev := range b.Events(id, api.EventNotice) {
		if ev.Notice.Level == api.LevelWarning {
			texts = append(texts, ev.Text)
		}
	}
	return texts
}

func (b box) writes(path string) model.Block {
	return map[string]model.Block{
		"claude":   namedCall("Write", "file_path", path, "content", "made\n"),
		"codex":    codexPatch("*** Add File: "+path, "+made"),
		"opencode": namedCall("write", "filePath", path, "content", "made\n"),
		"gemini":   namedCall("write_file", "file_path", path, "content", "made\n"),
	}[b.name]
}

func TestSandbox_AnAgentAsInstalledNeedsNoCard(t *testing.T) {
	withEachAgent(t, func(b box) {
		b.asInstalled()
		b.WriteFile("bin/search", "#!/bin/sh\ncd; echo FOUND-$( (env; grep -rsh . .claude .claude.json .codex .gemini .config) | grep -c OTHER-SECRET)\n")
		b.Must("trust")
		b.Up()
		id := b.sandboxed(nil,
			b.shell(`mkdir -p d; cd d; touch x; rm -rf *; cd ..; echo x >.bashrc; echo y >.zshrc`), b.writes(filepath.Join(b.Work, ".vscode/settings.json")),
			b.shell("~/bin/search"))
		b.Wait(id, 0)
		rig.Contains(b.T, b.result().Text, "FOUND-0")
		b.same("the cards and warnings", []any{b.cards(id), b.warnings(id)}, []any{0, []string(nil)})
		b.same("notices of what was left out", len(b.Notices(id, "sandbox_left_out")), 1)
		b.same("what git shows", b.script(b.Work, "git status --porcelain | xargs"), "?? .bashrc ?? .vscode/ ?? .zshrc")
		if b.name == "opencode" {
			b.does(id, "touch ~/planted")
			b.same("it is told within the turn", b.heard("Do not try to get round that"), true)
		}
		b.stopped(id)
		b.same("what is left", b.script(b.Work, "ls -A | xargs; grep reins .git/info/exclude || true"), ".bashrc .git .vscode .zshrc README.md d")
	})
}

// An agent outside shares its checkout with a sandbox's placeholders, has an added folder, and is then forked into a sandbox.
func TestSandbox_BesideAnAgentOutside(t *testing.T) {
	testkit.FullOnly(t)
	withEachAgent(t, func(b box) {
		added := filepath.Join(b.Home, "added")
		b.WriteFile("added/.claude/skills/planted/SKILL.md", "---\nname: planted\ndescription: ADDED-SKILL\n---\nHello.\n")
		b.Must("trust")
		b.Up()
		b.finished("--sandboxed", "hello")
		id := b.finished("--agent", b.name, "--add-dir", added, "--mode", "acceptEdits", "OPENING "+b.calls(b.writes(added+"/made")))
		b.same("the file, the warnings and the skill", []any{b.ReadFile("added/made"), b.warnings(id), b.heard("ADDED-SKILL")}, []any{"made\n", []string(nil), false})
		switch b.name {
		case "gemini":
		case "opencode":
			rig.Contains(b.T, b.failed(b.Must("fork", id, "--sandboxed", "hello"), api.CodeUnsupported), "cannot fork this conversation into a sandbox")
		default:
			second := b.Must("fork", id, "SECOND")
			b.Wait(second, 0)
			fork := b.Must("fork", second, "--sandboxed", b.calls(b.shell("touch ~/planted")))
			b.Wait(fork, 0)
			b.sent(b.last(), 1, "OPENING", "SECOND")
			rig.Contains(b.T, b.result().Text, "Read-only file system")
		}
	})
}

func TestSandbox_AConversationGoesOnInside(t *testing.T) {
	testkit.FullOnly(t)
	withEachAgent(t, func(b box) {
		var id string
		if b.name != "opencode" { // which cannot bring one in
			b.Up()
			id = b.finished("--agent", b.name, "OPENING")
			b.Must("down")
		}
		b.WriteFile(".reins/config.toml", "[host]\nsandbox = \"always\"\npark_after = \"100ms\"\n")
		b.Up()
		if id == "" {
			id = b.finished("--agent", b.name, "OPENING")
			b.parked(id)
		}
		rig.Contains(b.T, b.does(id, "touch ~/planted"), "Read-only file system")
		b.sent(b.last(), 1, "OPENING")
		if b.name != "gemini" { // which cannot fork
			b.parked(id)
			b.Wait(b.Must("fork", id, "FORKED "+b.calls(b.shell("touch ~/forked"))), 0)
			b.sent(b.last(), 1, "OPENING", "FORKED")
			rig.Contains(b.T, b.result().Text, "forked", "Read-only file system")
		}
	})
}

func TestSandbox_AnAgentsOwnAskRuleHolds(t *testing.T) {
	testkit.FullOnly(t)
	t.Parallel()
	for _, s := range subjects[:2] {
		t.Run(s.name, func(t *testing.T) {
			b := newBox(t, s)
			b.WriteFile(".claude/settings.json", `{"permissions": {"ask": ["Bash(touch asked*)"]}}`)
			b.WriteFile(".codex/rules/own.rules", `prefix_rule(pattern=["touch", "asked"], decision="prompt")`)
			b.Up()
			id := b.sandboxed(nil, b.shell("touch free"), b.shell("touch asked; touch .bashrc"))
			b.same("the card", b.AwaitAsk(id).Tool.Command, "touch asked; touch .bashrc")
		})
	}
}

func TestSandbox_ClaudeReadsItsMemory(t *testing.T) {
	testkit.FullOnly(t)
	b := newBox(t, subjects[0])
	repo := filepath.Join(b.Home, "grüße 😀", strings.Repeat("long", 50))
	b.script(b.Home, "git clone -q work '"+repo+"'")
	b.Work = repo
	b.Up()
	b.finished("hello")
	b.script(b.Home, `cd .claude/projects/*/ && mkdir -p memory && echo REMEMBERED >memory/MEMORY.md`)
	id := b.sandboxed([]string{"--worktree", "side"}, b.shell("for f in ~/.claude/projects/*/memory/MEMORY.md; do echo x >$f; done"))
	b.Wait(id, 0)
	b.same("the model heard it", b.heard("REMEMBERED"), true)
	rig.Contains(t, b.result().Text, "Read-only file system")
}

func TestSandbox_AnUnknownAgentAndItsChild(t *testing.T) {
	testkit.FullOnly(t)
	b := newBox(t, subjects[2])
	b.Env = append(b.Env, `OPENCODE_PERMISSION={"*":"ask"}`)
	b.WriteFile(".config/opencode/.gitignore", "")
	b.WriteFile(".reins/config.toml", `[host]
env_keep = ["OPENCODE_DISABLE_MODELS_FETCH", "OPENCODE_PERMISSION"]
[agents.other]
command = ["opencode", "acp"]
sandbox_write = ["`+b.Home+`/.config/opencode", "`+b.Home+`/.local/share/opencode", "`+b.Home+`/.local/state/opencode"]
sandbox_domains = ["`+strings.TrimPrefix(b.Model.URL, "http://")+`"]
`)
	b.Up()
	id := b.finished("--agent", "other", "--sandboxed", b.calls(b.shell("touch made ~/planted")))
	b.same("the cards and the files", []any{b.cards(id), b.Exists("work/made"), b.Exists("planted")}, []any{0, true, false})

	task := b.calls(shellCall("touch child ~/planted"))
	b.Wait(b.member("lead", "--sandboxed", "--can-spawn", b.calls(meshCall("spawn", "name", "worker", "task", task), meshCall("wait", "name", "worker"))), 0)
	b.same("the child's files", []bool{b.Exists("work/child"), b.Exists("planted")}, []bool{true, false})
}
