package e2e_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"sync"

	"github.com/coder/websocket"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/rig"
)

// plainHost dials a reins hub as a host that knows only protocol 9. The test speaks for its agents.
type plainHost struct {
	*plainPeer
	m        *rig.Machine
	pairing  doc
	config   doc
	sockets  sync.WaitGroup
	dials    int
	services func(kind string, request doc) (string, doc)
}

func newPlainHost(m *rig.Machine, name string, config doc) *plainHost {
	h := &plainHost{plainPeer: newPlainPeer(m.T, "H"), m: m, config: nulls(config,
		"repositoryRoot", "workspaceRoot", "branchScheme", "transcriptsRoot", "controllerUrl", "decisionUrl", "agentHome")}
	h.pairing = fetch[doc](m, "", "POST /api/periscope/pair", doc{"code": rig.JSON[api.PairCode](m, "pair").Code, "machineLabel": name}.String(), 201)
	if !strings.HasPrefix(h.pairing.text("hostCredential"), "p1."+h.pairing.text("hostId")+".") {
		m.T.Errorf("the pairing is %s", h.pairing)
	}
	m.T.Cleanup(func() {
		h.hangUp()
		h.sockets.Wait()
	})
	return h
}

func (h *plainHost) upgrade() (*websocket.Conn, int) {
	header := http.Header{"Authorization": {"Bearer " + h.pairing.text("hostCredential")}}
	ws, resp, _ := websocket.Dial(h.t.Context(), h.pairing.text("controllerUrl"), &websocket.DialOptions{HTTPHeader: header}) //nolint:bodyclose // Dial closes it
	if resp == nil {
		return nil, 0
	}
	return ws, resp.StatusCode
}

// greet connects and says hello, with a cursor for every key that it has heard of.
func (h *plainHost) greet(changes doc) {
	h.t.Helper()
	var ws *websocket.Conn
	testkit.Eventually(h.t, "the upgrade", func() bool { ws, _ = h.upgrade(); return ws != nil })
	h.locked(func() {
		cursors := []doc{}
		for key, seq := range h.heard {
			cursors = append(cursors, doc{"sessionId": key, "seq": seq})
		}
		hello := doc{
			"protocolVersion": 9, "hostId": h.pairing["hostId"], "capabilities": []string{"bulk-post", "workspace:none"}, "cursors": cursors,
			"configuration": h.config, "pendingRestart": []string{}, "protocolRange": doc{"min": 9, "max": 9},
		}
		maps.Copy(hello, changes)
		h.ws, h.closed = ws, ""
		h.write(h.frame("", 0, "link_hello", hello))
	})
	h.sockets.Go(func() { h.listen(ws, h.take) })
}

// dial returns the welcome.
func (h *plainHost) dial() doc {
	h.t.Helper()
	h.hangUp()
	h.greet(nil)
	h.dials++
	return h.nth(h.dials, "payload.kind=link_welcome")
}

func (h *plainHost) take(kind string, frame doc) {
	request := doc(frame["payload"].(map[string]any))
	answer, members := "session_list_result", doc{"sessions": []doc{}, "liveCount": 0, "provisioningCount": 0}
	if name := plainKinds[kind]; len(name) > 1 && (name[1] == "requestId" || name[1] == "deliveryId") {
		if kind != "session_list" {
			answer, members = h.services(kind, request)
		}
		members[name[1]] = request[name[1]]
		h.send(frame.text("sessionId"), answer, members)
	}
}

// post returns the status and the body, or 0 and the error.
func (h *plainHost) post(ctx context.Context, url, body string, header ...string) (int, string) {
	req := testkit.Must(http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(body)))
	req.Header.Set("Authorization", "Bearer "+h.pairing.text("hostCredential"))
	req.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(header); i += 2 {
		req.Header.Set(header[i], header[i+1])
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return 0, err.Error()
	}
	defer resp.Body.Close()
	data, _ := io.ReadAll(resp.Body) // half an answer is no JSON
	return resp.StatusCode, string(data)
}

// plainSession is one of its sessions.
type plainSession struct {
	h            *plainHost
	id, key, cwd string
	opened       doc // the session_new
	state        string
	transitions  int
	prompts      int
}

// accept opens the session that the hub asks for.
func (h *plainHost) accept(id, cwd string) *plainSession {
	h.t.Helper()
	s := &plainSession{h: h, id: id, key: h.m.Session(id).Run, cwd: cwd, state: "spawning"}
	s.opened = h.nth(1, "sessionId="+s.key, "payload.kind=session_new")["payload"].(map[string]any)
	s.move("spawning", "control create_requested", nil)
	return s
}

func (s *plainSession) transition(to, cause string, entry any) doc {
	kind, event, _ := strings.Cut(cause, " ")
	from := s.state
	s.state = to
	s.transitions++
	return doc{"body": doc{"update": "state_transition", "transition": doc{
		"sessionId": "agent-1", "seq": s.transitions, "at": plainTime, "from": from, "to": to, "activity": nil, "entryId": entry,
		"cause": doc{"kind": kind, "event": event, "detail": "as the test says"}, "correlationId": s.opened["correlationId"],
		"where": doc{"cwd": s.cwd, "worktree": s.cwd, "branch": "main", "unknownReason": nil},
	}}}
}

func (s *plainSession) move(to, cause string, entry any) string {
	return s.h.send(s.key, "session_update", s.transition(to, cause, entry))
}

func agentMessage(message doc) doc {
	return doc{"body": doc{"update": "agent_message", "message": message}}
}

func saying(text string) doc {
	return doc{"type": "assistant", "message": doc{"id": "m", "content": []doc{{"type": "text", "text": text}}}}
}

func (s *plainSession) say(message doc) string {
	return s.h.send(s.key, "session_update", agentMessage(message))
}

// begin waits for the next prompt, starts its turn and returns its text.
func (s *plainSession) begin() string {
	s.h.t.Helper()
	s.prompts++
	prompt := s.h.nth(s.prompts, "sessionId="+s.key, "payload.kind=session_prompt")
	s.move(map[bool]string{true: "spawning", false: "working"}[s.state == "spawning"], "control prompt_submitted", nil)
	s.move("working", "hook UserPromptSubmit", nil)
	s.say(doc{"type": "system", "subtype": "init", "session_id": "agent-1", "model": "a-model"})
	s.move("ready", "sdk-message system/init", nil)
	s.stored()
	return prompt.text("payload.text")
}

func (s *plainSession) finish() {
	s.move("idle", "hook Stop", nil)
	s.say(doc{"type": "result", "subtype": "success", "usage": doc{"input_tokens": 7, "output_tokens": 3}})
	s.move("idle", "sdk-message result", nil)
	s.stored()
}

// stored waits for the hub to acknowledge all that was sent.
func (s *plainSession) stored() {
	s.h.t.Helper()
	var last int
	s.h.locked(func() { last = s.h.sent[s.key] })
	testkit.Eventually(s.h.t, "an ack", func() bool {
		for _, ack := range s.h.all("payload.kind=link_ack") {
			for _, cursor := range ack.list("payload.cursors") {
				if cursor.text("sessionId", "seq") == fmt.Sprint(s.key, " ", last) {
					return true
				}
			}
		}
		return false
	})
}

// call asks for a decision, and returns a function that waits for it.
func (s *plainSession) call(ctx context.Context, use, tool string, input doc) func() doc {
	answer := make(chan doc, 1)
	go func() {
		status, body := s.h.post(ctx, s.h.pairing.text("decisionUrl"), doc{
			"toolName": tool, "toolUseId": use, "toolInput": input, "sessionId": "agent-1", "sessionKey": s.key, "cwd": s.cwd, "agentId": nil, "agentType": nil,
		}.String())
		var d doc
		if status != http.StatusOK || json.Unmarshal([]byte(body), &d) != nil {
			d = doc{"status": status, "body": body}
		}
		answer <- d
	}()
	return func() doc { return <-answer }
}

func (s *plainSession) result(use, text string) {
	s.say(doc{"type": "user", "message": doc{"content": []doc{{"type": "tool_result", "tool_use_id": use, "content": text}}}})
}
