package tunnel

import (
	"context"
	"io"
	"net"
	"net/http"
	"sync"

	"github.com/coder/websocket"
)

// Over returns the bytes that a WebSocket carries, until ctx ends.
func Over(ctx context.Context, ws *websocket.Conn) net.Conn {
	return abrupt{websocket.NetConn(ctx, ws, websocket.MessageBinary), ws}
}

// abrupt closes without waiting for the other end's goodbye, which would take seconds if that has gone.
type abrupt struct {
	net.Conn
	ws *websocket.Conn
}

func (c abrupt) Close() error {
	err := c.ws.CloseNow()
	_ = c.Conn.Close() // for its timers
	return err
}

// Connect dials a hub within ctx, for a connection that ends with life. It returns the response to a dial that was refused.
func Connect(ctx, life context.Context, address string, header http.Header) (net.Conn, *http.Response, error) {
	socket := new(gatherer)
	ws, resp, err := websocket.Dial(ctx, address, &websocket.DialOptions{HTTPHeader: header, HTTPClient: &http.Client{Transport: socket}})
	if err != nil {
		return nil, resp, err
	}
	return gathered{Over(life, ws), socket}, nil, nil
}

// gatherer lies between a WebSocket's client and its socket. The client masks a message 4 KiB at a time,
// and a system call for each of those would be most of what a large file costs.
type gatherer struct {
	io.ReadWriteCloser

	mu        sync.Mutex
	gathering bool
	pieces    []byte
}

func (g *gatherer) RoundTrip(r *http.Request) (*http.Response, error) {
	resp, err := http.DefaultTransport.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	if socket, upgraded := resp.Body.(io.ReadWriteCloser); upgraded {
		g.ReadWriteCloser, resp.Body = socket, g
	}
	return resp, nil
}

func (g *gatherer) Write(p []byte) (int, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.gathering { // a pong
		return g.ReadWriteCloser.Write(p)
	}
	g.pieces = append(g.pieces, p...)
	return len(p), nil
}

// gathered writes each message to its socket at once.
type gathered struct {
	net.Conn
	socket *gatherer
}

func (c gathered) Write(p []byte) (int, error) {
	g := c.socket
	g.mu.Lock()
	g.gathering = true
	g.mu.Unlock()
	n, err := c.Conn.Write(p)

	g.mu.Lock()
	defer g.mu.Unlock()
	if err == nil {
		_, err = g.ReadWriteCloser.Write(g.pieces)
	}
	g.gathering, g.pieces = false, g.pieces[:0]
	return n, err
}
