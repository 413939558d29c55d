// Package hostlink is the hub's end of the links that hosts dial.
//
// A frame is acknowledged only once it is on disk, and a command is sent until the host has stored it. [Ask] or [Try]
// puts a question to a host, wherever its link ends and whatever it speaks. A question is neither stored nor sent again.
package hostlink

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/background"
	"github.com/reins/reins/internal/hub/cluster"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/live"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/hub/trouble"
	"github.com/reins/reins/internal/link"
	wire "github.com/reins/reins/wire/link"
)

const (
	probeTime       = 3 * time.Second // for a link to show that it is alive, when another comes with its credential
	disconnectRetry = time.Second
)

// TopicLinks rings when a host's link comes or goes, which the store hears of at another moment.
const TopicLinks store.Topic = "links"

// Config is what the links need of the rest of the hub.
type Config struct {
	Ledger   ledger.Links
	Replicas *cluster.Replicas
	Deltas   *live.Deltas
	Trouble  *trouble.Monitor
	Tasks    *background.Group
	Log      *slog.Logger

	Protocol9 Dialect // for the hosts that know nothing else

	// Produced takes a piece of a terminal's picture, and must not wait. cameBy reports whether it came by a route.
	Produced func(p *link.Produce, cameBy func(Route) bool)
}

// Hosts knows which connection is each host's, on this replica or another.
type Hosts struct {
	cfg   Config
	store *store.Store
	reins Dialect

	mu    sync.Mutex
	links map[string]*connection // on this replica, by host
}

func NewHosts(cfg Config) *Hosts {
	return &Hosts{cfg: cfg, store: cfg.Ledger.Store, reins: &reinsDialect{cfg.Ledger}, links: map[string]*connection{}}
}

// Serve takes a host's request for a link, and returns when that has ended.
func (h *Hosts) Serve(w http.ResponseWriter, r *http.Request, host *store.Host) error {
	process := r.Header.Get(link.HeaderProcess)
	if h.inUse(context.WithoutCancel(r.Context()), host.ID, process) {
		return problem.New(api.CodeHostInUse,
			"Another process is connected with the credential of the host %s. Stop that one, or pair this one anew with `reins pair`.",
			host.Name)
	}
	ws, err := websocket.Accept(w, r, nil)
	if err != nil {
		return nil // Accept has answered
	}
	c := newConnection(&h.cfg, link.NewConn(ws), host.ID, process)
	defer c.conn.Close()
	if err = c.conn.Refuse(c.greet(r.Context(), h.dialectOf)); err == nil {
		h.cfg.Log.Info("a host connected", "host", host.Name)
		h.cfg.Trouble.FoundRoom() // that took a write
		err = c.serve(r.Context(), h.register)
	} else if h.cfg.Trouble.FoundFull(err) {
		c.conn.Leave("the hub's disk is full")
		return nil
	}
	if r.Context().Err() == nil {
		h.cfg.Log.Info("a host disconnected", "host", host.Name, "cause", err)
	}
	c.conn.Close()
	c.disconnect()
	return nil
}

// dialectOf chooses one for a connection. The ledger stores the choice with the host, where other replicas find it.
func (h *Hosts) dialectOf(hello *wire.Hello) Dialect {
	if _, ours := link.Generation(hello.Capabilities); ours {
		return h.reins
	}
	return h.cfg.Protocol9
}

func (h *Hosts) linkOf(host string) *connection {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.links[host]
}

// inUse reports whether another process has a host's link. Two would take it from each other for ever, and each end the other's runs.
func (h *Hosts) inUse(ctx context.Context, host, process string) bool {
	r := h.RouteTo(host)
	if r.replica == "" {
		return r.local != nil && r.local.inUse(ctx, process)
	}
	if alive, _ := h.store.Alive(r.replica); !alive { // without a database, the greeting fails next
		return false
	}
	reply, _ := h.forward(ctx, r, cluster.Note{Process: &process, Patience: probeTime}) // a silent link is no use to anybody
	return reply.InUse
}

// register makes c the host's link and hangs up on the older one, which may be half open.
func (h *Hosts) register(c *connection) (unregister func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	keep, drop := c, h.links[c.peer.Host]
	if drop != nil && drop.peer.Epoch > keep.peer.Epoch {
		keep, drop = drop, keep
	}
	h.links[c.peer.Host] = keep
	if drop != nil {
		drop.conn.Close()
	}
	h.store.Ring(TopicLinks)
	return func() {
		defer h.store.Ring(TopicLinks)
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.links[c.peer.Host] == c {
			delete(h.links, c.peer.Host)
		}
	}
}
