package e2e_test

import (
	"encoding/base64"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

func TestCodex_SettingsImagesUsageResumeAndFork(t *testing.T) {
	d := codexDesk(t, `model_reasoning_effort = "low"`)
	models := rig.JSON[[]api.Model](d.Machine, "models", "--agent", "codex")
	d.same("the catalogue has the model", slices.ContainsFunc(models, func(m api.Model) bool { return m.ID == "gpt-6.1-sol" && len(m.Efforts) > 0 }), true)

	id := d.finished("--agent", "codex", "--append-system-prompt", "HOUSE-RULES",
		"--attach", d.WriteFile("dot.png", tinyPNG(t)), "--attach", d.WriteFile("notes.txt", "ATTACHED"),
		"FIRST "+d.Model.Script(model.Reply(model.Thinking("Let me see."), model.Text("Seen."))))
	d.sent(d.last(), 1, "HOUSE-RULES", "ATTACHED", `"effort":"low"`, "data:image/png;base64,"+base64.StdEncoding.EncodeToString([]byte("\x89PNG\r\n")))
	d.same("thinking", d.Texts(id, api.EventThinking), []string{"Let me see."})

	d.Must("set", id, "--model", "gpt-6.1-sol", "--effort", "high")
	r := d.turn(id, "SECOND")
	d.same("the model", r.Model+" "+d.Session(id).ActiveModel, "gpt-6.1-sol gpt-6.1-sol")
	rig.Contains(t, string(r.Body), `"effort":"high"`)
	rig.Contains(t, d.Expect(1, "set", id, "--effort", "heroic").Stderr, "not an effort of gpt-6.1-sol")

	fork := d.Must("fork", id)
	d.stopped(fork) // before its first turn
	d.stopped(id)
	r = d.turn(id, "THIRD")
	d.same("the model after a resume", r.Model, "gpt-6.1-sol")
	d.sent(r, 1, "FIRST", "SECOND", "THIRD")
	n := int64(len(d.Model.Requests())) // a change of model adds one, to compact
	d.same("usage", d.Session(id).Usage, api.Usage{InputTokens: n * model.InputTokens, OutputTokens: n * model.OutputTokens, UnpricedTokens: n * 120})
	d.Must("set", fork, "--model", "default")
	r = d.turn(fork, "BRANCH")
	d.sent(r, 1, "FIRST", "SECOND", "BRANCH")
	d.sent(r, 0, "THIRD")
	d.same("the fork's model", r.Model, "gpt-5.5")
	d.same("the fork's tokens", d.Session(fork).Usage.Tokens(), 120*(int64(len(d.Model.Requests()))-n))
	d.allKnown(id)
	d.allKnown(fork)
}

func TestCodex_SteersAndEndsItsCommands(t *testing.T) {
	d := codexDesk(t)
	reached, never := make(chan struct{}), make(chan struct{})
	id := d.codex("--mode", "bypassPermissions", d.Model.Script(
		model.Reply(model.Unfinished("Half a"), model.Call(func() { close(reached) }), model.Hold(never))))
	<-reached
	d.Must("send", id, "--steer", "turn left "+d.calls(model.Text("Turned.")))
	d.Wait(id, 0)
	d.same("the last message", d.Texts(id, api.EventMessage)[len(d.Texts(id, api.EventMessage))-1], "Turned.")
	d.same("turns", len(d.Events(id, api.EventUsage)), 1)

	// Codex's own interrupt leaves a command running.
	d.Must("send", id, d.Model.Script(model.Reply(codexServer("one")), model.Reply(model.Hold(never))))
	testkit.Eventually(t, "the command to run", func() bool { return d.running("one") })
	d.Must("cancel", id)
	d.Wait(id, 0)
	testkit.Eventually(t, "the command to end", func() bool { return !d.running("one") })

	// So does the end of a turn, and the session is not done until a cancel ends it.
	d.Must("send", id, d.calls(codexServer("two")))
	testkit.Eventually(t, "background work", func() bool { return d.Session(id).BackgroundTasks == 1 && d.running("two") })
	d.same("the status", d.Session(id).Status, api.StatusWorking)
	d.Must("cancel", id)
	d.Wait(id, 0)
	testkit.Eventually(t, "the command to end", func() bool { return !d.running("two") })
	d.same("calls without results", len(d.Events(id, api.EventToolCall))-len(d.Events(id, api.EventToolResult)), 0)

	// It starts turns by itself for a goal.
	goals := "goals."
	if testkit.Oldest() {
		goals = ""
	}
	d.turn(id, d.calls(model.Tool(goals+"create_goal", map[string]any{"objective": "finish"}), model.Text("Not yet."),
		model.Tool(goals+"update_goal", map[string]any{"status": "complete"}), model.Text("Met.")))
	d.same("the goal was met", slices.Contains(d.Texts(id, api.EventMessage), "Met."), true)
	d.allKnown(id)
}

func TestCodex_AsyncQuestionsSteerOrQueue(t *testing.T) {
	d := codexDesk(t)
	question := model.Tool("request_user_input_async", map[string]any{"questions": []any{
		map[string]any{"title": "Which database?", "options": []string{"Postgres", "SQLite"}}, map[string]any{"title": "Its name?"},
	}})
	answer := func(id string, delivery api.Delivery, name string) api.Ask {
		ask := d.AwaitAsk(id)
		d.same("the ask", []any{ask.Async, ask.Questions[0].Kind, ask.Questions[1].Kind}, []any{true, api.QuestionSingle, api.QuestionText})
		_, err := d.Client().Answer(t.Context(), ask.ID, api.Answer{Answers: map[string][]string{"q1": {"SQLite"}, "q2": {name}}, Delivery: delivery})
		testkit.Check(t, err)
		return ask
	}
	// The turn waits on a command, which a steer does not cut.
	waiting := func(file string) string {
		return d.calls(question, model.Freeform("exec", `await tools.exec_command({cmd: "until [ -e `+file+` ]; do sleep 0.05; done", yield_time_ms: 30000})`), model.Text("Turn over."))
	}

	id := d.codex("--model", "gpt-6.1-sol", "--mode", "bypassPermissions", waiting("go1"))
	ask := answer(id, api.DeliverySteer, "STEERED")
	d.WriteFile("work/go1", "")
	d.AwaitAskState(ask.ID, api.AskDelivered)
	d.Wait(id, 0)
	d.sent(d.last(), 1, `\"answer\":\"SQLite\"`, "STEERED")

	turns := len(d.Events(id, api.EventUsage))
	d.Must("send", id, waiting("go2"))
	ask = answer(id, api.DeliveryQueue, "QUEUED")
	d.WriteFile("work/go2", "")
	d.AwaitAskState(ask.ID, api.AskDelivered)
	d.Wait(id, 0)
	d.same("turns for a queued answer", len(d.Events(id, api.EventUsage))-turns, 2)
	body := string(d.last().Body)
	if strings.LastIndex(body, "Turn over.") > strings.Index(body, "QUEUED") {
		t.Error("the queued answer reached the turn that asked")
	}

	// It outlives its turn, and then starts one.
	d.Must("send", id, d.calls(question))
	testkit.Eventually(t, "the turn to end", func() bool { s := d.Session(id); return s.OpenAsks == 1 && s.State == api.StateIdle })
	d.AwaitAskState(answer(id, "", "LATE").ID, api.AskDelivered)
	d.Wait(id, 0)
	d.sent(d.last(), 1, "LATE")
	d.allKnown(id)
}

// The steered answer must reach a turn that would otherwise never end.
func TestCodex_AsyncAnswerJoinsTheTurn(t *testing.T) {
	d := codexDesk(t)
	reached := make(chan struct{})
	id := d.codex("--model", "gpt-6.1-sol", d.Model.Script(
		model.Reply(model.Tool("request_user_input_async", map[string]any{"questions": []any{map[string]any{"title": "Its name?"}}})),
		model.Reply(model.Text("Meanwhile."), model.Call(func() { close(reached) }), model.Hold(make(chan struct{}))),
	))
	<-reached
	d.Must("answer", d.AwaitAsk(id).ID, "q1=Ada")
	d.awaitHeard(`\"answer\":\"Ada\"`)
}

func TestCodex_PlansAndQuestions(t *testing.T) {
	d := codexDesk(t)
	plan := func(text string) model.Block { return model.Text("<proposed_plan>\n" + text + "\n</proposed_plan>") }
	id := d.codex("--mode", "plan", d.calls(codexQuestions([]string{"Which colour?", "Red", "Blue"}), codexQuestions([]string{"Which size?", "S", "M"}), plan("Paint it.")))
	d.Must("answer", d.AwaitAsk(id).ID, "q1=a warm grey")
	d.awaitHeard("user_note: a warm grey")
	d.same("a declined question", d.refused(id).Kind, api.AskQuestion)
	rig.Contains(t, d.refused(id, "-m", "Two coats. "+d.calls(plan("Paint it twice."), codexPatch("*** Add File: wall", "+paint"))).Plan, "Paint it.")
	d.sent(d.last(), 1, "best assumptions")

	ask := d.AwaitAsk(id)
	rig.Contains(t, ask.Plan, "Paint it twice.")
	d.Must("approve", ask.ID, "--mode", "acceptEdits")
	d.AwaitAskState(ask.ID, api.AskDelivered)
	d.Wait(id, 0)
	d.same("the plan was carried out", d.ReadFile("work/wall")+d.Session(id).Mode, "paint\nacceptEdits")
	d.allKnown(id)
}

func TestCodex_FailuresHaveNames(t *testing.T) {
	d := codexDesk(t)
	id := d.codex(d.calls(model.Status(http.StatusInternalServerError)))
	d.failed(id, "turn_failed")
	d.Must("send", id, d.calls(model.Status(http.StatusTooManyRequests)))
	d.failed(id, "rate_limited")
	d.Must("send", id, d.calls(model.Status(http.StatusUnauthorized)))
	rig.Contains(t, d.failed(id, "not_logged_in"), "codex login")

	d.Must("send", id, d.calls(codexShell("touch x")))
	ask := d.AwaitAsk(id)
	testkit.Check(t, d.AgentProcess(id).Signal(syscall.SIGKILL))
	d.AwaitAskState(ask.ID, api.AskWithdrawn)
	d.failed(id, "agent_exited")

	d.remove(".codex/sessions")
	d.Must("send", id, "again")
	d.failed(id, "conversation_missing")
	d.sent(d.turn(id, "afresh"), 0, "touch x")

	d.stopped(id)
	d.WriteFile(".codex/config.toml", strings.Replace(d.ReadFile(".codex/config.toml"), `env_key = "SCRIPTED_KEY"`, "requires_openai_auth = true", 1))
	d.Must("send", id, "no login")
	d.failed(id, "not_logged_in")
	d.same("the prompt was sent", d.heard("no login"), false)
}
