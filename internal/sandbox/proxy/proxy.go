// Package proxy is a sandbox's only way to the network. It speaks HTTP and CONNECT, and never looks inside TLS.
//
// Its clients are taken to be hostile. No name goes to DNS before it is allowed, since the question alone
// could carry data out. Each name is resolved once for a connection, and only the addresses that were then
// judged are dialled. Heads of messages, open connections and the wait for a request are all bounded.
package proxy

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"sync"
	"time"

	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/gate/domain"
)

const (
	maxConnections = 1024 // of one listener
	requestTime    = 2 * time.Minute
	acceptPause    = 50 * time.Millisecond
)

// Proxy says where connections may go. Its fields must not change once it serves, and its functions are called concurrently.
type Proxy struct {
	// Open has domain patterns, as in a rule, that need no verdict: the agent's model and login.
	// One that is a single name with a port is open whatever it resolves to.
	Open []string
	// Closed has the hub's host:port addresses. They never open, whatever Open or Judge say.
	Closed []string
	// Judge blocks until there is a verdict, or ctx ends because the client has left. why explains a refusal to the agent.
	Judge func(ctx context.Context, c gate.Call) (allowed bool, why string)
	// Refused is told of each connection to the hub, which the proxy refuses by itself. It may be nil, like the next two.
	Refused func(c gate.Call, why string)
	// Inside dials the sandbox's own loopback.
	Inside func(ctx context.Context, to netip.AddrPort) (net.Conn, error)
	// Upstream returns the host's own proxy for a URL, with its password, or nil if there is none.
	Upstream func(*url.URL) (*url.URL, error)

	machine *machine // nil is the real one
}

// Serve answers the proxy's clients. Once l is closed it ends their connections, waits for that, and returns nil.
func (p *Proxy) Serve(l net.Listener) error {
	r, err := newRouter(p)
	if err != nil {
		return err
	}
	busy := &refusal{status: http.StatusServiceUnavailable, why: fmt.Sprintf("The sandbox has %d connections open, its limit.", maxConnections)}
	accept(l, busy.response(), func(ctx context.Context, client *peer) {
		for serveRequest(ctx, r, client) {
		}
	})
	return nil
}

// Forward relays each client of l to one address, with no verdict, and ends as Serve does. It is for clients that skip a proxy for loopback.
func (p *Proxy) Forward(l net.Listener, hostport string) error {
	r, err := newRouter(p)
	if err != nil {
		return err
	}
	to, err := domain.ParseTarget(hostport)
	if err != nil {
		return fmt.Errorf("forward to %q: %w", hostport, err)
	}
	accept(l, nil, func(ctx context.Context, client *peer) {
		server, err := r.connect(ctx, attempt{to: to, client: client, tunnel: true, forwarded: true})
		if err != nil {
			client.resetOnClose()
			return
		}
		defer server.closeWith(ctx)()
		tunnel(client, server.peer)
	})
	return nil
}

// accept handles each client of l until l is closed. One past the limit is sent busy instead.
func accept(l net.Listener, busy []byte, handle func(context.Context, *peer)) {
	var clients sync.WaitGroup
	defer clients.Wait()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	open := make(chan struct{}, maxConnections)
	for {
		conn, err := l.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil { // as when descriptors have run out, which passes
			time.Sleep(acceptPause)
			continue
		}
		select {
		case open <- struct{}{}:
			clients.Go(func() {
				defer func() { <-open }()
				client := newPeer(conn)
				defer client.closeWith(ctx)()
				handle(ctx, client)
			})
		default:
			_, _ = conn.Write(busy) // a new socket has room for it
			_ = conn.Close()
		}
	}
}

// serveRequest reads and answers one request, and reports whether the client may send another.
func serveRequest(ctx context.Context, r *router, client *peer) bool {
	_ = client.conn.SetReadDeadline(time.Now().Add(requestTime)) // this fails only once it is closed, and then so does the read
	req, err := readRequest(client.in)
	_ = client.conn.SetReadDeadline(time.Time{})
	if err != nil {
		refuse(client, err)
		return false
	}
	server, err := r.connect(ctx, attempt{to: req.to, client: client, tunnel: req.method == http.MethodConnect})
	if err != nil {
		// A script that waits for its server to start would take any response for a sign that it has.
		if errors.Is(err, errNoListener) && req.method != http.MethodConnect {
			client.resetOnClose()
		} else {
			refuse(client, err)
		}
		return false
	}
	defer server.closeWith(ctx)()
	if req.method != http.MethodConnect {
		return exchange(client, server, req)
	}
	if client.write("HTTP/1.1 200 Connection established\r\n\r\n") == nil {
		tunnel(client, server.peer)
	}
	return false
}
