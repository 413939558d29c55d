package keeper

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/reins/reins/internal/base/sockpath"
)

const (
	// patience bounds the wait for a keeper that should answer at once.
	patience = 30 * time.Second
	// exitLag bounds how long a dying keeper's lock outlives its socket.
	exitLag   = 2 * time.Second
	pollEvery = 2 * time.Millisecond
)

// Conn is a connection to a keeper. One goroutine may call Wait while others
// call the rest.
//
// Commands on one Conn take effect in order, and are not acknowledged. Every
// method fails with [ErrGone] once it finds the keeper dead, and with
// [net.ErrClosed] after Close. After any other failure, dial again.
type Conn struct {
	dir  string
	sock net.Conn

	waited bool // Wait's own
	wakes  [512]byte

	mu      sync.Mutex // keeps frames whole, and guards trimmed
	trimmed int64
}

// Dial connects to the keeper of dir, waiting for one that is just coming up.
// It fails with [ErrGone] or [ErrProtocolVersion]. ctx bounds only the dialling.
func Dial(ctx context.Context, dir string) (*Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for delay := pollEvery; Alive(dir); delay = min(2*delay, 100*time.Millisecond) {
		sock, err := connect(ctx, dir)
		if err == nil {
			return &Conn{dir: dir, sock: sock}, nil
		}
		if errors.Is(err, ErrProtocolVersion) {
			return nil, fmt.Errorf("dial keeper of %s: %w", dir, err)
		}
		if !pause(ctx, delay) {
			return nil, fmt.Errorf("dial keeper of %s: it lives but does not answer (%w): %w", dir, err, context.Cause(ctx))
		}
	}
	return nil, fmt.Errorf("dial keeper of %s: %w", dir, ErrGone)
}

func connect(ctx context.Context, dir string) (net.Conn, error) {
	path, err := filepath.Abs(filepath.Join(dir, socketFile))
	if err != nil {
		return nil, err
	}
	path, done, err := sockpath.Short(path)
	if err != nil {
		return nil, err
	}
	defer done()
	sock, err := new(net.Dialer).DialContext(ctx, "unix", path)
	if err != nil {
		return nil, err
	}
	keep := context.AfterFunc(ctx, func() { _ = sock.Close() })
	var greeting [greetingLen]byte
	_, err = io.ReadFull(sock, greeting[:])
	switch {
	case !keep():
		err = errors.New("no greeting")
	case err != nil:
	case string(greeting[:7]) != protocolMagic || greeting[7] != protocolVersion:
		err = fmt.Errorf("%w %q: upgrade reins", ErrProtocolVersion, greeting)
	default:
		return sock, nil
	}
	_ = sock.Close()
	return nil, err
}

// Write queues data for the agent's stdin, without waiting for the agent. Ids
// rise from 1, and the keeper drops an id at or below the last that it took, so
// after a new Dial resend, in order, every write that has no [Stdin] item yet.
// That item is journalled just before the first byte goes to the agent: a write
// that has none when the keeper is gone never reached it.
func (c *Conn) Write(id uint64, data []byte) error {
	if id == 0 {
		return errors.New("write to agent: ids start at 1")
	}
	if len(data) > MaxWrite {
		return fmt.Errorf("write to agent: %w", ErrTooLarge)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.send("write to agent", frame{kind: frameWrite, number: id, length: len(data)}, data)
}

// Stop asks the keeper to end the agent and all that it started. It does not
// wait: an [Exit] item follows.
func (c *Conn) Stop() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.send("stop agent", frame{kind: frameStop}, nil)
}

// Trim lets the keeper delete the segments that lie wholly behind at, which
// must be stored durably first. It does no I/O unless at is in a new segment.
func (c *Conn) Trim(at Cursor) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if at.Segment <= c.trimmed {
		return nil
	}
	if err := c.send("trim journal", frame{kind: frameTrim, number: uint64(at.Segment)}, nil); err != nil {
		return err
	}
	c.trimmed = at.Segment
	return nil
}

func (c *Conn) send(op string, f frame, data []byte) error {
	// Only a frozen keeper stops reading.
	_ = c.sock.SetWriteDeadline(time.Now().Add(patience))
	parts := net.Buffers{f.appendTo(nil), data}
	if _, err := parts.WriteTo(c.sock); err != nil {
		if errors.Is(err, os.ErrDeadlineExceeded) {
			_ = c.sock.Close() // nothing may follow half a frame
		}
		return c.failure(op, err)
	}
	return nil
}

// Wait blocks until the journal may have grown since the last Wait; the first
// call returns at once. After [ErrGone] the journal is final: read it once more.
func (c *Conn) Wait() error {
	buf := c.wakes[:]
	if !c.waited {
		c.waited, buf = true, nil // an empty read fails only after Close
	}
	if _, err := c.sock.Read(buf); err != nil {
		return c.failure("wait for journal", err)
	}
	return nil
}

// failure names a broken connection. The lock, not the socket, says whether the
// keeper is dead.
func (c *Conn) failure(op string, err error) error {
	if !errors.Is(err, net.ErrClosed) {
		ctx, cancel := context.WithTimeout(context.Background(), exitLag)
		defer cancel()
		if awaitDeath(ctx, c.dir) {
			err = ErrGone
		}
	}
	return fmt.Errorf("%s: %w", op, err)
}

// Close ends the connection and any call in progress. The agent runs on.
func (c *Conn) Close() error { return c.sock.Close() }

// awaitDeath reports whether the keeper of dir was dead before ctx ended.
func awaitDeath(ctx context.Context, dir string) bool {
	for Alive(dir) {
		if !pause(ctx, pollEvery) {
			return false
		}
	}
	return true
}

// pause sleeps for d, and reports false if ctx ended first.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
