package relay

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/hub/background"
	"github.com/reins/reins/internal/hub/hostlink"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/hub/trouble"
	"github.com/reins/reins/internal/link"
)

const (
	ringLife    = time.Minute            // after its last consumer, who may be reconnecting
	repaintRest = 100 * time.Millisecond // between two requests to a host for one stream

)

// Terminals are the streams that are watched, or just were. It has each one's host produce for as long as anybody watches.
type Terminals struct {
	store   *store.Store
	links   *hostlink.Hosts
	trouble *trouble.Monitor
	tasks   *background.Group

	mu      sync.Mutex
	streams map[string]*relayed // by session
}

func NewTerminals(db *store.Store, links *hostlink.Hosts, trouble *trouble.Monitor, tasks *background.Group) *Terminals {
	return &Terminals{store: db, links: links, trouble: trouble, tasks: tasks, streams: map[string]*relayed{}}
}

// relayed is a stream and who may produce it.
type relayed struct {
	*Stream
	source atomic.Pointer[source] // never nil
}

// source is a request to a host. The hub numbers the incarnations, since no link outlives its rings.
type source struct {
	route       hostlink.Route // not open: nobody produces
	run         string
	incarnation int64
}

// Subscribe starts a session's stream if it has none. It reports false if the consumer has too many.
func (t *Terminals) Subscribe(c *Consumer, session string, from int64) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.streams[session]
	if s != nil {
		return c.Subscribe(s.Stream, from)
	}
	s = &relayed{Stream: NewStream(session)}
	s.source.Store(new(source))
	if !c.Subscribe(s.Stream, from) {
		return false
	}
	t.streams[session] = s
	t.tasks.Go(func() { t.tend(t.tasks.Context(), s) })
	return true
}

// tend has the session's host produce for as long as anybody watches, and then forgets the stream.
func (t *Terminals) tend(ctx context.Context, s *relayed) {
	changed, stop := t.store.Watch(store.TopicSession(s.Name), store.TopicHosts, hostlink.TopicLinks)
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
			if t.forget(s) {
				return
			}
		}
		was := s.source.Load()
		now, state, detail := t.sourceOf(s)
		now.incarnation = was.incarnation + 1
		moved := now.route != was.route || now.run != was.run
		if !moved && !repaint && now.route.Open() {
			continue
		}
		s.source.Store(now)
		if moved && was.route.Open() {
			t.links.Watch(was.route, &link.Watch{Stream: s.Name, Run: was.run})
		}
		if moved || !now.route.Open() { // which also fences off whoever produced before
			s.Produce(now.incarnation, "", state, detail)
		}
		renew = nil
		if now.route.Remote() {
			renew = time.After(hostlink.RenewEvery)
		}
		if now.route.Open() {
			t.links.Watch(now.route, &link.Watch{Stream: s.Name, Run: now.run, Incarnation: now.incarnation})
			select {
			case <-ctx.Done():
			case <-time.After(repaintRest):
			}
		}
	}
}

func (t *Terminals) forget(s *relayed) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s.Watched() || s.source.Load().route.Open() {
		return false
	}
	delete(t.streams, s.Name)
	return true
}

// sourceOf returns who should produce a stream now, and its state until they do.
func (t *Terminals) sourceOf(s *relayed) (_ *source, state, detail string) {
	const starting = "starting"
	if !s.Watched() {
		return new(source), starting, ""
	}
	session, err := t.store.Session(s.Name)
	if err == nil {
		err = ledger.NeedPane(session)
	}
	if err != nil {
		p := t.trouble.Explain(err)
		return new(source), p.Code, p.Detail
	}
	r := t.links.RouteTo(session.Host)
	if !r.ShowsTerminals() {
		return new(source), api.CodeHostOffline, "The host " + session.HostName + " is offline. The picture goes on when it is back."
	}
	return &source{route: r, run: session.Run}, starting, ""
}

// Produced takes a piece of a picture, if it comes from where it was asked for.
func (t *Terminals) Produced(p *link.Produce, cameBy func(hostlink.Route) bool) {
	t.mu.Lock()
	s := t.streams[p.Stream]
	t.mu.Unlock()
	if s == nil {
		return
	}
	switch asked := s.source.Load(); {
	case !cameBy(asked.route) || p.Incarnation > asked.incarnation:
	case p.Failure != nil:
		s.Produce(p.Incarnation, "", api.CodeNoTerminal, text.Line(p.Failure.Message, 300))
	default:
		s.Produce(p.Incarnation, p.Chunk, api.RelayLive, "")
	}
}
