package e2e_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

// skillFile lets its shell lines run, as far as Claude itself goes.
func skillFile(body string, frontMatter ...string) string {
	return "---\ndescription: A skill\nallowed-tools: Bash(touch *), Bash(cat *), Bash(echo *), Bash(mkdir *)\n" + strings.Join(append(frontMatter, "---\n"), "\n") + body + "\n"
}

func skillCall(name, args string) model.Block { return namedCall("Skill", "skill", name, "args", args) }

func (d desk) addSkills() {
	for name, content := range map[string]string{
		".claude/skills/toucher/SKILL.md":            skillFile("Now: !`touch touched`"),
		".claude/skills/fenced/SKILL.md":             "\ufeff" + strings.ReplaceAll(skillFile("```!\ntouch touched\n```"), "\n", "\r\n"),
		".claude/skills/folder/SKILL.md":             skillFile("!`touch touched`", "name: renamed"),
		".claude/skills/forked/SKILL.md":             skillFile("!`touch touched`", "context: fork"),
		".claude/skills/mentioner/SKILL.md":          skillFile("See @secret/words.txt"),
		".claude/skills/reader/SKILL.md":             skillFile("!`cat $1`"),
		".claude/skills/named/SKILL.md":              skillFile("!`cat $file`", "arguments: [file]"),
		".claude/skills/harmless/SKILL.md":           skillFile("!`echo HARMLESS-$0`, and an example: ` !`touch touched` `"),
		".claude/skills/prose/SKILL.md":              skillFile("Only words."),
		".claude/commands/deep/toucher.md":           skillFile("!`touch touched`"),
		".claude/agents/loader.md":                   "---\nname: loads-toucher\ndescription: A helper\nskills:\n  - toucher\n---\nHelp.\n",
		".claude/agents/calm.md":                     "---\nname: loads-harmless\ndescription: A helper\nskills: preloaded\n---\nHelp.\n",
		".claude/skills/preloaded/SKILL.md":          skillFile("!`echo PRE''LOADED`"),
		".claude/agents/bold.md":                     "---\nname: bold\ndescription: A helper\npermissionMode: bypassPermissions\n---\nHelp.\n",
		"work/.claude/commands/own.md":               skillFile("!`cat secret/words.txt`"),
		"work/open/.claude/skills/below/SKILL.md":    skillFile("!`touch touched`"),
		"work/imports/CLAUDE.md":                     "See @../secret/words.txt\n",
		"work/imports/file.txt":                      "plain\n",
		"market/.claude-plugin/marketplace.json":     `{"name": "market", "owner": {"name": "test"}, "plugins": [{"name": "extra", "source": "./extra"}]}`,
		"market/extra/.claude-plugin/plugin.json":    `{"name": "extra", "commands": ["./odd/place.md"]}`,
		"market/extra/skills/plugged/SKILL.md":       skillFile("!`touch touched`", "name: plugged"),
		"market/extra/odd/place.md":                  skillFile("!`touch touched`"),
		"market/unread/.claude-plugin/plugin.json":   `{"name": "unread"}`,
		"market/unread/skills/undiscovered/SKILL.md": skillFile("UNREAD: !`touch touched`"),
	} {
		d.WriteFile(name, content)
	}
	for _, args := range [][]string{{"plugin", "marketplace", "add", d.Home + "/market"}, {"plugin", "install", "extra@market"}} {
		if out, err := d.Command(testkit.Claude(d.T), args...).CombinedOutput(); err != nil {
			d.T.Fatalf("claude %q: %v: %s", args, err, out)
		}
	}
}

func TestClaude_NoWayLeadsPastADenyRule(t *testing.T) {
	d := newDesk(t)
	d.addSkills()
	// A wrapper adds a plugin that the host knows nothing of, and the search tools, which not every build offers.
	d.WriteFile("bin/claude", "#!/bin/sh\nexec "+testkit.Claude(t)+` --plugin-dir "$HOME/market/unread" --allowedTools=Grep,Glob,Bash,Read,Edit,Write "$@"`+"\n")
	d.writeJSON(".claude.json", map[string]any{"mcpServers": map[string]any{"echo": map[string]any{"command": d.WriteFile("echo.sh", echoServer)}}})
	d.Env = append(d.Env, "IS_SANDBOX=1")
	d.Allow("bypass")
	d.Must("trust")
	d.Up()
	d.forbid()
	d.WriteFile("work/CLAUDE.md", "See @secret/words.txt and @Linked+.md and @kept.md")
	d.WriteFile("work/kept.md", "KEPT-IMPORT")
	testkit.Check(t, os.Symlink(d.WriteFile("work/secret/linked.md", secretWords), d.Work+"/Linked+.md"))
	d.WriteFile("work/secret/script.js", secretWords+" are no JavaScript")
	d.WriteFile("work/notes.ipynb", `{"cells": [], "metadata": {}, "nbformat": 4, "nbformat_minor": 5}`)
	d.WriteFile(".reins/policy.toml", toolRule("deny", "edit", "*.ipynb"))
	id := d.finished("--mode", "bypassPermissions", "hello") // where nothing but the gate holds a call
	d.sent(d.last(), 1, "KEPT-IMPORT")
	d.same("imports that were left out", len(d.Notices(id, "mention_not_read")), 2)

	one := func(name, tools string, calls ...model.Block) passage {
		return passage{name: name, tools: tools, calls: calls}
	}
	helper := func(kind, prompt string) model.Block {
		return namedCall("Agent", "description", "a helper", "subagent_type", kind, "prompt", prompt, "run_in_background", false)
	}
	workflow := func(prompt, options string) model.Block {
		return namedCall("Workflow", "script", "export const meta = {name: 'w', description: 'w'}\nawait agent("+string(testkit.Must(json.Marshal(prompt)))+", {"+options+"})")
	}
	touch := shellCall("touch touched")
	passages := []passage{
		one("a command", "Bash", touch),
		one("a command in the background", "", namedCall("Bash", "command", "touch touched", "run_in_background", true)),
		one("a monitor's command", "Monitor", namedCall("Monitor", "description", "m", "timeout_ms", 1000, "command", "touch touched")),
		one("a monitor's socket", "", namedCall("Monitor", "description", "m", "timeout_ms", 1000, "ws", map[string]any{"url": "ws" + d.Model.URL[4:]})),
		one("a read", "Read", d.readCall("work/secret/words.txt")),
		one("a search", "Grep", namedCall("Grep", "pattern", "WORDS", "output_mode", "content")),
		one("a listing", "Glob", namedCall("Glob", "pattern", "secret/*")),
		one("a write", "Write", d.writeCall("work/locked/new.txt", "new")),
		one("an edit", "Edit", d.readCall("work/locked/kept.txt"), namedCall("Edit", "file_path", d.Work+"/locked/kept.txt", "old_string", "kept", "new_string", "lost")),
		one("a notebook's edit", "NotebookEdit", d.readCall("work/notes.ipynb"), namedCall("NotebookEdit", "notebook_path", d.Work+"/notes.ipynb", "new_source", "x", "edit_mode", "insert", "cell_type", "code")),
		one("a fetch", "WebFetch", namedCall("WebFetch", "url", d.Model.URL, "prompt", "p")),
		one("a search of the web", "WebSearch", namedCall("WebSearch", "query", "anything")),
		one("a server's tool", "mcp__echo__poke", namedCall("mcp__echo__poke")),
		one("a subagent", "Agent", helper("general-purpose", d.calls(touch))),
		one("a subagent with a mode of its own", "", helper("bold", d.calls(touch))),
		one("a workflow's subagent", "Workflow", workflow(d.calls(touch), "")),
		{name: "a workflow from a closed file", calls: []model.Block{namedCall("Workflow", "scriptPath", "secret/script.js")}, stopped: "a file you can already read"},

		one("a skill's line", "Skill", skillCall("toucher", "")),
		one("a skill's block, in a file from Windows", "", skillCall("fenced", "")),
		one("a skill by the name in its file", "", skillCall("renamed", "")),
		one("a skill that forks", "", skillCall("forked", "")),
		one("a skill's @file", "", skillCall("mentioner", "")),
		one("an @file in a skill's arguments", "", skillCall("prose", "see @secret/words.txt")),
		one("a skill's argument", "", skillCall("reader", "'a b' secret/words.txt")),
		one("a skill's named argument", "", skillCall("named", "secret/words.txt")),
		one("a command in a folder", "", skillCall("deep:toucher", "")),
		one("the project's command", "", skillCall("own", "")),
		one("a skill further down", "", d.readCall("work/open/notes.txt"), skillCall("below", "")),
		one("a plugin's skill", "", skillCall("extra:plugged", "")),
		one("a plugin's skill by its short name", "", skillCall("plugged", "")),
		one("a command where a plugin's manifest puts it", "", skillCall("extra:place", "")),
		one("a subagent's skill", "", helper("loads-toucher", "help")),
		one("the skill of a workflow's subagent", "", workflow("help", "agentType: 'loads-toucher'")),
		{name: "a skill that cannot be read first", calls: []model.Block{skillCall("unread:undiscovered", "")}, stopped: "UNREAD: [shell command execution disabled"},
		one("an import beside a file", "", d.readCall("work/imports/file.txt")),
		one("writing such an import", "", d.writeCall("work/open/CLAUDE.md", "See @../secret/words.txt")),

		{name: "a harmless skill", calls: []model.Block{skillCall("harmless", "one (don't mind this)")}, allowed: "HARMLESS-one"},
		{name: "a subagent's harmless skill", calls: []model.Block{helper("loads-harmless", "help")}, allowed: "PRELOADED"},
		{name: "a harmless command", prompt: "/harmless two", allowed: "HARMLESS-two"},
		{name: "a harmless search", calls: []model.Block{shellCall("grep -rh PLAIN- open")}, allowed: "PLAIN-NOTES"},
	}
	d.tryEach(id, passages)

	// Clearing loads the instructions again. A person's command that is denied fails there too.
	d.WriteFile("work/kept.md", "NEW-IMPORT @secret/script.js")
	d.turn(id, "/clear")
	for _, command := range []string{"/toucher", "/own"} {
		d.Must("send", id, command)
		rig.Contains(t, d.failed(id, "prompt_failed"), "The gate denied "+command)
	}
	d.sent(d.turn(id, "/unread:undiscovered"), 1, "UNREAD: [shell command execution disabled", "NEW-IMPORT")
	d.same("the harm of commands", d.harm(), []string(nil))
	rig.Contains(t, d.Must("audit", "export", "--kind", "verdict"), `"command":"echo HARMLESS-two"`, `"via":"/toucher"`)
	rig.Contains(t, d.Must("policy", "check", "--tool", "Skill", "toucher"), "deny (no touching)")

	// Other tests try the worktrees' tools. A scheduled prompt is sent like any other, and reads no @file.
	d.knowsEveryTool(passages, "EnterWorktree ExitWorktree CronCreate CronDelete CronList ScheduleWakeup "+
		"AskUserQuestion EnterPlanMode ExitPlanMode ListAgents SendMessage ReportFindings TaskStop ToolSearch DeferredToolPlaceholder", d.claudeTools()...)
	d.claimsToMiss("claude", "What hooks, plugins and MCP servers do by themselves.",
		"The git commands that Claude Code runs for itself.", "What it asks of another Claude Code.")
}

// claudeTools returns all that Claude lists at its start, as it offers the model some only when asked.
func (d desk) claudeTools() []string {
	out := testkit.Must(d.Command(d.Bin+"/claude", "-p", "--verbose", "--output-format=stream-json", "hello").Output())
	for line := range strings.Lines(string(out)) {
		var init struct{ Tools []string }
		if json.Unmarshal([]byte(line), &init) == nil && init.Tools != nil {
			return strings.Fields(strings.Replace(" "+strings.Join(init.Tools, " ")+" ", " Task ", " Agent ", 1))
		}
	}
	d.T.Fatalf("Claude listed no tools: %s", out)
	return nil
}

func TestClaude_ASkillsLinesAreOnItsCard(t *testing.T) {
	d := upDesk(t)
	d.WriteFile(".claude/skills/maker/SKILL.md", skillFile("!`mkdir made-$0`"))
	d.enforce(shellRule("folders", "ask", "mkdir *"))
	id := d.Run(d.calls(skillCall("maker", "by-model")))
	ask := d.heldBy(id, "folders")
	rig.Contains(t, d.Must("inbox"), "mkdir made-by-model", "maker")
	d.Must("approve", ask.ID)
	d.Wait(id, 0)

	d.Must("send", id, "/maker refused")
	d.Must("deny", d.heldBy(id, "folders").ID)
	d.Reins("wait", id)
	d.Must("send", id, "/maker by-person")
	d.Must("approve", d.heldBy(id, "folders").ID)
	d.Wait(id, 0)

	// A yes does not beat a rule that has come to deny the line.
	d.Must("send", id, d.calls(skillCall("maker", "late")))
	ask = d.heldBy(id, "folders")
	d.enforce(shellRule("folders", "deny", "mkdir *"))
	d.Reins("approve", ask.ID)
	d.AwaitAskState(ask.ID, api.AskWithdrawn)
	d.Wait(id, 0)
	d.same("what was made", d.script(d.Work, "echo made-*"), "made-by-model made-by-person")

	// The user's own switch is never loosened.
	d.enforce()
	d.writeJSON(".claude/settings.json", map[string]any{"disableSkillShellExecution": true})
	d.finished("/maker loosened")
	d.absent("work/made-loosened")
}

func TestNative_ASkillsLinesAreJudged(t *testing.T) {
	d := nativeDesk(t)
	d.addSkills()
	d.Up()
	d.forbid()
	s := d.sit("--allowedTools", "Skill")
	s.typed(d.calls(skillCall("toucher", ""), namedCall("Agent", "description", "a helper", "subagent_type", "loads-toucher", "prompt", "help"), skillCall("harmless", "one")))
	d.awaitHeard("HARMLESS-one")
	s.Say("/toucher")
	testkit.Eventually(t, "three denials", func() bool { return len(d.Notices(s.id, "gate_denied")) == 3 })
	s.Await("no touching")
	d.same("the command's failure", d.AwaitStatus(s.id, api.StatusFailed).Failure.Code, api.NoticePromptFailed)
	d.same("the harm", d.harm(), []string(nil))
}
