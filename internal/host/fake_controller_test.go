package host

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"testing"
	"testing/synctest"

	"github.com/reins/reins/internal/agent/claude/ondisk"
	"github.com/reins/reins/internal/host/launch"
	"github.com/reins/reins/internal/link"
	p9 "github.com/reins/reins/internal/link/protocol9"
	"github.com/reins/reins/internal/testkit"
	wire "github.com/reins/reins/wire/link"
)

// fakeController makes the fake hub speak protocol 9 alone, on one session key. The driver is Claude Code's real one.
type fakeController struct {
	testRun
	decisions chan string // a request for a decision waits for its answer here
	asked     int
}

const controllerKey = "key"

func withController(t *testing.T, test func(*fakeController)) {
	c := new(fakeController)
	withHost(t, func(*rig) { test(c) }, func(r *rig) {
		c.rig, c.id, c.lane, c.decisions = r, controllerKey, new(fakeLane), make(chan string)
		*r.program = ondisk.Program()
		r.program.Command, r.program.Transcripts = []string{"sh"}, nil
		r.opts.Credential.DecisionURL = r.opts.Credential.Hub + "/decide"
		r.hub.routes.HandleFunc("/decide", c.serveDecision)
		r.hub.receive = c.receive
	})
}

func (c *fakeController) serveDecision(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body) // or the server would not notice that the host has given up
	c.hub.with(func() { c.asked++ })
	select {
	case answer := <-c.decisions:
		_, _ = io.WriteString(w, answer)
	case <-r.Context().Done():
	}
}

func (c *fakeController) receive(conn *link.Conn, frame wire.Frame) {
	switch p := frame.Payload.(type) {
	case *wire.Hello:
		// It sends every command again, which the host must pass over.
		welcome := &wire.Welcome{ProtocolVersion: wire.Version, Cursors: []wire.Cursor{{SessionID: c.id, Seq: c.lane.stored}}}
		frames := []wire.Frame{{Payload: welcome}}
		for i, command := range c.lane.commands {
			frames = append(frames, wire.Frame{SessionID: c.id, Seq: int64(i + 1), Payload: command})
		}
		c.hub.conn = conn
		c.hub.write(frames...)
	case *wire.SessionUpdate:
		if !c.hub.store(c.lane, frame) {
			return
		}
		var body p9.Body
		testkit.Check(c.t, json.Unmarshal(p.Body, &body))
		if t := body.Transition; t != nil {
			c.lane.log = append(c.lane.log, fmt.Sprint(t.To, " ", t.Cause.Event))
		} else if body.Refusal != nil {
			c.lane.log = append(c.lane.log, fmt.Sprint(body.Refusal.Reason, " at ", *body.Expected))
		}
	}
}

// open starts the session, and plays Claude Code's side of the handshake.
func (c *fakeController) open() {
	c.t.Helper()
	c.send(&wire.SessionNew{Cwd: &c.work})
	c.keeper = c.keeperIn(c.opts.Home.RunDir(launch.RunIDs(c.opts.Home)[0]))
	for _, id := range []string{"reins-1", "reins-2", "reins-3"} {
		c.print(`{"type":"control_response","response":{"subtype":"success","request_id":"` + id +
			`","response":{"hooks_applied":true,"hook_on_failure_supported":true}}}`)
	}
	c.logged("spawning create_requested")
}

// call has the agent ask leave to run a command.
func (c *fakeController) call(id, command string) {
	c.print(fmt.Sprintf(`{"type":"control_request","request_id":%q,"request":{"subtype":"hook_callback","tool_use_id":%[1]q,`+
		`"input":{"hook_event_name":"PreToolUse","cwd":%q,"tool_name":"Bash","tool_input":{"command":%q}}}}`, id, c.work, command))
}

func (c *fakeController) decide(answer string) {
	c.decisions <- answer
	synctest.Wait()
}

// told checks the prompts and the verdicts that the agent has been sent since the last check.
func (c *fakeController) told(want ...string) {
	c.t.Helper()
	var got []string
	for _, line := range c.takeInput() {
		var written struct {
			Message  struct{ Content []struct{ Text string } }
			Response struct {
				Response struct {
					HookSpecificOutput struct{ PermissionDecision string }
				}
			}
		}
		testkit.Check(c.t, json.Unmarshal([]byte(line), &written))
		if verdict := written.Response.Response.HookSpecificOutput.PermissionDecision; verdict != "" {
			got = append(got, verdict)
		} else if written.Message.Content != nil {
			got = append(got, written.Message.Content[0].Text)
		}
	}
	testkit.Same(c.t, "the agent's input", got, want)
}
