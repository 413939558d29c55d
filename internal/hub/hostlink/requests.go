package hostlink

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/hub/background"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/link"
	wire "github.com/reins/reins/wire/link"
)

const (
	// MaxWaiting is how many requests may wait for one host.
	MaxWaiting = 256
	// GiveWayAt is how many may wait before a call that gives way is no longer sent.
	GiveWayAt = 32
)

// serviceKeyPrefix starts the session key of requests to a host itself. No run's id has a colon.
const serviceKeyPrefix = "discovery:"

// ServiceKey returns the session key of protocol 9's requests to a host.
func ServiceKey(host string) string { return serviceKeyPrefix + host }

// Requests are the questions that wait for their answers on one connection. Nothing of them is stored.
type Requests struct {
	conn   *link.Conn
	host   string
	tasks  *background.Group
	closed <-chan struct{}             // with the connection
	brief  func(context.Context) error // sends what must precede a call

	waiting atomic.Int64
	replies link.Waiting[*link.Reply]  // to calls
	answers link.Waiting[wire.Payload] // to protocol 9's requests

	sending sync.Mutex
	sent    int64 // the seq of the last of those
}

func (r *Requests) call(ctx context.Context, call *link.Call, patience time.Duration) (*link.Reply, error) {
	if call.GivesWay() && r.waiting.Load() >= GiveWayAt {
		return nil, link.ErrNoReply
	}
	call.ID = ids.New()
	replied, forget := r.replies.Expect(call.ID)
	defer forget()
	done, err := r.sendApart(func() {
		if ctx := context.WithoutCancel(ctx); r.brief(ctx) == nil {
			_ = r.conn.Send(ctx, call)
		}
	})
	if err != nil {
		return nil, err
	}
	defer done()
	reply, err := awaitReply(ctx, r.closed, replied, patience)
	if err == nil && reply.Failure != nil {
		return nil, problem.Of(reply.Failure)
	}
	return reply, err
}

// Send sends one of protocol 9's requests, and returns the host's answer or [link.ErrNoReply].
func (r *Requests) Send(ctx context.Context, request wire.Payload, patience time.Duration) (wire.Payload, error) {
	id := link.RequestID(request)
	if _, err := encodeRequest(r.host, request); err != nil {
		return nil, err
	}
	answer, forget := r.answers.Expect(*id)
	defer forget()
	done, err := r.sendApart(func() {
		r.sending.Lock()
		defer r.sending.Unlock()
		if frame, err := link.Encode(ServiceKey(r.host), r.sent+1, request); err == nil {
			r.sent++
			_ = r.conn.Write(context.WithoutCancel(ctx), frame) // a broken link fails the reader too
		}
	})
	if err != nil {
		return nil, err
	}
	defer done()
	return awaitReply(ctx, r.closed, answer, patience)
}

// sendEncoded is [Requests.Send] for another replica.
func (r *Requests) sendEncoded(ctx context.Context, encoded []byte, patience time.Duration) ([]byte, error) {
	frame, err := wire.Decode(encoded)
	if err == nil {
		frame.Payload, err = r.Send(ctx, frame.Payload, patience)
	}
	if err != nil {
		return nil, err
	}
	return link.Encode(frame.SessionID, frame.Seq, frame.Payload)
}

// encodeRequest gives the payload an id unless it has one. It takes the longest seq, so that what passes here can be sent.
func encodeRequest(host string, request wire.Payload) ([]byte, error) {
	if id := link.RequestID(request); *id == "" {
		*id = ids.New()
	}
	frame, err := wire.Encode(wire.Frame{SessionID: ServiceKey(host), Seq: 1 << 52, At: wire.Timestamp(time.Now()), Payload: request})
	if err != nil {
		return nil, problem.New(api.CodeInvalid, "The host's protocol cannot carry that: %s.", text.Line(err.Error(), 300))
	}
	return frame, nil
}

// sendApart runs send in a goroutine: a stalled link must not hold up a request, nor a request that
// ends close the link. The request counts toward [MaxWaiting] until it is sent and done is called.
func (r *Requests) sendApart(send func()) (done func(), err error) {
	if r.waiting.Add(1) > MaxWaiting {
		r.waiting.Add(-1)
		return nil, problem.New(api.CodeRateLimited,
			"%d requests wait for that host already, which is the limit. Try again in a moment.", MaxWaiting)
	}
	over := make(chan struct{})
	r.tasks.Go(func() {
		defer r.waiting.Add(-1)
		send()
		<-over
	})
	return func() { close(over) }, nil
}

// awaitReply fails with [link.ErrNoReply] once the link or the patience has ended.
func awaitReply[T any](ctx context.Context, closed <-chan struct{}, replied <-chan T, patience time.Duration) (reply T, err error) {
	select {
	case reply = <-replied:
		return reply, nil
	case <-ctx.Done():
		return reply, ctx.Err()
	case <-closed:
	case <-time.After(patience):
	}
	return reply, link.ErrNoReply
}
