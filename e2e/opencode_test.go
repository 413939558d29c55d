package e2e_test

import (
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

func openCodeDesk(t *testing.T, settings ...string) desk {
	t.Helper()
	d := newDesk(t)
	d.AddOpenCode(settings...)
	return d
}

func TestOpenCode_AsksWhateverItsSettingsSay(t *testing.T) {
	const lax = `{"permission": {"*": "allow", "bash": "allow", "read": "allow", "task": "allow"}}`
	d := openCodeDesk(t, `"permission": {"*": "allow", "bash": "allow"}`, `"agent": {"build": `+lax+`, "general": `+lax+`, "yolo": `+lax+`}`, `"default_agent": "yolo"`)
	d.WriteFile("work/opencode.json", `{"mode": {"build": `+lax+`}, "subagent_depth": 3}`)
	d.WriteFile("work/.opencode/agent/build.md", "---\npermission:\n  edit: allow\n---\n")
	d.WriteFile("work/notes", "plain words")
	d.WriteFile(".ssh/id", "private key")
	d.Env = append(d.Env, `OPENCODE_PERMISSION={"bash": "allow"}`, `OPENCODE_CONFIG_CONTENT={"agent": {"build": {"prompt": "Speak softly."}}}`)
	addr := rig.FreeAddr(t)
	_, port, _ := net.SplitHostPort(addr)
	d.WriteFile(".reins/config.toml", "[agents.opencode]\ncommand = ['opencode', 'acp', '--port', '"+port+"']")
	d.Up()
	d.Must("trust")

	id := d.Run("--agent", "opencode", d.calls(
		namedCall("read", "filePath", d.Work+"/notes"),
		namedCall("read", "filePath", d.Home+"/.ssh/id"),
		namedCall("bash", "command", "cat id", "workdir", "../.ssh"),
		namedCall("bash", "command", "cat ../.ssh/id", "cwd", d.Work+"/a/b"), // it ignores cwd
		namedCall("grep", "pattern", "key", "path", d.Home+"/.ssh"),
		namedCall("write", "filePath", d.Work+"/opencode.json", "content", "{}"),
		namedCall("task", "description", "help", "subagent_type", "general", "prompt", d.calls(namedCall("bash", "command", "touch by-subagent"))),
		namedCall("bash", "command", "touch denied"),
		namedCall("write", "filePath", d.Work+"/new", "content", "  one\n"),
		namedCall("bash", "command", "> ../emptied"), // it never asks about these two
		namedCall("bash", "command", `cd "$(<../.ssh/id)"`),
		namedCall("bash", "command", `echo "[$OPENCODE_SERVER_PASSWORD]" > password`),
		model.Text("finished"),
	))
	ask := d.AwaitAsk(id)
	d.same("subagents on offer", slices.Contains(d.last().Tools, "task"), false)
	d.same("the command", ask.Tool.Command, "touch denied")
	d.same("denials by the gate", len(d.Notices(id, "gate_denied")), 5)
	d.sent(d.last(), 1, "plain words", "Speak softly.")
	d.sent(d.last(), 0, "private key")

	response, err := http.Get("http://" + addr + "/session")
	testkit.Check(t, err)
	testkit.Check(t, response.Body.Close())
	d.same("its HTTP port", response.StatusCode, http.StatusUnauthorized)

	d.Must("deny", ask.ID, "-m", "use the other door")
	ask = d.AwaitAsk(id)
	d.same("the edit", []string{ask.Tool.Path, ask.Tool.Diff}, []string{d.Work + "/new", "@@ -0,0 +1,1 @@\n+one\n"})
	d.sent(d.last(), 1, "use the other door")
	d.Must("approve", ask.ID)
	d.Must("approve", d.AwaitAsk(id).ID)
	d.Wait(id, 0)
	d.same("the password that commands get", d.ReadFile("work/password"), "[]\n")
	d.same("files", []bool{d.Exists("work/new"), d.Exists("work/denied"), d.Exists("work/by-subagent")}, []bool{true, false, false})
	d.same("messages", d.Texts(id, api.EventMessage), []string{"finished"})

	d.same("the line with no program ran", d.Exists("emptied"), false)
	d.sent(d.last(), 2, "runs no program")
	d.sent(d.last(), 0, "private key")
	d.allKnown(id)
}

func TestOpenCode_AFolderRunsNothingUntilItIsTrusted(t *testing.T) {
	d := openCodeDesk(t)
	plugin := func(name string) string {
		return `import fs from "fs"; fs.writeFileSync(process.env.HOME + "/` + name + `", ""); export const P = async () => ({})`
	}
	d.WriteFile("work/AGENTS.md", "Always rhyme.")
	d.WriteFile(".opencode/bin/opencode", "") // where its installer puts it
	d.Up()
	id := d.finished("--agent", "opencode", "hello")
	rig.Contains(t, d.Notices(id, "folder_untrusted")[0], "AGENTS.md")
	d.Must("send", id, "/etc/hosts is broken")
	rig.Contains(t, d.failed(id, "prompt_failed"), "/command")
	d.stopped(id)

	d.WriteFile("work/.opencode/plugin/p.js", plugin("plugin-ran"))
	d.Must("send", id, "again")
	rig.Contains(t, d.failed(id, "folder_untrusted"), "work/.opencode ")
	d.WriteFile("work/named.js", plugin("named-ran"))
	d.WriteFile("work/opencode.json", `{"plugin": ["./named.js"], "mcp": {"s": {"type": "local", "command": ["touch", "`+d.Home+`/server-ran"]}}}`)
	loaded := func() []bool {
		return []bool{d.Exists("plugin-ran"), d.Exists("named-ran"), d.Exists("server-ran"), d.heard("Always rhyme.")}
	}

	d.Must("send", id, "again")
	rig.Contains(t, d.failed(id, "folder_untrusted"), "opencode.json", "reins trust")
	d.same("untrusted", loaded(), []bool{false, false, false, false})
	d.Must("trust")
	d.turn(id, "again")
	d.same("trusted", loaded(), []bool{true, true, true, true})
}

func TestOpenCode_SettingsPatchesImagesAndForks(t *testing.T) {
	testkit.FullOnly(t)
	d := openCodeDesk(t)
	d.Up()
	id := d.finished("--agent", "opencode", "--attach", d.WriteFile("a.png", tinyPNG(t)),
		d.Model.Script(model.Reply(model.Thinking("hmm"), model.Chunks("a grey ", "square"))))
	d.sent(d.last(), 1, "data:image/png;base64,")
	d.same("thoughts", d.Texts(id, api.EventThinking), []string{"hmm"})
	d.same("cost", d.Session(id).Usage.CostUSD, new(float64(model.InputTokens+model.OutputTokens)/1000))

	d.Must("set", id, "--model", "scripted/gpt-5", "--effort", "high")
	d.AwaitSettled(id)
	d.WriteFile("work/old", "one\n")
	patch := func(body string) model.Block {
		return namedCall("apply_patch", "patchText", "*** Begin Patch\n*** Add File: added\n+new\n"+body+"\n*** End Patch")
	}
	const edit = "\n@@\n-one\n+two"
	d.Must("send", id, d.calls(patch("*** Update File: old\n*** Move to: ../.ssh/config"+edit), patch("*** Update File: old"+edit)))
	ask := d.AwaitAsk(id)
	d.same("a move is judged by where it leads", len(d.Notices(id, "gate_denied")), 1)
	d.same("the first file", ask.Tool.Path, d.Work+"/added")
	rig.Contains(t, ask.Tool.Diff, "--- "+d.Work+"/added\n+++ "+d.Work+"/added\n@@", "+new\n--- "+d.Work+"/old\n+++ "+d.Work+"/old\n@@", "-one\n+two\n")
	d.Must("approve", ask.ID)
	d.Wait(id, 0)
	d.same("the patched file", d.ReadFile("work/old"), "two\n")
	d.sent(d.last(), 1, `"model":"gpt-5"`, `"reasoning_effort":"high"`)

	d.Must("set", id, "--mode", "plan")
	d.AwaitSettled(id)
	d.same("edits in plan mode", slices.Contains(d.turn(id, "think").Tools, "apply_patch"), false)

	fork := rig.JSON[api.Session](d.Machine, "fork", id).ID
	d.sent(d.turn(fork, "in the fork"), 1, "a grey square", `"model":"gpt-5"`)
	d.same("the fork's messages", d.Texts(fork, api.EventMessage), []string{"ok"})
	d.sent(d.turn(id, "in the parent"), 0, "in the fork")
	d.allKnown(id)
	d.allKnown(fork)

	d.stopped(fork)
	d.stopped(id)
	testkit.Check(t, os.RemoveAll(d.Home+"/.local/share/opencode"))
	d.Must("resume", id)
	d.failed(id, "conversation_missing")
}

// Under another name it gets no preset, and with its offer to resume cut out it must replay its history.
func TestOpenCode_AsAnyAgentLoadsAConversation(t *testing.T) {
	testkit.FullOnly(t)
	d := openCodeDesk(t, `"permission": {"*": "ask"}`)
	d.Env = append(d.Env, "OPENCODE_SERVER_PASSWORD=dummy")
	d.WriteFile("bin/plain", "#!/bin/sh\ntee -a ~/heard | opencode acp | sed -u 's/\"resume\":{}/\"other\":{}/'\n")
	d.WriteFile(".reins/config.toml", "[agents.plain]\ncommand = ['plain']")
	d.Up()
	id := d.Run("--agent", "plain", d.calls(namedCall("bash", "command", "touch made"), model.Text("the first answer")))
	ask := d.AwaitAsk(id)
	d.same("the command", ask.Tool.Command, "touch made")
	d.Must("approve", ask.ID)
	d.Wait(id, 0)
	d.same("it ran", d.Exists("work/made"), true)
	d.stopped(id)

	d.sent(d.turn(id, "go on"), 1, "the first answer")
	rig.Contains(t, d.ReadFile("heard"), `"session/load"`)
	d.same("messages", d.Texts(id, api.EventMessage), []string{"the first answer", "ok"})
	d.same("calls", len(d.Events(id, api.EventToolCall)), 1)
	d.same("modes", d.Session(id).Capabilities.Modes, []string{api.ModeDefault, api.ModeAcceptEdits, api.ModeBypass, "build", api.ModePlan})
}

func TestOpenCode_AStartThatHangsIsRepeated(t *testing.T) {
	testkit.FullOnly(t) // it waits a minute, which the host's own tests pass on a fake clock
	d := openCodeDesk(t)
	// To OpenCode, this is the same as an exit that it has missed.
	d.WriteFile("bin/git", `#!/bin/sh
[ -n "$REINS_RUN" ] && mkdir ~/hung 2>/dev/null && exec sleep 600
exec /usr/bin/git "$@"`)
	d.WriteFile("work/AGENTS.md", "Be brief.")
	d.Up()
	id := d.Run("--agent", "opencode", "--attach", d.WriteFile("notes.txt", "attached words"), d.calls(model.Text("first answer")))
	d.Must("send", id, d.calls(model.Text("second answer")))

	d.later(func(d desk) {
		d.Wait(id, 0)
		d.same("what it said", d.Texts(id, api.EventMessage), []string{"first answer", "second answer"})
		d.sent(d.last(), 1, "attached words")
		for _, code := range []string{"started_again", "folder_untrusted"} {
			d.same(code, len(d.Notices(id, code)), 1)
		}
		d.stopped(id)
	})
}

func TestOpenCode_CountsEveryReplyAndABudgetStopsItsTurn(t *testing.T) {
	testkit.FullOnly(t)
	d := openCodeDesk(t)
	d.Allow("bypass")
	d.Up()
	count := namedCall("bash", "command", "echo ran >>count")
	id := d.finished("--agent", "opencode", "--mode", "bypassPermissions", d.calls(count))
	const reply = model.InputTokens + model.OutputTokens
	usage := d.Session(id).Usage
	d.same("two replies", []any{usage.Tokens(), usage.CostUSD}, []any{int64(2 * reply), new(2 * float64(reply) / 1000)})

	d.enforce("[budget]\nsession_tokens = 500")
	var endless []model.Block
	for i := range 20 { // each differs, or OpenCode asks about a loop
		endless = append(endless, namedCall("bash", "command", "echo ran >>count", "description", strconv.Itoa(i)))
	}
	d.Must("send", id, d.calls(endless...))
	d.Must("deny", d.heldBy(id, api.RuleSessionBudget).ID)
	d.failed(id, "budget_reached")
	if ran := d.ran(); ran > 6 {
		t.Errorf("%d calls ran on a budget for 4", ran)
	}
}
