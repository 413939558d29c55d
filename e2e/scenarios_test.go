package e2e_test

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

func refusal(t *testing.T, err error, code string) *api.Problem {
	t.Helper()
	p, ok := errors.AsType[*api.Problem](err)
	if !ok || p.Code != code {
		t.Fatalf("got %#v, want the problem %s", err, code)
	}
	return p
}

// S1.
func TestPrompts_SentWhileStartingAreReadInOrder(t *testing.T) {
	m := rig.Bare(t)
	m.WriteFile("bin/claude", "#!/bin/sh\nuntil [ -e \"$HOME/go\" ]; do sleep 0.05; done\nexec "+testkit.Claude(t)+` "$@"`)
	m.Up()
	session, err := m.Client().CreateSession(t.Context(), api.NewSession{Cwd: m.Work})
	testkit.Check(t, err)
	m.Must("send", session.ID, "Alpha")
	m.Must("send", session.ID, "Bravo")
	testkit.Same(t, "the status", m.Session(session.ID).Status, api.StatusStarting)
	testkit.Same(t, "the prompts", desk{m}.promptStates(session.ID), []api.PromptState{api.PromptQueued, api.PromptQueued})

	m.WriteFile("go", "")
	m.Wait(session.ID, 0)
	testkit.Same(t, "what the model read", heard(m, "Alpha", "Bravo"), []string{"Alpha", "Bravo"})
	testkit.Same(t, "turns", len(m.Model.Requests()), 2)
	testkit.Same(t, "the prompts", desk{m}.promptStates(session.ID), []api.PromptState{api.PromptDelivered, api.PromptDelivered})
}

// S5.
func TestPrompts_NeverInterruptUnlessTold(t *testing.T) {
	m := rig.Bare(t)
	m.WriteFile("bin/claude", "#!/bin/sh\ntee \"$HOME/stdin\" | "+testkit.Claude(t)+` "$@"`)
	m.Up()
	hold := make(chan struct{})
	id := m.Run(m.Model.Script(model.Reply(model.Text("before"), model.Hold(hold), model.Text("after"))))
	testkit.Eventually(t, "the turn to run", func() bool { return len(m.Texts(id, api.EventMessage)) == 1 })

	m.Must("send", id, "one")
	_, err := m.Client().Send(t.Context(), id, api.NewPrompt{Text: "two"})
	testkit.Check(t, err)
	testkit.Same(t, "send from stdin", m.Start("three\n", "send", id, "-")().Code, 0)
	m.AwaitRead(id)
	close(hold)
	m.Wait(id, 0)

	testkit.Same(t, "what the agent said", m.Texts(id, api.EventMessage), []string{"before", "after", "ok", "ok", "ok"})
	testkit.Same(t, "what the model read", heard(m, "one", "two", "three"), []string{"one", "two", "three"})
	if stdin := m.ReadFile("stdin"); strings.Contains(stdin, "interrupt") || !strings.Contains(stdin, "three") {
		t.Errorf("the agent was sent:\n%s", stdin)
	}
}

// S6: the turn is held for as long as the requests take, so none can be waiting for it.
func TestPrompts_NoRequestWaitsForATurn(t *testing.T) {
	m := rig.New(t)
	m.Up()
	proxy := httptest.NewServer(http.TimeoutHandler(httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: m.Addr}), testkit.Patience/2, ""))
	defer proxy.Close()
	c, err := api.NewClient(proxy.URL, m.Login().Token)
	testkit.Check(t, err)

	hold := make(chan struct{})
	session, err := c.CreateSession(t.Context(), api.NewSession{Prompt: m.Model.Script(model.Reply(model.Hold(hold), model.Text("slow")))})
	testkit.Check(t, err)
	prompt, err := c.Send(t.Context(), session.ID, api.NewPrompt{Text: "next"})
	testkit.Check(t, err)
	testkit.Same(t, "the prompt's state", prompt.State, api.PromptQueued)
	close(hold)
	m.Wait(session.ID, 0)

	var said []string
	for ev, err := range c.Events(t.Context(), session.ID, api.EventQuery{}) {
		if testkit.Check(t, err); ev.Kind == api.EventMessage {
			said = append(said, ev.Text)
		}
	}
	testkit.Same(t, "the result, fetched later", said, []string{"slow", "ok"})
}

// S7.
func TestAsks_AnsweredInAnOutage(t *testing.T) {
	m := rig.New(t)
	m.Hub()
	link := rig.NewProxy(t, m.Addr)
	m.Join(link.Addr)
	id := m.Run(m.Model.Script(shellStep("echo ran >> first"), shellStep("touch second")))

	ask := m.AwaitAsk(id)
	link.Cut()
	m.AwaitOnline(false)
	r := m.Expect(0, "approve", ask.ID)
	rig.Contains(t, r.Stdout+r.Stderr, "offline")
	m.AwaitAskState(ask.ID, api.AskAnswered)
	link.Restore()
	m.AwaitAskState(ask.ID, api.AskDelivered)

	// The second is withdrawn by the agent while its answer waits.
	ask, agent := m.AwaitAsk(id), m.Agent(id)
	testkit.Same(t, "how often the first ran", m.ReadFile("work/first"), "ran\n")
	link.Cut()
	m.AwaitOnline(false)
	m.Must("approve", ask.ID)
	testkit.Check(t, agent.Signal(syscall.SIGINT))
	testkit.Eventually(t, "the agent to give up", func() bool { return !agent.Running() })
	link.Restore()
	rig.Contains(t, m.AwaitAskState(ask.ID, api.AskWithdrawn).Outcome, "did not reach the agent")
	if m.Exists("work/second") {
		t.Error("a withdrawn call ran")
	}
}

// S8.
func TestAsks_FromASubagent(t *testing.T) {
	m := rig.New(t)
	m.Up()
	id := m.Run(m.Model.Script(model.Reply(model.Tool("Agent", map[string]any{
		"description": "help", "subagent_type": "general-purpose", "prompt": m.Model.Script(shellStep("touch deep")),
	}))))
	ask := m.AwaitAsk(id)
	testkit.Same(t, "the ask", []any{ask.Subagent, ask.Tool.Name, ask.Tool.Command}, []any{true, "Bash", "touch deep"})
	for _, ev := range m.Events(id, api.EventToolCall) {
		if ev.Parent == "" && ev.Tool.ID == ask.Tool.ID {
			t.Error("the call is in a top-level message")
		}
	}
	rig.Contains(t, m.Must("inbox"), "touch deep", ask.ID)
	m.Must("approve", ask.ID)
	m.Wait(id, 0)
	if !m.Exists("work/deep") {
		t.Error("the subagent's command did not run")
	}
}

// S9 and S10.
func TestAsks_SettleOnceForEveryone(t *testing.T) {
	m := rig.New(t)
	m.Up()
	phone, err := api.NewClient(m.Login().URL, m.Must("token", "create", "phone"))
	testkit.Check(t, err)
	var steps []model.Step
	for i := range 6 {
		steps = append(steps, shellStep(fmt.Sprintf("echo %d >> ran", i)))
	}
	id := m.Run(m.Model.Script(steps...))

	// The phone sees the first ask, goes offline, and comes back after it is answered at the desk.
	first, cursor := m.AwaitAsk(id), ""
	for change, err := range phone.Watch(t.Context(), api.WatchOptions{}) {
		testkit.Check(t, err)
		cursor = change.Cursor
		break
	}
	m.Must("approve", first.ID)
	_, err = phone.Answer(t.Context(), first.ID, api.Answer{Decision: api.Deny})
	late := refusal(t, err, api.CodeAskSettled)
	testkit.Same(t, "the answer that won", late.Ask.Answer.Decision, api.Allow)
	rig.Contains(t, late.Detail, "owner (cli on ")
	for change, err := range phone.Watch(t.Context(), api.WatchOptions{After: cursor}) {
		if testkit.Check(t, err); change.Kind == api.ChangeReady {
			t.Fatal("the phone caught up, and never heard that the ask is settled")
		}
		if change.Ask != nil && change.Ask.ID == first.ID && change.Ask.State != api.AskOpen {
			break
		}
	}

	// Each of the next four is answered by eight at once.
	for range 4 {
		ask := m.AwaitAsk(id)
		errs := make([]error, 8)
		var wg sync.WaitGroup
		for i := range errs {
			wg.Go(func() { _, errs[i] = phone.Answer(t.Context(), ask.ID, api.Answer{Decision: api.Allow}) })
		}
		wg.Wait()
		winners := 0
		for _, err := range errs {
			if err == nil {
				winners++
			} else {
				rig.Contains(t, refusal(t, err, api.CodeAskSettled).Detail, "owner (phone)")
			}
		}
		testkit.Same(t, "winners", winners, 1)
	}

	sixth := m.AwaitAsk(id)
	inbox := rig.JSON[[]api.Ask](m, "inbox")
	if len(inbox) != 1 || inbox[0].ID != sixth.ID || inbox[0].Tool.Command != "echo 5 >> ran" {
		t.Errorf("a new client's inbox is %+v, want only the sixth ask", inbox)
	}
	testkit.Same(t, "what ran", m.ReadFile("work/ran"), "0\n1\n2\n3\n4\n")
}

// S11.
func TestAsks_ThreeQuestions(t *testing.T) {
	m := rig.New(t)
	m.Up()
	id := m.Run(m.Model.Script(model.Reply(questionCall(
		[]string{"Which colour?", "Red", "Blue"}, []string{"Any languages?", "Go", "C", "Zig"}, []string{"What name?", "Short", "Long"},
	))))
	ask := m.AwaitAsk(id)
	testkit.Same(t, "the kinds", []any{ask.Kind, ask.Questions[0].Kind, ask.Questions[1].Kind}, []any{api.AskQuestion, api.QuestionSingle, api.QuestionMulti})

	for why, args := range map[string][]string{
		"has questions":    {"approve", ask.ID},
		"q3 (What name?)":  {"answer", ask.ID, "q1=Red", "q2=Go"},
		"q1 takes one":     {"answer", ask.ID, "q1=Red", "q1=Blue", "q2=Go", "q3=x"},
		`no question "q9"`: {"answer", ask.ID, "q1=Red", "q2=Go", "q3=x", "q9=x"},
	} {
		rig.Contains(t, m.Expect(1, args...).Stderr, why, "still open")
	}
	m.Must("answer", ask.ID, "q1=red", "q2=o1", "q2=C", "q3=my own = “name”")
	m.Wait(id, 0)
	rig.Contains(t, latest(m).ToolResults[0].Text, `"Which colour?"="Red"`, `"Any languages?"="Go, C"`, `"What name?"="my own = “name”"`)
}

// S12.
func TestMode_Sticks(t *testing.T) {
	m := rig.New(t)
	up := m.Up()
	edit := func(name string) string {
		return m.Model.Script(model.Reply(model.Tool("Write", map[string]any{"file_path": m.Work + "/" + name, "content": "x"})))
	}
	id := m.Run("--mode", "acceptEdits", edit("a"))
	m.Wait(id, 0)

	fresh, err := api.NewClient(m.Login().URL, m.Must("token", "create", "fresh"))
	testkit.Check(t, err)
	_, err = fresh.Send(t.Context(), id, api.NewPrompt{Text: edit("b")})
	testkit.Check(t, err)
	m.Wait(id, 0)
	up.Kill()
	m.Up()
	m.Must("send", id, edit("c"))
	m.Wait(id, 0)
	for _, verb := range []string{"stop", "stop", "resume", "resume"} {
		m.Must(verb, id)
	}
	m.Must("send", id, edit("d"))
	m.Wait(id, 0)

	for _, name := range []string{"a", "b", "c", "d"} {
		if !m.Exists("work/" + name) {
			t.Errorf("%s was not written", name)
		}
	}
	testkit.Same(t, "the mode", m.Session(id).Mode, "acceptEdits")
	testkit.Same(t, "changes on record", m.Notices(id, api.NoticeSettingsChanged), nil)

	m.Must("set", id, "--mode", "default")
	m.Must("send", id, edit("e"))
	m.Wait(id, 10)
	rig.Contains(t, strings.Join(m.Notices(id, "settings_requested"), ""), "owner", "mode default")
}

// S17.
func TestOutput_LongLines(t *testing.T) {
	m := rig.WithStandIn(t)
	m.Up()
	sizes := []int{70 << 10, 2 << 20, 20 << 20}
	id := m.Run(fmt.Sprintf("lines %d %d %d %d", sizes[0], sizes[1], sizes[2], 80<<20))
	m.Expect(0, "wait", id)
	m.Must("send", id, "next")
	m.Wait(id, 0)

	events := m.Events(id, api.EventMessage, api.EventRaw)
	if len(events) != 5 || events[4].Text != "ok" {
		t.Fatalf("got %d messages, want four long ones and the next turn's", len(events))
	}
	for i, size := range sizes {
		ev := events[i]
		whole, err := m.Client().Download(t.Context(), ev.Blob.ID)
		testkit.Check(t, err)
		if ev.Cut || len(whole) != size || ev.Text == "" || !bytes.HasPrefix(whole, []byte(ev.Text)) {
			t.Errorf("a message of %d bytes came as %d, with a preview of %d (cut: %v)", size, len(whole), len(ev.Text), ev.Cut)
		}
	}
	testkit.Same(t, "the longest line", []any{events[3].Cut, events[3].Blob.Size}, []any{true, int64(64 << 20)})
}

func TestOutput_Junk(t *testing.T) {
	m := rig.WithStandIn(t)
	m.Up()
	r := m.Expect(0, "run", "junk")
	id := rig.JSON[[]api.Session](m, "ls")[0].ID
	if raw := m.Texts(id, api.EventRaw); len(raw) != 3 {
		t.Errorf("the raw events are %q, want three", raw)
	}
	said := strings.Join(m.Texts(id, api.EventMessage), "\n")
	rig.Contains(t, said, "\x00", "\x1b", "\uFFFD", "does not support the control request")
	for _, shown := range []string{r.Stdout, m.Must("logs", id), m.Must("logs", id, "--json"), m.Must("logs", id, "--native"), m.Must("show", id)} {
		if strings.ContainsAny(shown, "\x00\x1b\u009b") {
			t.Errorf("a control character was printed: %q", shown)
		}
	}
	m.Must("send", id, "next")
	m.Wait(id, 0)
}
