package proxy

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"net/url"
	"strings"
	"testing"

	"github.com/reins/reins/internal/testkit"
)

// In these cases P is a port at which the test listens on 127.0.0.1.
func TestWhereAConnectionGoes(t *testing.T) {
	for _, c := range []struct{ target, open, closed, denied, status, history string }{
		{target: "Public.example.:443", status: "200", history: "judge public.example:443, lookup public.example, dial 203.0.113.1:443"},
		{target: "secret.public.example:443", denied: "secret.public.example:443", status: "403", history: "judge secret.public.example:443"},
		{target: "203.0.113.1:443", status: "200", history: "judge 203.0.113.1:443, dial 203.0.113.1:443"},
		{target: "absent.example:1", status: "502", history: "judge absent.example:1, lookup absent.example"},
		{target: "down.example:1", status: "502", history: "judge down.example:1, lookup down.example, dial 203.0.113.99:1"},
		{target: "patchy.example:1", open: "*", status: "200", history: "lookup patchy.example, dial [2001:db8::dead]:1, dial 203.0.113.1:1"},
		{target: "0x7f.1:P", status: "400"},

		{target: "private.example:1", status: "200", history: "judge private.example:1, lookup private.example, judge 10.0.0.1:1 (private.example), dial 10.0.0.1:1"},
		{target: "mapped.example:1", open: "*", denied: "10.0.0.1:1", status: "403", history: "lookup mapped.example, judge 10.0.0.1:1 (mapped.example)"},
		{target: "own.example:1", open: "own.example", status: "200", history: "lookup own.example, judge 198.51.100.7:1 (own.example) own, dial 198.51.100.7:1"},
		{target: "mixed.example:1", open: "*", status: "200", history: "lookup mixed.example, dial 203.0.113.1:1"},
		{target: "10.0.0.1:1", open: "*", denied: "10.0.0.1:1", status: "403", history: "judge 10.0.0.1:1"},
		{target: "nas:1", status: "200", history: "judge 10.0.0.2:1 (nas), dial 10.0.0.2:1"},
		{target: "pinned.example:1", status: "200", history: "judge pinned.example:1, dial 203.0.113.3:1"},
		{target: "app.localhost:P", denied: "127.0.0.1:P", status: "403", history: "judge 127.0.0.1:P (app.localhost)"},
		{target: "0.0.0.0:P", status: "200", history: "judge 127.0.0.1:P, dial 127.0.0.1:P"},

		{target: "private.example:1", open: "private.example:1", status: "200", history: "lookup private.example, dial 10.0.0.1:1"},
		{target: "private.example:1", open: "*.example:1", denied: "10.0.0.1:1", status: "403", history: "lookup private.example, judge 10.0.0.1:1 (private.example)"},
		{target: "127.0.0.1:P", open: "localhost:P", status: "200", history: "dial 127.0.0.1:P"},
		{target: "localhost:P", open: "127.0.0.1:P", status: "200", history: "dial 127.0.0.1:P"},

		{target: "HUB.example.:443", open: "hub.example:443", closed: "hub.example:443", status: "403", history: "refused hub.example:443"},
		{target: "203.0.113.50:443", closed: "hub.example:443", status: "403", history: "lookup hub.example, refused 203.0.113.50:443"},
		{target: "alias.example:443", open: "*", closed: "hub.example:443", status: "403", history: "lookup alias.example, lookup hub.example, refused alias.example:443"},
		{target: "hub.example:22", open: "*", closed: "hub.example:443", status: "200", history: "lookup hub.example, dial 203.0.113.50:22"},
		{target: "localhost:P", open: "localhost:P", closed: "127.0.0.1:P", status: "403", history: "refused localhost:P"},
		{target: "[::ffff:127.0.0.2]:P", closed: "127.0.0.1:P", status: "403", history: "refused 127.0.0.2:P"},
		{target: "198.51.100.7:P", closed: ":P", status: "403", history: "refused 198.51.100.7:P"},
		{target: "loop.example:P", open: "*", closed: "198.51.100.7:P", status: "403", history: "lookup loop.example, refused loop.example:P"},
		{target: "127.0.0.1:P", closed: "203.0.113.50:P", status: "200", history: "judge 127.0.0.1:P, dial 127.0.0.1:P"},
	} {
		t.Run(c.target, func(t *testing.T) {
			w := newWorld(t, echo)
			fill := strings.NewReplacer(":P", strings.TrimPrefix(w.server, "127.0.0.1")).Replace
			w.Open, w.Closed, w.denied = strings.Fields(fill(c.open)), strings.Fields(fill(c.closed)), fill(c.denied)
			w.send(connectTo(fill(c.target))).expect("HTTP/1.1 " + c.status)
			testkit.Same(t, "what the proxy did", w.history(), fill(c.history))
		})
	}
}

func TestTheSandboxsOwnServerComesFirst(t *testing.T) {
	w := newWorld(t, mirror("\r\n\r\n"))
	inside := listen(t, mirror("\r\n\r\n"))
	w.Open, w.Closed = []string{"localhost:1"}, []string{"localhost:2"}
	w.Inside = func(_ context.Context, to netip.AddrPort) (net.Conn, error) {
		w.note("inside " + to.String())
		if to.Addr().Is4() {
			return nil, errors.New("connection refused")
		}
		return net.Dial("tcp", inside)
	}
	const fields = "x-b:  1\r\nhost: site.test\r\nPragma: no-cache\r\nX-A: 2\r\nx-b: 3\r\nConnection: x-a\r\n\r\n"
	_, got := w.send("GET http://localhost:2/a%2f//../b?c HTTP/1.1\r\nProxy-Connection: Keep-Alive\r\n" + fields).response()
	testkit.Same(t, "the request", got, "GET /a%2f//../b?c HTTP/1.1\r\n"+fields)
	w.send(connectTo("localhost:1")).expect(established)
	testkit.Same(t, "what the proxy did", w.history(), "inside 127.0.0.1:2, inside [::1]:2, dial 127.0.0.1:1")
}

func TestForward(t *testing.T) {
	w := newWorld(t, echo)
	w.Closed = []string{"127.0.0.1:2"}
	c := dial(t, run(t, func(l net.Listener) error { return w.Forward(l, "localhost:1") }))
	c.send("any bytes")
	testkit.Check(t, c.CloseWrite())
	testkit.Same(t, "the echo", string(testkit.Must(io.ReadAll(c))), "any bytes")

	// The reset can come so soon that it fails the dial.
	hub, err := net.Dial("tcp", run(t, func(l net.Listener) error { return w.Forward(l, "localhost:2") }))
	if err == nil {
		defer hub.Close()
		_, err = io.ReadAll(hub)
	}
	if err == nil {
		t.Error("the connection to the hub did not fail")
	}
	testkit.Same(t, "what the proxy did", w.history(), "dial 127.0.0.1:1, refused localhost:2")
}

func TestBadSettingsAreRefused(t *testing.T) {
	for _, p := range []*Proxy{{Open: []string{"https://a.example"}}, {Closed: []string{"hub.example"}}} {
		if p.Serve(nil) == nil {
			t.Errorf("%+v was taken", p)
		}
	}
}

func TestThroughTheHostsOwnProxy(t *testing.T) {
	const password = "Proxy-Authorization: Basic dTpw\r\n\r\n"
	upstream := func(t *testing.T, serve func(net.Conn)) *world {
		w := newWorld(t, serve)
		w.Open, w.denied = []string{"*"}, "10.0.0.1:443"
		w.Upstream = func(u *url.URL) (*url.URL, error) { return url.Parse("http://u:p@" + u.Scheme + ".proxy.example:3128") }
		return w
	}
	t.Run("a tunnel to a name that only it knows", func(t *testing.T) {
		const want = "CONNECT absent.example:443 HTTP/1.1\r\nHost: absent.example:443\r\n" + password
		w := upstream(t, func(conn net.Conn) {
			got := make([]byte, len(want))
			_, _ = io.ReadFull(conn, got)
			_, _ = io.WriteString(conn, "HTTP/1.0 200 OK\r\n\r\n"+string(got))
		})
		w.send(connectTo("absent.example:443")).expect(established + want)
		testkit.Same(t, "what the proxy did", w.history(), "lookup absent.example, dial https.proxy.example:3128")
	})
	t.Run("a plain request", func(t *testing.T) {
		w := upstream(t, mirror("\r\n\r\n"))
		_, got := w.send("GET http://public.example/a HTTP/1.1\r\nProxy-Authorization: mine\r\n\r\n").response()
		testkit.Same(t, "the request", got, "GET http://public.example/a HTTP/1.1\r\nHost: public.example\r\n"+password)
		w.send("TRACE http://public.example/ HTTP/1.1\r\n\r\n").expect("HTTP/1.1 403")
	})
	t.Run("a private address still asks, and the host's own is dialled directly", func(t *testing.T) {
		w := upstream(t, echo)
		w.send(connectTo("mixed.example:443")).expect("HTTP/1.1 403")
		w.send(connectTo("198.51.100.7:1")).expect(established)
		testkit.Same(t, "what the proxy did", w.history(),
			"lookup mixed.example, judge 10.0.0.1:443 (mixed.example), judge 198.51.100.7:1 own, dial 198.51.100.7:1")
	})
	t.Run("its refusal", func(t *testing.T) {
		w := upstream(t, func(conn net.Conn) {
			_, _ = io.WriteString(conn, "HTTP/1.1 407 Who\r\n\r\n")
			_, _ = io.Copy(io.Discard, conn)
		})
		status, _ := w.send(connectTo("public.example:443")).response()
		testkit.Same(t, "the status", status, `502 reins sandbox: public.example:443 is allowed, but the host's own proxy answered "HTTP/1.1 407 Who".`)
	})
}
