package hostlink

import (
	"context"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/link/tunnel"
)

// tunnelTime is how long a host has to dial a tunnel.
const tunnelTime = link.HandshakeTimeout + 5*time.Second

// Tunnels connects to the servers that sessions run. Each replica has its own tunnel to a host,
// which it asks for when it first needs one, and which lasts as long as the host's link.
type Tunnels struct {
	hosts *Hosts

	slots   sync.Map // *tunnelSlot by host
	awaited sync.Map // chan net.Conn by tunnelID
	relayed sync.Map // net.Conn by tunnelID
}

// tunnelID has the host in it, so that no host can answer for another.
type tunnelID struct{ host, id string }

type tunnelSlot struct {
	turn   chan struct{} // held while client is read or replaced
	client *tunnel.Client
}

func NewTunnels(hosts *Hosts) *Tunnels { return &Tunnels{hosts: hosts} }

// Dial connects to a port of a run. It fails with the host's refusal, or with [Hosts.Silent].
func (t *Tunnels) Dial(ctx context.Context, host string, to tunnel.Target) (net.Conn, error) {
	for range 2 { // the tunnel may have died unnoticed
		client, err := t.clientFor(ctx, host)
		if err != nil {
			return nil, err
		}
		conn, failure, err := client.Dial(ctx, to)
		if err == nil {
			return conn, problem.Of(failure)
		} else if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		client.Close()
	}
	return nil, t.hosts.Silent(host)
}

func (t *Tunnels) clientFor(ctx context.Context, host string) (*tunnel.Client, error) {
	kept, _ := t.slots.LoadOrStore(host, &tunnelSlot{turn: make(chan struct{}, 1)})
	slot := kept.(*tunnelSlot)
	select {
	case slot.turn <- struct{}{}:
		defer func() { <-slot.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if slot.client != nil && !slot.client.Closed() {
		return slot.client, nil
	}
	stored, err := t.hosts.store.Host(host)
	if err != nil {
		return nil, err
	}
	conn, err := t.request(ctx, host)
	if err != nil {
		return nil, err
	}
	client := tunnel.NewClient(conn)
	t.hosts.cfg.Tasks.Go(func() { t.keep(client, stored) })
	slot.client = client
	return client, nil
}

// request has the host dial a tunnel.
func (t *Tunnels) request(ctx context.Context, host string) (net.Conn, error) {
	key, arrived := tunnelID{host, ids.New()}, make(chan net.Conn, 1)
	t.awaited.Store(key, arrived)
	_, err := Ask(ctx, t.hosts, host, link.OpenTunnel{Tunnel: key.id, Replica: t.hosts.store.Replica}, tunnelTime)
	if err == nil {
		select {
		case conn := <-arrived:
			return conn, nil
		case <-time.After(tunnelTime):
			err = t.hosts.Silent(host)
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	if _, waiting := t.awaited.LoadAndDelete(key); !waiting { // it has come after all
		_ = (<-arrived).Close()
	}
	return nil, err
}

// deliver hands a tunnel to whoever waits for it, or else closes it.
func (t *Tunnels) deliver(key tunnelID, conn net.Conn) {
	if arrived, waiting := t.awaited.LoadAndDelete(key); waiting {
		arrived.(chan net.Conn) <- conn
	} else {
		_ = conn.Close()
	}
}

// keep closes a tunnel once the link over which it was asked for has ended, as when the host is revoked.
func (t *Tunnels) keep(client *tunnel.Client, was *store.Host) {
	defer client.Close()
	ended := make(chan struct{})
	t.hosts.cfg.Tasks.Go(func() { defer close(ended); client.Wait() })
	changed, stop := t.hosts.store.Watch(store.TopicHost(was.ID))
	defer stop()
	for {
		if host, err := t.hosts.store.Host(was.ID); err != nil || host.Link != was.Link || !host.Joined() {
			return
		}
		select {
		case <-changed:
		case <-ended:
			return
		case <-t.hosts.cfg.Tasks.Context().Done():
			return
		}
	}
}

// Serve takes a tunnel that a host dials. That outlasts the request.
func (t *Tunnels) Serve(w http.ResponseWriter, r *http.Request, host *store.Host) error {
	key, query := tunnelID{host.ID, r.PathValue("tunnel")}, r.URL.Query()
	replica := query.Get(tunnel.ParamReplica)
	_, here := t.awaited.Load(key)
	switch {
	case here:
	case !t.hosts.store.Shared() || replica == "" || replica == t.hosts.store.Replica:
		return problem.New(api.CodeNotFound, "Nobody waits for that tunnel any more.")
	case !query.Has(tunnel.ParamRelay):
		w.Header().Set("Connection", "close") // a balancer may choose only once for each connection
		w.WriteHeader(http.StatusMisdirectedRequest)
		return nil
	}
	ws, err := websocket.Accept(w, r, nil)
	if err != nil {
		return nil // Accept has answered
	}
	conn := tunnel.Over(t.hosts.cfg.Tasks.Context(), ws)
	if here {
		t.deliver(key, conn)
	} else {
		t.relay(key, conn, replica, true)
	}
	return nil
}
