package proxy

import (
	"cmp"
	"context"
	"net"
	"slices"
	"time"
)

const (
	dialTime = 30 * time.Second
	// headStart is how long an address has before the next is tried beside it, as in RFC 8305.
	headStart = 250 * time.Millisecond
)

// dialInside returns a server on the sandbox's own loopback, or nil. It never stands in for an open address, such as the model's.
func (r *router) dialInside(ctx context.Context, addrs []address) *link {
	if r.Inside == nil || slices.ContainsFunc(addrs, func(to address) bool { return to.open }) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, dialTime)
	defer cancel()
	for _, to := range addrs {
		if !to.Addr().IsLoopback() {
			continue
		}
		if conn, err := r.Inside(ctx, to.AddrPort); err == nil {
			return &link{peer: newPeer(conn), inside: true}
		}
	}
	return nil
}

// dialOutside tries the addresses that need no verdict, and then asks for the others one at a time. The first no is final.
func (r *router) dialOutside(ctx context.Context, a attempt, addrs []address) (*link, error) {
	conn, failure := r.dialAny(ctx, slices.DeleteFunc(slices.Clone(addrs), a.needsVerdict))
	for _, to := range addrs {
		if conn != nil || !a.needsVerdict(to) || to.Addr().IsLoopback() && !r.machine.listens(to.AddrPort) {
			continue
		}
		if err := r.admitAddress(ctx, a, to); err != nil {
			return nil, err
		}
		conn, failure = r.dialAny(ctx, []address{to})
	}
	switch {
	case conn != nil:
		return &link{peer: newPeer(conn)}, nil
	case failure == nil:
		return nil, errNoListener
	}
	return nil, badGateway("%s is allowed, but the host cannot connect to it: %v.", a.to, failure)
}

// dialAny returns the first connection that is made, or the first failure. With no addresses it returns neither.
func (r *router) dialAny(ctx context.Context, addrs []address) (won net.Conn, failure error) {
	ctx, cancel := context.WithTimeout(ctx, dialTime)
	defer cancel()
	type result struct {
		conn net.Conn
		err  error
	}
	results := make(chan result)
	for pending := 0; pending > 0 || len(addrs) > 0; {
		var next <-chan time.Time
		if len(addrs) > 0 {
			go func(to address) {
				conn, err := r.machine.dial(ctx, "tcp", to.String())
				results <- result{conn, err}
			}(addrs[0])
			addrs, pending, next = addrs[1:], pending+1, time.After(headStart)
		}
		select {
		case <-next:
		case got := <-results:
			pending--
			switch {
			case got.err != nil:
				failure = cmp.Or(failure, got.err)
			case won == nil:
				won, addrs = got.conn, nil
				cancel()
			default:
				_ = got.conn.Close()
			}
		}
	}
	if won != nil {
		return won, nil
	}
	return nil, failure
}
