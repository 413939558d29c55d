package e2e_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"

	"github.com/coder/websocket"

	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/rig"
)

const discovery = "discovery:h1"

// plainController serves a reins host as a controller that knows only protocol 9.
type plainController struct {
	*plainPeer
	d    desk
	url  string
	host *rig.Daemon

	// Under mu.
	welcomes  int
	requests  int
	decisions []doc
	aborted   int
	decide    func(call doc) string // a body, a status, or "" to wait; by default allow
	bulk      map[string]string
}

// newPlainController starts the desk's host too, with these settings.
func newPlainController(d desk, config string) *plainController {
	c := &plainController{plainPeer: newPlainPeer(d.T, "C"), d: d, bulk: map[string]string{}}
	var sockets sync.WaitGroup
	mux := http.NewServeMux()
	mux.HandleFunc("POST /api/periscope/pair", func(w http.ResponseWriter, r *http.Request) {
		var body doc
		if _ = json.NewDecoder(r.Body).Decode(&body); body.text("code", "machineLabel") != "the-code box" {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		fmt.Fprint(w, doc{"hostId": "h1", "hostCredential": "p1.h1.secret", "controllerUrl": "ws" + c.url[4:] + "/socket", "decisionUrl": c.url + "/decide"})
	})
	guarded := func(pattern string, fn http.HandlerFunc) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if got := r.Header.Get("Authorization"); got != "Bearer p1.h1.secret" {
				d.T.Errorf("%s came with the authorization %q", pattern, got)
			}
			fn(w, r)
		})
	}
	guarded("GET /socket", func(w http.ResponseWriter, r *http.Request) {
		sockets.Add(1)
		defer sockets.Done()
		if ws, err := websocket.Accept(w, r, nil); err == nil {
			c.listen(ws, c.take)
		}
	})
	guarded("POST /decide", c.serveDecision)
	guarded("POST /bulk", func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.ContentLength != int64(len(body)) || r.Header.Get("Content-Type") != "application/octet-stream" {
			d.T.Errorf("a delivery of %d bytes has the header %v", len(body), r.Header)
		}
		c.locked(func() { c.bulk[r.Header.Get("X-Delivery-Id")] = string(body) })
	})
	server := httptest.NewServer(mux)
	c.url = server.URL
	d.T.Cleanup(func() {
		d.Reins("down")
		server.Close()
		sockets.Wait()
	})
	d.WriteFile(".reins/config.toml", config)
	c.host = d.Serve("host", "--hub", c.url, "--code", "the-code", "--name", "box")
	c.awaitWelcomes(1)
	return c
}

func (c *plainController) take(kind string, frame doc) {
	switch key := frame.text("sessionId"); {
	case kind == "link_hello":
		c.locked(func() {
			c.sent[discovery] = 0
			delete(c.heard, discovery)
			for _, cursor := range frame.list("payload.cursors") {
				if cursor.text("sessionId") == discovery {
					c.sent[discovery] = cursor.number("seq")
				}
			}
			cursors := []doc{}
			for key, seq := range c.heard {
				cursors = append(cursors, doc{"sessionId": key, "seq": seq})
			}
			c.write(c.frame("", 0, "link_welcome", doc{"protocolVersion": 9, "capabilities": []string{"bulk-post"}, "cursors": cursors}))
			c.welcomes++
		})
	case frame["frame"] == "session":
		c.send("", "link_ack", doc{"cursors": []doc{{"sessionId": key, "seq": frame["seq"]}}})
	}
}

func (c *plainController) awaitWelcomes(n int) {
	c.t.Helper()
	c.await("a hello", func() bool { return c.welcomes >= n })
}

// await tries cond under mu.
func (c *plainController) await(what string, cond func() bool) {
	c.t.Helper()
	testkit.Eventually(c.t, what, func() (ok bool) {
		c.locked(func() { ok = cond() })
		return ok
	})
}

func (c *plainController) serveDecision(w http.ResponseWriter, r *http.Request) {
	var call doc
	_ = json.Unmarshal(testkit.Must(io.ReadAll(r.Body)), &call) // the tests look at its members
	answer := `{"behavior":"allow"}`
	c.locked(func() {
		if c.decisions = append(c.decisions, call); c.decide != nil {
			answer = c.decide(call)
		}
	})
	var status int
	if _, err := fmt.Sscan(answer, &status); err == nil {
		w.Header().Set("Location", c.url+"/bulk")
		w.WriteHeader(status)
	} else if answer != "" {
		fmt.Fprint(w, answer)
	} else {
		<-r.Context().Done()
		c.locked(func() { c.aborted++ })
	}
}

// deciding answers each call by the first of the pairs whose first half is in it.
func (c *plainController) deciding(pairs ...string) {
	c.locked(func() {
		c.decisions, c.decide = nil, func(call doc) string {
			for i := 0; i < len(pairs); i += 2 {
				if strings.Contains(call.String(), pairs[i]) {
					return pairs[i+1]
				}
			}
			return `{"behavior":"allow"}`
		}
	})
}

func (c *plainController) asked() (calls []doc) {
	c.locked(func() { calls = c.decisions })
	return calls
}

// ask makes a request of the host, and returns the answer's payload.
func (c *plainController) ask(kind string, members doc) doc { return c.askOn(discovery, kind, members) }

func (c *plainController) askOn(key, kind string, members doc) doc {
	c.t.Helper()
	name := plainKinds[kind][1]
	c.requests++
	members = nulls(members)
	members[name] = fmt.Sprint("r", c.requests)
	c.send(key, kind, members)
	return c.nth(1, "sessionId="+key, "payload."+name+"="+members.text(name))["payload"].(map[string]any)
}

func plainRequest(members doc) doc {
	return nulls(members, strings.Fields(`resume fork settingSources plugins mcpServers strictMcpConfig includePartialMessages
		thinking forwardSubagentText env model systemPrompt effort permissionMode`)...)
}

func plainEnv(members doc) doc {
	return nulls(members, "extraAllowedKeys", "extraDeniedKeys", "extraEnv")
}

func plainGate(members doc) doc {
	return nulls(members, "decisionTimeoutMs", "holdAfterMs", "matcherTimeoutSeconds")
}

// open returns a session's first transition.
func (c *plainController) open(key string, members doc) doc {
	c.t.Helper()
	c.send(key, "session_new", members)
	return c.transition(key, 1, "seq=1")
}

// transition waits for the nth of a session's that fits.
func (c *plainController) transition(key string, n int, filter string) doc {
	c.t.Helper()
	return c.nth(n, "sessionId="+key, "payload.body.transition."+filter).at("payload.body.transition").(map[string]any)
}

// turn sends a prompt, and returns the transition of its result.
func (c *plainController) turn(key, text string) doc {
	c.t.Helper()
	before := len(c.all("sessionId="+key, "payload.body.transition.cause.event=result"))
	c.send(key, "session_prompt", doc{"text": text})
	return c.transition(key, before+1, "cause.event=result")
}

// story words a session's transitions, and checks that each is whole and follows the last.
func (c *plainController) story(key string) (lines []string) {
	c.t.Helper()
	state := "spawning"
	for i, frame := range c.all("sessionId="+key, "payload.body.update=state_transition") {
		tr := doc(frame.at("payload.body.transition").(map[string]any))
		if len(tr) != 10 || len(tr["where"].(map[string]any)) != 4 || len(tr["cause"].(map[string]any)) != 3 || tr.number("seq") != i+1 || tr["from"] != state {
			c.t.Errorf("transition %d, after %s: %s", i+1, state, tr)
		}
		state = tr.text("to")
		lines = append(lines, tr.text("to", "cause.kind", "cause.event"))
	}
	return lines
}
