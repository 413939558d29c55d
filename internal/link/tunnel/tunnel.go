// Package tunnel carries connections from a hub to the servers that a host's sessions run.
//
// A tunnel is a WebSocket of its own beside the link, so that no download holds up an ask. In it each connection is a
// yamux stream, with a window of its own, so that one that is not read holds up no other. A stream begins with a
// [Target] from the hub and the host's verdict on that, each as JSON after two bytes of length. Nothing is stored or resent.
package tunnel

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/reins/reins/api"
)

// MaxStreams is how many connections one tunnel carries at a time.
const MaxStreams = 512

const (
	openTime  = 15 * time.Second // for a stream's verdict
	writeTime = 30 * time.Second // that the tunnel may take nothing before it counts as dead
	window    = 1 << 20          // of each stream

	pieceBytes = 128 << 10 // of an answer, in one frame
)

// Path is the hub's route for tunnels. The id of one follows it, and then these parameters.
const (
	Path = "/api/v1/link/tunnels"
	// ParamReplica names the replica that waits for the tunnel. Any other answers 421, so that the host dials again.
	ParamReplica = "replica"
	// ParamRelay, if set, asks any other to pass the tunnel on instead.
	ParamRelay = "relay"
)

// Target is a port of a run's own.
type Target struct {
	Run  string `json:"run"`
	Port int    `json:"port"`
}

type verdict struct {
	Failure *api.Failure `json:"failure,omitempty"`
}

func newSession(conn net.Conn, end func(io.ReadWriteCloser, *yamux.Config) (*yamux.Session, error)) *yamux.Session {
	config := yamux.DefaultConfig()
	config.LogOutput, config.ConnectionWriteTimeout, config.MaxStreamWindowSize = io.Discard, writeTime, window
	session, _ := end(&wholeFrames{Conn: conn}, config) // fails only for a bad config
	return session
}

// Client is the hub's end.
type Client struct{ session *yamux.Session }

// NewClient takes over conn.
func NewClient(conn net.Conn) *Client { return &Client{newSession(conn, yamux.Client)} }

// Wait returns when the tunnel has failed or is closed. A host that opens a stream has failed it.
func (c *Client) Wait() {
	_, _ = c.session.AcceptStream()
	c.Close()
}

// Close ends the tunnel and all its connections.
func (c *Client) Close() { _ = c.session.Close() }

// Closed reports whether that has happened.
func (c *Client) Closed() bool { return c.session.IsClosed() }

// Dial connects to a target. An error is the tunnel's, and a failure the host's refusal.
func (c *Client) Dial(ctx context.Context, to Target) (net.Conn, *api.Failure, error) {
	opened, err := c.session.OpenStream()
	if err != nil {
		return nil, nil, err
	}
	s := stream{opened}
	ctx, cancel := context.WithTimeout(ctx, openTime)
	defer cancel()
	keep := context.AfterFunc(ctx, func() { _ = s.Close() })
	var v verdict
	if err = send(s, to); err == nil {
		err = receive(s, &v)
	}
	if !keep() {
		return nil, nil, ctx.Err()
	} else if err != nil || v.Failure != nil {
		_ = s.Close()
		return nil, v.Failure, err
	}
	return s, nil, nil
}

// Dialer connects to a target on the host, or refuses.
type Dialer func(context.Context, Target) (net.Conn, *api.Failure)

// Serve is the host's end. It takes over conn, and returns when that has failed or ctx has ended, and all its connections with it.
func Serve(ctx context.Context, conn net.Conn, dial Dialer) {
	session := newSession(conn, yamux.Server)
	ctx, cancel := context.WithCancel(ctx)
	var streams sync.WaitGroup
	defer streams.Wait()
	defer session.Close()
	defer cancel()
	for {
		accepted, err := session.AcceptStreamWithContext(ctx)
		if err != nil {
			return
		}
		if session.NumStreams() > MaxStreams {
			streams.Go(func() { serveStream(ctx, stream{accepted}, refuseAnother) })
		} else {
			streams.Go(func() { serveStream(ctx, stream{accepted}, dial) })
		}
	}
}

func refuseAnother(context.Context, Target) (net.Conn, *api.Failure) {
	return nil, &api.Failure{Code: api.CodeRateLimited, Message: "Previews have too many connections open to that host. Close some of them."}
}

func serveStream(ctx context.Context, s stream, dial Dialer) {
	defer s.Close()
	var to Target
	if receive(s, &to) != nil {
		return
	}
	server, failure := dial(ctx, to)
	_ = send(s, verdict{failure}) // the copy then fails too
	if failure != nil {
		return
	}
	// HTTP has no use for half a connection, so the end of either direction ends both. The struct hides a socket's own, smaller buffer.
	ctx, end := context.WithCancel(ctx)
	var copies sync.WaitGroup
	copies.Go(func() { defer end(); _, _ = io.Copy(server, s) })
	copies.Go(func() { defer end(); _, _ = io.CopyBuffer(s, struct{ io.Reader }{server}, make([]byte, pieceBytes)) })
	<-ctx.Done()
	_, _ = server.Close(), s.Close()
	copies.Wait()
}

// stream closes as a TCP connection does. By itself, yamux would let a read wait for the other end.
type stream struct{ *yamux.Stream }

func (s stream) Close() error { return errors.Join(s.SetDeadline(time.Now()), s.Stream.Close()) }

func send(w io.Writer, message any) error {
	data, err := json.Marshal(message)
	if err == nil {
		_, err = w.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(data))), data...))
	}
	return err
}

func receive(r io.Reader, message any) error {
	var length uint16
	if err := binary.Read(r, binary.BigEndian, &length); err != nil {
		return err
	}
	data := make([]byte, length)
	if _, err := io.ReadFull(r, data); err != nil {
		return err
	}
	return json.Unmarshal(data, message)
}
