package background

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/host/run"
	"github.com/reins/reins/internal/host/sandboxes"
	"github.com/reins/reins/internal/link/tunnel"
)

const dialTime = 10 * time.Second

// Ports connects to the servers that runs have started. It is safe for concurrent use.
type Ports struct {
	Runs *run.Registry
	// OnlySandboxed is the owner's word that the hub may cause nothing outside a sandbox. A server may do anything for a request.
	OnlySandboxed bool

	mu    sync.Mutex
	found map[tunnel.Target]proc.Listener // spares each connection a listing of the processes
}

// Dial is a [tunnel.Dialer].
func (p *Ports) Dial(ctx context.Context, to tunnel.Target) (net.Conn, *api.Failure) {
	r := p.Runs.Get(to.Run)
	if r == nil || r.HasEnded() {
		return nil, notListening(to.Port)
	}
	sandboxed := r.Standing().Sandboxed
	if p.OnlySandboxed && !sandboxed {
		return nil, &api.Failure{Code: api.CodeHostRefuses, Message: "This host shows previews only of sandboxed sessions, as its owner has set."}
	}
	l, failure := p.listener(r, to)
	if failure != nil {
		return nil, failure
	}

	ctx, cancel := context.WithTimeout(ctx, dialTime)
	defer cancel()
	var errs []error
	for _, addr := range l.Reach {
		conn, err := dial(ctx, r, sandboxed, netip.AddrPortFrom(addr, l.Port))
		if err != nil {
			errs = append(errs, err)
			continue
		}
		if !l.Open() { // then another process may have taken the port first
			_ = conn.Close()
			return nil, notListening(to.Port)
		}
		return conn, nil
	}
	return nil, &api.Failure{Code: api.CodeNotListening, Message: fmt.Sprintf("The server takes no connection: %v.", errors.Join(errs...))}
}

func dial(ctx context.Context, r *run.Run, sandboxed bool, to netip.AddrPort) (net.Conn, error) {
	if sandboxed {
		return sandboxes.DialIn(ctx, r.Dir, to)
	}
	return new(net.Dialer).DialContext(ctx, "tcp", to.String())
}

// listener returns the run's socket on a port. Callers take turns, so that a page's first requests share one listing.
func (p *Ports) listener(r *run.Run, to tunnel.Target) (proc.Listener, *api.Failure) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if l, known := p.found[to]; known && l.Open() {
		return l, nil
	}
	maps.DeleteFunc(p.found, func(_ tunnel.Target, l proc.Listener) bool { return !l.Open() })
	_, commands, failure := look(r)
	if failure != nil {
		return proc.Listener{}, failure
	}
	for _, c := range commands {
		if i := slices.IndexFunc(c.listeners, func(l proc.Listener) bool { return int(l.Port) == to.Port }); i >= 0 {
			if p.found == nil {
				p.found = map[tunnel.Target]proc.Listener{}
			}
			p.found[to] = c.listeners[i]
			return c.listeners[i], nil
		}
	}
	return proc.Listener{}, notListening(to.Port)
}

func notListening(port int) *api.Failure {
	return &api.Failure{
		Code:    api.CodeNotListening,
		Message: fmt.Sprintf("No command of this session listens on port %d. Have the agent start its server, and load this again.", port),
	}
}
