package tunnel

import (
	"bytes"
	"context"
	"io"
	"math/rand/v2"
	"net"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	echoes = iota + 1
	floods
)

// open returns a tunnel to two servers, and a channel that fills when a flood has been cut off.
func open(t *testing.T) (*Client, <-chan struct{}) {
	hub, host := net.Pipe()
	cutOff := make(chan struct{}, 1)
	var running sync.WaitGroup
	running.Go(func() {
		Serve(t.Context(), host, func(_ context.Context, to Target) (net.Conn, *api.Failure) {
			ours, theirs := net.Pipe()
			switch to.Port {
			case echoes:
				running.Go(func() { _, _ = io.Copy(theirs, theirs) })
			case floods:
				running.Go(func() { _, _ = io.Copy(theirs, rand.NewChaCha8([32]byte{})); cutOff <- struct{}{} })
			default:
				return nil, &api.Failure{Code: api.CodeNotListening}
			}
			return ours, nil
		})
	})
	c := NewClient(hub)
	t.Cleanup(func() { c.Close(); running.Wait() })
	return c, cutOff
}

func dial(t *testing.T, c *Client, port int) (net.Conn, *api.Failure) {
	conn, failure, err := c.Dial(t.Context(), Target{Port: port})
	testkit.Check(t, err)
	return conn, failure
}

func TestTunnel_AStreamThatIsNotReadHoldsUpNoOther(t *testing.T) {
	c, cutOff := open(t)
	unread, _ := dial(t, c, floods)
	conn, _ := dial(t, c, echoes)
	random := rand.NewChaCha8([32]byte{1})
	for _, size := range []int{1, headerBytes, headerBytes, 4 * window} {
		sent, got := make([]byte, size), make([]byte, size)
		if size > headerBytes {
			testkit.Must(random.Read(sent))
		} else {
			sent[size-1] = 1 // a body that reads as a header of data
		}
		go func() { _, _ = conn.Write(sent) }()
		testkit.Must(io.ReadFull(conn, got))
		testkit.Same(t, "the echo is what was sent", bytes.Equal(got, sent), true)
	}
	testkit.Check(t, unread.Close())
	<-cutOff
}

func TestTunnel_Refusals(t *testing.T) {
	c, _ := open(t)
	_, failure := dial(t, c, 22)
	testkit.Same(t, "another port", failure.Code, api.CodeNotListening)
	testkit.Eventually(t, "the refused stream to end", func() bool { return c.session.NumStreams() == 0 })
	for range MaxStreams {
		_, failure = dial(t, c, echoes)
		testkit.Same(t, "within the limit", failure, nil)
	}
	_, failure = dial(t, c, echoes)
	testkit.Same(t, "past it", failure.Code, api.CodeRateLimited)
}
