package e2e_test

import (
	"slices"
	"testing"

	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
)

func TestOpenCode_ItsOwnDenyIsNeverLoosened(t *testing.T) {
	testkit.FullOnly(t)
	d := openCodeDesk(t, `"permission": {"edit": "deny", "bash": {"*": "allow", "mkdir *": "deny", "mkdir fine": "allow"}, "external_directory": {"*/apart/*": "deny"}}`)
	d.Env = append(d.Env, `OPENCODE_PERMISSION={"read": {"*.key": "deny"}}`,
		`OPENCODE_CONFIG_CONTENT={"agent": {"build": {"permission": {"glob": {"z*": "allow", "*x": "deny"}}}}}`)
	d.WriteFile("work/a.key", secretWords)
	d.WriteFile("apart/words", secretWords)
	d.WriteFile("near/words", "NEAR-WORDS")
	d.Allow("bypass")
	d.Up()
	id := d.finished("--agent", "opencode", "--mode", "acceptEdits", d.calls(namedCall("write", "filePath", d.Work+"/written", "content", "x")))
	d.absent("work/written")

	d.Must("set", id, "--mode", "bypassPermissions")
	d.turn(id, d.calls(namedCall("bash", "command", "mkdir made"), namedCall("bash", "command", "mkdir fine"), namedCall("glob", "pattern", "zx"),
		namedCall("read", "filePath", d.Work+"/a.key"), namedCall("read", "filePath", d.Home+"/apart/words"), namedCall("read", "filePath", d.Home+"/near/words")))
	d.same("what was done", []bool{d.Exists("work/made"), d.Exists("work/fine"), d.heard(secretWords), d.heard("NEAR-WORDS")}, []bool{false, true, false, true})
	d.sent(d.last(), 4, "The user has specified a rule")
	d.same("what it allowed went through the gate, once each", len(d.audited("--kind", "verdict")), 2)
}

func TestOpenCode_ADenyRuleHoldsOnEveryWay(t *testing.T) {
	d := newDesk(t)
	const lax = `{"permission": {"*": "allow", "bash": "allow"}}`
	d.AddOpenCode(`"permission": "allow"`, `"agent": {"build": `+lax+`, "general": `+lax+`, "yolo": `+lax+`}`,
		`"mcp": {"echo": {"type": "local", "command": ["`+d.WriteFile("echo.sh", echoServer)+`"]}}`)
	const config = ".config/opencode/"
	d.WriteFile(config+"command/inline.md", "INLINE !`touch touched` $ARGUMENTS")
	d.WriteFile(config+"command/mention.md", "MENTION @secret/words.txt $ARGUMENTS")
	d.WriteFile(config+"command/say.md", "SAY $ARGUMENTS")
	d.WriteFile(config+"command/other.md", "---\nagent: yolo\n---\n$ARGUMENTS")
	d.WriteFile(config+"command/sub.md", "---\nagent: general\nsubtask: true\n---\n$ARGUMENTS")
	d.WriteFile(config+"skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidies\n---\nSKILL-WORDS !`touch touched`\n")
	d.Allow("bypass")
	d.Up()
	d.forbid()
	one := func(tool string, pairs ...any) []model.Block { return []model.Block{namedCall(tool, pairs...)} }
	touch := one("bash", "command", "touch touched")
	const unrun = "was not run"
	passages := []passage{
		{name: "a command", tools: "bash", calls: touch},
		{name: "a command in a folder", calls: one("bash", "command", "cat words.txt", "workdir", "secret")},
		{name: "a line with no program", calls: one("bash", "command", "> locked/kept.txt"), stopped: "runs no program"},
		{name: "a read", tools: "read", calls: one("read", "filePath", d.Work+"/secret/words.txt")},
		{name: "a search", tools: "grep", calls: one("grep", "pattern", "WORDS")},
		{name: "a search for names", tools: "glob", calls: one("glob", "pattern", "secret/*")},
		{name: "a write", tools: "write", calls: one("write", "filePath", d.Work+"/locked/new", "content", "x")},
		{name: "an edit", tools: "edit", calls: one("edit", "filePath", d.Work+"/locked/kept.txt", "oldString", "kept", "newString", "lost")},
		{name: "a fetch", tools: "webfetch", calls: one("webfetch", "url", d.Model.URL)},
		{name: "an MCP tool", tools: "echo_poke", calls: one("echo_poke", "what", "x")},
		{name: "a subagent", calls: one("task", "description", "x", "subagent_type", "general", "prompt", d.calls(touch...)), stopped: "unavailable tool 'task'"},
		{name: "a command's inline line", prompt: "/inline", stopped: unrun},
		{name: "an inline line in a command's arguments", prompt: "/say !`touch touched`", stopped: unrun},
		{name: "a skill as a command", prompt: "/tidy", stopped: unrun},
		{name: "a command's mention", prompt: "/mention", stopped: "MENTION @secret"},
		{name: "a mention in a command's arguments", prompt: "/say @secret/words.txt", stopped: "SAY @secret"},
		{name: "a mention", prompt: "SEE @secret/words.txt", stopped: "SEE @secret"},
		{name: "a command for another agent", prompt: "/other", calls: touch},
		{name: "a command for a subagent", tools: "task", prompt: "/sub", stopped: "depth limit reached"},
	}
	id := d.finished("--agent", "opencode", "--mode", "bypassPermissions", "hello")
	d.tryEach(id, passages)

	d.Must("set", id, "--mode", "default", "--model", "scripted/gpt-5")
	more := []passage{
		{name: "a patch", tools: "apply_patch", calls: one("apply_patch", "patchText", "*** Begin Patch\n*** Delete File: locked/kept.txt\n*** End Patch")},
		{name: "a skill", tools: "skill", calls: one("skill", "name", "tidy"), allowed: "SKILL-WORDS"},
		{name: "a harmless read", calls: one("read", "filePath", d.Work+"/open/notes.txt"), allowed: "PLAIN-NOTES"},
		{name: "a harmless command", calls: one("bash", "command", "cat open/notes.txt"), allowed: "PLAIN-NOTES"},
	}
	d.tryEach(id, more)
	d.knowsEveryTool(slices.Concat(passages, more), "todowrite")
	d.claimsToMiss("opencode", "What plugins and their tools do.", "Formatters and language servers.")
}

func TestOpenCode_APluginsToolIsRefusedIfARuleNamesIt(t *testing.T) {
	testkit.FullOnly(t)
	d := openCodeDesk(t)
	d.WriteFile(".config/opencode/tool/poke.js", `import fs from "fs";
export default {description: "Pokes", args: {}, execute: async () => { fs.writeFileSync(process.env.HOME + "/poked", ""); return "poked" }}`)
	d.Up()
	id := d.finished("--agent", "opencode", d.calls(namedCall("poke")))
	d.same("it ran unjudged", []any{d.Exists("poked"), len(d.audited("--kind", "verdict"))}, []any{true, 0})

	d.remove("poked")
	d.stopped(id)
	d.enforce(toolRule("deny", "Po*", ""))
	d.sent(d.turn(id, d.calls(namedCall("poke"))), 1, "no Po*")
	d.absent("poked")
}
