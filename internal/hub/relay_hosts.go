package hub

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/relay"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
)

const (
	ringLife    = time.Minute            // after its last consumer, who may be reconnecting
	repaintRest = 100 * time.Millisecond // between two requests to a host for one stream

	// A note may be lost, so a replica asks another anew, which repaints too. A wish that is not renewed ends.
	renewEvery = 5 * time.Second
	wishLife   = 4 * renewEvery
)

// relays are the streams that are watched, or just were.
type relays struct {
	mu      sync.Mutex
	streams map[string]*relayed // by session
}

// relayed is a stream and who may produce it.
type relayed struct {
	*relay.Stream
	source atomic.Pointer[source] // never nil
}

// source is a request to a host. The hub numbers the incarnations, since no link outlives its rings.
type source struct {
	route       // not open: nobody produces
	run         string
	incarnation int64
}

// subscribe starts a session's stream if it has none. It reports false if the consumer has too many.
func (h *Hub) subscribe(c *relay.Consumer, session string, from int64) bool {
	h.relays.mu.Lock()
	defer h.relays.mu.Unlock()
	s := h.relays.streams[session]
	if s != nil {
		return c.Subscribe(s.Stream, from)
	}
	s = &relayed{Stream: relay.NewStream(session)}
	if s.source.Store(new(source)); !c.Subscribe(s.Stream, from) {
		return false
	}
	h.relays.streams[session] = s
	h.handlers.Go(func() { h.tend(h.serving, s) })
	return true
}

// tend has the session's host produce for as long as anybody watches, and then forgets the stream.
func (h *Hub) tend(ctx context.Context, s *relayed) {
	changed, stop := h.store.Watch(store.TopicSession(s.Name), store.TopicHosts, topicLinks)
	defer stop()
	var idle, renew <-chan time.Time
	for ctx.Err() == nil {
		repaint := false
		select {
		case <-ctx.Done():
		case <-changed:
		case <-s.Joined:
			repaint = true
		case <-renew:
			repaint = true
		case <-s.Left:
			idle = time.After(ringLife)
		case <-idle:
			if h.forget(s) {
				return
			}
		}
		was := s.source.Load()
		now, state, detail := h.sourceOf(s)
		now.incarnation = was.incarnation + 1
		moved := now.route != was.route || now.run != was.run
		if !moved && !repaint && now.open() {
			continue
		}
		s.source.Store(now)
		if moved && was.open() {
			h.watch(was.route, &link.Watch{Stream: s.Name, Run: was.run})
		}
		if moved || !now.open() { // which also fences off whoever produced before
			s.Produce(now.incarnation, "", state, detail)
		}
		if renew = nil; now.replica != "" {
			renew = time.After(renewEvery)
		}
		if now.open() {
			h.watch(now.route, &link.Watch{Stream: s.Name, Run: now.run, Incarnation: now.incarnation})
			select {
			case <-ctx.Done():
			case <-time.After(repaintRest):
			}
		}
	}
}

func (h *Hub) forget(s *relayed) bool {
	h.relays.mu.Lock()
	defer h.relays.mu.Unlock()
	if s.Watched() || s.source.Load().open() {
		return false
	}
	delete(h.relays.streams, s.Name)
	return true
}

// sourceOf returns who should produce a stream now, and its state until they do.
func (h *Hub) sourceOf(s *relayed) (_ *source, state, detail string) {
	const starting = "starting"
	if !s.Watched() {
		return new(source), starting, ""
	}
	session, err := h.store.Session(s.Name)
	if err == nil {
		err = ledger.NeedPane(session)
	}
	if err != nil {
		p := h.explain(err)
		return new(source), p.Code, p.Detail
	}
	r := h.routeTo(session.Host)
	if !r.open() || r.plain {
		return new(source), api.CodeHostOffline, "The host " + session.HostName + " is offline. The picture goes on when it is back."
	}
	return &source{route: r, run: session.Run}, starting, ""
}

func (h *Hub) watch(r route, w *link.Watch) {
	if r.local == nil {
		h.sendNote(r.replica, note{Host: r.host, Watch: w})
		return
	}
	select {
	case r.local.terminals.watches <- w:
	case <-r.local.done:
	}
}

// produced takes a piece of a picture, if it comes from where it was asked for.
func (h *Hub) produced(p *link.Produce, from func(asked route) bool) {
	h.relays.mu.Lock()
	s := h.relays.streams[p.Stream]
	h.relays.mu.Unlock()
	if s == nil {
		return
	}
	switch asked := s.source.Load(); {
	case !from(asked.route) || p.Incarnation > asked.incarnation:
	case p.Failure != nil:
		s.Produce(p.Incarnation, "", api.CodeNoTerminal, text.Line(p.Failure.Message, 300))
	default:
		s.Produce(p.Incarnation, p.Chunk, api.RelayLive, "")
	}
}
