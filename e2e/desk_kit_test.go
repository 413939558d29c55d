package e2e_test

import (
	"encoding/json"
	"slices"
	"strconv"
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

// later puts the rest of a test at the back of the queue, so that other tests use the time that it would wait.
func (d desk) later(rest func(desk)) {
	d.T.Run("later", func(t *testing.T) {
		t.Parallel()
		d := desk{new(*d.Machine)}
		d.T = t
		rest(d)
	})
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
	testkit.Check(d.T, err)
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
	testkit.Check(d.T, err)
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

// holdElsewhere opens a conversation in a Claude of its own. Its kill leaves its listing behind.
func (d desk) holdElsewhere(conversation string) (pid string, kill func()) {
	d.T.Helper()
	other := d.Command(testkit.Claude(d.T), "-p", "--verbose", "--input-format=stream-json", "--output-format=stream-json", "--resume="+conversation)
	testkit.Must(other.StdinPipe()) // open, so that it waits
	testkit.Check(d.T, other.Start())
	pid = strconv.Itoa(other.Process.Pid)
	testkit.Eventually(d.T, "the other Claude to list itself", func() bool {
		return strings.Contains(d.ReadFile(".claude/sessions/"+pid+".json"), conversation)
	})
	return pid, func() {
		testkit.Check(d.T, other.Process.Kill())
		_ = other.Wait()
	}
}
