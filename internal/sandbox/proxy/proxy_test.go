package proxy

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/gate/domain"
	"github.com/reins/reins/internal/testkit"
)

// bulk is large enough to be spliced.
var bulk = strings.Repeat("0123456789", spliceAfter/5)

func TestATunnelKeepsEarlyDataAndHalfCloses(t *testing.T) {
	w := newWorld(t, func(conn net.Conn) {
		got, _ := io.ReadAll(conn)
		_, _ = conn.Write(got)
	})
	for _, data := range []string{"hello", bulk} {
		c := w.send(connectTo("public.example:443") + data)
		testkit.Check(t, c.CloseWrite())
		if got := string(testkit.Must(io.ReadAll(c))); got != established+data {
			t.Errorf("got %d bytes, want %d", len(got), len(established+data))
		}
	}
}

func TestADownloadThatIsCutOffFails(t *testing.T) {
	cut := make(chan bool)
	w := newWorld(t, func(conn net.Conn) {
		_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\nhalf")
		<-cut
		_ = conn.(*net.TCPConn).SetLinger(0)
	})
	for request, first := range map[string]string{connectTo("public.example:80"): established, "GET http://public.example HTTP/1.1\r\n\r\n": ""} {
		c := w.send(request)
		c.expect(first + "HTTP/1.1 200 OK\r\n\r\nhalf")
		cut <- true
		if _, err := io.ReadAll(c); err == nil {
			t.Errorf("%q ended as if it were whole", request)
		}
	}
}

func TestEachRequestOfAConnectionIsJudged(t *testing.T) {
	w := newWorld(t, mirror("end\r\n\r\n"))
	w.Open, w.denied = []string{"other.example"}, "private.example:80"
	const (
		smuggled = "GET http://own.example/ HTTP/1.1\r\nX: end\r\n\r\n"
		chunks   = "Transfer-Encoding: chunked\r\n\r\n3;a=b\r\nabc\r\n0\r\nTrailer: end\r\n\r\n"
	)
	sized := fmt.Sprintf("Content-Length: %d\r\n\r\n%s", len(bulk+smuggled), bulk+smuggled)
	c := w.send("POST http://u:p@Public.example?a HTTP/1.1\r\nA: b\r\nHost: own.example\r\nhost: hub.example\r\n" + sized +
		"PUT http://other.example.:8080/b HTTP/1.1\r\n" + chunks + "GET http://private.example/ HTTP/1.1\r\nHost: public.example\r\n\r\n")
	for _, want := range []string{"POST /?a HTTP/1.1\r\nA: b\r\nHost: Public.example\r\n" + sized, "PUT /b HTTP/1.1\r\nHost: other.example:8080\r\n" + chunks} {
		if _, got := c.response(); got != want {
			t.Errorf("the server got %.200q, want %.200q", got, want)
		}
	}
	status, body := c.response()
	testkit.Same(t, "the refusal", []string{status, body}, []string{
		"403 reins sandbox: A person said no.  Sorry:  ", "reins sandbox: A person said no.\r\nSorry: é\n",
	})
	testkit.Same(t, "what the proxy did", w.history(), "judge public.example:80, lookup public.example, dial 203.0.113.1:80, "+
		"lookup other.example, dial 203.0.113.2:8080, judge private.example:80")
}

// scripted returns a world whose server's connections the test works itself.
func scripted(t *testing.T) (w *world, next func() client) {
	conns := make(chan net.Conn)
	w = newWorld(t, func(conn net.Conn) {
		conns <- conn
		<-t.Context().Done()
	})
	return w, func() client {
		conn := (<-conns).(*net.TCPConn)
		return client{conn, t, bufio.NewReader(conn)}
	}
}

func pass(from, to client, text string) {
	to.t.Helper()
	from.send(text)
	to.expect(text)
}

func TestMessagesAreStreamed(t *testing.T) {
	w, next := scripted(t)
	const fields = "Host: public.example\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n"
	c := w.send("POST http://public.example/ HTTP/1.1\r\n" + fields)
	server := next()
	server.expect("POST / HTTP/1.1\r\n" + fields)
	pass(server, c, "HTTP/1.1 100 Continue\r\n\r\n")
	pass(c, server, "a")
	pass(server, c, "HTTP/1.1 200 Fine\r\ntransfer-encoding: chunked\r\n\r\n1\r\nx\r\n")
	pass(c, server, "b")
	pass(server, c, "0\r\n\r\n")

	c.send("HEAD http://public.example/ HTTP/1.1\r\n\r\n")
	pass(next(), c, "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n")

	c.send("GET http://public.example/events HTTP/1.1\r\n\r\n")
	server = next()
	pass(server, c, "HTTP/1.1 200 OK\r\n\r\ndata: 1\n\n")
	testkit.Check(t, c.Close())
	testkit.Same(t, "all that the server got", string(testkit.Must(io.ReadAll(server))), "GET /events HTTP/1.1\r\nHost: public.example\r\n\r\n")
}

func TestOnlyAnAcceptedUpgradeMakesATunnel(t *testing.T) {
	w, next := scripted(t)
	const fields = "Host: public.example\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n"
	c := w.send("GET http://public.example/ HTTP/1.1\r\n" + fields)
	pass(next(), c, "HTTP/1.1 404 No\r\nContent-Length: 0\r\n\r\n")

	c.send("GET ws://public.example/ HTTP/1.1\r\n" + fields + "early")
	server := next()
	pass(server, c, "HTTP/1.1 101 Yes\r\nUpgrade: websocket\r\n\r\nfirst")
	server.expect("GET / HTTP/1.1\r\n" + fields + "early")
	pass(c, server, "\x00ping")
	pass(server, c, "\x00pong")
}

func TestBadRequestsGoNowhere(t *testing.T) {
	w := newWorld(t, echo)
	const post = "POST http://public.example/ HTTP/1.1\r\n"
	for request, want := range map[string]string{
		"GET / HTTP/1.1\r\nHost: public.example":                        "400",
		"GET https://public.example/ HTTP/1.1":                          "400",
		"GET http://a\x1b[2J.example/ HTTP/1.1":                         "400",
		"CONNECT public.example HTTP/1.1":                               "400",
		"PRI * HTTP/2.0":                                                "400",
		post + "Content-Length: 1\r\nTransfer-Encoding: chunked":        "400",
		post + "Content-Length: 1\r\nContent-Length: 2":                 "400",
		post + "Content-Length: +1":                                     "400",
		post + "Transfer-Encoding: chunked, gzip":                       "400",
		post + "Host : other.example":                                   "400",
		post + "A: b\r\n Host: other.example":                           "400",
		post + "A: b\rHost: other.example":                              "400",
		post + "A: " + strings.Repeat("b", maxHeadBytes):                "431",
		post + strings.Repeat("A:\r\n", maxHeadBytes/8) + "Last: field": "431",
	} {
		if status, _ := w.send(request + "\r\n\r\n").response(); !strings.HasPrefix(status, want) {
			t.Errorf("%.100q: got %s, want %s", request, status, want)
		}
	}
	testkit.Same(t, "what the proxy did", w.history(), "")
}

func TestConnectionsAreBounded(t *testing.T) {
	w := newWorld(t, echo)
	first := w.send("")
	for range maxConnections - 1 {
		w.send("")
	}
	w.send("").expect("HTTP/1.1 503")
	first.send(connectTo("public.example:1"))
	first.expect(established)
}

func TestClosingTheListenerEndsAWaitForAVerdict(t *testing.T) {
	w, asked := newWorld(t, echo), make(chan bool)
	w.Judge = func(ctx context.Context, _ gate.Call) (bool, string) {
		asked <- true
		<-ctx.Done()
		return false, ""
	}
	l, done := testkit.Must(net.Listen("tcp", "127.0.0.1:0")), make(chan error)
	go func() { done <- w.Serve(l) }()
	dial(t, l.Addr().String()).send(connectTo("public.example:1"))
	<-asked
	testkit.Check(t, l.Close())
	testkit.Check(t, <-done)
}

// Whatever is taken, another reader finds one request in what is sent on, and it is for the target that was judged.
func FuzzReadRequest(f *testing.F) {
	for _, url := range []string{"http://a.example/b?c", "http://u@[::1]:8#d", "ws://Bücher.example.", "http://a\\@b.example:080?e", "http://::1/"} {
		f.Add("GET " + url + " HTTP/1.1\r\nHost: x\r\nContent-Length: 3\r\n\r\n")
	}
	f.Fuzz(func(t *testing.T, text string) {
		req, err := readRequest(bufio.NewReader(strings.NewReader(text)))
		if err != nil || req.method == http.MethodConnect {
			return
		}
		sent := req.headFor(&link{}).String()
		in := bufio.NewReader(strings.NewReader(sent))
		read, err := http.ReadRequest(in)
		if err != nil {
			return // a server that refuses it serves nothing
		}
		if to, err := domain.ParseTarget(domain.WithPort(read.Host, "80")); err != nil || to != req.to {
			t.Errorf("%q is for %v, and was judged as %v", sent, to, req.to)
		}
		if in.Buffered() > 0 || max(read.ContentLength, 0) != max(req.length, 0) {
			t.Errorf("%q has a body of %d, and was taken to have %d", sent, read.ContentLength, req.length)
		}
	})
}

// BenchmarkDownload has no cap on the server's rate, so it shows the most that the proxy can carry.
func BenchmarkDownload(b *testing.B) {
	block := make([]byte, 1<<20)
	server := listen(b, func(conn net.Conn) {
		for err := error(nil); err == nil; {
			_, err = conn.Write(block)
		}
	})
	for name, addr := range map[string]string{"direct": server, "proxy": run(b, (&Proxy{Open: []string{server}}).Serve)} {
		b.Run(name, func(b *testing.B) {
			conn, got := testkit.Must(net.Dial("tcp", addr)), make([]byte, len(block))
			defer conn.Close()
			testkit.Must(io.WriteString(conn, connectTo(server)))
			b.SetBytes(int64(len(got)))
			for b.Loop() {
				testkit.Must(io.ReadFull(conn, got))
			}
		})
	}
}
