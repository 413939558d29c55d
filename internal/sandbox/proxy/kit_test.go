package proxy

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/testkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// world is a proxy on a made-up network, in which every address that answers leads to one server on loopback.
type world struct {
	*Proxy
	t      *testing.T
	addr   string // the proxy's
	server string
	denied string // the calls that Judge refuses

	mu   sync.Mutex
	seen []string // each question to Judge or DNS, and each dial
}

var names = map[string]string{
	"public.example": "203.0.113.1", "other.example": "203.0.113.2", "private.example": "10.0.0.1", "own.example": "198.51.100.7",
	"mapped.example": "::ffff:10.0.0.1", "mixed.example": "10.0.0.1 203.0.113.1", "patchy.example": "2001:db8::dead 203.0.113.1",
	"down.example": "203.0.113.99", "hub.example": "203.0.113.50", "alias.example": "203.0.113.50", "loop.example": "127.0.0.1",
}

func newWorld(t *testing.T, serve func(net.Conn)) *world {
	w := &world{t: t, server: listen(t, serve)}
	hosts := filepath.Join(t.TempDir(), "hosts")
	testkit.Check(t, os.WriteFile(hosts, []byte("# 10.0.0.3 nas\r\n10.0.0.2\tfiles NAS # not.example\r\n203.0.113.3 pinned.example\n"), 0o600))
	w.Proxy = &Proxy{
		Judge: func(_ context.Context, c gate.Call) (bool, string) {
			w.note("judge " + c.Summary() + map[bool]string{true: " own"}[c.OwnAddress])
			return !strings.Contains(w.denied, c.Domain), "A person said no.\r\nSorry: é"
		},
		Refused: func(c gate.Call, _ string) { w.note("refused " + c.Domain) },
		machine: &machine{hostsFile: hosts, lookup: w.lookup, dial: w.dial, interfaces: func() ([]net.Addr, error) {
			return []net.Addr{&net.IPNet{IP: net.ParseIP("198.51.100.7"), Mask: net.CIDRMask(24, 32)}}, nil
		}},
	}
	return w
}

func (w *world) lookup(_ context.Context, _, name string) (addrs []netip.Addr, err error) {
	w.note("lookup " + name)
	for addr := range strings.FieldsSeq(names[name]) {
		addrs = append(addrs, netip.MustParseAddr(addr))
	}
	if addrs == nil {
		err = &net.DNSError{Name: name, Err: "no such host"}
	}
	return addrs, err
}

func (w *world) dial(ctx context.Context, _, address string) (net.Conn, error) {
	w.note("dial " + address)
	switch {
	case strings.Contains(address, "dead"):
		<-ctx.Done()
		return nil, ctx.Err()
	case strings.HasPrefix(address, "203.0.113.99"):
		return nil, os.ErrDeadlineExceeded
	}
	return net.Dial("tcp", w.server)
}

func (w *world) note(what string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.seen = append(w.seen, what)
}

func (w *world) history() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return strings.Join(w.seen, ", ")
}

// run has serve take a listener until the test ends, and returns its address.
func run(t testing.TB, serve func(net.Listener) error) string {
	l, done := testkit.Must(net.Listen("tcp", "127.0.0.1:0")), make(chan error)
	go func() { done <- serve(l) }()
	t.Cleanup(func() {
		testkit.Check(t, l.Close())
		testkit.Check(t, <-done)
	})
	return l.Addr().String()
}

func listen(t testing.TB, serve func(net.Conn)) string {
	return run(t, func(l net.Listener) error {
		for {
			conn, err := l.Accept()
			if err != nil {
				return nil
			}
			go func() {
				defer conn.Close()
				serve(conn)
			}()
		}
	})
}

// client is a raw connection.
type client struct {
	*net.TCPConn
	t  *testing.T
	in *bufio.Reader
}

func dial(t *testing.T, addr string) client {
	conn := testkit.Must(net.Dial("tcp", addr)).(*net.TCPConn)
	testkit.Check(t, conn.SetDeadline(time.Now().Add(testkit.Patience)))
	t.Cleanup(func() { _ = conn.Close() })
	return client{conn, t, bufio.NewReader(conn)}
}

// send starts the proxy if need be, and sends text on a new connection.
func (w *world) send(text string) client {
	if w.addr == "" {
		w.addr = run(w.t, w.Serve)
	}
	c := dial(w.t, w.addr)
	c.send(text)
	return c
}

func (c client) send(text string) { testkit.Must(io.WriteString(c, text)) }

func (c client) expect(want string) {
	c.t.Helper()
	got := make([]byte, len(want))
	if n, err := io.ReadFull(c.in, got); err != nil || string(got) != want {
		c.t.Fatalf("got %.300q, %v; want %.300q", got[:n], err, want)
	}
}

func (c client) response() (status, body string) {
	resp, err := http.ReadResponse(c.in, nil)
	testkit.Check(c.t, err)
	defer resp.Body.Close()
	return resp.Status, string(testkit.Must(io.ReadAll(resp.Body)))
}

const established = "HTTP/1.1 200 Connection established\r\n\r\n"

func connectTo(target string) string { return "CONNECT " + target + " HTTP/1.1\r\n\r\n" }

func echo(conn net.Conn) { _, _ = io.Copy(conn, conn) }

// mirror answers a request with its own bytes, once they end in end.
func mirror(end string) func(net.Conn) {
	return func(conn net.Conn) {
		var got []byte
		for part := make([]byte, 64<<10); !strings.HasSuffix(string(got), end); {
			n, err := conn.Read(part)
			if got = append(got, part[:n]...); err != nil {
				return
			}
		}
		fmt.Fprintf(conn, "HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s", len(got), got)
	}
}
