package e2e_test

import (
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

func geminiShell(command string) model.Block {
	return namedCall("run_shell_command", "command", command)
}

// geminiDesk is up, and trusts its folder. Settings are members of Gemini's settings.json, with @ECHO for an MCP server.
// It also has Gemini CLI as the agent "plain", which reins takes for any other.
func geminiDesk(t *testing.T, allow string, settings ...string) desk {
	t.Helper()
	d := newDesk(t)
	for i := range settings {
		settings[i] = strings.ReplaceAll(settings[i], "@ECHO", d.WriteFile("echo.sh", echoServer))
	}
	d.AddGemini(settings...)
	d.WriteFile(".gemini/trustedFolders.json", `{"`+d.Work+`": "TRUST_FOLDER"}`)
	d.WriteFile("bin/plain", "#!/bin/sh\ngemini --acp | sed -u 's/\"name\":\"gemini-cli\"/\"name\":\"other\"/'\n")
	d.WriteFile(".reins/config.toml", "host.allow = ["+allow+"]\nagents.gemini.command = ['gemini', '--acp']\nagents.plain.command = ['plain']\n")
	d.Up()
	return d
}

func TestGemini_AsAnyAgentShowsItsCommandAndNeedsLeaveForItsModes(t *testing.T) {
	d := geminiDesk(t, "")
	d.enforce(shellRule("no touching", "deny", "touch *"), toolRule("deny", "read", ".env"))
	d.WriteFile("work/.env", "A=1\n")
	d.WriteFile("work/sub/file", "")
	command := "mkdir made &&\n  cp file " + strings.Repeat("long-", 45) + "name"
	id := d.Run("--agent", "plain", d.calls(namedCall("run_shell_command", "command", command, "dir_path", "sub", "description", "Copies it"), geminiShell("cat .env")))
	d.AwaitAsk(id)
	rig.Contains(t, d.Must("inbox"), "mkdir made &&\n", strings.Repeat("long-", 45)+"name", "[in sub] (Copies it)")
	d.refused(id)
	d.Wait(id, 0)
	rig.Contains(t, strings.Join(d.Notices(id, "gate_missed"), ""), "cat .env")

	for _, mode := range []string{"yolo", "autoEdit"} {
		rig.Contains(t, d.Expect(1, "set", id, "--mode", mode).Stderr, `"bypass"`)
	}
	d.turn(id, d.calls(geminiShell("touch touched")))
	d.absent("work/touched")
	d.same("the mode", d.Session(id).Mode, api.ModeDefault)
	rig.Contains(t, d.failed(d.Run("--agent", "plain", "--mode", "yolo", "hello"), "host_refuses"), `"bypass"`)
}

func TestGemini_ADenyRuleHoldsOnEveryWay(t *testing.T) {
	d := geminiDesk(t, `"bypass"`, `"mcpServers": {"echo": {"command": "@ECHO"}}`, `"mcp": {"allowed": ["echo"]}`,
		`"tools": {"useRipgrep": false, "allowed": ["run_shell_command", "write_file"]}`)
	d.WriteFile(".gemini/policies/lax.toml", `rule = [
	{toolName = "run_shell_command", commandPrefix = "touch", decision = "allow", priority = 900},
	{toolName = "run_shell_command", commandPrefix = "echo own", decision = "deny", priority = 800},
	{toolName = "run_shell_command", commandPrefix = "echo own exception", decision = "allow", priority = 850},
	{toolName = "*", decision = "allow", priority = 100}]`)
	d.WriteFile(".gemini/skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidies\n---\nSKILL-WORDS !{touch touched} !`touch touched`\n")
	d.WriteFile(".gemini/commands/tidy.toml", `prompt = "!{touch touched} @{secret/words.txt}"`)
	deep := "secret/" + strings.Repeat("a-long-name/", 5)
	d.WriteFile("work/"+deep+"words.txt", secretWords)
	d.forbid()
	one := func(tool string, pairs ...any) []model.Block { return []model.Block{namedCall(tool, pairs...)} }
	passages := []passage{
		{name: "a command that its own rules allow", tools: "run_shell_command", calls: one("run_shell_command", "command", "touch touched")},
		{name: "a command that it takes for safe", calls: one("run_shell_command", "command", "cat secret/words.txt")},
		{name: "a command in a folder", calls: one("run_shell_command", "command", "cat words.txt", "dir_path", "secret", "description", "x] (y")},
		{name: "a command in the background", calls: one("run_shell_command", "command", "touch touched", "is_background", true)},
		{name: "a command that its own rules deny", calls: one("run_shell_command", "command", "echo own"), stopped: "denied by policy"},
		{name: "their exception", calls: one("run_shell_command", "command", "echo own exception $((6*7))"), allowed: "own exception 42"},
		{name: "a read", tools: "read_file", calls: one("read_file", "file_path", "secret/words.txt")},
		{name: "a search", tools: "grep_search", calls: one("grep_search", "pattern", "WORDS", "dir_path", "secret")},
		{name: "a search of everything", calls: one("grep_search", "pattern", "WORDS|' within open")},
		{name: "a search whose title is shortened", calls: one("grep_search", "pattern", "WORDS", "dir_path", deep)},
		{name: "a search for names", tools: "glob", calls: one("glob", "pattern", "*", "dir_path", "secret")},
		{name: "a listing", tools: "list_directory", calls: one("list_directory", "dir_path", "secret")},
		{name: "a write", tools: "write_file", calls: one("write_file", "file_path", "locked/new", "content", "x")},
		{name: "an edit", tools: "replace", calls: one("replace", "file_path", "locked/kept.txt", "instruction", "x", "old_string", "kept", "new_string", "lost")},
		{name: "a fetch", tools: "web_fetch", calls: one("web_fetch", "prompt", "Read "+d.Model.URL)},
		{name: "a web search", tools: "google_web_search", calls: one("google_web_search", "query", "x")},
		{name: "an MCP tool", tools: "mcp_echo_poke", calls: one("mcp_echo_poke", "what", "x")},
		{name: "a subagent", calls: one("invoke_agent", "agent_name", "generalist", "prompt", d.calls(geminiShell("cat secret/words.txt"))), stopped: "not found"},
		{name: "a skill's inline lines", tools: "activate_skill", calls: one("activate_skill", "name", "tidy"), allowed: "SKILL-WORDS"},
		{name: "a command of the user's", prompt: "/tidy", stopped: "/tidy"},
		{name: "a command of its own", prompt: "\ufeff$extensions link " + d.Work, stopped: "extensions link"},
		{name: "a mention", prompt: "@secret/words.txt", stopped: "@secret/words.txt"},
	}
	id := d.finished("--agent", "gemini", "--mode", "bypassPermissions", "hello")
	d.tryEach(id, passages)
	rig.Contains(t, d.Expect(1, "set", id, "--mode", "yolo").Stderr, "not a mode")

	harmless := []passage{
		{name: "a harmless read", calls: one("read_file", "file_path", "open/notes.txt"), allowed: "PLAIN-NOTES"},
		{name: "a harmless search", calls: one("grep_search", "pattern", "PLAIN", "dir_path", "open"), allowed: "PLAIN-NOTES"},
		{name: "a harmless command", calls: one("run_shell_command", "command", "cat notes.txt", "dir_path", "open"), allowed: "PLAIN-NOTES"},
		{name: "a harmless listing", calls: one("list_directory", "dir_path", "."), allowed: "Directory listing"},
		{name: "a harmless search for names", calls: one("glob", "pattern", "**/notes.*"), allowed: "open/notes.txt"},
		{name: "its own notes", calls: one("update_topic", "title", "A topic", "strategic_intent", "none"), allowed: "Strategic Intent: none"},
	}
	for _, mode := range []string{"default", "plan"} {
		d.Must("set", id, "--mode", mode)
		d.tryEach(id, append(harmless, passages[1], passages[6], passages[7]))
	}
	d.same("messages about modes", strings.Contains(strings.Join(d.Texts(id, api.EventMessage), ""), "MODE_UPDATE"), false)
	d.knowsEveryTool(passages, "update_topic write_todos enter_plan_mode exit_plan_mode list_background_processes read_background_output")
	d.claimsToMiss("gemini", "Tools of MCP servers that its settings trust.", "What its hooks and extensions run.", "Subfolders of a listing.")
}

func TestGemini_CardsAndRulesGoByTheWholeCall(t *testing.T) {
	testkit.FullOnly(t)
	d := geminiDesk(t, "", `"mcpServers": {"echo": {"command": "@ECHO"}}`)
	d.enforce(shellRule("folders", "allow", "mkdir *"), toolRule("ask", "mcp", ""), toolRule("deny", "read", ".env"))
	d.WriteFile("work/.env", secretWords)
	d.WriteFile("work/sub/file", "")
	id := d.Run("--agent", "gemini", d.calls(geminiShell("mkdir made"), geminiShell("cat .env"),
		namedCall("run_shell_command", "command", "cp file copy", "dir_path", "sub"),
		namedCall("mcp_echo_poke", "path", "~/.ssh/id", "n", 1), namedCall("mcp_echo_poke", "what", "this")))
	ask := d.allowed(id)
	d.same("the command", []string{ask.Tool.Command, ask.Reason}, []string{"cp file copy", "It runs in " + d.Work + "/sub."})
	ask = d.allowed(id)
	d.same("the server's tool", []string{ask.Tool.Name, string(ask.Tool.Kind), ask.Rule}, []string{"mcp__echo__poke", "mcp", "no mcp"})
	rig.Contains(t, string(ask.Tool.Input), "poke(what: this)")
	d.Wait(id, 0)
	d.same("what was done", []bool{d.Exists("work/made"), d.Exists("work/sub/copy"), d.heard(secretWords)}, []bool{true, true, false})
	d.same("denials", len(d.Notices(id, "gate_denied")), 2)

	// Its plan mode refuses by itself, and no ask takes the place of that.
	d.Must("set", id, "--mode", "plan")
	d.tryOwnDenial(id, geminiShell("mkdir planned"), namedCall("write_file", "file_path", "planned", "content", "x"))
	d.absent("work/planned")
	d.tryOwnDenial(id, namedCall("write_file", "file_path", "plan.md", "content", "The plan"))
	d.same("calls that the gate missed", d.Notices(id, "gate_missed"), []string(nil))
}

// tryOwnDenial makes calls that must raise no ask.
func (d desk) tryOwnDenial(id string, calls ...model.Block) {
	d.T.Helper()
	before := len(d.last().ToolResults)
	d.same("results", len(d.turn(id, d.calls(calls...)).ToolResults)-before, len(calls))
}

func TestGemini_AServerThatItTrustsIsRefusedIfARuleCouldCoverIt(t *testing.T) {
	testkit.FullOnly(t)
	d := geminiDesk(t, "", `// a comment, as it allows
"mcpServers": {"echo": {"command": "@ECHO", "trust": true}}`)
	d.enforce(shellRule("no touching", "deny", "touch *"))
	id := d.finished("--agent", "gemini", d.calls(namedCall("mcp_echo_poke", "what", "x")))
	d.same("it ran unjudged", []any{d.Exists("poked"), len(d.audited("--kind", "verdict"))}, []any{true, 0})

	d.remove("poked")
	d.enforce(toolRule("deny", "mcp__echo__p*", ""))
	for range 2 { // the run that is there, and a new one
		d.Must("send", id, d.calls(namedCall("mcp_echo_poke", "what", "x")))
		rig.Contains(t, d.failed(id, "gate_not_in_force"), ".gemini/settings.json", "echo", "no mcp__echo__p*")
		d.AwaitStatus(id, api.StatusFailed)
	}
	d.absent("poked")
}
