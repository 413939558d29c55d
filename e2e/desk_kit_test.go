package e2e_test

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

// desk is a machine with the real Claude Code, and the means to see what its model is sent.
type desk struct{ *rig.Machine }

// newDesk prints the logs of its sessions if the test fails.
func newDesk(t *testing.T) desk {
	t.Helper()
	d := desk{rig.New(t)}
	t.Cleanup(func() {
		if !t.Failed() {
			return
		}
		var sessions []api.Session
		_ = json.Unmarshal([]byte(d.Reins("ls", "--json").Stdout), &sessions) // the hub may be down
		for _, s := range sessions {
			t.Logf("session %s, %s:\n%.6000s", s.ID, s.Status, d.Reins("logs", s.ID).Stdout)
		}
	})
	return d
}

func upDesk(t *testing.T) desk {
	t.Helper()
	d := newDesk(t)
	d.Up()
	return d
}

// calls scripts a reply for each block.
func (d desk) calls(blocks ...model.Block) string {
	var steps []model.Step
	for _, b := range blocks {
		steps = append(steps, model.Reply(b))
	}
	return d.Model.Script(steps...)
}

func shellCall(command string) model.Block {
	return model.Tool("Bash", map[string]any{"command": command})
}

func (d desk) readCall(name string) model.Block {
	return model.Tool("Read", map[string]any{"file_path": filepath.Join(d.Home, name)})
}

func (d desk) writeCall(name, content string) model.Block {
	return model.Tool("Write", map[string]any{"file_path": filepath.Join(d.Home, name), "content": content})
}

func subagentCall(prompt string, background bool) model.Block {
	return model.Tool("Agent", map[string]any{"description": "a helper", "subagent_type": "general-purpose", "prompt": prompt, "run_in_background": background})
}

// questionCall asks each question, given as its text and then its options. A text that starts with "Any" takes several.
func questionCall(questions ...[]string) model.Block {
	var list []map[string]any
	for _, q := range questions {
		var options []map[string]any
		for _, label := range q[1:] {
			options = append(options, map[string]any{"label": label, "description": "Choose " + label})
		}
		words := strings.Fields(strings.TrimSuffix(q[0], "?"))
		list = append(list, map[string]any{"question": q[0], "header": words[len(words)-1], "multiSelect": words[0] == "Any", "options": options})
	}
	return model.Tool("AskUserQuestion", map[string]any{"questions": list})
}

// finished runs a new session to the end of its first turn.
func (d desk) finished(args ...string) string {
	d.T.Helper()
	id := d.Run(args...)
	d.Wait(id, 0)
	return id
}

// turn sends a prompt, waits for the session to be done, and returns the model's last request.
func (d desk) turn(id string, args ...string) model.Request {
	d.T.Helper()
	d.Must(append([]string{"send", id}, args...)...)
	d.Wait(id, 0)
	return d.last()
}

func (d desk) stopped(id string) {
	d.T.Helper()
	d.Must("stop", id)
	d.AwaitStatus(id, api.StatusStopped)
}

// failed waits for the session to fail with a code, and returns the message.
func (d desk) failed(id, code string) string {
	d.T.Helper()
	stderr := d.Wait(id, 11).Stderr
	rig.Contains(d.T, stderr, "("+code+")")
	return stderr
}

// last returns the newest request of a main loop, subagents aside.
func (d desk) last() model.Request {
	d.T.Helper()
	for _, r := range slices.Backward(d.Model.Requests()) {
		if r.Main && r.AgentID == "" {
			return r
		}
	}
	d.T.Fatal("the model got no request")
	return model.Request{}
}

// result returns the newest tool result that the model got.
func (d desk) result() model.ToolResult {
	d.T.Helper()
	results := d.last().ToolResults
	if len(results) == 0 {
		d.T.Fatal("the model got no tool result")
	}
	return results[len(results)-1]
}

// heard reports whether text was in any request.
func (d desk) heard(text string) bool {
	return slices.ContainsFunc(d.Model.Requests(), func(r model.Request) bool { return strings.Contains(string(r.Body), text) })
}

func (d desk) awaitHeard(text string) {
	d.T.Helper()
	testkit.Eventually(d.T, "the model to be sent "+text, func() bool { return d.heard(text) })
}

func (d desk) promptStates(id string) (states []api.PromptState) {
	d.T.Helper()
	prompts, err := d.Client().Prompts(d.T.Context(), id, api.PromptQuery{})
	rig.Check(d.T, err)
	for _, p := range prompts {
		states = append(states, p.State)
	}
	return states
}

// allKnown fails the test if the driver met a line that it does not know.
func (d desk) allKnown(id string) {
	d.T.Helper()
	d.same("raw events", d.Texts(id, api.EventRaw), []string(nil))
}

func (d desk) same(what string, got, want any) {
	d.T.Helper()
	testkit.Same(d.T, what, got, want)
}

// sent fails the test unless the request has each part that many times.
func (d desk) sent(r model.Request, times int, parts ...string) {
	d.T.Helper()
	for _, part := range parts {
		if n := strings.Count(string(r.Body), part); n != times {
			d.T.Errorf("the model was sent %q %d times, want %d", part, n, times)
		}
	}
}

// writeJSON writes a settings file, given relative to the home.
func (d desk) writeJSON(name string, v any) {
	d.T.Helper()
	data, err := json.Marshal(v)
	rig.Check(d.T, err)
	d.WriteFile(name, string(data))
}

// commandHook is the hooks member of a settings file.
func commandHook(event, command string) map[string]any {
	return map[string]any{event: []any{map[string]any{"hooks": []any{map[string]any{"type": "command", "command": command}}}}}
}

// approvingHook makes the user's settings allow every permission, once the file "go" is in the home.
func (d desk) approvingHook() {
	script := d.WriteFile("approve.sh", `#!/bin/sh
until [ -e "$HOME/go" ]; do sleep 0.05; done
echo '{"hookSpecificOutput":{"hookEventName":"PermissionRequest","decision":{"behavior":"allow"}}}'
`)
	d.writeJSON(".claude/settings.json", map[string]any{"hooks": commandHook("PermissionRequest", script)})
}
