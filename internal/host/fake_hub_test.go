package host

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/coder/websocket"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/testkit"
	wire "github.com/reins/reins/wire/link"
)

// fakeHub is the other end of the link, in memory. It keeps each run's commands until they are
// acknowledged, and fails the test if a run's frames have a gap or a repeat.
type fakeHub struct {
	t        *testing.T
	listener pipeListener
	handlers sync.WaitGroup

	mu      sync.Mutex
	conn    *link.Conn // nil while no host is there
	away    bool
	deaf    bool   // it reads frames, and loses them
	refusal string // the code with which it turns a host away
	dials   int
	lanes   map[string]*fakeLane
	replies []*link.Reply
}

type fakeLane struct {
	commands []wire.Payload
	acked    int64 // of the commands
	stored   int64 // of the run's frames
	ended    bool
	log      []string
}

type pipeListener chan net.Conn

func (pipeListener) Addr() net.Addr { return &net.TCPAddr{} }
func (pipeListener) Close() error   { return nil }

func (l pipeListener) Accept() (net.Conn, error) {
	if conn, ok := <-l; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func newFakeHub(t *testing.T) *fakeHub {
	h := &fakeHub{t: t, listener: make(pipeListener), lanes: map[string]*fakeLane{}}
	h.handlers.Go(func() { _ = http.Serve(h.listener, h) })
	t.Cleanup(func() {
		close(h.listener)
		h.handlers.Wait()
	})
	return h
}

func (h *fakeHub) with(fn func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	fn()
}

func (h *fakeHub) client() *http.Client {
	dial := func(context.Context, string, string) (_ net.Conn, err error) {
		h.with(func() {
			h.dials++
			if h.away {
				err = syscall.ECONNREFUSED
			}
		})
		if err != nil {
			return nil, err
		}
		near, far := net.Pipe()
		h.listener <- far
		return near, nil
	}
	return &http.Client{Transport: &http.Transport{DialContext: dial, DisableKeepAlives: true}}
}

// cut ends the connection, and says whether the hub takes another.
func (h *fakeHub) cut(away bool) {
	h.with(func() {
		h.away, h.deaf = away, false
		if h.conn != nil {
			h.conn.Close()
		}
	})
}

func (h *fakeHub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var refusal string
	h.with(func() { refusal = h.refusal })
	if refusal != "" {
		w.WriteHeader(http.StatusForbidden)
		_ = json.NewEncoder(w).Encode(api.Problem{Code: refusal})
		return
	}
	conn := link.NewConn(testkit.Must(websocket.Accept(w, r, nil)))
	defer conn.Close()
	defer h.with(func() { h.conn = nil })
	for {
		frame, err := conn.Read(context.Background())
		if err != nil {
			return
		}
		h.with(func() { h.take(conn, frame) })
	}
}

func (h *fakeHub) take(conn *link.Conn, frame wire.Frame) {
	switch p := frame.Payload.(type) {
	case *wire.Hello:
		h.welcome(conn, p)
	case *wire.Ack:
		h.lanes[p.Cursors[0].SessionID].acked = p.Cursors[0].Seq
	case *link.Reply:
		h.replies = append(h.replies, p)
	case *link.Output:
		l := h.lanes[frame.SessionID]
		if h.deaf {
			return
		} else if frame.Seq != l.stored+1 {
			h.t.Errorf("frame %d follows %d", frame.Seq, l.stored)
		}
		l.stored = frame.Seq
		for _, report := range p.Reports {
			l.ended = l.ended || report.End != nil
			if line := summary(report); line != "" {
				l.log = append(l.log, line)
			}
		}
		h.write(wire.Frame{Payload: &wire.Ack{Cursors: []wire.Cursor{{SessionID: frame.SessionID, Seq: frame.Seq}}}})
	}
}

func (h *fakeHub) welcome(conn *link.Conn, hello *wire.Hello) {
	h.conn = conn
	frames := []wire.Frame{{}}
	welcome := &wire.Welcome{ProtocolVersion: wire.Version, Capabilities: append(link.Capabilities("hub"), link.CapabilityPlaces)}
	for _, cursor := range hello.Cursors {
		if l := h.lanes[cursor.SessionID]; l != nil && !l.ended {
			welcome.Cursors = append(welcome.Cursors, wire.Cursor{SessionID: cursor.SessionID, Seq: l.stored})
			// From its own cursor, and not the host's, so that the host meets repeats.
			for seq := l.acked + 1; seq <= int64(len(l.commands)); seq++ {
				frames = append(frames, wire.Frame{SessionID: cursor.SessionID, Seq: seq, Payload: l.commands[seq-1]})
			}
		}
	}
	frames[0].Payload = welcome
	h.write(frames...)
}

// write is for whoever holds the lock. It does not wait, as a pipe has no buffer.
func (h *fakeHub) write(frames ...wire.Frame) {
	if conn := h.conn; conn != nil {
		h.handlers.Go(func() {
			for _, f := range frames {
				_ = conn.Write(context.Background(), testkit.Must(link.Encode(f.SessionID, f.Seq, f.Payload)))
			}
		})
	}
}

// summary puts the reports that tests look at in a few words.
func summary(r agent.Report) string {
	switch ev := r.Event; {
	case ev != nil && ev.Transition != nil:
		return string(ev.Transition.To)
	case ev != nil && ev.Ask != nil:
		return "ask " + ev.Ask.ID
	case ev != nil && ev.Notice != nil:
		return "notice " + ev.Notice.Code
	case ev != nil:
		return ev.Text
	case r.Prompt != nil:
		return r.Prompt.ID + " " + string(r.Prompt.State)
	case r.Ask != nil:
		return r.Ask.Ref + " " + string(r.Ask.State)
	case r.Failure != nil:
		return "failure " + r.Failure.Code
	case r.Held != nil:
		return fmt.Sprint("held ", r.Held.Prompts)
	case r.Mailed != nil:
		return strings.TrimSpace(fmt.Sprint("mailed ", r.Mailed.Refs, " ", r.Mailed.Failure))
	case r.Facts != nil && r.Facts.Parked:
		return "parked"
	case r.End == nil:
		return ""
	}
	line := "end " + cmp.Or(r.End.Failure, &api.Failure{Code: "asked"}).Code
	if r.End.Parked {
		line += fmt.Sprint(", wanted after command ", r.End.Taken)
	}
	if r.End.Unread != nil {
		line += fmt.Sprint(", unread ", r.End.Unread)
	}
	return line
}
