package ui

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"

	"github.com/reins/reins/api"
)

func render(t *Transcript, steps ...any) string {
	var rows []string
	for _, step := range steps {
		switch step := step.(type) {
		case api.Event:
			rows = append(rows, t.Event(step)...)
		case api.Delta:
			rows = append(rows, t.Delta(step)...)
		case api.Ask:
			rows = append(rows, t.Ask(step)...)
		}
	}
	for _, row := range t.Partial() {
		rows = append(rows, "~"+row)
	}
	return strings.Join(rows, "\n")
}

func delta(block string, offset int, text string) api.Delta {
	return api.Delta{Kind: api.EventMessage, Block: block, Offset: offset, Text: text}
}

func said(block, text string) api.Event {
	return api.Event{Kind: api.EventMessage, Block: block, Text: text}
}

func called(tool api.Tool) api.Event { return api.Event{Kind: api.EventToolCall, Tool: &tool} }

func result(id, text string) api.Event {
	return api.Event{Kind: api.EventToolResult, Text: text, Tool: &api.Tool{ID: id}}
}

func TestTranscript(t *testing.T) {
	edit := api.Tool{ID: "e", Name: "Edit", Kind: api.ToolEdit, Path: "a.go", Diff: "-old\n+new\n"}
	ls := api.Tool{ID: "l", Name: "Bash", Command: "ls"}
	interrupted := api.Event{Kind: api.EventState, Transition: &api.Transition{From: api.StateWorking, To: api.StateInterrupted}}
	for name, tc := range map[string]struct {
		steps []any
		want  string
	}{
		"a line is live until it ends": {[]any{delta("a", 0, "one\ntw"), delta("a", 6, "o")}, "one\n~two"},
		"the event adds the rest":      {[]any{delta("a", 0, "one\ntw"), said("a", "one\ntwo\n\nthree\n\n")}, "one\ntwo\n\nthree"},
		"dropped delta":                {[]any{delta("a", 0, "1\n"), delta("a", 4, "3\n"), said("a", "1\n2\n3\n")}, "1\n2\n3"},
		"repeated delta":               {[]any{delta("a", 0, "1\n"), delta("a", 0, "1\n"), delta("a", 0, "1\n2\n")}, "1\n2"},
		"late delta":                   {[]any{said("a", "1\n"), delta("a", 0, "1\n")}, "1"},
		"joined half way":              {[]any{delta("a", 2, "2\n"), said("a", "1\n2")}, "1\n2"},
		"overtaking delta":             {[]any{delta("a", 0, "1"), delta("b", 0, "2\n"), said("a", "1!"), said("b", "2\n")}, "1!\n\n2"},
		"broken off":                   {[]any{delta("a", 0, "half"), interrupted, said("a", "half")}, "half\n· interrupted"},
		"preview":                      {[]any{called(ls), result("l", "1\n2\n3\n4\n5\n")}, "● Bash ls\n  └ 1\n    2\n    3\n    … 2 more lines"},
		"blob": {
			[]any{called(ls), api.Event{Kind: api.EventToolResult, Text: "1", Tool: &ls, Blob: &api.Blob{Size: 20 << 20}}},
			"● Bash ls\n  └ 1\n    … 20 MiB in all",
		},
		"diff":         {[]any{called(edit), result("e", "ok")}, "● Edit a.go\n    -old\n    +new"},
		"side by side": {[]any{called(ls), called(edit), result("l", "x")}, "● Bash ls\n\n● Edit a.go\n  from Bash ls\n  └ x"},
		"diff once": {
			[]any{called(edit), api.Ask{ID: "k", Tool: &edit}, result("e", "ok")},
			"● Edit a.go\n? Permission to use Edit (ask k)\n  │ a.go\n  │ -old\n  │ +new",
		},
		"subagent": {
			[]any{called(api.Tool{ID: "t", Name: "Agent"}), api.Event{Kind: api.EventToolCall, Tool: &ls, Parent: "t"}},
			"● Agent\n    ● Bash ls",
		},
		"a command in full": {
			[]any{api.Ask{ID: "k", Tool: &api.Tool{Name: "Bash", Command: "ls\u202e\nrm x", Input: json.RawMessage(`{"command":"ls\u202e\nrm x","unsafe":true}`)}}},
			"? Permission to use Bash (ask k)\n  │ ls<U+202E>\n  │ rm x\n  │ unsafe: true",
		},
		"an input that could not be fetched": {
			[]any{api.Ask{ID: "k", Tool: &api.Tool{Name: "Bash", Command: "ls", InputBlob: &api.Blob{Size: 1 << 20}}}},
			"? Permission to use Bash (ask k)\n  │ ls\n  This is only the start of 1 MiB of input.",
		},
	} {
		if diff := cmp.Diff(tc.want, render(NewTranscript(&Style{Width: 60}), tc.steps...)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestHostileTextStaysText(t *testing.T) {
	const bad = "a\x1b[2J\x1b]0;x\x07\r\u009b\x9d\x7f\x00b\x1b"
	input, _ := json.Marshal(map[string]any{bad: bad, "list": []string{bad}})
	tool := &api.Tool{ID: bad, Name: bad, Summary: bad, Command: bad, Path: bad, Diff: bad, Input: input}
	q := api.Question{ID: bad, Header: bad, Prompt: bad, Options: []api.Option{{Label: bad, Description: bad, Preview: bad}}}
	asks := []api.Ask{
		{ID: bad, Kind: bad, Reason: bad, AnsweredBy: bad, Answer: &api.Answer{Decision: api.Deny, Message: bad}},
		{Tool: tool},
		{Kind: api.AskPlan, Plan: bad},
		{Questions: []api.Question{q}, Answer: &api.Answer{Answers: map[string][]string{bad: {bad}}}},
	}
	for _, style := range []Style{{}, {Width: 30}} {
		var steps []any
		var rows []string
		for _, ask := range asks {
			steps = append(steps, ask, api.Event{Kind: api.EventAnswer, Ask: &ask})
			form := NewForm(ask)
			form.Press(Key{Name: KeyDown})
			rows = append(append(rows, form.View(style, 40)...), style.AskCommands(ask)...)
		}
		for _, kind := range []api.EventKind{"prompt", "message", "thinking", "tool_call", "tool_result", "state", "notice", "raw", bad} {
			steps = append(steps, api.Event{
				Kind: kind, Session: bad, Text: bad, Tool: tool, Blob: &api.Blob{Size: 99},
				Prompt:     &api.Prompt{Attachments: []api.Attachment{{Name: bad}}},
				Transition: &api.Transition{To: api.StateEnded, Cause: api.Cause{Detail: bad}},
			})
		}
		for _, status := range []api.Status{bad, api.StatusWorking} {
			s := api.Session{Status: status, HostName: bad, Settings: api.Settings{Mode: bad}, Activity: &api.Activity{Kind: "tool", Name: bad}}
			rows = append(rows, style.Status(s, 0, false))
			s.HostOnline = true
			rows = append(rows, style.Status(s, 0, false))
		}
		transcript := NewTranscript(&style)
		transcript.Whole = !style.Terminal()
		for _, row := range append(rows, strings.Split(render(transcript, append(steps, delta("d", 0, bad))...), "\n")...) {
			row = strings.Replace(row, "\x1b[7m "+reset, "", 1) // the editor's cursor
			if strings.ContainsFunc(row, unicode.IsControl) || strings.ToValidUTF8(row, "") != row {
				t.Errorf("%q", row)
			}
		}
	}
}
