package claude

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/testkit"
)

// judge does what a command says.
func judge(c gate.Call) gate.Verdict {
	if c.Command == "ask" || c.Command == "deny" {
		return gate.Verdict{Action: gate.Action(c.Command), Rule: "test", Reason: "As told."}
	}
	return gate.Verdict{Action: gate.Agent}
}

func reply(id, body string) string {
	return `{"type":"control_response","response":{"subtype":"success","request_id":"` + id + `","response":` + body + `}}`
}

func hook(id, command string) string {
	return `{"type":"control_request","request_id":"` + id + `","request":{"subtype":"hook_callback","tool_use_id":"t1",` +
		`"input":{"hook_event_name":"PreToolUse","tool_name":"Bash","tool_input":{"command":"` + command + `"}}}}`
}

const (
	submitted = `{"type":"control_request","request_id":"p","request":{"subtype":"hook_callback","input":{"hook_event_name":"UserPromptSubmit"}}}`
	question  = `{"type":"control_request","request_id":"q","request":{"subtype":"can_use_tool","tool_name":"AskUserQuestion",` +
		`"input":{"response":"forged","questions":[{"question":"<Which>?","options":[{"label":"Red"},{"label":"Blue"}]}]}}}`
	succeeded = `{"type":"result","subtype":"success","terminal_reason":"completed","usage":{"input_tokens":7}}`
	idle      = `{"type":"system","subtype":"session_state_changed","state":"idle"}`
)

var greeting = []string{
	reply("reins-1", `{"hooks_applied":true,"hook_on_failure_supported":true,"models":[{"value":"default","supportsThinkingOff":false}]}`),
	reply("reins-2", `{}`),
}

// story has lines, and commands that [play] knows.
var story = slices.Concat(greeting, []string{
	"PROMPT",
	`{"type":"system","subtype":"session_state_changed","state":"running"}`,
	submitted,
	`{"type":"command_lifecycle","command_uuid":"UUID","state":"started"}`,
	`{"type":"system","subtype":"init","session_id":"s1","model":"m"}`,
	`{"type":"system","subtype":"status","status":"requesting"}`,
	`{"type":"stream_event","event":{"type":"message_start","message":{"id":"m1"}}}`,
	`{"type":"stream_event","event":{"type":"content_block_start","index":1}}`,
	`{"type":"stream_event","event":{"type":"content_block_delta","delta":{"type":"text_delta","text":"é"}}}`,
	`{"type":"stream_event","event":{"type":"content_block_delta","delta":{"type":"text_delta","text":"h"}}}`,
	`{"type":"assistant","message":{"id":"m1","content":[{"type":"text","text":"éh"}]}}`,
	`{"type":"assistant","message":{"id":"m1","content":[{"type":"tool_use","id":"t1","name":"Bash","input":{"command":"ask"}}]}}`,
	hook("h", "ask"), question, hook("h", "ask"), "ANSWER h", "ANSWER h", "ANSWER q", reply("h", `{}`),
	`{"type":"control_cancel_request","request_id":"q"}`,
	`{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"t1","content":"out"}]}}`,
	"SET", reply("reins-3", `{}`),
	`{"type":"system","subtype":"background_tasks_changed","tasks":[{}]}`,
	succeeded, idle,
	`{"type":"system","subtype":"background_tasks_changed","tasks":[{"ambient":true}]}`,
	"TICK", "TICK", "TICK",
	submitted, "CANCEL", reply("reins-4", `{}`), idle,
	submitted,
	`{"type":"assistant","error":"authentication_failed","message":{"content":[{"type":"text","text":"no"}]}}`,
	`{"type":"result","is_error":true,"result":"no"}`, idle,
})

// play takes a second for each step. With restore, each meets a driver made from the last one's checkpoint.
func play(t *testing.T, restore bool, steps ...string) *agent.Output {
	t.Helper()
	out := &agent.Output{Now: time.Unix(0, 0).UTC()}
	d := Start(agent.Place{Cwd: "/work"}, agent.Launch{}, agent.Hooks{Judge: judge}, out)
	var written struct{ UUID string }
	for _, step := range steps {
		out.Now = out.Now.Add(time.Second)
		switch verb, ref, _ := strings.Cut(step, " "); verb {
		case "PROMPT":
			d.Prompt(agent.Prompt{ID: "p1", Text: "hi"}, out)
			testkit.Check(t, json.Unmarshal(out.Writes[len(out.Writes)-1], &written))
		case "ANSWER":
			d.Answer(ref, api.Answer{Decision: api.Allow, Answers: map[string][]string{"q1": {"Red"}}}, out)
		case "SET":
			d.Configure(api.Settings{Thinking: "off"}, out)
		case "CANCEL":
			d.Cancel(out)
		case "TICK":
			d.Tick(out)
		default:
			line, cut := strings.CutSuffix(step, "CUT")
			d.Line([]byte(strings.ReplaceAll(line, "UUID", written.UUID)), cut, out)
		}
		if restore {
			checkpoint, err := d.Checkpoint()
			testkit.Check(t, err)
			d, err = Restore(checkpoint, agent.Hooks{Judge: judge})
			testkit.Check(t, err)
		}
	}
	return out
}

func same(t *testing.T, what string, got, want any) {
	t.Helper()
	testkit.Same(t, what, got, want, cmp.AllowUnexported(agent.Output{}))
}

// outline names each report, but for changes of activity and of facts.
func outline(out *agent.Output) string {
	var words []string
	for _, r := range out.Reports {
		switch ev := r.Event; {
		case r.Prompt != nil:
			words = append(words, "prompt:"+string(r.Prompt.State))
		case r.Ask != nil:
			words = append(words, r.Ask.Ref+":"+string(r.Ask.State))
		case ev == nil:
		case ev.Notice != nil:
			words = append(words, ev.Notice.Code)
		case ev.Transition == nil:
			words = append(words, string(ev.Kind))
		case ev.Transition.From != ev.Transition.To:
			words = append(words, string(ev.Transition.To))
		}
	}
	return strings.Join(words, " ")
}

func replies(out *agent.Output, id string) (lines []string) {
	for _, line := range out.Writes {
		if strings.Contains(string(line), `"request_id":"`+id+`"`) {
			lines = append(lines, string(line))
		}
	}
	return lines
}

func TestDriver_Story(t *testing.T) {
	out := play(t, false, story...)
	same(t, "reports", outline(out), "ready working prompt:delivered message tool_call ask ask h:delivered q:withdrawn tool_result "+
		"thinking_stays_on usage idle working interrupted working api_error") // and not idle: the run's end settles that turn
	same(t, "failure", out.Abort.Code, agent.CodeNotLoggedIn)
	same(t, "answers to one ask", len(replies(out, "h")), 1)
	same(t, "second delta", out.Deltas[1], api.Delta{Kind: api.EventMessage, Block: "m1:1", Offset: 2, Text: "h"})
	if answer := replies(out, "q")[0]; strings.Contains(answer, "forged") || !strings.Contains(answer, `"answers":{"\u003cWhich\u003e?":"Red"}`) {
		t.Errorf("answer: %s", answer)
	}

	// From the turn's end, something is outstanding until the task is gone and the time for its turn has passed.
	var facts []agent.Facts
	for _, r := range out.Reports {
		if r.Facts != nil {
			facts = append(facts, agent.Facts{Background: r.Facts.Background, Winding: r.Facts.Winding})
		}
	}
	same(t, "facts", facts[3:], []agent.Facts{{Background: 1}, {Background: 1, Winding: true}, {Background: 1}, {Winding: true}, {}})
}

func TestDriver_ACheckpointAfterEveryStepChangesNothing(t *testing.T) {
	decoded := func(out *agent.Output) (v any) { // a checkpoint may respell JSON
		for i, line := range out.Writes {
			testkit.Check(t, json.Unmarshal(line, &v))
			out.Writes[i], _ = json.Marshal(v)
		}
		return out
	}
	same(t, "output", decoded(play(t, true, story...)), decoded(play(t, false, story...)))
}

func TestRestore_RefusesWhatItCannotRead(t *testing.T) {
	for _, checkpoint := range []string{`{"version":2}`, `{`} {
		if _, err := Restore([]byte(checkpoint), agent.Hooks{Judge: judge}); err == nil {
			t.Errorf("%s was restored", checkpoint)
		}
	}
}

func TestDriver_OddLines(t *testing.T) {
	request := func(body string) string { return `{"type":"control_request","request_id":"x","request":` + body + `}` }
	for name, tc := range map[string]struct{ line, reports, reply string }{
		"unknown request":    {request(`{"subtype":"elicitation"}`), "request_refused", `"subtype":"error"`},
		"mistyped request":   {request(`7`), "request_refused", `"subtype":"error"`},
		"cut request":        {hook("x", "ls")[:70] + "CUT", "raw", `"subtype":"error"`},
		"unreadable call":    {request(`{"subtype":"hook_callback","input":{"hook_event_name":"PreToolUse","tool_name":7}}`), "", `"deny"`},
		"unknown hook":       {request(`{"subtype":"hook_callback","input":{"hook_event_name":"Stop"}}`), "", `"deny"`},
		"denied call":        {hook("x", "deny"), "gate_denied", `"deny"`},
		"held call":          {hook("x", "ask"), "ask", ""},
		"no questions":       {request(`{"subtype":"can_use_tool","tool_name":"AskUserQuestion","input":{"questions":"?"}}`), "", `"deny"`},
		"mistyped member":    {request(`{"subtype":"can_use_tool","decision_reason":{},"tool_name":"Bash","input":[]}`), "ask", ""},
		"mistyped result":    {`{"type":"result","usage":[],"errors":7,"result":{}}`, "idle", ""},
		"failed result":      {`{"type":"result","subtype":"success","is_error":true}`, "errored", ""},
		"unknown block":      {`{"type":"assistant","message":{"content":[{"type":"text","text":"a"},{"type":"new"}]}}`, "message raw", ""},
		"unknown type":       {`{"type":"new"}`, "raw", ""},
		"not an object":      {`[1]`, "raw", ""},
		"not JSON":           {"\x00\xff", "raw", ""},
		"unasked-for answer": {reply("x", `{}`), "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			out := play(t, true, greeting[0], greeting[1], submitted, tc.line)
			same(t, "reports", outline(out), strings.TrimSpace("ready working "+tc.reports))
			if got := strings.Join(replies(out, "x"), ""); !strings.Contains(got, tc.reply) || (got == "") != (tc.reply == "") {
				t.Errorf("reply %q, want %q in it", got, tc.reply)
			}
		})
	}
}

func TestDriver_EndsARunWithoutTheGate(t *testing.T) {
	for name, tc := range map[string]struct {
		lines   []string
		reports string
	}{
		"fails open":    {[]string{reply("reins-1", `{"hooks_applied":true}`)}, ""},
		"hooks ignored": {[]string{reply("reins-1", `{"hook_on_failure_supported":true}`)}, ""},
		"bare":          {[]string{greeting[0], reply("reins-2", `{"bareMode":{}}`)}, ""},
		"no callback": {append(slices.Clone(greeting), "PROMPT", `{"type":"command_lifecycle","command_uuid":"UUID","state":"started"}`,
			`{"type":"system","subtype":"status","status":"requesting"}`, succeeded, idle), "ready working prompt:delivered usage"},
	} {
		out := play(t, true, tc.lines...)
		if out.Abort == nil || out.Abort.Code != agent.CodeGateNotInForce || outline(out) != tc.reports {
			t.Errorf("%s: ended with %v after %q", name, out.Abort, outline(out))
		}
	}
}

// A resumed Claude notes a task that a stop has cut short in an empty turn, and a slow host is still in its handshake then.
func TestDriver_AnEmptyTurnDuringTheHandshakeIsNoFailure(t *testing.T) {
	noted := `{"type":"result","subtype":"success","is_error":false,"num_turns":0,"result":"","origin":{"kind":"task-notification"}}`
	out := play(t, true, slices.Insert(slices.Clone(greeting), 1, noted, idle)...)
	same(t, "the end of the run, and the reports", []any{out.Abort == nil, outline(out)}, []any{true, "ready"})

	out = play(t, true, greeting[0], `{"type":"result","subtype":"error_during_execution","is_error":true}`)
	same(t, "after a turn that has failed", out.Abort.Code, api.CodeAgentFailed)
}

func TestDescribe_ShowsTheCommandThatRuns(t *testing.T) {
	input := json.RawMessage(`{"command":"rm -r x","Command":"ls"}`)
	same(t, "shown", describe("t", "Bash", input, "/").Command, "rm -r x")
	same(t, "judged", gateCall("Bash", input, "/").Command, "rm -r x")
}

// FuzzLine checks that no line breaks the checkpoint, the reports or Claude's stdin, and that none says yes.
func FuzzLine(f *testing.F) {
	for _, line := range story {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		out := play(t, true, greeting[0], greeting[1], submitted, hook("h", "ask"), question, " "+line)
		_, err := json.Marshal(out.Reports)
		testkit.Check(t, err)
		for _, w := range out.Writes {
			var frame struct {
				Response struct {
					Response struct {
						Behavior           string
						HookSpecificOutput struct{ PermissionDecision string }
					}
				}
			}
			testkit.Check(t, json.Unmarshal(w, &frame))
			if r := frame.Response.Response; r.Behavior == "allow" || r.HookSpecificOutput.PermissionDecision == "allow" || strings.Count(string(w), "\n") != 1 {
				t.Errorf("wrote %s", w)
			}
		}
	})
}

// Left waiting, it would keep the driver busy and every later prompt queued.
func TestPrompt_ThatClaudeWillNeverRunFails(t *testing.T) {
	for _, state := range []string{"cancelled", "discarded", "refused"} {
		out := play(t, true, append(slices.Clip(greeting), "PROMPT", `{"type":"command_lifecycle","command_uuid":"UUID","state":"`+state+`"}`)...)
		if p := out.Reports[len(out.Reports)-1].Prompt; p == nil || p.State != api.PromptFailed {
			t.Errorf("%s: the last report of a prompt is %v", state, p)
		}
	}
}
