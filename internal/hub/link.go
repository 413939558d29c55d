package hub

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"github.com/coder/websocket"
	"golang.org/x/sync/errgroup"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/store"
	wire "github.com/reins/reins/wire/link"
)

const maxArrivals = 64 // frames that may share one commit

// arrival is a frame on its way from the reader to the store.
type arrival struct {
	wire.Frame
	size int
}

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
	welcome := &wire.Welcome{ProtocolVersion: wire.Version, Capabilities: link.Capabilities(l.hub.store.Generation)}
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
	group.Go(func() error { return l.conn.Refuse(l.read(ctx, arrivals)) })
	group.Go(func() error { return l.conn.Refuse(l.intake(ctx, arrivals)) })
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
		select {
		case arrivals <- arrival{frame, l.conn.Size()}:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// intake commits whatever has arrived as one, and then acknowledges it.
func (l *hostLink) intake(ctx context.Context, arrivals <-chan arrival) error {
	for {
		var (
			frames, answers []wire.Frame
			deltas          []*link.Deltas
			size            int
		)
		for n := 0; n == 0 || n < maxArrivals && len(arrivals) > 0; n++ {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-l.owed.due:
				if err := l.payOwed(ctx); err != nil {
					return err
				}
			case frame := <-arrivals:
				if d, ok := frame.Payload.(*link.Deltas); ok {
					deltas = append(deltas, d)
				} else if frame.SessionID == l.serviceKey() {
					answers = append(answers, frame.Frame)
				} else {
					frames, size = append(frames, frame.Frame), size+frame.size
				}
			}
		}
		err := l.hub.withRoom(ctx, func() error {
			l.conn.Excuse() // while this waits, the reader soon does too
			return l.commit(ctx, frames, size)
		})
		if err != nil {
			return err
		}
		for _, d := range deltas {
			l.relay(d)
		}
		// Last, so that whoever has an answer knows that all before it is stored.
		for _, frame := range answers {
			if err := l.answered(ctx, frame); err != nil {
				return err
			}
		}
	}
}

func (l *hostLink) commit(ctx context.Context, frames []wire.Frame, size int) error {
	if len(frames) == 0 {
		return nil
	}
	if l.conn.Plain {
		return l.commitPlain(ctx, frames)
	}
	acks, ended, err := l.hub.ledger.Receive(l.peer, frames)
	if err != nil {
		return err
	}
	l.closeLanes(ended)
	return l.owe(ctx, acks, len(frames), size)
}

func (l *hostLink) closeLanes(runs []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, run := range runs {
		if lane := l.lanes[run]; lane != nil {
			lane.Close()
		}
		delete(l.lanes, run)
		delete(l.sessions, run)
	}
}

func (l *hostLink) relay(d *link.Deltas) {
	session, known := l.sessions[d.Run]
	if !known {
		run, err := l.hub.store.Run(d.Run)
		if err != nil || run.Host != l.peer.Host || run.Ended {
			return
		}
		session = run.Session
		l.sessions[d.Run] = session
	}
	l.hub.publish(session, d.Deltas)
}

// sendCommands keeps the policy fresh, and a lane going for each run that has had a command.
func (l *hostLink) sendCommands(ctx context.Context, group *errgroup.Group) error {
	db := l.hub.store
	changed, stop := db.Watch(store.TopicCommands(l.peer.Host), store.TopicPolicy)
	defer stop()
	for {
		if err := l.sendPolicy(ctx); err != nil {
			return err
		}
		runs, err := db.RunsWithCommands(l.peer.Host)
		if err != nil {
			return err
		}
		l.mu.Lock()
		for _, run := range runs {
			if lane := l.lanes[run]; lane != nil {
				lane.Wake()
				continue
			} else if slices.Contains(l.missing, run) {
				continue
			}
			// What the host has acknowledged is deleted, so the lane starts with whatever is left.
			lane := link.NewLane(0)
			l.lanes[run] = lane
			group.Go(func() error {
				return lane.Run(ctx, l.conn, func(after int64) ([]link.Stored, bool, error) {
					if l.conn.Plain {
						lane.Ack(after) // it acknowledges nothing, so there is no window
					}
					frames, more, err := db.Commands(run, after)
					if err == nil && len(frames) > 0 {
						err = l.sendPolicy(ctx) // read after them, so it is no older than any of them
					}
					return frames, more, err
				})
			})
		}
		l.mu.Unlock()
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-changed:
		}
	}
}
