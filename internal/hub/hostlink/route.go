package hostlink

import (
	"context"

	"github.com/reins/reins/internal/hub/cluster"
	"github.com/reins/reins/internal/link"
)

// Route is the way to a host's link. Its zero value says that there is none.
type Route struct {
	local   *connection
	host    string
	replica string // that has the link, if this one has not
	link    string
	dialect Dialect
}

func (r Route) Open() bool { return r != Route{} }

// Remote reports whether the link ends at another replica.
func (r Route) Remote() bool { return r.replica != "" }

// ShowsTerminals reports whether the host is there, and takes a [link.Watch].
func (r Route) ShowsTerminals() bool { return r.Open() && r.dialect.ShowsTerminals() }

// RouteTo returns the way to a host as it is now.
func (h *Hosts) RouteTo(host string) Route {
	c := h.linkOf(host)
	if h.store.Shared() { // ours may be half open, and long replaced
		stored, err := h.store.Host(host)
		if err == nil && stored.Online && stored.Replica != h.store.Replica {
			r := Route{host: host, replica: stored.Replica, link: stored.Link, dialect: h.reins}
			if stored.Plain {
				r.dialect = h.cfg.Protocol9
			}
			return r
		}
	}
	if c == nil {
		return Route{}
	}
	return Route{local: c, host: host, dialect: c.dialect}
}

// URLFor returns how to name one of the hub's paths to a host.
func (h *Hosts) URLFor(host, path string) string {
	if r := h.RouteTo(host); r.Open() {
		return r.dialect.URL(path)
	}
	return path
}

// Watch starts or ends the picture of a terminal. It waits only for a link on this replica.
func (h *Hosts) Watch(r Route, w *link.Watch) {
	if r.local == nil {
		h.cfg.Replicas.Send(r.replica, cluster.Note{Host: r.host, Watch: w})
		return
	}
	select {
	case r.local.terminals.watches <- w:
	case <-r.local.requests.closed:
	}
}

// forward has the replica at the end of a route serve a request. It fails with [link.ErrNoReply] once the route is gone.
func (h *Hosts) forward(ctx context.Context, r Route, request cluster.Note) (cluster.Note, error) {
	request.Host = r.host
	return h.cfg.Replicas.Request(ctx, r.replica, request, func() bool { return r.link != "" && h.RouteTo(r.host).link != r.link })
}

// ServeNote answers what another replica has forwarded.
func (h *Hosts) ServeNote(ctx context.Context, request cluster.Note) (reply cluster.Note, err error) {
	switch c := h.linkOf(request.Host); {
	case c == nil:
		err = link.ErrNoReply
	case request.Call != nil:
		reply.Reply, err = c.requests.call(ctx, request.Call, request.Patience)
	case request.Frame != nil:
		reply.Frame, err = c.requests.sendEncoded(ctx, request.Frame, request.Patience)
	case request.Process != nil:
		reply.InUse = c.inUse(ctx, *request.Process)
	default: // from a newer replica
		err = link.ErrNoReply
	}
	return reply, err
}

// TakeNote takes another replica's note about a terminal, if it is one.
func (h *Hosts) TakeNote(from string, n cluster.Note) {
	switch {
	case n.Watch != nil:
		if c := h.linkOf(n.Host); c != nil {
			c.terminals.watchFor(from, n.Watch)
		}
	case n.Produce != nil:
		h.cfg.Produced(n.Produce, func(r Route) bool { return r.host == n.Host && r.replica == from })
	}
}
