package hostlink

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
	wire "github.com/reins/reins/wire/link"
)

// maxRefused bounds what a connection remembers. The next one starts with none.
const maxRefused = 10_000

// reinsDialect is the [Dialect] of a host that runs reins.
type reinsDialect struct{ ledger ledger.Links }

func (d *reinsDialect) Greet(l Link, hello *wire.Hello) (Greeting, error) {
	generation, _ := link.Generation(hello.Capabilities)
	peer, cursors, err := d.ledger.Connect(l.Host, generation, hello.Cursors)
	return Greeting{
		Peer: peer,
		Endpoint: &reinsEndpoint{
			ledger: d.ledger, conn: l.Conn, peer: peer,
			briefing:    briefing{store: d.ledger.Store, conn: l.Conn, host: l.Host},
			obeysDisown: slices.Contains(hello.Capabilities, link.CapabilityDisown), disowned: map[string]bool{},
		},
		Welcome: &wire.Welcome{
			ProtocolVersion: wire.Version, Cursors: cursors,
			Capabilities: append(link.Capabilities(d.ledger.Store.Generation), link.CapabilityPlaces),
		},
	}, err
}

func (*reinsDialect) Answer(ctx context.Context, hosts *Hosts, q Question) (any, error) {
	call, err := q.encode()
	if err != nil {
		return nil, err
	}
	reply, err := hosts.sendCall(ctx, q.route, call, q.Patience)
	if err != nil {
		return nil, err
	}
	answer, err := q.decode(reply)
	if err != nil { // the fault is the host's, and an answer that cannot be read is none
		return nil, link.ErrNoReply
	}
	return answer, nil
}

// URL leaves the path as it is: the host knows better by which address it reaches the hub.
func (*reinsDialect) URL(path string) string { return path }

func (*reinsDialect) ShowsTerminals() bool { return true }

type reinsEndpoint struct {
	ledger   ledger.Links
	conn     *link.Conn
	peer     ledger.Peer
	briefing briefing

	described atomic.Bool // on this connection, and what it cannot confine has been refused

	obeysDisown bool
	disowned    map[string]bool // runs that were ended for a frame
}

func (e *reinsEndpoint) Start(ctx context.Context, group *errgroup.Group) {
	group.Go(func() error { return e.briefing.followSpending(ctx) })
}

func (e *reinsEndpoint) Brief(ctx context.Context) error { return e.briefing.sendPolicy(ctx) }
func (*reinsEndpoint) AcksCommands() bool                { return true }

// Withholds keeps a confined start back, as the host may have come back with an older reins.
func (e *reinsEndpoint) Withholds(run string) bool {
	return !e.described.Load() && e.ledger.AwaitsDescription(run)
}

func isDescription(frame wire.Frame) bool {
	_, ok := frame.Payload.(*link.Describe)
	return ok
}

func (e *reinsEndpoint) Store(frames []wire.Frame) (Stored, error) {
	acks, ended, err := e.ledger.Receive(e.peer, frames)
	if err == nil && !e.described.Load() && slices.ContainsFunc(frames, isDescription) {
		if err = e.ledger.RefuseUnconfinable(e.peer); err == nil {
			e.described.Store(true)
			e.ledger.Store.Ring(store.TopicCommands(e.peer.Host))
		}
	}
	return Stored{Acks: acks, Ended: ended}, err
}

func (e *reinsEndpoint) Disown(ctx context.Context, refused wire.Frame, why string) error {
	run := refused.SessionID
	switch {
	case !e.obeysDisown:
		return errors.New("a run was ended, which this host learns only from the next welcome")
	case !ids.Valid(run) || len(e.disowned) >= maxRefused:
		return &link.Violation{Reason: "frame-malformed: " + why}
	}
	e.disowned[run] = true
	return e.conn.Send(ctx, &link.Disown{Run: run})
}

func (e *reinsEndpoint) Disowned(run string) bool { return e.disowned[run] }
