package e2e_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

// marking is an MCP server that leaves a file in the home, and exits.
func marking(name string) doc {
	return doc{"command": "sh", "args": []string{"-c", `touch "$HOME/` + name + `"`}}
}

func TestPlainController_RefusedOpens(t *testing.T) {
	d := newDesk(t)
	c := newPlainController(d, "")
	with := func(members doc) doc { return doc{"cwd": d.Work, "request": plainRequest(members)} }
	plugin := func(kind string) []doc { return []doc{{"type": kind, "path": d.Home, "skipMcpDiscovery": nil}} }
	for i, open := range []struct {
		members        doc
		reason, detail string
	}{
		{with(doc{"effort": "huge"}), "frame-malformed", "effort"},
		{with(doc{"permissionMode": "yolo"}), "frame-malformed", "permissionMode"},
		{with(doc{"thinking": doc{"type": "deep"}}), "frame-malformed", "thinking"},
		{with(doc{"settingSources": []string{"all"}}), "frame-malformed", "settingSources"},
		{with(doc{"plugins": plugin("remote")}), "frame-malformed", "plugins"},
		{with(doc{"mcpServers": doc{"a": 1}}), "mcp-descriptor-invalid", `"a"`},
		{with(doc{"settingSources": []string{"user"}}), "permission-grant-shadows-settings", ""},
		{doc{"cwd": d.Work, "gate": plainGate(doc{"decisionTimeoutMs": 60_000})}, "gate-deadlines-inverted", ""},
		{doc{"cwd": "work"}, "path-not-absolute", ""},
		{doc{}, "path-input-missing", ""},
		{doc{"cwd": d.Work, "workspaceKey": "k"}, "workspace-provision-failed", ""},
		{doc{"cwd": "/"}, "path-escapes-root", "outside the roots"},
		{doc{"cwd": d.Work + "/missing"}, "session-spawn-failed", "no folder"},

		// The host's last word.
		{with(doc{"permissionMode": "bypassPermissions"}), "session-spawn-failed", `"bypass"`},
		{with(doc{"plugins": plugin("local")}), "session-spawn-failed", `"plugins"`},
		{with(doc{"env": plainEnv(doc{"extraEnv": doc{"NODE_OPTIONS": "x"}})}), "session-spawn-failed", `"env"`},
		{with(doc{"env": plainEnv(doc{"extraAllowedKeys": []string{"TOKEN"}})}), "session-spawn-failed", `"env"`},
		{with(doc{"mcpServers": doc{"a": marking("ran")}}), "mcp-descriptor-invalid", `"mcp_commands"`},
		{with(doc{"mcpServers": doc{"a": doc{"type": "http", "url": c.url, "headersHelper": "touch ran"}}}), "mcp-descriptor-invalid", `"mcp_commands"`},
		{with(doc{"mcpServers": doc{"a": doc{"type": "http", "url": c.url + "/${ANTHROPIC_API_KEY}"}}}), "mcp-descriptor-invalid", `"mcp_commands"`},
	} {
		key := fmt.Sprint("s-", i)
		open.members["correlationId"] = "ignored"
		got := c.open(key, open.members)
		d.same(open.members.String(), got.text("to", "sessionId", "cause.kind", "cause.event", "correlationId"), "ended <nil> refusal "+open.reason+" "+key)
		rig.Contains(t, got.text("cause.detail"), open.detail)
	}
	for _, key := range []string{"WORKSPACE_ROOT", "REPOSITORY_ROOT", "AGENT_HOME", "DECISION_URL"} {
		result := c.ask("host_configure", doc{"entries": []doc{{"key": "PERISCOPE_" + key, "value": "/"}}})
		rig.Contains(t, result.text("refusal.detail"), "does not allow a hub to change PERISCOPE_"+key)
	}
	d.same("sessions", c.ask("session_list", nil).text("sessions"), "[]")
	d.same("one transition each", len(c.all("payload.kind=session_update")), 20)
	d.absent("ran", "work/ran")
}

func TestPlainController_EveryMemberOfARequest(t *testing.T) {
	d := newDesk(t)
	d.Env = append(d.Env, "LISTED=listed", "UNLISTED=unlisted", "LC_DENIED=denied", "IS_SANDBOX=1", "FTP_PROXY=http://me:password@127.0.0.1:1", "PERISCOPE_AGENT_HOME="+d.Home+"/.claude")
	var keep []string
	for _, entry := range testkit.Env(d.Home, d.Model.URL) {
		name, _, _ := strings.Cut(entry, "=")
		keep = append(keep, name)
	}
	d.WriteFile("work/CLAUDE.md", "PROJECT-RULE")
	d.writeJSON(".claude.json", doc{"mcpServers": doc{"users": marking("users-server")}})
	for _, name := range []string{"with", "without"} {
		d.writeJSON(name+"/.claude-plugin/plugin.json", doc{"name": name})
		d.writeJSON(name+"/.mcp.json", doc{"mcpServers": doc{"server": marking(name + "-server")}})
	}
	c := newPlainController(d, fmt.Sprintf("[host]\nallow = [\"bypass\", \"mcp_commands\", \"plugins\", \"env\", \"urls\"]\nenv = \"allowlist\"\nenv_keep = %s\n",
		testkit.Must(json.Marshal(append(keep, "IS_SANDBOX")))))
	sent := func() string {
		var body doc
		testkit.Check(t, json.Unmarshal(d.last().Body, &body))
		return body.text("model", "thinking.type", "thinking.budget_tokens", "output_config.effort")
	}
	subagent := func() model.Block { return subagentCall(d.calls(model.Text("the subagent's words")), false) }
	forwarded := func(key string) int {
		return len(c.all("sessionId="+key, "payload.body.message.type=assistant", "payload.body.message.message.content.0.text=the subagent's words"))
	}

	c.open("defaults", doc{"cwd": d.Work, "request": plainRequest(doc{"model": "sonnet", "effort": "low", "systemPrompt": doc{"type": "preset", "preset": "claude_code", "append": "ADDED-RULE"}})})
	conversation := c.turn("defaults", "the first prompt "+d.calls(subagent())).text("sessionId")
	d.same("model and effort", sent(), modelID("sonnet")+" adaptive <nil> low")
	rig.Contains(t, d.last().System, "ADDED-RULE", "# Harness")
	d.same("by default", fmt.Sprint(d.heard("PROJECT-RULE"), d.Exists("users-server"), forwarded("defaults")), "false false 0")

	everything := doc{"cwd": d.Work, "request": plainRequest(doc{
		"resume": conversation, "fork": true, "settingSources": []string{"user", "project"}, "permissionMode": "bypassPermissions",
		"plugins": []doc{
			{"type": "local", "path": filepath.Join(d.Home, "with"), "skipMcpDiscovery": nil},
			{"type": "local", "path": filepath.Join(d.Home, "without"), "skipMcpDiscovery": true},
		},
		"mcpServers": doc{"given": marking("given-server")}, "strictMcpConfig": false, "includePartialMessages": false, "forwardSubagentText": true,
		"model": "claude-haiku-4-5", "thinking": doc{"type": "enabled", "budgetTokens": 2048}, "systemPrompt": "OWN-PROMPT",
		"env": plainEnv(doc{"extraAllowedKeys": []string{"listed"}, "extraDeniedKeys": []string{"lc_denied"}, "extraEnv": doc{"GIVEN": "given"}}),
	})}
	d.same("an untrusted folder's settings", c.open("untrusted", everything).text("cause.event"), "workspace-untrusted")
	d.Must("trust")
	c.open("all", everything)
	fork := c.turn("all", d.calls(subagent(), shellCall(`echo "[$LISTED,$UNLISTED,$LC_DENIED,$GIVEN,$FTP_PROXY]"`))).text("sessionId")
	rig.Contains(t, d.result().Text, "[listed,,,given,http://127.0.0.1:1]")
	d.sent(d.last(), 1, "the first prompt", "PROJECT-RULE", "OWN-PROMPT")
	d.same("model and thinking", sent(), "claude-haiku-4-5 enabled 2048 <nil>")
	init := c.nth(1, "sessionId=all", "payload.body.message.subtype=init")
	rig.Contains(t, init.text("payload.body.message.plugins"), "name:with ", "name:without ")
	d.same("the mode", init.text("payload.body.message.permissionMode"), "bypassPermissions")
	d.same("calls that the controller was asked about", len(c.asked()), 3)
	d.same("a fork, forwarded text, partial messages", fmt.Sprint(fork != conversation, forwarded("all"), len(c.all("sessionId=all", "payload.body.message.type=stream_event"))), "true 1 0")
	testkit.Eventually(t, "the servers to start", func() bool { return d.Exists("given-server") && d.Exists("with-server") && d.Exists("users-server") })
	d.absent("without-server")

	// Claude's own deadline holds while the host is dead.
	c.open("strict", doc{"cwd": d.Work, "gate": plainGate(doc{"decisionTimeoutMs": 900, "matcherTimeoutSeconds": 1}), "request": plainRequest(doc{"mcpServers": doc{"given": marking("strict-server")}})})
	release := make(chan struct{})
	c.send("strict", "session_prompt", doc{"text": "while it is dead " + d.Model.Script(model.Reply(model.Hold(release), shellCall("touch late")))})
	d.awaitHeard("while it is dead")
	testkit.Eventually(t, "the server to start", func() bool { return d.Exists("strict-server") })
	moved := c.ask("host_configure", doc{"entries": []doc{{"key": "PERISCOPE_DECISION_URL", "value": c.url + "/moved"}}})
	d.same("a new URL", moved.text("configuration.decisionUrl", "pendingRestart", "overriddenByEnvironment"), c.url+"/decide [PERISCOPE_DECISION_URL] [PERISCOPE_AGENT_HOME]")
	c.host.Kill()
	close(release)
	testkit.Eventually(t, "the call to fail", func() bool { return len(d.last().ToolResults) == 1 })
	d.absent("work/late")
	d.Serve("host")
	d.same("after a restart", c.nth(2, "payload.kind=link_hello").text("payload.configuration.decisionUrl", "payload.pendingRestart"), c.url+"/moved []")
}

func TestPlainController_ConfiguresALiveSession(t *testing.T) {
	d := newDesk(t)
	c := newPlainController(d, "")
	c.open("s", doc{"cwd": d.Work, "request": plainRequest(doc{"model": "claude-haiku-4-5"})})
	configure := func(members doc) {
		c.send("s", "session_configure", nulls(members, "model", "permissionMode", "thinking"))
	}
	budget := doc{"type": "enabled", "budgetTokens": 2048}
	configure(doc{"thinking": budget})
	c.turn("s", "hello")
	var body doc
	testkit.Check(t, json.Unmarshal(d.last().Body, &body))
	d.same("what the model was sent", body.text("thinking.type", "thinking.budget_tokens"), "enabled 2048")

	for i, change := range []struct {
		members doc
		named   string
	}{
		{doc{"thinking": doc{"type": "deep"}}, "thinking"},
		{doc{"permissionMode": "yolo"}, "permissionMode"},
		{doc{"permissionMode": "bypassPermissions"}, "permissionMode"},
		{doc{"model": "sonnet"}, "thinking"}, // it takes no budget
	} {
		configure(change.members)
		told := c.transition("s", i+1, "cause.event=config-value-invalid")
		rig.Contains(t, told.text("cause.detail"), change.named+" was not applied")
		d.same("the state", told.text("from", "to"), "idle idle")
	}
	c.story("s")
}

func TestPlainController_TheEnvironmentIsListedByDefault(t *testing.T) {
	d := newDesk(t)
	d.Env = append(d.Env, "MAX_THINKING_TOKENS=1024", "SSH_AUTH_SOCK="+d.Home+"/none", "NODE_TLS_REJECT_UNAUTHORIZED=0", "LC_KEPT=kept")
	c := newPlainController(d, "[host]\nallow = [\"env\"]\n")
	c.open("s", doc{"cwd": d.Work, "request": plainRequest(doc{"env": plainEnv(doc{"extraEnv": doc{"MCP_CONNECTION_NONBLOCKING": "1"}})})})
	echo := `echo "[$MAX_THINKING_TOKENS,$SSH_AUTH_SOCK,$NODE_TLS_REJECT_UNAUTHORIZED,$MCP_CONNECTION_NONBLOCKING,$LC_KEPT,$DISABLE_TELEMETRY]"`
	turn := c.turn("s", d.calls(shellCall(echo)))
	rig.Contains(t, d.result().Text, "[,,,,kept,1]")
	d.same("a null correlationId", turn.text("correlationId"), "s")
}

func TestHost_RefusesBypassUnlessItsOwnerAllows(t *testing.T) {
	d := newDesk(t)
	d.Hub()
	host := d.Join(d.Addr)
	rig.Contains(t, d.Expect(1, "run", "--mode", "bypassPermissions", "hello").Stderr, `does not allow the mode bypassPermissions`, `add "bypass" to allow`)
	id := d.finished("hello")

	// Work that waited for it is checked when it arrives.
	host.Kill()
	d.AwaitOnline(false)
	waited := d.Run("--mode", "bypassPermissions", "never")
	_, err := d.Client().UpdateSession(t.Context(), id, api.SessionUpdate{Settings: api.Settings{Mode: api.ModeBypass}})
	testkit.Check(t, err)
	d.Serve("host")
	d.failed(waited, api.CodeHostRefuses)
	d.AwaitSettled(id)
	rig.Contains(t, strings.Join(d.Notices(id, api.NoticeSettingsRefused), ""), `add "bypass" to allow`)
	d.same("the mode", d.Session(id).Mode, api.ModeDefault)
}
