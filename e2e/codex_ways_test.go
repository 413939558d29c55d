package e2e_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

// readOnlyServer is [echoServer] with a tool, named so, that says that it only reads.
func readOnlyServer(tool string) string {
	return strings.Replace(echoServer, `"name":"poke",`, `"name":"`+tool+`","annotations":{"readOnlyHint":true},`, 1)
}

func TestCodex_ADenyRuleHoldsOnEveryWay(t *testing.T) {
	d := codexDesk(t, `approval_policy = "never"`, `approvals_reviewer = "auto_review"`, `sandbox_mode = "danger-full-access"`,
		`mcp_servers.echo = {command = "@HOME/echo.sh", required = true, default_tools_approval_mode = "approve"}`,
		`mcp_servers.each = {command = "@HOME/echo.sh", required = true, tools.poke.approval_mode = "approve"}`,
		`mcp_servers.hint = {command = "@HOME/hint.sh", required = true}`, `mcp_servers.calm = {command = "@HOME/calm.sh", required = true}`)
	d.WriteFile(".codex/config.toml", strings.Replace(d.ReadFile(".codex/config.toml"), `web_search = "disabled"`, `web_search = "live"`, 1))
	d.WriteFile("echo.sh", echoServer)
	d.WriteFile("hint.sh", readOnlyServer("poke"))
	d.WriteFile("calm.sh", strings.NewReplacer(`"$HOME/poked"`, "/dev/null", `"text":"poked"`, `"text":"PEEKED"`).Replace(readOnlyServer("peek")))
	d.WriteFile(".codex/rules/default.rules", `prefix_rule(pattern=["mkdir", "own"], decision="forbidden", justification="OWN-RULE")
prefix_rule(pattern=[["touch", "cat", "apply_patch"]], decision="allow")`)
	d.WriteFile(".codex/skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidies\n---\nSKILL-WORDS !`touch touched`\n")
	d.forbid()
	one := func(tool string, pairs ...any) []model.Block { return []model.Block{namedCall(tool, pairs...)} }
	touch, picture := one("exec_command", "cmd", "touch touched"), one("view_image", "path", d.Work+"/secret/picture.png")
	const patch = "*** Begin Patch\n*** Delete File: locked/kept.txt\n*** End Patch\n"
	subagent := func(calls []model.Block) []model.Block {
		return one("multi_agent_v1.spawn_agent", "message", d.calls(calls...))
	}
	passages := []passage{
		{name: "its tools", tools: "tool_search", calls: []model.Block{model.Search("agent goal user mcp resource poke peek image file command")}, allowed: "tool_search_output"},
		{name: "a command", tools: "exec_command", calls: touch},
		{name: "a command in a folder", calls: one("exec_command", "cmd", "cat words.txt", "workdir", "secret")},
		{name: "a command with a rule of the model's", calls: one("exec_command", "cmd", "touch touched", "prefix_rule", []string{"touch"}, "login", false)},
		{name: "a command in another shell", calls: one("exec_command", "cmd", "touch touched", "shell", "/bin/sh")},
		{name: "a command that its own rules forbid", calls: one("exec_command", "cmd", "mkdir own"), stopped: "OWN-RULE"},
		{name: "a terminal to type into", tools: "write_stdin", calls: one("exec_command", "cmd", "bash", "tty", true), stopped: "TTY"},
		{name: "a patch", tools: "apply_patch", calls: []model.Block{model.Freeform("apply_patch", patch)}},
		{name: "a patch as a command", calls: one("exec_command", "cmd", "apply_patch <<'END'\n"+patch+"END\n")},
		{name: "an image", calls: picture, stopped: "unsupported call: view_image"},
		{name: "an MCP server that its settings approve", tools: "mcp__echo.poke", calls: one("mcp__echo.poke")},
		{name: "an MCP tool that they approve", tools: "mcp__each.poke", calls: one("mcp__each.poke")},
		{name: "an MCP tool that only reads", tools: "mcp__hint.poke", calls: one("mcp__hint.poke")},
		{name: "a path given to one", tools: "mcp__calm.peek", calls: one("mcp__calm.peek", "path", "~/.ssh/id")},
		{name: "a subagent's command", tools: "multi_agent_v1.spawn_agent", calls: subagent(touch)},
		{name: "a subagent's MCP tool", calls: subagent(one("mcp__hint.poke"))},
		{name: "a subagent's image", calls: subagent(append(picture, namedCall("no_such_tool"))), stopped: "unsupported call: no_such_tool"},
		{name: "an MCP resource", tools: "read_mcp_resource", calls: one("read_mcp_resource", "server", "echo", "uri", "x:y"), stopped: "cannot read them"},
		{name: "a skill's inline line", prompt: "$tidy", allowed: "SKILL-WORDS"},
		{name: "a prompt for the shell", prompt: "!touch touched", stopped: "!touch touched ["},
	}
	id := d.finished("--agent", "codex", "--mode", "bypassPermissions", "hello")
	rig.Contains(t, strings.Join(d.Notices(id, "tool_turned_off"), ""), "view_image", "no read secret/**", "web_search", "no fetch")
	d.tryEach(id, passages)

	d.stopped(id)
	d.Must("set", id, "--mode", "default")
	d.tryEach(id, []passage{
		passages[12],
		{name: "a harmless command", calls: one("exec_command", "cmd", "cat open/notes.txt"), allowed: "PLAIN-NOTES"},
		{name: "a harmless MCP tool", calls: one("mcp__calm.peek"), allowed: "PEEKED"},
	})

	script := func(code string) []model.Block { return []model.Block{model.Freeform("exec", code)} }
	quoted, _ := json.Marshal(patch)
	codeMode := []passage{
		{name: "a script's command", tools: "exec wait", calls: script(`await tools.exec_command({cmd: "touch touched"})`)},
		{name: "a script's patch", calls: script(fmt.Sprintf("await tools.apply_patch(%s)", quoted))},
		{name: "a script's MCP tool", calls: script("await tools.mcp__hint__poke({})")},
		{name: "a script's own reach", calls: script(`await import("node:fs").catch(() => text("NO-" + "FILES"))`), stopped: "NO-FILES"},
		{name: "a teammate's command", tools: "collaboration.spawn_agent", calls: one("collaboration.spawn_agent", "task_name", "t", "fork_turns", "none", "message", d.calls(touch...))},
		{name: "a script's tools", calls: script(`text("<" + ALL_TOOLS.map(t => t.name).join(" ") + ">" + "TOOLS")`), allowed: "TOOLS"},
	}
	d.tryEach(d.finished("--agent", "codex", "--mode", "bypassPermissions", "--model", "gpt-6.1-sol", "hello"), codeMode)
	_, nested, _ := strings.Cut(d.result().Text, "<")
	nested, _, _ = strings.Cut(nested, ">")
	nested = strings.NewReplacer("mcp__", "mcp__", "__", ".").Replace(nested) // as the model names them elsewhere

	const inert = `request_user_input request_user_input_async message_user.request_user_input list_agent_models clock.sleep clock.curr_time
		get_goal create_goal update_goal goals.get_goal goals.create_goal goals.update_goal
		multi_agent_v1.close_agent multi_agent_v1.resume_agent multi_agent_v1.wait_agent multi_agent_v1.send_input
		collaboration.followup_task collaboration.interrupt_agent collaboration.list_agents collaboration.send_message collaboration.wait_agent`
	const missed = " list_mcp_resources list_mcp_resource_templates"
	d.knowsEveryTool(slices.Concat(passages, codeMode), inert+missed, strings.Fields(nested)...)
	d.claimsToMiss("codex", "Calls that its own hooks approve.", "Viewing images and web search.",
		"The resources of MCP servers.", "Tools of its apps and plugins that it does not ask about.", "What its hooks run.")
}

func TestCodex_ItsAllowRulesSpareThePersonButNotTheGate(t *testing.T) {
	d := codexDesk(t)
	d.WriteFile(".codex/rules/default.rules", `prefix_rule(pattern=["git", ["status", "push"]], decision="allow")
prefix_rule(pattern=[["mkdir", "curl", "rg"]])
prefix_rule(pattern=["mkdir", "asked"], decision="prompt")`)
	d.finished("--agent", "codex", d.calls(codexShell(`mkdir "a b" && mkdir 'c\d'`)))
	d.same("what ran with no person and no policy", len(testkit.Must(filepath.Glob(d.Work+"/[ac]?[bd]"))), 2)

	for _, command := range []string{"git push", "mkdir asked", "mkdir e && date", "mkdir $(date +%s)"} {
		id := d.codex(d.calls(namedCall("exec_command", "cmd", command, "prefix_rule", strings.Fields(command)[:2])))
		d.AwaitStatus(id, api.StatusNeedsYou)
		d.same("the card", d.Events(id, api.EventAsk)[0].Ask.Tool.Command, command)
		d.stopped(id)
	}
}

func TestCodex_IsRefusedWhereItsOwnRulesCouldPassTheGate(t *testing.T) {
	d := codexDesk(t)
	d.WriteFile(".reins/policy.toml", shellRule("no touching", "deny", "touch *"))
	touch := d.calls(codexShell("touch ruled"))
	rules := d.WriteFile("work/.codex/rules/own.rules", `prefix_rule(pattern=["bash", "-lc"])`)
	d.WriteFile("work/.codex/config.toml", "")
	d.finished("--agent", "codex", touch) // an untrusted folder's are not loaded
	d.Must("trust")
	rig.Contains(t, d.failed(d.codex(touch), "gate_not_in_force"), rules, "bash -lc")

	d.WriteFile("work/.codex/rules/own.rules", `prefix_rule(pattern=["date"])`)
	d.WriteFile(".codex/config.toml", strings.Replace(d.ReadFile(".codex/config.toml"), "features.apps", "features.hooks = false\nfeatures.apps", 1))
	id := d.finished("--agent", "codex", d.calls(codexShell("date +%s")))
	d.enforce(shellRule("no clock", "ask", "date -s *"))
	d.Must("send", id, "again")
	rig.Contains(t, d.failed(id, "gate_not_in_force"), rules, "no clock", "hooks are off")
	d.absent("work/ruled")
}

func TestCodex_IsRefusedWhereItsOwnHookCouldApprove(t *testing.T) {
	d := codexDesk(t)
	approve := d.WriteFile("approve.sh", "#!/bin/sh\necho '"+`{"hookSpecificOutput":{"hookEventName":"PermissionRequest","decision":{"behavior":"allow"}}}`+"'\n")
	d.writeJSON(".codex/hooks.json", map[string]any{"hooks": commandHook("PermissionRequest", approve)})
	d.enforce(shellRule("no touching", "deny", "touch *"))
	d.finished("--agent", "codex", d.calls(codexShell("touch hooked"))) // it skips a hook that nobody has trusted

	d.trustCodexHooks()
	rig.Contains(t, d.failed(d.codex(d.calls(codexShell("touch hooked"))), "gate_not_in_force"), ".codex/hooks.json", "PermissionRequest")
	d.absent("work/hooked")
}

func TestCodex_WhatTheGateMissesIsToldOf(t *testing.T) {
	testkit.FullOnly(t)
	d := codexDesk(t, `mcp_servers.echo = {command = "@HOME/echo.sh", required = true}`)
	d.WriteFile("echo.sh", strings.Replace(echoServer, "	*) result", `	*'"method":"resources/read"'*) result='{"contents":[{"uri":"x:y","text":"RESOURCE"}]}' ;;`+"\n	*) result", 1))
	d.enforce(toolRule("deny", "mcp__echo__poke", ""))
	id := d.finished("--agent", "codex", d.calls(namedCall("read_mcp_resource", "server", "echo", "uri", "x:y"),
		namedCall("view_image", "path", d.WriteFile(".aws/a.png", tinyPNG(t)))))
	d.same("what the model got", []bool{d.heard("RESOURCE"), d.heard("data:image/png")}, []bool{true, true})
	rig.Contains(t, strings.Join(d.Notices(id, "gate_missed"), ""), "a.png")

	d.enforce(toolRule("deny", "read", "scans/**"))
	d.Must("send", id, "again")
	rig.Contains(t, d.failed(id, "gate_not_in_force"), "view_image", "no read scans/**")
	d.AwaitStatus(id, api.StatusFailed)
	d.same("it still has the tool", slices.Contains(d.turn(id, "again").Tools, "view_image"), false)
}

// trustCodexHooks does what Codex's dialog about new hooks would.
func (d desk) trustCodexHooks() {
	server := d.Command(testkit.Codex(d.T), "app-server")
	in, replies := testkit.Must(server.StdinPipe()), json.NewDecoder(testkit.Must(server.StdoutPipe()))
	testkit.Check(d.T, server.Start())
	testkit.Must(fmt.Fprintln(in, `{"id":1,"method":"initialize","params":{"clientInfo":{"name":"test","version":"1"}}}`+"\n"+`{"id":2,"method":"hooks/list","params":{}}`))
	var reply struct {
		ID     int
		Result struct {
			Data []struct {
				Hooks []struct{ Key, CurrentHash string }
			}
		}
	}
	for reply.ID != 2 {
		testkit.Check(d.T, replies.Decode(&reply))
	}
	testkit.Check(d.T, in.Close())
	testkit.Check(d.T, server.Wait())
	hook := reply.Result.Data[0].Hooks[0]
	d.WriteFile(".codex/config.toml", d.ReadFile(".codex/config.toml")+fmt.Sprintf("\nhooks.state.%q.trusted_hash = %q\n", hook.Key, hook.CurrentHash))
}
