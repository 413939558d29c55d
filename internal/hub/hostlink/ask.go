package hostlink

import (
	"context"
	"errors"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/cluster"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/link/protocol9"
	wire "github.com/reins/reins/wire/link"
)

// Ask puts a question to a host, and waits as long as patience. It fails with the host's refusal, or with [Hosts.Silent].
func Ask[A any](ctx context.Context, h *Hosts, host string, request link.Request[A], patience time.Duration) (A, error) {
	answer, err := Try(ctx, h, host, request, patience)
	if errors.Is(err, link.ErrNoReply) {
		err = h.Silent(host)
	}
	return answer, err
}

// Try is [Ask] for a caller that shows nobody a host's silence. That is a bare [link.ErrNoReply], which costs no read of the host.
func Try[A any](ctx context.Context, h *Hosts, host string, request link.Request[A], patience time.Duration) (A, error) {
	method := request.LinkMethod()
	got, err := h.ask(ctx, Question{
		Host: host, Method: method.Name, Request: request, Patience: patience,
		route:  h.RouteTo(host),
		encode: func() (*link.Call, error) { return link.NewCall(request) },
		decode: func(reply *link.Reply) (any, error) { return method.Answer(reply) },
	})
	answer, fits := got.(A)
	if err == nil && !fits { // an answer of another kind is none
		err = link.ErrNoReply
	}
	return answer, err
}

// Question is a [link.Request] of any type, on its way to a host.
type Question struct {
	Host, Method string
	Request      any
	Patience     time.Duration

	route  Route
	encode func() (*link.Call, error)
	decode func(*link.Reply) (any, error)
}

func (h *Hosts) ask(ctx context.Context, q Question) (any, error) {
	if !q.route.Open() {
		return nil, link.ErrNoReply
	}
	framed, ok := q.Request.(link.Framed)
	if !ok {
		return q.route.dialect.Answer(ctx, h, q)
	}
	answer, err := h.sendFrame(ctx, q.route, framed.Payload(), q.Patience)
	switch failed := answer.(type) { // the kinds that say only that a request has failed
	case *wire.TranscriptFailed:
		return nil, Refusal(&failed.Refusal)
	case *wire.BulkFailed:
		return nil, Refusal(&failed.Refusal)
	}
	return answer, err
}

func (h *Hosts) sendCall(ctx context.Context, r Route, call *link.Call, patience time.Duration) (*link.Reply, error) {
	if r.local != nil {
		return r.local.requests.call(ctx, call, patience)
	}
	reply, err := h.forward(ctx, r, cluster.Note{Call: call, Patience: patience})
	return reply.Reply, err
}

func (h *Hosts) sendFrame(ctx context.Context, r Route, request wire.Payload, patience time.Duration) (wire.Payload, error) {
	if r.local != nil {
		return r.local.requests.Send(ctx, request, patience)
	}
	encoded, err := encodeRequest(r.host, request)
	if err != nil {
		return nil, err
	}
	reply, err := h.forward(ctx, r, cluster.Note{Frame: encoded, Patience: patience})
	if err != nil {
		return nil, err
	}
	frame, err := link.Decode(reply.Frame)
	return frame.Payload, err
}

// Silent returns the error for a host that gave no answer. It is [link.ErrNoReply], and also a refusal that names the host.
func (h *Hosts) Silent(id string) error {
	host, err := h.store.Host(id)
	if err == nil {
		err = problem.New(api.CodeHostOffline, "The host %s is offline or does not answer. Start reins there.", host.Name)
	}
	return errors.Join(link.ErrNoReply, err)
}

// Garbled refuses an answer that lacks what was asked for.
func Garbled(host *store.Host) error {
	return problem.New(api.CodeUnavailable, "The host %s gave no answer that fits. Upgrade its reins.", host.Name)
}

// Refusal turns protocol 9's refusal into a problem, and nil into nil.
func Refusal(r *wire.Refusal) error { return problem.Of(protocol9.Failure(r)) }
