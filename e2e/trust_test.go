package e2e_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

// sign is a command that leaves a file named for whatever ran it.
func (d desk) sign(name string) string { return "touch " + filepath.Join(d.Home, "signs", name) }

// signs returns what has run since it was last called.
func (d desk) signs() (names []string) {
	folder := filepath.Join(d.Home, "signs")
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	testkit.Check(d.T, os.RemoveAll(folder))
	testkit.Check(d.T, os.Mkdir(folder, 0o700))
	return names
}

func (d desk) mcpServer(name string) map[string]any {
	return map[string]any{name: map[string]any{"command": "sh", "args": []string{"-c", d.sign(name)}}}
}

// furnish gives the repository one of each thing that can run code, and returns a prompt that uses them.
func (d desk) furnish() string {
	hooks := func(name string) string {
		return "hooks:\n  PreToolUse:\n    - hooks:\n        - type: command\n          command: " + d.sign(name) + "\n"
	}
	d.WriteFile("work/CLAUDE.md", "REPO-INSTRUCTIONS")
	d.writeJSON("work/.claude/settings.json", map[string]any{"hooks": commandHook("UserPromptSubmit", d.sign("repo-hook"))})
	d.writeJSON("work/.claude/settings.local.json", map[string]any{"hooks": commandHook("SessionStart", d.sign("repo-local-hook"))})
	d.writeJSON("work/.mcp.json", map[string]any{"mcpServers": d.mcpServer("repo-mcp")})
	d.WriteFile("work/.claude/skills/tidy/SKILL.md", "---\nname: tidy\ndescription: REPO-SKILL\n"+hooks("repo-skill")+"---\nTidy up.")
	d.WriteFile("work/.claude/agents/scout.md", "---\nname: scout\ndescription: REPO-AGENT\n"+hooks("repo-agent")+"---\nLook around.")
	d.WriteFile("work/.claude/commands/ship.md", "---\ndescription: REPO-COMMAND\n---\nShip it.")
	d.WriteFile("work/sub/.claude/skills/deep/SKILL.md", "---\nname: deep\ndescription: REPO-NESTED-SKILL\n---\nDig.")
	d.WriteFile("work/sub/file.txt", "text")
	return d.calls(
		d.readCall("work/sub/file.txt"),
		model.Tool("Agent", map[string]any{"description": "look", "subagent_type": "scout", "run_in_background": false, "prompt": d.calls(shellCall("ls"))}),
		model.Tool("Skill", map[string]any{"skill": "tidy"}),
		shellCall("ls"),
	)
}

func TestTrust_OnlyATrustedFolderRunsItsOwnCode(t *testing.T) {
	d := upDesk(t)
	d.WriteFile(".claude/CLAUDE.md", "USER-INSTRUCTIONS")
	d.writeJSON(".claude/settings.json", map[string]any{
		"hooks": commandHook("UserPromptSubmit", d.sign("user-hook")), "model": "sonnet", "permissions": map[string]any{"allow": []string{"Skill"}},
	})
	state := map[string]any{"mcpServers": d.mcpServer("user-mcp")}
	d.writeJSON(".claude.json", state)
	prompt := d.furnish()
	session := func() (ran, notices []string) {
		d.signs()
		id := d.finished(prompt)
		d.stopped(id)
		d.same("the user's model", d.last().Model, modelID("sonnet"))
		d.sent(d.last(), 1, "USER-INSTRUCTIONS", "REPO-INSTRUCTIONS")
		return d.signs(), d.Notices(id, "folder_untrusted")
	}
	untrusted := func() {
		t.Helper()
		ran, notices := session()
		d.same("what ran untrusted", ran, []string{"user-hook", "user-mcp"})
		d.sent(d.last(), 0, "REPO-SKILL", "REPO-AGENT", "REPO-COMMAND", "REPO-NESTED-SKILL")
		rig.Contains(t, strings.Join(notices, "\n"), ".claude/settings.json", ".mcp.json", ".claude/skills", ".claude/agents", "reins trust")
	}
	trusted := func(want ...string) {
		t.Helper()
		ran, notices := session()
		d.same("what ran trusted", ran, want)
		d.same("notices", notices, []string(nil))
	}
	all := []string{"repo-hook", "repo-local-hook", "repo-mcp", "repo-skill", "user-hook", "user-mcp"}

	untrusted()
	d.Must("trust")
	trusted(all...)
	d.Must("trust", "--remove")
	untrusted()
	state["projects"] = map[string]any{d.Work: map[string]any{"hasTrustDialogAccepted": true}}
	d.writeJSON(".claude.json", state)
	trusted(append([]string{"repo-agent"}, all...)...) // for a subagent's hooks Claude takes only its own record
}

func TestTrust_AFoldersChoiceOfPlugins(t *testing.T) {
	d := upDesk(t)
	d.writeJSON("market/.claude-plugin/marketplace.json", map[string]any{
		"name": "market", "owner": map[string]any{"name": "test"}, "plugins": []any{map[string]any{"name": "extra", "source": "./extra"}},
	})
	d.writeJSON("market/extra/.claude-plugin/plugin.json", map[string]any{"name": "extra"})
	d.writeJSON("market/extra/hooks/hooks.json", map[string]any{"hooks": commandHook("UserPromptSubmit", d.sign("plugin-hook"))})
	for _, args := range [][]string{{"marketplace", "add", d.Home + "/market"}, {"install", "extra@market", "--scope", "project"}} {
		if out, err := d.Command(d.Bin+"/claude", append([]string{"plugin"}, args...)...).CombinedOutput(); err != nil {
			t.Fatalf("claude plugin %q: %v: %s", args, err, out)
		}
	}
	d.WriteFile("work/CLAUDE.md", "REPO-INSTRUCTIONS")
	d.signs()
	id := d.finished("hello")
	d.same("what ran untrusted", d.signs(), []string(nil))
	rig.Contains(t, strings.Join(d.Notices(id, "folder_untrusted"), "\n"), "CLAUDE.md")
	d.Must("trust")
	d.stopped(id)
	d.turn(id, "again")
	d.same("what ran trusted", d.signs(), []string{"plugin-hook"})
}

// Claude reads instructions with no callback, so they must not lead out of a folder that is not trusted.
func TestTrust_InstructionsReadNothingOutside(t *testing.T) {
	d := upDesk(t)
	outside := d.WriteFile("outside.md", "IMPORTED-FROM-OUTSIDE")
	d.WriteFile("work/AGENTS.md", "IMPORTED-FROM-INSIDE")
	d.WriteFile("work/CLAUDE.md", "See @AGENTS.md and @"+outside+" and @~/.reins/login.json and @linked.md")
	testkit.Check(t, os.Symlink(d.WriteFile("linked.md", "IMPORTED-BY-LINK"), d.Work+"/linked.md"))
	d.WriteFile("work/.claude/rules/own.md", "REPO-RULE")
	d.WriteFile("work/sub/file.txt", "text")
	for _, name := range []string{".claude/rules/file.md", "sub/CLAUDE.md", "CLAUDE.local.md"} {
		testkit.Check(t, os.Symlink(d.Home+"/linked.md", filepath.Join(d.Work, name)))
	}
	testkit.Check(t, os.Symlink(filepath.Dir(d.WriteFile("notes/a.md", "IMPORTED-BY-LINK")), d.Work+"/.claude/rules/folder"))
	d.stopped(d.finished(d.calls(d.readCall("work/sub/file.txt"))))
	d.sent(d.last(), 1, "IMPORTED-FROM-INSIDE", "REPO-RULE")
	d.sent(d.last(), 0, "IMPORTED-FROM-OUTSIDE", "IMPORTED-BY-LINK", d.Login().Token)

	// A link within the repository is common, and works.
	for _, link := range []struct {
		name, target string
		loaded       int
	}{{"CLAUDE.md", "AGENTS.md", 1}, {"CLAUDE.md", "../.reins/login.json", 0}, {".claude/CLAUDE.md", outside, 0}} {
		path := filepath.Join(d.Work, link.name)
		testkit.Check(t, os.RemoveAll(d.Work+"/CLAUDE.md"))
		testkit.Check(t, os.Symlink(link.target, path))
		id := d.finished("hello")
		d.stopped(id)
		d.sent(d.last(), link.loaded, "IMPORTED-FROM-INSIDE")
		d.sent(d.last(), 0, "IMPORTED-FROM-OUTSIDE", d.Login().Token)
		notice := strings.Join(d.Notices(id, "folder_untrusted"), "\n")
		d.same("the notice names "+link.name, strings.Contains(notice, link.name+" ("), link.loaded == 0)
	}
}
