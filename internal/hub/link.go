package hub

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/coder/websocket"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/panics"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
	wire "github.com/reins/reins/wire/link"
)

// hostLink is one connection of a host. All its goroutines end with it.
type hostLink struct {
	hub      *Hub
	conn     *link.Conn
	peer     ledger.Peer
	done     <-chan struct{}
	sessions map[string]string // by run, for deltas; the intake's alone
	told     briefing
	owed     owed
	process  string // as the host named itself, if it did
	calls    replies[*link.Reply]
	services services

	terminals *linkRelay

	obeysDisown bool
	refused     map[string]bool     // runs that were ended for a frame; the intake's alone
	asking      atomic.Int64        // calls and requests that are not over
	backlog     *semaphore.Weighted // bytes of frames that are read and not stored

	missing []string      // the runs that a plain host's hello left out
	gapped  chan struct{} // dropped has grown

	mu      sync.Mutex
	lanes   map[string]*link.Lane
	dropped map[string]int64 // by run, the last frame that came ahead of its turn
}

func (h *Hub) serveLink(w http.ResponseWriter, r *http.Request, host *store.Host) error {
	process := r.Header.Get(link.HeaderProcess)
	if h.inUse(context.WithoutCancel(r.Context()), host.ID, process) {
		return problem.New(api.CodeHostInUse, "Another process is connected with the credential of the host %s. Stop that one, or pair this one anew with `reins pair`.", host.Name)
	}
	ws, err := websocket.Accept(w, r, nil)
	if err != nil {
		return nil // Accept has answered
	}
	l := &hostLink{
		hub: h, conn: link.NewConn(ws), process: process,
		sessions: map[string]string{}, lanes: map[string]*link.Lane{},
		gapped: make(chan struct{}, 1), dropped: map[string]int64{}, terminals: newLinkRelay(),
		refused: map[string]bool{}, backlog: semaphore.NewWeighted(link.MaxFrameBytes),
	}
	defer l.conn.Close()
	if err = l.conn.Refuse(l.greet(r.Context(), host)); err == nil {
		h.Log.Info("a host connected", "host", host.Name)
		h.foundRoom() // that took a write
		err = l.serve(r.Context())
	} else if h.foundFull(err) {
		l.conn.Leave("the hub's disk is full")
		return nil
	}
	if r.Context().Err() == nil {
		h.Log.Info("a host disconnected", "host", host.Name, "cause", err)
	}
	l.conn.Close()
	l.disconnect()
	return nil
}

func (l *hostLink) greet(ctx context.Context, host *store.Host) error {
	ctx, cancel := context.WithTimeout(ctx, link.HandshakeTimeout)
	defer cancel()
	frame, err := l.conn.Read(ctx)
	if err != nil {
		return err
	}
	hello, ok := frame.Payload.(*wire.Hello)
	if !ok || hello.HostID != host.ID {
		return &link.Violation{Reason: "expected a hello from the host that the credential belongs to"}
	}
	if r := hello.ProtocolRange; r.Min > wire.Version || r.Max < wire.Version {
		return &link.Violation{Reason: fmt.Sprintf("no common protocol: the host has %d..%d, the hub %d..%[3]d", r.Min, r.Max, wire.Version)}
	}
	generation, ours := link.Generation(hello.Capabilities)
	if !ours {
		return l.greetPlain(ctx, host.ID, hello)
	}
	l.obeysDisown = slices.Contains(hello.Capabilities, link.CapabilityDisown)
	welcome := &wire.Welcome{ProtocolVersion: wire.Version, Capabilities: append(link.Capabilities(l.hub.store.Generation), link.CapabilityPlaces)}
	if l.peer, welcome.Cursors, err = l.hub.ledger.Connect(host.ID, generation, hello.Cursors); err != nil {
		return err
	}
	return l.conn.Send(ctx, welcome)
}

func (l *hostLink) serve(serving context.Context) error {
	// A cancelled read closes the socket, so the goodbye goes first.
	group, ctx := errgroup.WithContext(context.WithoutCancel(serving))
	group.Go(func() error {
		select {
		case <-serving.Done():
			l.conn.Leave("the hub is shutting down")
		case <-ctx.Done():
		}
		return serving.Err()
	})
	l.done = ctx.Done()
	defer l.register()()
	arrivals := make(chan arrival, maxArrivals)
	group.Go(func() error { return l.conn.Heartbeat(ctx) })
	group.Go(func() error { return l.stayCurrent(ctx) })
	group.Go(func() error { return l.conn.Refuse(panics.Catch(func() error { return l.read(ctx, arrivals) })) })
	group.Go(func() error { return l.conn.Refuse(panics.Catch(func() error { return l.intake(ctx, arrivals) })) })
	group.Go(func() error { return l.sendCommands(ctx, group) })
	if l.conn.Plain {
		group.Go(func() error { return l.endMissing(ctx) })
		group.Go(func() error { return l.conn.Refuse(l.watchGaps(ctx)) })
	} else {
		group.Go(func() error { return l.followSpending(ctx) })
		group.Go(func() error { return l.sendRelay(ctx) })
	}
	return group.Wait()
}

func (l *hostLink) read(ctx context.Context, arrivals chan<- arrival) error {
	for read := l.conn.Reader(ctx); ; {
		frame, err := read()
		if bad, ok := errors.AsType[*link.Violation](err); ok {
			if standIn, named := bad.StandIn(); named {
				frame, err = standIn, nil
			}
		}
		if err != nil {
			return err
		}
		switch p := frame.Payload.(type) {
		case *link.Reply:
			l.calls.deliver(p.ID, p)
			continue
		case *link.Produce:
			l.produced(p)
			continue
		case *wire.Ack:
			l.mu.Lock()
			for _, cursor := range p.Cursors {
				if lane := l.lanes[cursor.SessionID]; lane != nil {
					lane.Ack(cursor.Seq)
				}
			}
			l.mu.Unlock()
		}
		if err := l.backlog.Acquire(ctx, int64(l.conn.Size())); err != nil {
			return err
		}
		select {
		case arrivals <- arrival{frame, l.conn.Size()}:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
