package e2e_test

import (
	"encoding/json"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

// latest returns the model's last request, which holds the whole conversation.
func latest(m *rig.Machine) model.Request {
	m.T.Helper()
	requests := m.Model.Requests()
	if len(requests) == 0 {
		m.T.Fatal("the model was never asked")
	}
	return requests[len(requests)-1]
}

// heard returns which of the words the model was told, in order and with repeats.
func heard(m *rig.Machine, words ...string) (found []string) {
	m.T.Helper()
	for _, text := range latest(m).UserTexts {
		for word := range strings.FieldsSeq(text) {
			if slices.Contains(words, word) {
				found = append(found, word)
			}
		}
	}
	return found
}

func TestStory_FixAFailingTest(t *testing.T) {
	m := rig.New(t)
	m.WriteFile("work/test.sh", "#!/bin/sh\ngrep -q blue colour.txt && echo PASS\n")
	m.WriteFile("work/colour.txt", "red\n")
	up := m.Up()
	rig.Contains(t, up.Greeting(), "http://"+m.Addr)

	fix := m.Model.Script(
		model.Reply(model.Thinking("The test wants another colour."), model.Chunks("Let me ", "fix that."),
			model.Tool("Bash", map[string]any{"command": "echo blue >> colour.txt && ./test.sh"})),
		model.Reply(questionCall([]string{"Keep the old colour?", "Keep", "Drop"})),
		model.Reply(model.Text("The test passes.")),
	)
	run := m.Expect(10, "run", "fix the failing test "+fix)
	rig.Contains(t, run.Stdout, "Let me fix that.", "echo blue >> colour.txt && ./test.sh", "reins approve ")
	session := rig.JSON[[]api.Session](m, "ls")[0]
	testkit.Same(t, "the session", []any{session.Status, session.Cwd, session.Branch, session.Agent, session.Mode, session.OpenAsks},
		[]any{api.StatusNeedsYou, m.Work, "main", "claude", "default", 1})
	approval, agent := m.AwaitAsk(session.ID), m.Agent(session.ID)

	up.Kill()
	m.Up()
	inbox := rig.JSON[[]api.Ask](m, "inbox")
	if len(inbox) != 1 || inbox[0].ID != approval.ID {
		t.Fatalf("the inbox after the kill is %+v, want the same ask", inbox)
	}
	testkit.Same(t, "the file before the approval", m.ReadFile("work/colour.txt"), "red\n")
	rig.Contains(t, m.Must("approve", approval.ID[:6]), "Approved")

	m.Wait(session.ID, 10)
	m.Must("answer", m.AwaitAsk(session.ID).ID, "q1=Keep")
	m.Wait(session.ID, 0)
	m.Must("send", session.ID[:5], "thanks "+m.Model.Script(model.Reply(model.Text("Any time."))))
	m.Wait(session.ID, 0)

	testkit.Same(t, "the file", m.ReadFile("work/colour.txt"), "red\nblue\n")
	testkit.Same(t, "the agent's process", m.Agent(session.ID), agent)
	testkit.Same(t, "what the agent said", m.Texts(session.ID, api.EventMessage), []string{"Let me fix that.", "The test passes.", "Any time."})
	testkit.Same(t, "the prompts that the model got", heard(m, "failing", "thanks"), []string{"failing", "thanks"})
	results := latest(m).ToolResults
	if len(results) != 2 {
		t.Fatalf("the model got the results %+v, want two", results)
	}
	rig.Contains(t, results[0].Text, "PASS")
	rig.Contains(t, results[1].Text, `"Keep the old colour?"="Keep"`)

	var kinds []string
	for line := range strings.Lines(m.Must("logs", session.ID, "--json")) {
		var ev api.Event
		testkit.Check(t, json.Unmarshal([]byte(line), &ev))
		if ev.Kind != api.EventState && ev.Kind != api.EventNotice {
			kinds = append(kinds, string(ev.Kind))
		}
	}
	testkit.Same(t, "the log", strings.Join(kinds, " "),
		"prompt thinking message tool_call ask answer tool_result tool_call ask answer tool_result message usage prompt message usage")
}

func TestDown_LeavesNoProcess(t *testing.T) {
	t.Parallel()
	for _, daemon := range []string{"running", "interrupted", "killed"} {
		t.Run(daemon, func(t *testing.T) {
			m := rig.New(t)
			up := m.Up()
			id := m.Run(m.Model.Script(shellStep("setsid sleep 900 >/dev/null 2>&1 & touch started; sleep 900")))
			m.Must("approve", m.AwaitAsk(id).ID)
			testkit.Eventually(t, "the command to start", func() bool { return m.Exists("work/started") })
			agent := m.Agent(id)

			switch daemon {
			case "interrupted":
				testkit.Same(t, "the status after Ctrl-C", up.Signal(syscall.SIGINT), 0)
				rig.Contains(t, m.ReadFile("daemon.log"), "1 agent is still alive", "reins down")
			case "killed":
				up.Kill()
			}
			if !agent.Running() {
				t.Fatal("the agent did not outlive reins")
			}
			rig.Contains(t, m.Must("down"), "1 agent")
			if left := m.Processes(); len(left) > 0 {
				t.Errorf("processes are left: %v", left)
			}
			testkit.Same(t, "a second down", m.Must("down"), "Nothing was running.")

			m.Up()
			testkit.Same(t, "the failure", m.AwaitStatus(id, api.StatusStopped).Failure.Code, "stopped_mid_turn")
			m.Wait(id, 11)
		})
	}
}

func TestUp_Detached(t *testing.T) {
	m := rig.WithStandIn(t)
	rig.Contains(t, m.Must("up", "--detach", "--listen", m.Addr), "http://"+m.Addr, "reins down")
	rig.Contains(t, m.Must("run", "hello"), "ok")
	rig.Contains(t, m.Expect(1, "up", "--detach").Stderr, "already running")
}
