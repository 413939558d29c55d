package hub

import (
	"context"
	"errors"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
)

var errNoReply = errors.New("the host did not reply")

// callHost asks a host a question. It fails with the host's refusal, or with [errNoReply].
func callHost[A any](ctx context.Context, h *Hub, host string, request link.Request[A], patience time.Duration) (answer A, err error) {
	r := h.routeTo(host)
	if !r.open() {
		return answer, errNoReply
	}
	if r.plain {
		stored, err := h.store.Host(host)
		if err != nil {
			return answer, err
		}
		got, err := plainCall{h, stored, patience}.answer(ctx, request, request.Method().Name)
		answer, _ = got.(A)
		return answer, err
	}
	call, err := link.NewCall(request)
	if err != nil {
		return answer, err
	}
	var reply note
	if r.local != nil {
		reply.Reply, err = r.local.call(ctx, call, patience)
	} else {
		reply, err = h.forward(ctx, r, note{Call: call, Patience: patience})
	}
	if err != nil {
		return answer, err
	}
	return request.Method().Answer(reply.Reply)
}

func (l *hostLink) call(ctx context.Context, call *link.Call, patience time.Duration) (*link.Reply, error) {
	if call.Method == (link.Branches{}).Method().Name && l.asking.Load() >= maxAskingForBranches {
		return nil, errNoReply
	}
	call.ID = ids.New()
	replied, forget := l.calls.expect(call.ID)
	defer forget()
	done, err := l.sendApart(func() {
		if ctx := context.WithoutCancel(ctx); l.sendPolicy(ctx) == nil {
			_ = l.conn.Send(ctx, call)
		}
	})
	if err != nil {
		return nil, err
	}
	defer done()
	reply, err := awaitReply(ctx, l, replied, patience)
	if err == nil && reply.Failure != nil {
		return nil, problem.Of(reply.Failure)
	}
	return reply, err
}

// maxAsking is how many calls and requests may wait for one host.
const maxAsking = 256

// maxAskingForBranches is how many may wait before a read of sessions, which any viewer can make, does without its branches.
const maxAskingForBranches = 32

// sendApart runs send in a goroutine: a stalled link must not hold up a request, nor a request that
// ends close the link. The request counts toward [maxAsking] until it is sent and done is called.
func (l *hostLink) sendApart(send func()) (done func(), err error) {
	if l.asking.Add(1) > maxAsking {
		l.asking.Add(-1)
		return nil, problem.New(api.CodeRateLimited, "%d requests wait for that host already, which is the limit. Try again in a moment.", maxAsking)
	}
	over := make(chan struct{})
	l.hub.handlers.Go(func() {
		defer l.asking.Add(-1)
		send()
		<-over
	})
	return func() { close(over) }, nil
}

// orOffline names a host's silence, and leaves any other error as it is.
func orOffline(err error, host *store.Host) error {
	if errors.Is(err, errNoReply) {
		return problem.New(api.CodeHostOffline, "The host %s is offline or does not answer. Start reins there.", host.Name)
	}
	return err
}

func garbled(host *store.Host) error {
	return problem.New(api.CodeUnavailable, "The host %s gave no answer that fits. Upgrade its reins.", host.Name)
}
