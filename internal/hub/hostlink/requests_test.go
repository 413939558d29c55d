package hostlink

import (
	"bufio"
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coder/websocket"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/background"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/testkit"
	wire "github.com/reins/reins/wire/link"
)

// pipeWriter lets a handler take over one end of a pipe as its WebSocket.
type pipeWriter struct {
	*httptest.ResponseRecorder
	conn net.Conn
}

func (w pipeWriter) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	return w.conn, bufio.NewReadWriter(bufio.NewReader(w.conn), bufio.NewWriter(w.conn)), nil
}

// pipeDialer accepts the WebSocket that is dialled through it.
type pipeDialer struct{ accepted *websocket.Conn }

func (d *pipeDialer) RoundTrip(r *http.Request) (_ *http.Response, err error) {
	ours, theirs := net.Pipe()
	w := pipeWriter{httptest.NewRecorder(), ours}
	d.accepted, err = websocket.Accept(w, r, nil)
	return &http.Response{StatusCode: w.Code, Header: w.Header(), Body: theirs}, err
}

// newRequests returns the hub's end of a link in memory, and the host's.
func newRequests(t *testing.T) (*Requests, *link.Conn) {
	var dialer pipeDialer
	//nolint:bodyclose // the socket owns it
	ws, _, err := websocket.Dial(t.Context(), "ws://localhost", &websocket.DialOptions{HTTPClient: &http.Client{Transport: &dialer}})
	testkit.Check(t, err)
	host := link.NewConn(ws)
	r := &Requests{
		conn: link.NewConn(dialer.accepted), host: "h", tasks: background.NewGroup(), closed: t.Context().Done(),
		brief: func(context.Context) error { return nil },
	}
	t.Cleanup(func() {
		r.conn.Close()
		host.Close()
		r.tasks.Wait()
	})
	return r, host
}

func nextCall(t *testing.T, host *link.Conn) *link.Call {
	return testkit.Must(host.Read(t.Context())).Payload.(*link.Call)
}

func TestRequests_AStalledLinkHoldsNoCallerPastItsPatience(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, host := newRequests(t)
		start := time.Now()
		_, err := r.call(t.Context(), &link.Call{Method: "diff"}, time.Minute)
		testkit.Same(t, "the call", []any{errors.Is(err, link.ErrNoReply), time.Since(start)}, []any{true, time.Minute})
		testkit.Same(t, "calls that count until they are sent", r.waiting.Load(), 1)

		r.replies.Deliver(nextCall(t, host).ID, new(link.Reply)) // too late, and dropped
		synctest.Wait()
		testkit.Same(t, "calls that count afterwards", r.waiting.Load(), 0)
	})
}

func TestRequests_AreLimitedForOneHost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, host := newRequests(t)
		ctx, cancel := context.WithCancel(t.Context())
		var calls sync.WaitGroup
		call := func(method string) string {
			calls.Go(func() { _, _ = r.call(ctx, &link.Call{Method: method}, time.Hour) })
			return nextCall(t, host).Method
		}
		for range GiveWayAt {
			call("branches")
		}
		_, _ = r.call(ctx, &link.Call{Method: "branches"}, time.Millisecond)
		testkit.Same(t, "the next that the host hears, after a read of branches has given way", call("diff"), "diff")

		for range MaxWaiting - GiveWayAt - 1 {
			call("diff")
		}
		_, err := r.Send(ctx, new(wire.SessionList), time.Hour)
		if p, ok := errors.AsType[*api.Problem](err); !ok || p.Code != api.CodeRateLimited {
			t.Errorf("one more got %v", err)
		}
		cancel()
		calls.Wait()
		synctest.Wait()
		testkit.Same(t, "calls that count afterwards", r.waiting.Load(), 0)
	})
}
