package hub

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/link/protocol9"
	wire "github.com/reins/reins/wire/link"
)

// serviceKeyPrefix starts the session key of requests to a host itself. No run's id has a colon.
const serviceKeyPrefix = "discovery:"

// services is one connection's channel for protocol 9's requests. Nothing of it is stored.
type services struct {
	sending sync.Mutex
	sent    int64 // from the hello's cursor on

	answers replies[wire.Payload]
}

func (l *hostLink) serviceKey() string { return serviceKeyPrefix + l.peer.Host }

// answered hands an answer to whoever waits for it.
func (l *hostLink) answered(ctx context.Context, frame wire.Frame) error {
	if id := link.RequestID(frame.Payload); id != nil {
		l.services.answers.deliver(*id, frame.Payload)
	}
	return l.acknowledge(ctx, []wire.Cursor{{SessionID: frame.SessionID, Seq: frame.Seq}})
}

// encodeRequest gives the payload an id unless it has one. It takes the longest seq, so that what passes here can be sent.
func encodeRequest(host string, request wire.Payload) ([]byte, error) {
	if id := link.RequestID(request); *id == "" {
		*id = ids.New()
	}
	frame, err := wire.Encode(wire.Frame{SessionID: serviceKeyPrefix + host, Seq: 1 << 52, At: wire.Timestamp(time.Now()), Payload: request})
	if err != nil {
		return nil, problem.New(api.CodeInvalid, "The host's protocol cannot carry that: %s.", text.Line(err.Error(), 300))
	}
	return frame, nil
}

// request returns the host's answer or [errNoReply].
func (l *hostLink) request(ctx context.Context, request wire.Payload, patience time.Duration) (wire.Payload, error) {
	s, id := &l.services, link.RequestID(request)
	if _, err := encodeRequest(l.peer.Host, request); err != nil {
		return nil, err
	}
	answer, forget := s.answers.expect(*id)
	defer forget()
	done, err := l.sendApart(func() {
		s.sending.Lock()
		defer s.sending.Unlock()
		if frame, err := link.Encode(l.serviceKey(), s.sent+1, request); err == nil {
			s.sent++
			_ = l.conn.Write(context.WithoutCancel(ctx), frame) // a broken link fails the reader too
		}
	})
	if err != nil {
		return nil, err
	}
	defer done()
	return awaitReply(ctx, l, answer, patience)
}

// requestFrame is [hostLink.request] for another replica.
func (l *hostLink) requestFrame(ctx context.Context, encoded []byte, patience time.Duration) ([]byte, error) {
	frame, err := wire.Decode(encoded)
	if err == nil {
		frame.Payload, err = l.request(ctx, frame.Payload, patience)
	}
	if err != nil {
		return nil, err
	}
	return link.Encode(frame.SessionID, frame.Seq, frame.Payload)
}

func (h *Hub) request(ctx context.Context, r route, request wire.Payload, patience time.Duration) (wire.Payload, error) {
	if r.local != nil {
		return r.local.request(ctx, request, patience)
	} else if !r.open() {
		return nil, errNoReply
	}
	encoded, err := encodeRequest(r.host, request)
	if err != nil {
		return nil, err
	}
	reply, err := h.forward(ctx, r, note{Frame: encoded, Patience: patience})
	if err != nil {
		return nil, err
	}
	frame, err := link.Decode(reply.Frame)
	return frame.Payload, err
}

// ask sends a host of either kind one of protocol 9's requests. It fails with
// [errNoReply], or with a problem if the answer is of a kind that says only that it failed.
func ask[Answer wire.Payload](ctx context.Context, h *Hub, host string, request wire.Payload, patience time.Duration) (answer Answer, err error) {
	payload, err := h.request(ctx, h.routeTo(host), request, patience)
	if answer, ok := payload.(Answer); ok {
		return answer, nil
	}
	switch p := payload.(type) {
	case *wire.TranscriptFailed:
		err = refused(&p.Refusal)
	case *wire.BulkFailed:
		err = refused(&p.Refusal)
	}
	if err == nil {
		err = errors.Join(errNoReply, errors.New("it sent "+payload.Kind()))
	}
	return answer, err
}

// refused turns a host's refusal into a problem, and nil into nil.
func refused(r *wire.Refusal) error { return problem.Of(protocol9.Failure(r)) }

// askFor is [ask] with a host's silence named.
func askFor[Answer wire.Payload](ctx context.Context, h *Hub, host *store.Host, request wire.Payload, patience time.Duration) (Answer, error) {
	answer, err := ask[Answer](ctx, h, host.ID, request, patience)
	return answer, orOffline(err, host)
}
