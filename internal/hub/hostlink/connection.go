package hostlink

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/reins/reins/internal/base/panics"
	"github.com/reins/reins/internal/hub/cluster"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
	wire "github.com/reins/reins/wire/link"
)

// connection is one link of a host. All its goroutines end with it.
type connection struct {
	cfg     *Config
	conn    *link.Conn
	host    string
	process string // as the host named itself, if it did

	requests  *Requests
	terminals *terminals

	// The greeting sets these.
	peer     ledger.Peer
	dialect  Dialect
	endpoint Endpoint
}

func newConnection(cfg *Config, conn *link.Conn, host, process string) *connection {
	return &connection{
		cfg: cfg, conn: conn, host: host, process: process,
		requests: &Requests{conn: conn, host: host, tasks: cfg.Tasks}, terminals: newTerminals(conn),
	}
}

func (c *connection) greet(ctx context.Context, dialectOf func(*wire.Hello) Dialect) error {
	ctx, cancel := context.WithTimeout(ctx, link.HandshakeTimeout)
	defer cancel()
	frame, err := c.conn.Read(ctx)
	if err != nil {
		return err
	}
	hello, ok := frame.Payload.(*wire.Hello)
	if !ok || hello.HostID != c.host {
		return &link.Violation{Reason: "expected a hello from the host that the credential belongs to"}
	}
	if r := hello.ProtocolRange; r.Min > wire.Version || r.Max < wire.Version {
		return &link.Violation{Reason: fmt.Sprintf("no common protocol: the host has %d..%d, the hub %d..%[3]d", r.Min, r.Max, wire.Version)}
	}
	c.dialect = dialectOf(hello)
	g, err := c.dialect.Greet(Link{Host: c.host, Conn: c.conn, Requests: c.requests}, hello)
	c.peer = g.Peer
	if err != nil {
		return err
	}
	c.endpoint, c.requests.brief, c.requests.sent = g.Endpoint, g.Endpoint.Brief, g.RequestsSent
	return c.conn.Send(ctx, g.Welcome)
}

// serve returns when the connection has failed, or serving has ended.
func (c *connection) serve(serving context.Context, register func(*connection) (unregister func())) error {
	// A cancelled read closes the socket, so the goodbye goes first.
	group, ctx := errgroup.WithContext(context.WithoutCancel(serving))
	group.Go(func() error {
		select {
		case <-serving.Done():
			c.conn.Leave("the hub is shutting down")
		case <-ctx.Done():
		}
		return serving.Err()
	})
	c.requests.closed = ctx.Done()
	defer register(c)()

	db := c.cfg.Ledger.Store
	out := &lanes{store: db, conn: c.conn, host: c.host, endpoint: c.endpoint, byRun: map[string]*link.Lane{}}
	in := &intake{
		ledger: c.cfg.Ledger, trouble: c.cfg.Trouble, log: c.cfg.Log,
		conn: c.conn, peer: c.peer, endpoint: c.endpoint, lanes: out, requests: c.requests, serviceKey: ServiceKey(c.host),
		acks:     acks{send: c.conn.Send, busy: db.Busy},
		text:     textFeed{store: db.Reader, deltas: c.cfg.Deltas, host: c.host, sessions: map[string]string{}},
		arrivals: make(chan arrival, maxArrivals), backlog: semaphore.NewWeighted(link.MaxFrameBytes),
	}
	group.Go(func() error { return c.conn.Heartbeat(ctx) })
	group.Go(func() error { return c.stayCurrent(ctx) })
	group.Go(func() error { return c.conn.Refuse(panics.Catch(func() error { return c.read(ctx, in, out) })) })
	group.Go(func() error { return c.conn.Refuse(panics.Catch(func() error { return in.run(ctx) })) })
	group.Go(func() error { return out.run(ctx, group) })
	if c.dialect.ShowsTerminals() {
		group.Go(func() error { return c.terminals.run(ctx, db.Shared()) })
	}
	c.endpoint.Start(ctx, group)
	return group.Wait()
}

// read hands each frame to the part that it is for. Replies and pictures do not wait for the store.
func (c *connection) read(ctx context.Context, in *intake, out *lanes) error {
	for read := c.conn.Reader(ctx); ; {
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
			c.requests.replies.Deliver(p.ID, p)
			continue
		case *link.Produce:
			c.produced(p)
			continue
		case *wire.Ack:
			out.acknowledged(p.Cursors)
		}
		if err := in.add(ctx, frame, c.conn.Size()); err != nil {
			return err
		}
	}
}

// produced passes a piece of a picture to the replica that asked for it.
func (c *connection) produced(p *link.Produce) {
	replica, ok := c.terminals.took(p)
	switch {
	case !ok:
	case replica != "":
		c.cfg.Replicas.Send(replica, cluster.Note{Host: c.host, Produce: p})
	default:
		c.cfg.Produced(p, func(r Route) bool { return r.local == c })
	}
}

// inUse reports whether the connection is alive, and is not that of a process.
func (c *connection) inUse(ctx context.Context, process string) bool {
	return (process == "" || process != c.process) && c.conn.Answers(ctx, probeTime)
}

// stayCurrent fails once any replica has revoked the host, taken a newer connection, or given this one up.
func (c *connection) stayCurrent(ctx context.Context) error {
	changed, stop := c.cfg.Ledger.Store.Watch(store.TopicHost(c.host))
	defer stop()
	for {
		if host, err := c.cfg.Ledger.Store.Host(c.host); err != nil {
			return err
		} else if host.Link != c.peer.Link || !host.Joined() {
			return errors.New("this connection is no longer the host's")
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-changed:
		}
	}
}

// disconnect outlasts a failure of the database, which is often why the link has ended.
func (c *connection) disconnect() {
	for tries := 0; c.peer.Link != ""; tries++ {
		err := c.cfg.Ledger.Disconnect(c.peer)
		if err == nil || errors.Is(err, store.ErrNotFound) {
			return
		} else if !c.cfg.Trouble.FoundFull(err) && tries == 0 {
			c.cfg.Log.Error("could not yet mark a host offline", "host", c.host, "error", err)
		}
		select {
		case <-c.cfg.Tasks.Context().Done():
			return
		case <-time.After(disconnectRetry):
		}
	}
}
