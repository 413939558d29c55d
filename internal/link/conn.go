// Package link carries frames between a host and a hub, for both ends.
//
// Each run has a lane in either direction. A sender keeps every frame of a
// lane until the receiver has stored and acknowledged it, and replays from the
// receiver's cursor on a new connection; a receiver drops what it has and
// hangs up on a gap. So each frame is stored once and in order, whatever is cut.
package link

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/reins/reins/internal/base/jsonlimit"
	"github.com/reins/reins/internal/base/text"
	wire "github.com/reins/reins/wire/link"
)

// HandshakeTimeout bounds the upgrade, the hello and the welcome together.
const HandshakeTimeout = 15 * time.Second

const (
	pingEvery  = 15 * time.Second
	maxSilence = 3 * pingEvery

	keepBytes = 16 << 10 // of the buffer, for the next message
)

// Conn is one connection. One goroutine reads; any may write. A cancelled
// context closes the whole connection.
type Conn struct {
	ws    *websocket.Conn
	heard atomic.Int64 // Unix nanoseconds: the wall clock, so that time asleep counts
	pong  chan struct{}

	message bytes.Buffer // the reader's

	// Decode reads a frame. It knows reins' own kinds, unless it is replaced before the connection is shared.
	Decode func([]byte) (wire.Frame, error)
}

// NewConn takes over ws.
func NewConn(ws *websocket.Conn) *Conn {
	ws.SetReadLimit(MaxFrameBytes)
	c := &Conn{ws: ws, pong: make(chan struct{}, 1), Decode: Decode}
	c.heard.Store(time.Now().UnixNano())
	return c
}

// Encode returns the bytes of a lane's frame, or of a control frame if run is empty.
func Encode(run string, seq int64, payload wire.Payload) ([]byte, error) {
	data, err := dialect.Encode(wire.Frame{SessionID: run, Seq: seq, At: wire.Timestamp(time.Now()), Payload: payload})
	if err == nil {
		err = checkShape(data)
	}
	if err != nil {
		return nil, err
	}
	return data, nil
}

func checkShape(frame []byte) error {
	if err := jsonlimit.Frame.Check(frame); err != nil {
		return &wire.Error{Reason: wire.FrameTooLarge, Detail: err.Error()}
	}
	return nil
}

// Decode reads what [Encode] wrote.
func Decode(data []byte) (wire.Frame, error) {
	if err := checkShape(data); err != nil {
		return wire.Frame{}, err
	}
	return dialect.Decode(data)
}

// Read returns the next frame that is not about the connection itself.
func (c *Conn) Read(ctx context.Context) (wire.Frame, error) {
	for {
		data, err := c.next(ctx)
		if err != nil {
			return wire.Frame{}, fmt.Errorf("read link: %w", err)
		}
		c.heard.Store(time.Now().UnixNano())
		frame, err := c.Decode(data)
		if cause, bad := errors.AsType[*wire.Error](err); bad {
			return wire.Frame{}, &Violation{Reason: err.Error(), Cause: cause, Frame: slices.Clone(data)}
		}
		switch p := frame.Payload.(type) {
		case *wire.Ping:
			if err := c.Send(ctx, &wire.Pong{Nonce: p.Nonce}); err != nil {
				return wire.Frame{}, err
			}
		case *wire.Pong:
			Signal(c.pong)
		case *wire.Bye:
			return wire.Frame{}, fmt.Errorf("the other end left: %s", text.Line(p.Cause, 200))
		default:
			return frame, nil
		}
	}
}

// Reader returns a [Conn.Read] for a loop, which costs less as it watches ctx only once. The end of ctx closes the connection.
func (c *Conn) Reader(ctx context.Context) func() (wire.Frame, error) {
	context.AfterFunc(ctx, c.Close)
	ctx = context.WithoutCancel(ctx)
	return func() (wire.Frame, error) { return c.Read(ctx) }
}

// Size is how many bytes the frame had that was read last. It is for the reader.
func (c *Conn) Size() int { return c.message.Len() }

// next returns a message that is valid until the next call.
func (c *Conn) next(ctx context.Context) ([]byte, error) {
	c.message.Reset()
	if c.message.Cap() > keepBytes {
		c.message = bytes.Buffer{}
	}
	_, r, err := c.ws.Reader(ctx)
	if err == nil {
		_, err = c.message.ReadFrom(r)
	}
	return c.message.Bytes(), err
}

// Send writes a control frame.
func (c *Conn) Send(ctx context.Context, payload wire.Payload) error {
	data, err := Encode("", 0, payload)
	if err != nil {
		return fmt.Errorf("encode %s: %w", payload.Kind(), err)
	}
	return c.Write(ctx, data)
}

// Write sends a frame that is encoded already.
func (c *Conn) Write(ctx context.Context, data []byte) error {
	if err := c.ws.Write(ctx, websocket.MessageText, data); err != nil {
		return fmt.Errorf("write link: %w", err)
	}
	return nil
}

// Heartbeat pings until ctx ends, and fails once the other end has been silent for too long.
func (c *Conn) Heartbeat(ctx context.Context) error {
	ticker := time.NewTicker(pingEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-ticker.C:
		}
		if silent := time.Since(time.Unix(0, c.heard.Load())); silent > maxSilence {
			return fmt.Errorf("heartbeat: nothing heard for %s", silent.Round(time.Second))
		}
		// A stalled connection blocks writes too.
		pingCtx, cancel := context.WithTimeout(ctx, maxSilence)
		err := c.Send(pingCtx, &wire.Ping{})
		cancel()
		if err != nil {
			return err
		}
	}
}

// Excuse starts the time of silence anew, for a side that is not reading.
func (c *Conn) Excuse() { c.heard.Store(time.Now().UnixNano()) }

// Answers reports whether the other end answers a ping in time. If it does not, the connection may be closed.
func (c *Conn) Answers(ctx context.Context, patience time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	select {
	case <-c.pong: // of a heartbeat
	default:
	}
	if c.Send(ctx, &wire.Ping{}) != nil {
		return false
	}
	select {
	case <-c.pong:
		return true
	case <-ctx.Done():
		return false
	}
}

// Leave says goodbye, if that can be done at once.
func (c *Conn) Leave(cause string) {
	ctx, cancel := context.WithTimeout(context.Background(), 200*time.Millisecond)
	defer cancel()
	_ = c.Send(ctx, &wire.Bye{Cause: cause})
}

// Violation is a fault of the other end, which is told when we hang up.
type Violation struct {
	Reason string
	Cause  *wire.Error // if it is a frame that cannot be read
	Frame  []byte
}

func (v *Violation) Error() string { return v.Reason }

// Refuse hangs up with the reason if err is a [Violation], and returns err.
func (c *Conn) Refuse(err error) error {
	if v, ok := errors.AsType[*Violation](err); ok {
		const maxCloseReason = 123 // RFC 6455
		_ = c.ws.Close(websocket.StatusProtocolError, text.Head(v.Reason, maxCloseReason))
	}
	return err
}

// Close drops the connection. Nothing is lost by that.
func (c *Conn) Close() { _ = c.ws.CloseNow() }

// Fresh reports whether seq is the next of a lane that stands at last. A
// repeat is not, and a gap is a [Violation].
func Fresh(run string, last, seq int64) (bool, error) {
	if seq > last+1 {
		return false, &Violation{Reason: fmt.Sprintf("seq gap on %s: expected %d, received %d", run, last+1, seq)}
	}
	return seq == last+1, nil
}

const generationPrefix = "generation:"

// Capabilities returns our list for a hello or a welcome.
func Capabilities(generation string) []string {
	return []string{"bulk-post", Capability, generationPrefix + generation}
}

// Generation returns the id of the other end's database, and whether that end speaks our dialect.
func Generation(capabilities []string) (string, bool) {
	for _, c := range capabilities {
		if generation, ok := strings.CutPrefix(c, generationPrefix); ok {
			return generation, slices.Contains(capabilities, Capability)
		}
	}
	return "", false
}
