package e2e_test

import (
	"encoding/base64"
	"net/http"
	"strings"
	"testing"

	acp "github.com/coder/acp-go-sdk"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

const (
	userSaid  = "user_message_chunk"
	agentSaid = "agent_message_chunk"
)

func TestEditor_StartsASession(t *testing.T) {
	d := newDesk(t)
	up := d.Up()
	e := d.editor(true)
	s := e.newSession()
	id := s.SessionId
	rig.Contains(t, inJSON(s.Modes), `"currentModeId":"default"`, `"acceptEdits"`)

	// A message streams, and is cancelled in the middle.
	picture := base64.StdEncoding.EncodeToString([]byte(tinyPNG(t)))
	ended := e.prompt(id, d.Model.Script(
		model.Reply(model.Thinking("Let me see."), model.Text("First."), shellCall("echo found")),
		model.Reply(model.Unfinished("Half"), model.Hold(make(chan struct{}))),
	), acp.ImageBlock(picture, "image/png"), acp.ResourceLinkBlock("a b.go", "file://"+d.Work+"/a%20b.go"),
		acp.ResourceBlock(acp.EmbeddedResourceResource{TextResourceContents: &acp.TextResourceContents{Uri: "file:///notes.md", Text: "an unsaved buffer"}}))
	e.awaitShown(agentSaid, "Half")
	d.sent(d.last(), 1, picture, "an unsaved buffer", d.Work+"/a b.go")
	d.same("thoughts", e.shown("agent_thought_chunk"), "Let me see.")
	rig.Contains(t, e.shown("tool_call"), `"kind":"execute"`, "echo found")
	rig.Contains(t, e.shown("tool_call_update"), `"status":"completed"`, "found")
	testkit.Check(t, e.conn.Cancel(t.Context(), acp.CancelNotification{SessionId: id}))
	d.same("the stop reason", ended(), "cancelled")
	d.same("the state", d.Session(string(id)).State, api.StateInterrupted)

	// Asks: one answered while the hub is dead, one denied, one answered elsewhere, and a form.
	d.WriteFile("work/old.txt", "keep\nbefore\n")
	edit := model.Tool("Edit", map[string]any{"file_path": d.Work + "/old.txt", "old_string": "before", "new_string": "after"})
	ended = e.prompt(id, d.calls(d.readCall("work/old.txt"), edit, shellCall("touch denied"), shellCall("touch phone"),
		questionCall([]string{"Which colour?", "Red", "Blue"}, []string{"Any languages?", "Go", "C"}), model.Chunks("All ", "done.")))
	request := e.asked(`"type":"diff"`, `"oldText":"before\n"`, `"newText":"after\n"`, d.Work+"/old.txt")
	up.Kill()
	e.awaitShown(agentSaid, "Lost the hub")
	request.choose("allow")
	d.Up()
	e.asked("touch denied", "allow_always").choose("deny")
	request = e.asked("touch phone")
	d.Must("approve", d.AwaitAsk(string(id)).ID)
	received(d, "the request to be withdrawn", request.withdrawn)
	e.asked("Which colour?", "Any languages?").reply <- `{"action":"accept","content":{"q1":"o2"}}`
	e.asked("Which colour?").reply <- `{"action":"accept","content":{"q1":"o2","q2":["o1"],"q2_text":"Zig"}}`
	d.same("the stop reason", ended(), "end_turn")
	rig.Contains(t, d.result().Text, "Blue", "Go, Zig")
	d.same("files", []any{d.ReadFile("work/old.txt"), d.Exists("work/denied"), d.Exists("work/phone")}, []any{"keep\nafter\n", false, true})
	for _, part := range []string{"First.", "Half", "All done.", "Allowed by", "has no answer", "The hub is back"} {
		d.same("times that the editor shows "+part, strings.Count(e.shown(agentSaid), part), 1)
	}
	d.same("prompts echoed", e.shown(userSaid), "")

	// A plan is accepted into another mode, which the editor is told of.
	_, err := e.conn.SetSessionMode(t.Context(), acp.SetSessionModeRequest{SessionId: id, ModeId: api.ModePlan})
	testkit.Check(t, err)
	d.AwaitSettled(string(id))
	ended = e.prompt(id, d.calls(model.Tool("ExitPlanMode", nil)))
	e.asked("switch_mode").choose(api.ModeAcceptEdits)
	d.same("the stop reason", ended(), "end_turn")
	e.awaitShown("current_mode_update", api.ModeAcceptEdits)
	rig.Contains(t, e.prompt(id, d.calls(model.Status(http.StatusBadRequest)))(), "turn_failed")

	unused := e.newSession()
	e.quit()
	left := rig.JSON[[]api.Session](d.Machine, "ls")
	if len(left) != 1 || left[0].ID != string(id) || left[0].State == api.StateEnded {
		t.Errorf("want only %s, alive, and not the unused %s: %+v", id, unused.SessionId, left)
	}
}

func TestEditor_JoinsASession(t *testing.T) {
	d := upDesk(t)
	id := d.Run("from the phone " + d.Model.Script(
		model.Reply(model.Text("Starting."), shellCall("touch one")), model.Reply(shellCall("touch two")),
		model.Reply(questionCall([]string{"Which colour?", "Red", "Blue"})), model.Reply(model.Text("Finished.")),
	))
	sid := acp.SessionId(id)
	d.Must("approve", d.AwaitAsk(id).ID)
	open := d.AwaitAsk(id)

	// Neither cancelling a request nor leaving answers it.
	joined := d.editor(false, "--session", id[:6])
	d.same("the joined session", joined.newSession().SessionId, sid)
	joined.asked("touch two").reply <- `{"outcome":{"outcome":"cancelled"}}`
	rig.Contains(t, joined.shown(userSaid), "from the phone")
	resumed := d.editor(false)
	_, err := resumed.conn.ResumeSession(t.Context(), acp.ResumeSessionRequest{SessionId: sid, Cwd: d.Work})
	testkit.Check(t, err)
	resumed.asked("touch two").choose("no such option")
	resumed.awaitShown(agentSaid, "No answer was given")
	d.same("history on a resume", resumed.shown(userSaid), "")
	joined.quit()
	resumed.quit()
	d.same("the open ask", d.AwaitAsk(id).ID, open.ID)

	e := d.editor(false)
	for cwd, want := range map[string]int{d.Work: 1, d.Home: 0} {
		list, err := e.conn.ListSessions(t.Context(), acp.ListSessionsRequest{Cwd: &cwd})
		testkit.Check(t, err)
		d.same("sessions in "+cwd, len(list.Sessions), want)
	}
	load := acp.LoadSessionRequest{SessionId: "none", Cwd: d.Work, McpServers: []acp.McpServer{}}
	if _, err = e.conn.LoadSession(t.Context(), load); err == nil || !strings.Contains(err.Error(), "No session has the id") {
		t.Errorf("loading no session: %v", err)
	}
	load.SessionId = sid
	_, err = e.conn.LoadSession(t.Context(), load)
	testkit.Check(t, err)
	rig.Contains(t, e.shown(userSaid)+e.shown(agentSaid)+e.shown("tool_call"), "from the phone", "Starting.", "touch one")

	// A prompt of the editor's waits behind the turn, and does not end with it.
	ended := e.prompt(sid, d.calls(model.Text("Second turn.")))
	e.asked("touch two").choose("similar")
	e.awaitShown(agentSaid, "reins answer")
	d.same("grants", len(rig.JSON[[]api.Grant](d.Machine, "grants")), 1)
	d.Must("answer", d.AwaitAsk(id).ID, "q1=Red")
	d.same("the stop reason", ended(), "end_turn")
	rig.Contains(t, e.shown(agentSaid), "Which colour?", "Answered by", "Finished.", "Second turn.")

	// A cancel withdraws the request, and a prompt resumes a stopped session.
	ended = e.prompt(sid, d.calls(shellCall("mkdir three")))
	request := e.asked("mkdir three")
	testkit.Check(t, e.conn.Cancel(t.Context(), acp.CancelNotification{SessionId: sid}))
	d.same("the stop reason", ended(), "cancelled")
	received(d, "the request to be withdrawn", request.withdrawn)
	d.stopped(id)
	d.same("the stop reason", e.prompt(sid, "again")(), "end_turn")
	d.same("files", []bool{d.Exists("work/two"), d.Exists("work/three")}, []bool{true, false})
}
