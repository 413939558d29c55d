package host

import (
	"context"
	"net"
	"net/http"
	"sync"
	"syscall"
	"testing"

	"github.com/reins/reins/internal/base/ids"
)

// network takes the place of the default transport, so that no request leaves the process.
var network fakeNetwork

type fakeNetwork struct{ servers sync.Map } // a transport, by the server's name

func (n *fakeNetwork) RoundTrip(r *http.Request) (*http.Response, error) {
	if transport, ok := n.servers.Load(r.URL.Host); ok {
		return transport.(*http.Transport).RoundTrip(r)
	}
	return nil, syscall.ECONNREFUSED
}

// serve adds a server for the rest of a test, and returns its name. Admit decides on each connection.
func (n *fakeNetwork) serve(t *testing.T, handler http.Handler, admit func() bool) string {
	name, listener := ids.New()+".test", make(pipeListener)
	dial := func(context.Context, string, string) (net.Conn, error) {
		if !admit() {
			return nil, syscall.ECONNREFUSED
		}
		near, far := net.Pipe()
		listener <- far
		return near, nil
	}
	n.servers.Store(name, &http.Transport{DialContext: dial, DisableKeepAlives: true})
	go func() { _ = http.Serve(listener, handler) }()
	t.Cleanup(func() {
		n.servers.Delete(name)
		close(listener)
	})
	return name
}

type pipeListener chan net.Conn

func (pipeListener) Addr() net.Addr { return &net.TCPAddr{} }
func (pipeListener) Close() error   { return nil }

func (l pipeListener) Accept() (net.Conn, error) {
	if conn, ok := <-l; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}
