package hub

import (
	"context"
	"errors"
	"time"

	"github.com/reins/reins/internal/hub/store"
)

// Which connection is a host's, on this replica or another.

const (
	probeTime       = 3 * time.Second // for a link to show that it is alive, when another comes with its credential
	disconnectRetry = time.Second
)

// topicLinks rings when a host's link comes or goes, which the store hears of at another moment.
const topicLinks store.Topic = "links"

func (h *Hub) linkOf(host string) *hostLink {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.links[host]
}

// inUse reports whether another process has a host's link. Two would take it from each other for ever, and each end the other's runs.
func (h *Hub) inUse(ctx context.Context, host, process string) bool {
	r := h.routeTo(host)
	if r.replica == "" {
		return r.local != nil && r.local.inUse(ctx, process)
	}
	if alive, _ := h.store.Alive(r.replica); !alive { // without a database, the greeting fails next
		return false
	}
	reply, _ := h.forward(ctx, r, note{Process: &process, Patience: probeTime}) // a silent link is no use to anybody
	return reply.InUse
}

func (l *hostLink) inUse(ctx context.Context, process string) bool {
	return (process == "" || process != l.process) && l.conn.Answers(ctx, probeTime)
}

// register makes this the host's link and hangs up on the older one, which may be half open.
func (l *hostLink) register() (unregister func()) {
	h := l.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	keep, drop := l, h.links[l.peer.Host]
	if drop != nil && drop.peer.Epoch > keep.peer.Epoch {
		keep, drop = drop, keep
	}
	if h.links[l.peer.Host] = keep; drop != nil {
		drop.conn.Close()
	}
	h.store.Ring(topicLinks)
	return func() {
		defer h.store.Ring(topicLinks)
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.links[l.peer.Host] == l {
			delete(h.links, l.peer.Host)
		}
	}
}

// stayCurrent fails once any replica has revoked the host, taken a newer connection, or given this one up.
func (l *hostLink) stayCurrent(ctx context.Context) error {
	changed, stop := l.hub.store.Watch(store.TopicHost(l.peer.Host))
	defer stop()
	for {
		if host, err := l.hub.store.Host(l.peer.Host); err != nil {
			return err
		} else if host.Link != l.peer.Link || !joined(host) {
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
func (l *hostLink) disconnect() {
	for tries := 0; l.peer.Link != ""; tries++ {
		err := l.hub.ledger.Disconnect(l.peer)
		if err == nil || errors.Is(err, store.ErrNotFound) {
			return
		} else if !l.hub.foundFull(err) && tries == 0 {
			l.hub.Log.Error("could not yet mark a host offline", "host", l.peer.Host, "error", err)
		}
		select {
		case <-l.hub.serving.Done():
			return
		case <-time.After(disconnectRetry):
		}
	}
}
