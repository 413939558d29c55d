package hub

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
)

// A host's link ends at one replica. All that is stored reaches it through the
// database. What is not, and what a broken link would lose too, goes in notes.

// noteSlack is what the way there and back may add to a request's patience.
const noteSlack = time.Second

// note is a message between replicas. Members are only ever added, as versions mix during an upgrade.
type note struct {
	ID      string `json:"id,omitempty"` // of a request that wants a reply
	ReplyTo string `json:"reply_to,omitempty"`

	Host     string        `json:"host,omitempty"`
	Patience time.Duration `json:"patience,omitempty"`

	Call    *link.Call  `json:"call,omitempty"`
	Reply   *link.Reply `json:"reply,omitempty"`
	Frame   []byte      `json:"frame,omitempty"` // one of protocol 9's requests, or its answer
	Process *string     `json:"process,omitempty"`
	InUse   bool        `json:"in_use,omitempty"` // by another process than that
	Piece   *piece      `json:"piece,omitempty"`

	Silent  bool         `json:"silent,omitempty"` // the host did not reply
	Problem *api.Problem `json:"problem,omitempty"`

	Watch   *link.Watch            `json:"watch,omitempty"`
	Produce *link.Produce          `json:"produce,omitempty"`
	Deltas  map[string][]api.Delta `json:"deltas,omitempty"` // by session
}

// route is the way to a host's link. Its zero value says that there is none.
type route struct {
	local   *hostLink
	host    string
	replica string // that has the link, if this one has not
	link    string
	plain   bool
}

func (r route) open() bool { return r != route{} }

func (h *Hub) routeTo(host string) route {
	l := h.linkOf(host)
	if h.store.Shared() { // ours may be half open, and long replaced
		stored, err := h.store.Host(host)
		if err == nil && stored.Online && stored.Replica != h.store.Replica {
			return route{host: host, replica: stored.Replica, link: stored.Link, plain: stored.Plain}
		}
	}
	if l == nil {
		return route{}
	}
	return route{local: l, host: host, plain: l.conn.Plain}
}

func (h *Hub) sendNote(replica string, n note) {
	if body, err := json.Marshal(n); err == nil { // all of it was read from JSON
		h.store.Send(replica, body)
	}
}

// forward has another replica serve a request about a host. It fails with [errNoReply] once the route is gone.
func (h *Hub) forward(ctx context.Context, r route, request note) (note, error) {
	request.ID, request.Host = ids.New(), r.host
	replied, forget := h.replies.expect(request.ID)
	defer forget()
	changed, stop := h.store.Watch(store.TopicHost(r.host))
	defer stop()
	h.sendNote(r.replica, request)
	for over := time.After(request.Patience + noteSlack); ; {
		select {
		case reply := <-replied:
			if reply.Problem != nil {
				return reply, reply.Problem
			} else if reply.Silent {
				return reply, errNoReply
			}
			return reply, nil
		case <-ctx.Done():
			return note{}, ctx.Err()
		case <-over:
			return note{}, errNoReply
		case <-changed:
			if r.link != "" && h.routeTo(r.host).link != r.link {
				changed, over = nil, time.After(noteSlack) // for a reply that is on its way
			}
		}
	}
}

// readNotes waits for nothing but notes, so that one stalled link holds up no other.
func (h *Hub) readNotes(ctx context.Context) {
	var requests sync.WaitGroup
	defer requests.Wait()
	for {
		var got store.Note
		select {
		case <-ctx.Done():
			return
		case got = <-h.store.Notes():
		}
		var n note
		if err := json.Unmarshal(got.Body, &n); err != nil {
			h.Log.Warn("could not read a note from another replica", "replica", got.From, "error", err)
			continue
		}
		switch {
		case n.ID != "":
			requests.Go(func() { h.sendNote(got.From, h.replyTo(ctx, n)) })
		case n.ReplyTo != "":
			h.replies.deliver(n.ReplyTo, n)
		case n.Watch != nil:
			if l := h.linkOf(n.Host); l != nil {
				l.watchFor(got.From, n.Watch)
			}
		case n.Produce != nil:
			h.produced(n.Produce, func(asked route) bool { return asked.host == n.Host && asked.replica == got.From })
		default:
			for session, batch := range n.Deltas {
				h.deltas.publish(session, batch)
			}
		}
	}
}

func (h *Hub) replyTo(ctx context.Context, request note) note {
	reply, l, err := note{ReplyTo: request.ID}, h.linkOf(request.Host), errNoReply
	switch {
	case request.Piece != nil:
		err = h.takePiece(request.Host, request.Piece)
	case l == nil:
	case request.Call != nil:
		reply.Reply, err = l.call(ctx, request.Call, request.Patience)
	case request.Frame != nil:
		reply.Frame, err = l.requestFrame(ctx, request.Frame, request.Patience)
	case request.Process != nil:
		reply.InUse, err = l.inUse(ctx, *request.Process), nil
	}
	if reply.Silent = errors.Is(err, errNoReply) || errors.Is(err, context.Canceled); err != nil && !reply.Silent {
		reply.Problem = (*api.Problem)(h.explain(err))
	}
	return reply
}
