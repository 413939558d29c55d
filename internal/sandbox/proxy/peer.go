package proxy

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"time"
)

const (
	// spliceAfter is how much is relayed by hand before the kernel takes over. A splice holds a large pipe even
	// while it is idle, and a few dozen of those use up a user's allowance, so only a bulk transfer gets one.
	spliceAfter = 256 << 10
	// grace is how long one direction of a connection gets to finish, once the other has ended.
	grace = time.Second

	untilEOF = -1
)

// interrupt is a deadline that ends a blocked call at once.
var interrupt = time.Unix(1, 0)

// peer is a client or a server. Errors of deadlines and of closing are ignored, as they only say that it is closed already.
type peer struct {
	conn    net.Conn
	in      *bufio.Reader
	relayed int64 // bytes from it
}

func newPeer(conn net.Conn) *peer { return &peer{conn: conn, in: bufio.NewReader(conn)} }

// closeWith closes p when ctx ends, or when the function that it returns is called.
func (p *peer) closeWith(ctx context.Context) func() {
	stop := context.AfterFunc(ctx, func() { _ = p.conn.Close() })
	return func() {
		stop()
		_ = p.conn.Close()
	}
}

func (p *peer) write(text string) error {
	_, err := io.WriteString(p.conn, text)
	return err
}

func (p *peer) closeWrite() {
	if conn, ok := p.conn.(interface{ CloseWrite() error }); ok {
		_ = conn.CloseWrite()
	} else {
		_ = p.conn.Close()
	}
}

// resetOnClose has the other end see a failure, where it would take a plain close for the end of the data.
func (p *peer) resetOnClose() {
	if conn, ok := p.conn.(*net.TCPConn); ok {
		_ = conn.SetLinger(0)
	}
}

// finish reads what p still sends, for a moment. Closing with data unread would reset the connection, and could lose the response.
func (p *peer) finish() {
	p.closeWrite()
	_ = p.conn.SetReadDeadline(time.Now().Add(grace))
	_, _ = io.Copy(io.Discard, p.conn)
}

// relay passes on n bytes as they come, or all of them for untilEOF.
func (p *peer) relay(to *peer, n int64) (err error) {
	for n != 0 && (p.relayed < spliceAfter || p.in.Buffered() > 0) {
		if _, err := p.in.Peek(1); n == untilEOF && errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		data, _ := p.in.Peek(p.in.Buffered())
		if n != untilEOF {
			data = data[:min(int64(len(data)), n)]
			n -= int64(len(data))
		}
		if _, err := to.conn.Write(data); err != nil {
			return err
		}
		p.relayed += int64(len(data))
		_, _ = p.in.Discard(len(data))
	}
	if n == untilEOF {
		_, err = io.Copy(to.conn, p.conn)
	} else if n > 0 {
		_, err = io.CopyN(to.conn, p.conn, n)
	}
	return err
}

// tunnel relays both ways until both have ended. It passes a half-close on as one, and a failure as a reset.
func tunnel(client, server *peer) {
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		if client.relay(server, untilEOF) == nil {
			server.closeWrite()
			return
		}
		server.resetOnClose()
		_ = server.conn.SetReadDeadline(time.Now().Add(grace)) // it may have answered before it stopped reading
	}()
	if server.relay(client, untilEOF) == nil {
		client.closeWrite()
	} else {
		client.resetOnClose()
		_, _ = client.conn.Close(), server.conn.Close()
	}
	<-sent
}

// whileConnected returns a context that ends when p hangs up. Nothing may read from p until stop has returned.
// A client that has only closed its sending half looks the same, so a verdict that needs no person still gets a moment.
func (p *peer) whileConnected(ctx context.Context) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		if p.awaitHangUp() {
			select {
			case <-time.After(grace):
				cancel()
			case <-ctx.Done():
			}
		}
	}()
	return ctx, func() {
		cancel()
		_ = p.conn.SetReadDeadline(interrupt)
		<-done
		_ = p.conn.SetReadDeadline(time.Time{})
	}
}

// peekForHangUp is awaitHangUp for any connection. It gives up once p has sent more than its buffer holds.
func (p *peer) peekForHangUp() bool {
	for {
		if _, err := p.in.Peek(p.in.Buffered() + 1); err != nil {
			return !errors.Is(err, bufio.ErrBufferFull)
		}
	}
}
