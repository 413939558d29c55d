package host

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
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
	t       *testing.T
	name    string // on the network
	routes  *http.ServeMux
	receive func(*link.Conn, wire.Frame) // is called under the lock
	writers sync.WaitGroup

	mu      sync.Mutex
	conn    *link.Conn // nil while no host is there
	away    bool
	deaf    bool   // it reads frames, and loses them
	refusal string // the code with which it turns a host away
	dials   int
	lanes   map[string]*fakeLane
	replies []*link.Reply

	blobs     map[string]string
	blobsDown bool // their route fails
}

type fakeLane struct {
	commands []wire.Payload
	acked    int64 // of the commands
	stored   int64 // of the run's frames
	ended    bool
	log      []string
}

func newFakeHub(t *testing.T) *fakeHub {
	h := &fakeHub{t: t, routes: http.NewServeMux(), lanes: map[string]*fakeLane{}, blobs: map[string]string{}}
	h.receive = h.take
	h.routes.HandleFunc(link.PathSocket, h.serveLink)
	h.routes.HandleFunc(link.PathBlobs+"/{run}/{id}", h.serveBlob)
	h.name = network.serve(t, h.routes, h.admit)
	t.Cleanup(h.writers.Wait)
	return h
}

func (h *fakeHub) with(fn func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	fn()
}

func (h *fakeHub) admit() (up bool) {
	h.with(func() { h.dials, up = h.dials+1, !h.away })
	return up
}

func (h *fakeHub) serveBlob(w http.ResponseWriter, r *http.Request) {
	sent, _ := io.ReadAll(r.Body)
	h.with(func() {
		switch body, known := h.blobs[r.PathValue("id")]; {
		case h.blobsDown:
			w.WriteHeader(http.StatusServiceUnavailable)
		case r.Method == http.MethodPut:
			h.blobs[r.PathValue("id")] = string(sent)
		case known:
			_, _ = io.WriteString(w, body)
		default:
			w.WriteHeader(http.StatusNotFound)
		}
	})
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

func (h *fakeHub) serveLink(w http.ResponseWriter, r *http.Request) {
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
		h.with(func() { h.receive(conn, frame) })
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
		if !h.store(l, frame) {
			return
		}
		for _, report := range p.Reports {
			l.ended = l.ended || report.End != nil
			if ev := report.Event; ev != nil && ev.Blob != nil {
				ev.Text = "blob " + h.blobs[ev.Blob.ID] // as the hub has it by now
			}
			if line := summary(report); line != "" {
				l.log = append(l.log, line)
			}
		}
	}
}

// store counts a run's frame and acknowledges it, unless it is lost.
func (h *fakeHub) store(l *fakeLane, frame wire.Frame) bool {
	if h.deaf {
		return false
	} else if frame.Seq != l.stored+1 {
		h.t.Errorf("frame %d follows %d", frame.Seq, l.stored)
	}
	l.stored = frame.Seq
	h.write(wire.Frame{Payload: &wire.Ack{Cursors: []wire.Cursor{{SessionID: frame.SessionID, Seq: frame.Seq}}}})
	return true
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
		h.writers.Go(func() {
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
	case ev != nil && ev.Job != nil:
		return string(ev.Job.Kind) + " " + cmp.Or(ev.Job.Failure, &api.Failure{Code: string(ev.Job.State)}).Code
	case r.Repair != "":
		return "wants a repair"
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
	case r.Stays != "":
		return "stays: " + r.Stays
	case r.Entered != "":
		return "entered " + r.Entered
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
