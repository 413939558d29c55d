package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/link"
	wire "github.com/reins/reins/wire/link"
)

// simHost speaks the real link for runs that have no agent.
type simHost struct {
	pairing link.Pairing
	conn    *link.Conn
	onAck   func(*simRun) error // when all that a run has sent is stored; on the reader's goroutine

	description link.Describe // as it connected

	started  chan *simRun
	answered chan time.Time

	mu   sync.Mutex
	runs map[string]*simRun
}

type simRun struct {
	host        *simHost
	id, session string
	acked       atomic.Int64
	stored      chan struct{}

	mu       sync.Mutex // keeps its frames in order
	sent     atomic.Int64
	messages int
}

func (s *scratch) pairHost(ctx context.Context, client *api.Client, name string) (*simHost, error) {
	code, err := client.CreatePairCode(ctx)
	if err != nil {
		return nil, err
	}
	h := &simHost{started: make(chan *simRun, 1), answered: make(chan time.Time, 1), runs: map[string]*simRun{}}
	return h, s.client.call(ctx, link.PathPair, link.PairRequest{Code: code.Code, Name: name, Capabilities: []string{link.Capability}}, &h.pairing)
}

// dial connects, and leaves the connection to [simHost.serve].
func (h *simHost) dial(ctx context.Context, hubURL string) error {
	header := http.Header{"Authorization": {"Bearer " + h.pairing.Credential}}
	ws, _, err := websocket.Dial(ctx, hubURL+link.PathSocket, &websocket.DialOptions{HTTPHeader: header}) //nolint:bodyclose // Dial closes it
	if err != nil {
		return err
	}
	h.conn = link.NewConn(ws)
	if err := h.conn.Send(ctx, &wire.Hello{
		ProtocolVersion: wire.Version, ProtocolRange: wire.Range{Min: wire.Version, Max: wire.Version},
		HostID: h.pairing.HostID, Capabilities: link.Capabilities("simulated"),
	}); err != nil {
		return err
	}
	if _, err := h.conn.Read(ctx); err != nil {
		return err
	}
	h.description = link.Describe{
		OS: "linux", Version: "simulated", Roots: []string{"/home/dev/project"}, Agents: []string{claude.Name},
		Capabilities: map[string]api.Capabilities{claude.Name: claude.Program().Capabilities},
	}
	return h.conn.Send(ctx, &h.description)
}

// serve returns nil only when ctx ends.
func (h *simHost) serve(ctx context.Context) error {
	defer h.conn.Close()
	for read := h.conn.Reader(ctx); ; {
		frame, err := read()
		if err == nil {
			err = h.take(ctx, frame)
		}
		if ctx.Err() != nil {
			return nil
		} else if err != nil {
			return fmt.Errorf("host %s: %w", h.pairing.HostID, err)
		}
	}
}

func (h *simHost) run(id string) *simRun {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.runs[id]
}

func (h *simHost) take(ctx context.Context, frame wire.Frame) (err error) {
	switch p := frame.Payload.(type) {
	case *wire.Ack:
		for _, cursor := range p.Cursors {
			r := h.run(cursor.SessionID)
			r.acked.Store(cursor.Seq)
			if cursor.Seq != r.sent.Load() {
				continue
			}
			link.Signal(r.stored)
			if h.onAck != nil {
				err = errors.Join(err, h.onAck(r))
			}
		}
	case *link.Call:
		err = h.conn.Send(ctx, &link.Reply{ID: p.ID})
	case *link.Start:
		r := &simRun{host: h, id: frame.SessionID, session: p.Session, stored: make(chan struct{}, 1)}
		h.mu.Lock()
		h.runs[r.id] = r
		h.mu.Unlock()
		defer func() { h.started <- r }()
	case *link.Answer:
		h.answered <- time.Now()
	}
	if err != nil || frame.SessionID == "" {
		return err
	}
	return h.conn.Send(ctx, &wire.Ack{Cursors: []wire.Cursor{{SessionID: frame.SessionID, Seq: frame.Seq}}})
}

// start makes a session whose agent is at work.
func (h *simHost) start(ctx context.Context, client *api.Client) (*simRun, error) {
	if _, err := client.CreateSession(ctx, api.NewSession{Host: h.pairing.HostID, Title: prose(40)}); err != nil {
		return nil, err
	}
	r, err := receive(ctx, h.started)
	if err != nil {
		return nil, err
	}
	facts := agent.Report{Facts: &agent.Facts{Conversation: "00000000-0000-4000-8000-" + r.id, Model: "simulated"}}
	return r, r.store(ctx, facts, transition(api.StateReady), transition(api.StateWorking))
}

func receive[T any](ctx context.Context, c <-chan T) (v T, err error) {
	select {
	case v = <-c:
	case <-ctx.Done():
	}
	return v, context.Cause(ctx)
}

func transition(to api.State) agent.Report {
	return agent.Report{Event: &api.Event{Kind: api.EventState, Transition: &api.Transition{To: to, Cause: api.Cause{Kind: "control", Event: "simulated"}}}}
}

// send writes one frame. It numbers the messages in it, at the start of their text.
func (r *simRun) send(ctx context.Context, reports ...agent.Report) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, report := range reports {
		if ev := report.Event; ev != nil && ev.Kind == api.EventMessage {
			r.messages++
			ev.At, ev.Text = time.Now(), strconv.Itoa(r.messages)+" "+ev.Text
		}
	}
	frame, err := link.Encode(r.id, r.sent.Add(1), &link.Output{Reports: reports})
	if err != nil {
		return err
	}
	return r.host.conn.Write(ctx, frame)
}

// store is send that waits for the hub's acknowledgement.
func (r *simRun) store(ctx context.Context, reports ...agent.Report) error {
	if err := r.send(ctx, reports...); err != nil {
		return err
	}
	for sent := r.sent.Load(); r.acked.Load() < sent; {
		if _, err := receive(ctx, r.stored); err != nil {
			return err
		}
	}
	return nil
}

func message(text string) agent.Report {
	return agent.Report{Event: &api.Event{Kind: api.EventMessage, Text: text}}
}

func permission(ref string) agent.Report {
	tool := &api.Tool{Name: "Bash", Kind: api.ToolShell, Command: "go test ./..."}
	return agent.Report{Event: &api.Event{Kind: api.EventAsk, Ask: &api.Ask{ID: ref, Kind: api.AskPermission, Tool: tool}}}
}
