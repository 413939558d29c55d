package acp

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/gate"
)

// hooks deny whatever names a secret, and leave the rest to the mode.
var hooks = agent.Hooks{
	Judge: func(c gate.Call) gate.Verdict {
		if strings.Contains(c.Command+strings.Join(c.Paths, " "), "secret") {
			return gate.Verdict{Action: gate.Deny, Reason: "Secret."}
		}
		return gate.Verdict{Action: gate.Agent}
	},
	Reach: func(c gate.Call) gate.Reach { return gate.Gate{UserHome: "/home/u"}.Reach(c, false) },
}

func result(id int, members string) string {
	return fmt.Sprintf(`{"id":%d,"result":{%s}}`, id, members)
}

func news(kind, members string) string {
	return `{"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"` + kind + `",` + members + `}}}`
}

func says(text string) string {
	return news("agent_message_chunk", `"content":{"type":"text","text":"`+text+`"}`)
}

func asks(call, members string) string {
	return `{"id":"r-` + call + `","method":"session/request_permission","params":{"toolCall":{"toolCallId":"` + call + `",` + members + `},"options":[` +
		`{"optionId":"ever","kind":"allow_always"},{"optionId":"yes","kind":"allow_once"},{"optionId":"no","kind":"reject_once"}]}}`
}

func status(call, status string) string {
	return news("tool_call_update", `"toolCallId":"`+call+`","status":"`+status+`"`)
}

const endTurn = `"stopReason":"end_turn"`

var (
	generic = Program("a", nil)
	opening = []string{result(1, `"protocolVersion":1`), result(2, `"sessionId":"s"`), "PROMPT"}
)

// run gives a driver lines and commands, and returns all that follows.
func run(t *testing.T, p agent.Program, launch agent.Launch, restore bool, story []string) *agent.Output {
	t.Helper()
	out := &agent.Output{Now: time.Unix(1, 0).UTC()}
	d := p.Start(agent.Place{Cwd: "/w"}, launch, hooks, out)
	for _, line := range story {
		switch command, rest, _ := strings.Cut(line, " "); command {
		case "PROMPT":
			d.Prompt(agent.Prompt{ID: "p", Text: "go"}, out)
		case "allow", "deny":
			d.Answer(rest, api.Answer{Decision: api.Decision(command), Message: "Not now."}, out)
		case "CANCEL":
			d.Cancel(out)
		case "MODE":
			d.Configure(api.Settings{Mode: rest}, out)
		case "WAIT":
			out.Now = d.Due()
			d.Tick(out)
		default:
			d.Line([]byte(line), false, out)
		}
		if restore {
			checkpoint, err := d.Checkpoint()
			if err == nil {
				d, err = Restore(checkpoint, hooks)
			}
			if err != nil || len(checkpoint) > 3*maxKept {
				t.Fatalf("after %.100s: a checkpoint of %d bytes, %v", line, len(checkpoint), err)
			}
		}
	}
	return out
}

// play runs a story twice, once with a restore between every two lines, and wants no difference.
func play(t *testing.T, p agent.Program, launch agent.Launch, story ...string) *agent.Output {
	t.Helper()
	out := run(t, p, launch, false, story)
	plain, _ := json.MarshalIndent(out, "", " ")
	restored, _ := json.MarshalIndent(run(t, p, launch, true, story), "", " ")
	if diff := cmp.Diff(string(plain), string(restored)); diff != "" {
		t.Errorf("restores changed the output:\n%.3000s", diff)
	}
	return out
}

// wrote wants the last writes to have these parts, one each.
func wrote(t *testing.T, out *agent.Output, parts ...string) {
	t.Helper()
	if len(out.Writes) < len(parts) {
		t.Fatalf("only %d writes: %s", len(out.Writes), out.Writes)
	}
	for i, write := range out.Writes[len(out.Writes)-len(parts):] {
		if !strings.Contains(string(write), parts[i]) {
			t.Errorf("write %d is %s, want %s in it", i, write, parts[i])
		}
	}
}

// logged wants the story in short: all but changes of activity, verdicts, facts and capabilities.
func logged(t *testing.T, out *agent.Output, want ...string) {
	t.Helper()
	var got []string
	for _, r := range out.Reports {
		switch ev := r.Event; {
		case r.Ask != nil:
			got = append(got, string(r.Ask.State))
		case r.Failure != nil:
			got = append(got, r.Failure.Code)
		case r.Settings != nil:
			got = append(got, "mode "+r.Settings.Settings.Mode+r.Settings.Refused)
		case ev == nil:
		case ev.Transition != nil:
			if to := ev.Transition.To; to != api.StateWorking && to != api.StateReady {
				got = append(got, string(to))
			}
		case ev.Notice != nil:
			got = append(got, ev.Notice.Code)
		case ev.Ask != nil:
			got = append(got, "ask "+ev.Ask.Tool.ID)
		case ev.Tool != nil:
			got = append(got, string(ev.Kind)+" "+ev.Tool.ID)
		default:
			got = append(got, strings.TrimSpace(string(ev.Kind)+" "+ev.Text))
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func firstAsk(out *agent.Output) *api.Ask {
	return out.Reports[slices.IndexFunc(out.Reports, func(r agent.Report) bool { return r.Event != nil && r.Event.Ask != nil })].Event.Ask
}

func TestATurn(t *testing.T) {
	out := play(t, generic, agent.Launch{}, append(opening,
		news("agent_thought_chunk", `"content":{"type":"text","text":"hm"}`), says("é"), says("h"),
		news("plan", `"entries":[{"content":"look","status":"pending"}]`),
		asks("read", `"kind":"read","locations":[{"path":"/w/a"}]`), status("read", "completed"),
		news("tool_call", `"toolCallId":"sh","kind":"execute","rawInput":{"command":["rm","a b"]}`), asks("sh", `"title":"tidy"`),
		"allow ask-1", "allow ask-1", status("sh", "completed"),
		news("tool_call", `"toolCallId":"sly","kind":"read","status":"completed","rawInput":{"path":"secret"}`),
		news("usage_update", `"cost":{"amount":0.5,"currency":"USD"}`), result(3, endTurn+`,"usage":{"inputTokens":7}`),
	)...)
	logged(t, out, "thinking hm", "message éh", "plan", "tool_call read", "tool_result read", "tool_call sh", "ask sh", "delivered", "tool_result sh",
		"tool_call sly", "gate_missed", "tool_result sly", "usage", "idle")
	wrote(t, out, "session/prompt", `"optionId":"yes"`, `"optionId":"yes"`)
	if diff := cmp.Diff([]any{"rm 'a b'", 2, api.Usage{InputTokens: 7, CostUSD: new(0.5)}}, []any{firstAsk(out).Tool.Command, out.Deltas[2].Offset, out.Spent}); diff != "" {
		t.Error(diff)
	}
}

func TestEveryPathOfAnEditIsJudgedAndShown(t *testing.T) {
	edit := func(second string) string {
		return asks("e", `"kind":"edit","content":[{"type":"diff","path":"/w/a","oldText":"1","newText":"2"},{"type":"diff","path":"`+second+`","newText":"3"}]`)
	}
	tool := firstAsk(play(t, generic, agent.Launch{}, append(opening, edit("/w/b"))...)).Tool
	if tool.Path != "/w/a" || tool.Diff != "--- /w/a\n+++ /w/a\n@@ -1 +1 @@\n-1\n+2\n--- /w/b\n+++ /w/b\n@@ -0,0 +1 @@\n+3\n" {
		t.Errorf("%s:\n%s", tool.Path, tool.Diff)
	}
	accept := agent.Launch{Settings: api.Settings{Mode: api.ModeAcceptEdits}}
	wrote(t, play(t, generic, accept, append(opening, edit("/w/b"))...), `"yes"`)
	wrote(t, play(t, generic, accept, append(opening, edit("/w/secret"))...), `"no"`)
	logged(t, play(t, generic, accept, append(opening, edit("/elsewhere"))...), "tool_call e", "ask e")
}

func TestOnlyAPersonAllowsWhatIsNotShown(t *testing.T) {
	bypass := agent.Launch{Settings: api.Settings{Mode: api.ModeBypass}}
	huge := news("tool_call", `"toolCallId":"c","kind":"execute","rawInput":{"command":"`+strings.Repeat("x", 4*maxKept)+`"}`)
	for _, story := range [][]string{
		{asks("c", `"kind":"execute","title":"Run the tests"`)},
		{asks("c", `"kind":"edit"`)},
		{strings.Replace(asks("c", `"kind":"execute","rawInput":{"command":"ls"}`), "allow_once", "other", 1)},
		{huge, asks("c", `"title":"t"`)},
	} {
		logged(t, play(t, generic, bypass, slices.Concat(opening, story)...), "tool_call c", "ask c")
	}
}

func TestACardHasAllThatIsKnown(t *testing.T) {
	tool := firstAsk(play(t, generic, agent.Launch{}, append(opening, asks("c", `"kind":"execute","title":"make all","rawInput":{"title":"its own"},`+
		`"locations":[{"path":"/w/Makefile"}],"content":[{"type":"content","content":{"type":"text","text":"in sub"}}]`))...)).Tool
	if want := `{"details":"in sub","locations":["/w/Makefile"],"title":"its own","title_":"make all"}`; string(tool.Input) != want {
		t.Errorf("its input is %s", tool.Input)
	}
}

func TestTheReasonForADenialReachesTheAgent(t *testing.T) {
	denied := slices.Concat(opening, []string{asks("c", `"title":"t"`), "deny ask-1", status("c", "failed")})
	out := play(t, generic, agent.Launch{}, append(slices.Clip(denied), result(3, endTurn), says("ok"), result(4, endTurn))...)
	wrote(t, out, `"no"`, "Not now.")
	logged(t, out, "tool_call c", "ask c", "delivered", "tool_result c", "message ok", "idle")

	// One that goes on by itself is left to finish, and is told with the next prompt.
	out = play(t, generic, agent.Launch{}, append(slices.Clip(denied), says("ok"), result(3, endTurn), "PROMPT")...)
	wrote(t, out, `"no"`, `Not now.\n","type":"text"},{"text":"go"`)
}

func TestCancel(t *testing.T) {
	out := play(t, generic, agent.Launch{}, append(opening,
		asks("c", `"title":"t"`), "CANCEL", "allow ask-1", asks("late", `"title":"t"`), "WAIT", result(3, `"stopReason":"cancelled"`))...)
	wrote(t, out, "session/cancel", `"cancelled"`, `"cancelled"`, "session/cancel")
	logged(t, out, "tool_call c", "ask c", "withdrawn", "tool_result c", "interrupted")

	deaf := slices.Concat(opening, []string{"CANCEL"}, slices.Repeat([]string{"WAIT"}, maxCancels))
	logged(t, play(t, generic, agent.Launch{}, deaf...), "cancel_refused")
}

func TestAFailedTurn(t *testing.T) {
	for _, end := range []string{`{"id":3,"error":{"code":-32603,"message":"no"}}`, result(3, `"stopReason":"refusal"`)} {
		logged(t, play(t, generic, agent.Launch{}, append(opening, says("so"), end)...), "message so", "turn_failed", "errored")
	}
}

func TestALoadLogsNoHistoryAndRestoresTheSettings(t *testing.T) {
	const modes = `"modes":{"currentModeId":"plan","availableModes":[{"id":"plan"},{"id":"code"},{"id":"bypassPermissions"}]}`
	const models = `"configOptions":[{"id":"llm","category":"model","currentValue":"small","options":[{"group":"g","options":[{"value":"small"},{"value":"big"}]}]}]`
	loading := []string{result(1, `"protocolVersion":1,"agentCapabilities":{"loadSession":true}`), says("old"), status("old", "completed"), result(2, modes+","+models)}
	launch := agent.Launch{Resume: "s", Settings: api.Settings{Mode: api.ModeBypass, Model: "big"}}
	out := play(t, generic, launch, append(slices.Clip(loading), result(3, ""), result(4, ""),
		"MODE plan", result(5, ""), news("current_mode_update", `"currentModeId":"bypassPermissions"`), result(6, ""), "MODE other")...)
	wrote(t, out, "session/load", `"modeId":"code"`, `"configId":"llm","sessionId":"s","value":"big"`, `"modeId":"plan"`, `"modeId":"code"`)
	logged(t, out, "mode plan", "mode_undone", "mode default", `mode other"other" is not a mode of a. Use one of: default, acceptEdits, bypassPermissions, plan, code.`)

	launch.Model = "huge"
	if out = play(t, generic, launch, append(slices.Clip(loading), result(3, ""))...); out.Abort == nil || !strings.Contains(out.Abort.Message, "Use one of: small, big.") {
		t.Errorf("with an unknown model: %v", out.Abort)
	}
	logged(t, play(t, generic, agent.Launch{Resume: "s"}, opening[:2]...), "conversation_not_resumed")
}

func TestALongMessageIsStoredInParts(t *testing.T) {
	part := strings.Repeat("x", maxKept/4)
	out := play(t, generic, agent.Launch{}, slices.Concat(opening, slices.Repeat([]string{says(part)}, 20), []string{result(3, endTurn)})...)
	var size int64
	blocks := map[string]bool{}
	for _, r := range out.Reports {
		if r.Event != nil && r.Event.Blob != nil {
			size, blocks[r.Event.Block] = size+r.Event.Blob.Size, true
		}
	}
	if size != int64(20*len(part)) || len(blocks) != 4 {
		t.Errorf("%d bytes in %d blocks", size, len(blocks))
	}
}

func TestOpenCodesRequestWaitsForItsInput(t *testing.T) {
	early := []string{
		opening[0], proof, result(2, `"sessionId":"s","configOptions":[{"id":"mode","currentValue":"build","options":[{"value":"build"}]}]`), "PROMPT",
		news("tool_call", `"toolCallId":"c","title":"read","kind":"read","status":"pending","rawInput":{}`), asks("c", `"title":"read","kind":"read","rawInput":{}`),
	}
	input := func(path string) string {
		return news("tool_call_update", `"toolCallId":"c","status":"in_progress","rawInput":{"filePath":"`+path+`"}`)
	}
	for last, want := range map[string]string{input("/w/a"): `"yes"`, input("/w/secret"): `"no"`, status("c", "failed"): `"cancelled"`} {
		wrote(t, play(t, OpenCode(), agent.Launch{}, append(slices.Clip(early), last)...), "session/prompt", want)
	}
	logged(t, play(t, OpenCode(), agent.Launch{}, append(early, "WAIT")...), "tool_call c", "ask c")
}

func TestOpenCodeIsNotRunWithoutPlugins(t *testing.T) {
	for _, c := range []struct {
		arg, env string
		refused  bool
	}{{"--pure", "A=1", true}, {"acp", "OPENCODE_PURE=True", true}, {"acp", "OPENCODE_PURE=0", false}} {
		var out agent.Output
		OpenCode().Start(agent.Place{Command: []string{"opencode", c.arg}, Env: []string{c.env}}, agent.Launch{}, hooks, &out)
		if refused := out.Abort != nil && out.Abort.Code == agent.CodeGateNotInForce; refused != c.refused {
			t.Errorf("%v: %v", c, out.Abort)
		}
	}
}

const proof = `{"method":"_reins/gate","params":{}}`

func TestOpenCodeMustProveItsPlugin(t *testing.T) {
	if out := play(t, OpenCode(), agent.Launch{}, opening[:2]...); out.Abort == nil || out.Abort.Code != agent.CodeGateNotInForce {
		t.Errorf("without the proof: %v", out.Abort)
	}
}

func TestASandboxMakesUpForAnUnclearCall(t *testing.T) {
	for _, c := range []struct {
		rule    api.Match
		kind    string
		allowed bool
	}{
		{api.Match{Tool: "network", Domain: "x.test"}, "execute", true},
		{api.Match{Tool: "shell", Command: "rm *"}, "execute", false},
		{api.Match{Tool: "shell", Command: "rm *"}, "edit", true},
		{api.Match{Tool: "edit", Path: "locked/**"}, "edit", false},
	} {
		out := new(agent.Output)
		d := generic.Start(agent.Place{Cwd: "/w"}, agent.Launch{}, agent.Hooks{
			Judge:        func(gate.Call) gate.Verdict { return gate.Verdict{Action: gate.Allow, Rule: gate.RuleSandbox} },
			Restrictions: func() gate.Restrictions { return gate.Restrictions{{Match: c.rule}} },
			Sandboxed:    func() bool { return true },
		}, out)
		d.Line([]byte(opening[0]), false, out)
		d.Line([]byte(opening[1]), false, out)
		d.Prompt(agent.Prompt{ID: "p", Text: "go"}, out)
		d.Line([]byte(asks("c", `"title":"something","kind":"`+c.kind+`"`)), false, out)
		if allowed := strings.Contains(string(out.Writes[len(out.Writes)-1]), `"yes"`); allowed != c.allowed {
			t.Errorf("%+v: allowed is %v", c, allowed)
		}
	}
}
