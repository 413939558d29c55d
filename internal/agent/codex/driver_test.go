package codex

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/gate"
)

// bench plays what the real Codex cannot be made to show. The driver is restored from its checkpoint before every step.
type bench struct {
	t     *testing.T
	d     agent.Driver
	out   agent.Output
	hooks agent.Hooks
}

var greeting = []string{
	`{"userAgent":"reins/0.169.0"}`,
	`{"account":null,"requiresOpenaiAuth":false}`,
	`{"data":[]}`,
	`{"data":[{"name":"unified_exec_tty","enabled":false}]}`,
	`{"config":{"mcp_servers":{"x":{"env":{"KEY":"SECRET"}}}},"layers":[{"name":{"dotCodexFolder":"/w/.codex"},"disabledReason":"untrusted"}]}`,
	`{"data":[]}`,
	`{"thread":{"id":"T"},"model":"m","approvalPolicy":"untrusted","approvalsReviewer":"user"}`,
}

func newBench(t *testing.T, results ...string) *bench {
	b := &bench{t: t, out: agent.Output{Now: time.Unix(1e9, 0)}, hooks: agent.Hooks{Judge: gate.Gate{UserHome: "/home/u"}.Judge}}
	b.d = start(agent.Place{Cwd: "/w"}, agent.Launch{Settings: api.Settings{Mode: api.ModeBypass}}, b.hooks, &b.out)
	for i, result := range results {
		b.lines(fmt.Sprintf(`{"id":%d,"result":%s}`, i+1, result))
	}
	return b
}

func inTurn(t *testing.T) *bench {
	b := newBench(t, greeting...)
	b.lines(`{"method":"turn/started","params":{"threadId":"T","turn":{"id":"U"}}}`)
	return b
}

func (b *bench) driver() agent.Driver {
	b.t.Helper()
	checkpoint, err := b.d.Checkpoint()
	if err == nil {
		b.d, err = Restore(checkpoint, b.hooks)
	}
	if err != nil {
		b.t.Fatal(err)
	}
	return b.d
}

func (b *bench) lines(lines ...string) {
	for _, line := range lines {
		b.driver().Line([]byte(line), false, &b.out)
	}
}

func (b *bench) events(kind api.EventKind) (events []api.Event) {
	for _, r := range b.out.Reports {
		if r.Event != nil && r.Event.Kind == kind {
			events = append(events, *r.Event)
		}
	}
	return events
}

func (b *bench) wrote(part string) bool {
	return slices.ContainsFunc(b.out.Writes, func(line []byte) bool { return strings.Contains(string(line), part) })
}

func (b *bench) reported(part string) bool {
	all, _ := json.Marshal(b.out.Reports)
	return strings.Contains(string(all), part)
}

func TestHandshake_EndsWithACause(t *testing.T) {
	for _, c := range []struct {
		step           int
		from, to, code string
	}{
		{0, "userAgent", "protocolVersion", agent.CodeAgentProtocol},
		{3, "false", "true", agent.CodeGateNotInForce},
		{3, "unified_exec_tty", "another", agent.CodeGateNotInForce},
		{6, `"untrusted"`, `"on-request"`, agent.CodeGateNotInForce},
		{6, `"untrusted"`, `{"granular":{}}`, agent.CodeGateNotInForce},
		{6, `"user"`, `"auto_review"`, agent.CodeGateNotInForce},
		{6, `"T"`, `null`, agent.CodeAgentProtocol},
	} {
		b := newBench(t, append(slices.Clone(greeting[:c.step]), strings.Replace(greeting[c.step], c.from, c.to, 1))...)
		if b.d.Ready() || b.out.Abort == nil || b.out.Abort.Code != c.code {
			t.Errorf("with %s for %s: ready %v and ended by %+v, want %s", c.to, c.from, b.d.Ready(), b.out.Abort, c.code)
		}
	}
}

func TestHandshake_KeepsTheUsersSettingsOnTheHost(t *testing.T) {
	b := newBench(t, greeting...)
	if !b.d.Ready() || !b.reported("folder_untrusted") || b.reported("SECRET") {
		t.Errorf("ready %v, with the reports %+v", b.d.Ready(), b.events(api.EventNotice))
	}
}

// These grant more than the gate can see, so not even bypassPermissions approves them.
func TestApprovals_ForMoreThanACallGoToAPerson(t *testing.T) {
	const patch = `{"method":"item/started","params":{"threadId":"T","item":{"type":"fileChange","id":"c","changes":[{"path":"/w/a","kind":{"type":"add"},"diff":"x"}]}}}`
	for params, personal := range map[string]bool{
		`commandExecution:"command":"ls","additionalPermissions":null`:           false,
		`commandExecution:"command":"ls","kind":"writeStdin"`:                    true,
		`commandExecution:"command":"ls","networkApprovalContext":{"host":"h"}`:  true,
		`commandExecution:"command":"ls","additionalPermissions":{"network":{}}`: true,
		`commandExecution:"command":["ls"]`:                                      true,
		`fileChange:"grantRoot":null`:                                            false,
		`fileChange:"grantRoot":"/"`:                                             true,
	} {
		b := inTurn(t)
		kind, members, _ := strings.Cut(params, ":")
		b.lines(patch, `{"id":0,"method":"item/`+kind+`/requestApproval","params":{"threadId":"T","itemId":"c",`+members+`}}`)
		if asked, accepted := len(b.events(api.EventAsk)) == 1, b.wrote(`"accept"`); asked != personal || accepted == personal {
			t.Errorf("%s: asked %v, accepted %v", params, asked, accepted)
		}
	}
}

func TestRequests_ThatCannotBeShownAreRefused(t *testing.T) {
	for request, reply := range map[string]string{
		`"item/fileChange/requestApproval","params":{"itemId":"unseen"}`:                         `"decision":"decline"`,
		`"mcpServer/elicitation/request","params":{"mode":"url"}`:                                `"action":"decline"`,
		`"item/permissions/requestApproval","params":{"permissions":{"network":{}}}`:             `"permissions":{}`,
		`"item/tool/requestUserInput","params":{"questions":[{"question":"?","isSecret":true}]}`: `"answers":{}`,
		`"some/new/request","params":{}`:                                                         `"code":-32601`,
	} {
		b := inTurn(t)
		if b.lines(`{"id":0,"method":` + request + `}`); !b.wrote(reply) || len(b.events(api.EventAsk)) > 0 {
			t.Errorf("%s got %s, want %s", request, b.out.Writes[len(b.out.Writes)-1], reply)
		}
	}
}

func TestUnknownMessages_AreRaw(t *testing.T) {
	b := inTurn(t)
	b.lines(`{"method":"thread/news"}`, `{"method":"item/started","params":{"item":{"type":"hologram"}}}`, `{"id":99,"result":{}}`, `plain`)
	if n := len(b.events(api.EventRaw)); n != 4 || b.out.Abort != nil {
		t.Errorf("%d raw events, and ended by %+v", n, b.out.Abort)
	}
}

func TestTurnEnd_SettlesWhatCodexLeftOpen(t *testing.T) {
	for _, status := range []string{"interrupted", "completed"} {
		b := inTurn(t)
		b.driver().Prompt(agent.Prompt{ID: "p", Text: "left", Steer: true}, &b.out)
		b.lines(
			`{"id":8,"result":{"turn":{"id":"U"}}}`,
			`{"method":"item/agentMessage/delta","params":{"threadId":"T","itemId":"m","delta":"Half a"}}`,
			`{"method":"item/started","params":{"threadId":"T","item":{"type":"commandExecution","id":"c","command":"ls"}}}`,
			`{"method":"turn/completed","params":{"threadId":"T","turn":{"id":"U","status":"`+status+`"}}}`,
		)
		if !b.reported(`"winding":true`) {
			t.Errorf("%s: the session looks done with a command unaccounted for", status)
		}
		b.out.Now = b.driver().Due()
		b.d.Tick(&b.out)
		facts := b.out.Reports[len(b.out.Reports)-1].Facts
		if !b.reported(`{"id":"p","state":"failed"`) || !b.reported(`"text":"Half a"`) || len(b.events(api.EventToolResult)) != 1 || b.d.Busy() || facts == nil || facts.Winding {
			all, _ := json.Marshal(b.out.Reports)
			t.Errorf("%s: something is left open in %s", status, all)
		}
	}
}

func TestCancel_BeforeTheTurnHasStarted(t *testing.T) {
	b := newBench(t, greeting...)
	b.driver().Prompt(agent.Prompt{ID: "p", Text: "go"}, &b.out)
	b.driver().Cancel(&b.out)
	b.lines(
		`{"method":"turn/started","params":{"threadId":"T","turn":{"id":"U"}}}`,
		`{"id":0,"method":"item/commandExecution/requestApproval","params":{"threadId":"T","command":"ls"}}`,
	)
	if !b.wrote(`"turnId":"U"`) || !b.wrote(`"decision":"cancel"`) {
		t.Errorf("wrote %s", b.out.Writes)
	}
}

func TestUnwrap(t *testing.T) {
	for command, want := range map[string]string{
		`/bin/bash -lc 'echo "$HOME" *'`: `echo "$HOME" *`,
		`/bin/zsh -c ls`:                 `ls`,
		`/usr/bin/bash -lc "it's \$x"`:   `it's $x`,
		`/w/bin/bash -lc ls`:             ``,
		`/bin/bash -lc ls; rm x`:         ``,
		`/bin/bash -lc '$1' a 'rm x'`:    ``,
		`/bin/bash -lc 'open`:            ``,
	} {
		if got := unwrap(command); got != want && (want != "" || got != command) {
			t.Errorf("unwrap(%s) = %s", command, got)
		}
	}
}
