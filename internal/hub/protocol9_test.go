package hub

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/link/protocol9"
	"github.com/reins/reins/internal/testkit"
	wire "github.com/reins/reins/wire/link"
)

// newProtocol9Stage has a host that knows only protocol 9, with one session whose first prompt it has been sent.
func newProtocol9Stage(t *testing.T) *stage {
	s := newHub(t, "")
	s.pair()
	s.host = link.NewConn(s.socket(link.PathSocket, s.pairing.Credential))
	testkit.Check(t, s.host.Send(s.ctx, &wire.Hello{
		ProtocolVersion: wire.Version, ProtocolRange: wire.Range{Min: wire.Version, Max: wire.Version}, HostID: s.pairing.HostID,
	}))
	testkit.Same(t, "what the hub offers", await[*wire.Welcome](s).Capabilities, []string{"bulk-post"})
	s.awaitLink()
	session := testkit.Must(s.client.CreateSession(s.ctx, api.NewSession{Cwd: "/work", Prompt: "one"}))
	s.session, s.run = session.ID, session.Run
	testkit.Same(t, "the folder", *await[*wire.SessionNew](s).Cwd, "/work")
	testkit.Same(t, "the prompt", await[*wire.SessionPrompt](s).Text, "one")
	return s
}

// move has the host say that its session has changed state, and returns once the hub has stored that.
func (s *stage) move(from, to api.State, event string) {
	s.seq++
	body := testkit.Must(json.Marshal(protocol9.Body{Update: protocol9.UpdateTransition, Transition: &protocol9.Transition{
		From: from, To: to, Cause: protocol9.Cause{Kind: "control", Event: event}, Where: protocol9.Where{Cwd: "/work"},
	}}))
	testkit.Check(s.t, s.host.Write(s.ctx, testkit.Must(link.Encode(s.run, s.seq, &wire.SessionUpdate{Body: body}))))
	testkit.Eventually(s.t, "the frame", func() bool { return testkit.Must(s.store.Run(s.run)).Received == s.seq })
}

func TestProtocol9_TheHubKeepsTheQueue(t *testing.T) {
	t.Parallel()
	s := newProtocol9Stage(t)
	sent := func() int64 { return testkit.Must(s.store.Run(s.run)).Commands }
	testkit.Must(s.client.Send(s.ctx, s.session, api.NewPrompt{Text: "two"}))
	testkit.Same(t, "commands before the first turn", sent(), 2)
	s.move(api.StateSpawning, api.StateReady, "init")
	s.move(api.StateReady, api.StateWorking, "prompt_submitted")
	testkit.Same(t, "commands during it", sent(), 2)
	s.move(api.StateWorking, api.StateIdle, "result")
	testkit.Same(t, "the next prompt", await[*wire.SessionPrompt](s).Text, "two")

	// A cancel before its turn has begun fails it, and makes room for the next.
	testkit.Must(s.client.Cancel(s.ctx, s.session))
	testkit.Must(s.client.Send(s.ctx, s.session, api.NewPrompt{Text: "three"}))
	testkit.Same(t, "the prompt after a cancel", await[*wire.SessionPrompt](s).Text, "three")
	var states []api.PromptState
	for _, p := range testkit.Must(s.store.Prompts(s.session, "", 0, 10)) {
		states = append(states, p.State)
	}
	testkit.Same(t, "the prompts", states, []api.PromptState{api.PromptDelivered, api.PromptFailed, api.PromptQueued})
}

func TestProtocol9_WhatItCannotCarryIsRefused(t *testing.T) {
	t.Parallel()
	s := newProtocol9Stage(t)
	session := "/api/v1/sessions/" + s.session
	for _, c := range []struct{ route, body, says string }{
		{"POST " + session + "/stop", "", "cannot end a session"},
		{"POST " + session + "/prompts", `{"text":"a","literal":true}`, "cannot keep @path"},
		{"GET " + session + "/diff", "", "has no request for its diff"},
		{"POST /api/v1/sessions", `{"cwd":"/work","mesh":{"name":"a"}}`, "has no mesh"},
	} {
		p := fetch[api.Problem](s, s.token, c.route, c.body, http.StatusUnprocessableEntity)
		testkit.Same(t, c.route, p.Code, api.CodeUnsupported)
		contains(t, p.Detail, c.says)
	}
}

func TestProtocol9_TheHubIsTheGate(t *testing.T) {
	t.Parallel()
	s := newProtocol9Stage(t)
	decide := func(use, tool, input string) (protocol9.Decision, error) {
		call := protocol9.Call{Key: s.run, Use: use, Tool: tool, Input: json.RawMessage(input), Cwd: "/work"}
		body := string(testkit.Must(json.Marshal(call)))
		return fetch[protocol9.Decision](s, s.pairing.Credential, "POST "+link.PathDecisions, body, http.StatusOK), nil
	}
	testkit.Same(t, "a read in the workspace", testkit.Must(decide("a", "Read", `{"file_path":"/work/a"}`)).Behavior, api.Allow)

	write := func() (protocol9.Decision, error) {
		return decide("b", "Write", `{"file_path":"/work/a","content":""}`)
	}
	done := later(write)
	var asks []*store.Ask
	testkit.Eventually(t, "an ask", func() bool {
		asks = testkit.Must(s.store.Asks(s.session, api.AskOpen, 0, 1))
		return len(asks) > 0
	})
	testkit.Must(s.client.Answer(s.ctx, asks[0].ID, api.Answer{Decision: api.Allow}))
	testkit.Same(t, "a write that a person allows", testkit.Must(done()).Behavior, api.Allow)
	testkit.Same(t, "the same call again", testkit.Must(write()), protocol9.Decision{Behavior: api.Deny, Message: "This call has been asked about already."})
}
