package screen

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/lazy"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/gate"
)

// Ask returns the card for a screen that is no composer, or that has pending questions. The caller gives it an id, a session and a state.
func (r Reading) Ask() api.Ask {
	ask := api.Ask{Kind: api.AskQuestion, Dialog: &api.Dialog{Step: r.Step, Steps: r.Steps}}
	if r.Pending > 0 {
		// Opening them would take the keys from under someone who types.
		ask.Async, r.Manual, r.Question = true, Unopened, "Codex has a question."
		if Secret(r.Screen) {
			r.Manual, r.Screen = SecretInput, ""
		}
	}
	switch {
	case r.Manual != "":
		// Not a permission with a part of its subject, which someone might take for the whole.
		prompt := cmp.Or(r.Question, "The terminal waits for someone.")
		ask.Dialog.Manual, ask.Dialog.Screen = r.Manual, r.Screen
		ask.Questions = []api.Question{{ID: "q1", Header: r.Header, Prompt: prompt, Kind: api.QuestionText, Options: []api.Option{}, AllowText: true}}
	case r.Kind == KindPlan:
		ask.Kind, ask.Plan = api.AskPlan, r.Subject
	case r.State == Permission:
		ask.Kind, ask.Tool, ask.Reason = api.AskPermission, r.tool(), r.Note
	case r.Asks():
		ask.Async = r.Kind == KindAsync
		ask.Questions = []api.Question{{
			ID: "q1", Header: r.Header, Prompt: strings.TrimSpace(r.Question + "\n\n" + r.Subject), Kind: r.Form,
			Options: append([]api.Option{}, r.Choices()...), AllowText: r.Other > 0 || r.Form == api.QuestionText,
		}}
	}
	return ask
}

var mcpCall = lazy.MustCompile(`^Allow the (\S+) MCP server to run tool "(\S+)"\?$`)

// tool has the names that the agents' hooks use.
func (r Reading) tool() *api.Tool {
	t := &api.Tool{Name: cmp.Or(r.Header, "tool"), Kind: api.ToolOther, Summary: text.Line(r.Subject, 200)}
	input := map[string]string{"shown": r.Subject}
	switch r.Kind {
	case KindBash, KindCommand:
		t.Name, t.Kind, t.Command = "Bash", api.ToolShell, r.Subject
		input = map[string]string{"command": r.Subject}
	case KindRead:
		t.Name, t.Kind, t.Path = "Read", api.ToolRead, r.Subject
		input = map[string]string{"file_path": r.Subject}
	case KindEdit:
		t.Name, t.Kind, t.Path, t.Diff = "Write", api.ToolEdit, r.Subject, unified(r.Diff, r.Header)
		if strings.HasPrefix(r.Header, "Edit") {
			t.Name = "Edit"
		}
		input = map[string]string{"file_path": r.Subject, "shown": r.Diff}
	case KindPatch:
		t.Name, t.Kind, t.Path = "apply_patch", api.ToolEdit, strings.ReplaceAll(r.Subject, "\n", ", ")
	case KindMCP:
		t.Kind = api.ToolMCP
		if m := mcpCall.FindStringSubmatch(r.Question); m != nil {
			t.Name = "mcp__" + m[1] + "__" + m[2]
		}
	}
	t.Input, _ = json.Marshal(input) // of strings
	return t
}

var lineNumber = lazy.MustCompile(`^ *\d+( |$)`)

// unified takes the line numbers off a drawn diff. The rest of a wrapped line is a line of its own.
func unified(drawn, title string) string {
	var b strings.Builder
	margin := 0
	for line := range strings.SplitSeq(drawn, "\n") {
		if number := lineNumber.FindString(line); number != "" && (margin == 0 || len(number) <= margin) {
			margin, line = max(margin, len(strings.TrimRight(number, " "))+1), line[len(number):]
		} else {
			line = line[min(margin, len(line)-len(strings.TrimLeft(line, " "))):]
		}
		if strings.HasPrefix(title, "Create") {
			line = "+" + line
		}
		b.WriteString(cmp.Or(line, " ") + "\n")
	}
	return b.String()
}

// Call returns a permission's call, if its command or paths can be read for certain.
// The caller fills in Cwd. No screen shows where a command will run, so that is a guess.
func (r Reading) Call() (gate.Call, bool) {
	if r.State != Permission || r.Manual != "" || !r.exact || strings.ContainsAny(r.Subject, "…\uFFFD") {
		return gate.Call{}, false
	}
	t := r.tool()
	call := gate.Call{Tool: t.Name, Kind: string(t.Kind), Command: t.Command, Input: t.Input, Agent: r.Agent}
	if t.Path != "" {
		call.Paths = strings.Split(r.Subject, "\n")
	}
	return call, slices.Contains([]api.ToolKind{api.ToolShell, api.ToolRead, api.ToolEdit}, t.Kind)
}
