package proxy

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"time"

	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/gate/domain"
)

const (
	lookupTime = 20 * time.Second
	// upstreamLookupTime is short because a network that has its own proxy often answers no question about names outside.
	upstreamLookupTime = 2 * time.Second
)

// router decides where each connection may go, and dials it.
type router struct {
	*Proxy
	machine *machine
	open    []domain.Pattern
	hub     hub
}

// attempt is one connection that a client wants.
type attempt struct {
	to        domain.Target
	client    *peer
	tunnel    bool // and not one plain request
	forwarded bool // so its target is open
}

// link is the connection to a server.
type link struct {
	*peer
	inside   bool     // the server is in the sandbox
	upstream *url.URL // it is the host's own proxy, and takes a whole URL
}

// address is one that a target stands for.
type address struct {
	netip.AddrPort
	own  bool // it is the machine's, as loopback is
	open bool
}

func (a address) private() bool { return a.own || domain.Private(a.Addr()) }

func newRouter(p *Proxy) (r *router, err error) {
	r = &router{Proxy: p, machine: cmp.Or(p.machine, &thisMachine)}
	for _, text := range p.Open {
		pattern, err := domain.ParsePattern(text)
		if err != nil {
			return nil, fmt.Errorf("open %q: %w", text, err)
		}
		r.open = append(r.open, pattern)
	}
	r.hub, err = newHub(r.machine, p.Closed)
	return r, err
}

// connect returns a connection to an attempt's target, or a refusal.
func (r *router) connect(ctx context.Context, a attempt) (*link, error) {
	own, err := r.machine.own()
	if err != nil {
		return nil, badGateway("The host cannot list its own addresses: %v.", err)
	}
	upstream, err := r.upstreamFor(a)
	if err != nil {
		return nil, err
	}
	// A name that is known to be private without asking DNS is judged only by its address, which makes one card of two.
	addrs := r.describe(a, r.machine.known(a.to), own)
	if a.to.Name != "" && (len(addrs) == 0 || slices.ContainsFunc(addrs, func(to address) bool { return !to.private() })) {
		if err := r.admitName(ctx, a); err != nil {
			return nil, err
		}
	}
	if len(addrs) == 0 {
		found, err := r.resolve(ctx, a.to.Name, upstream != nil)
		if err != nil {
			return nil, err
		}
		addrs = r.describe(a, found, own)
	}
	if server := r.dialInside(ctx, addrs); server != nil {
		return server, nil
	}

	outside := slices.DeleteFunc(slices.Clone(addrs), func(to address) bool { return r.hub.at(ctx, to, own) })
	if slices.ContainsFunc(addrs, func(to address) bool { return to.own }) {
		upstream = nil
	}
	// Another proxy resolves the name anew, and could choose any of its addresses.
	if r.hub.named(a.to) || len(outside) < len(addrs) && (len(outside) == 0 || upstream != nil) {
		return nil, r.refuseHub(a)
	}
	if upstream == nil {
		return r.dialOutside(ctx, a, outside)
	}
	for _, to := range outside {
		if err := r.admitAddress(ctx, a, to); err != nil {
			return nil, err
		}
	}
	return r.dialUpstream(ctx, a, upstream)
}

func (r *router) describe(a attempt, addrs, own []netip.Addr) (all []address) {
	wholly := a.forwarded || slices.ContainsFunc(r.open, func(p domain.Pattern) bool { return p.Exact() && p.Covers(a.to) })
	for _, addr := range addrs {
		all = append(all, address{
			AddrPort: netip.AddrPortFrom(addr, a.to.Port), own: isOwn(addr, own),
			open: wholly || r.opens(domain.Target{Addr: addr, Port: a.to.Port}),
		})
	}
	return all
}

func (r *router) opens(t domain.Target) bool {
	return slices.ContainsFunc(r.open, func(p domain.Pattern) bool { return p.Covers(t) })
}

func (r *router) resolve(ctx context.Context, name string, hasUpstream bool) ([]netip.Addr, error) {
	if hasUpstream {
		found, _ := r.machine.resolve(ctx, name, upstreamLookupTime) // the other proxy may know the name all the same
		return found, nil
	}
	found, err := r.machine.resolve(ctx, name, lookupTime)
	if len(found) == 0 {
		return nil, badGateway("%s is allowed, but the host finds no address for it: %v.", name, err)
	}
	return found, nil
}

func (r *router) admitName(ctx context.Context, a attempt) error {
	switch {
	case r.hub.named(a.to):
		return r.refuseHub(a)
	case a.forwarded || r.opens(a.to):
		return nil
	}
	return r.judge(ctx, a, gate.Connection(a.to.String(), ""))
}

// needsVerdict is false for an address that is open, and for a public one that an allowed name has led to.
func (a attempt) needsVerdict(to address) bool { return !to.open && (a.to.Name == "" || to.private()) }

func (r *router) admitAddress(ctx context.Context, a attempt, to address) error {
	if !a.needsVerdict(to) {
		return nil
	}
	call := gate.Connection(to.String(), a.to.Name)
	call.OwnAddress = to.own && !to.Addr().IsLoopback()
	return r.judge(ctx, a, call)
}

func (r *router) judge(ctx context.Context, a attempt, call gate.Call) error {
	ctx, stop := a.client.whileConnected(ctx)
	defer stop()
	allowed, why := r.Judge(ctx, call)
	if allowed {
		return nil
	}
	return &refusal{http.StatusForbidden, cmp.Or(why, "The connection to "+call.Summary()+" was not allowed.")}
}

func (r *router) refuseHub(a attempt) error {
	why := a.to.String() + " is the hub of reins, which no sandbox may reach."
	if r.Refused != nil {
		r.Refused(gate.Connection(a.to.String(), ""), why)
	}
	return &refusal{http.StatusForbidden, why}
}
