package cluster

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/hub/trouble"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/golden"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestNote_KeepsItsForm(t *testing.T) { golden.JSON(t, "note", golden.Filled[Note]()) }

// fakePost is one of two replicas' ends.
type fakePost struct {
	store.Bell
	name    string
	in, out chan store.Note
}

func (p *fakePost) Send(_ string, body []byte) { p.out <- store.Note{From: p.name, Body: body} }
func (p *fakePost) Notes() <-chan store.Note   { return p.in }

// fakeHandler does with a request what its host's name says.
type fakeHandler struct{ taken chan string }

func (fakeHandler) Serve(ctx context.Context, request Note) (Note, error) {
	switch request.Host {
	case "refuses":
		return Note{}, problem.New(api.CodeGitFailed, "No.")
	case "offline":
		return Note{}, link.ErrNoReply
	case "stalls":
		<-ctx.Done()
	}
	return Note{InUse: true}, ctx.Err()
}

func (h fakeHandler) Take(from string, n Note) { h.taken <- from + " " + n.Host }

func TestReplicas(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		there, back := make(chan store.Note, 10), make(chan store.Note, 10)
		post, log := &fakePost{name: "a", in: back, out: there}, slog.New(slog.DiscardHandler)
		monitor, handler := trouble.NewMonitor(log, new(store.Bell)), fakeHandler{make(chan string, 1)}
		a, b := NewReplicas(post, monitor, log), NewReplicas(&fakePost{name: "b", in: there, out: back}, monitor, log)
		go a.Listen(t.Context(), handler)
		go b.Listen(t.Context(), handler)

		var moved atomic.Bool
		request := func(host string) []any {
			start := time.Now()
			reply, err := a.Request(t.Context(), "b", Note{Host: host, Patience: time.Minute}, moved.Load)
			if p, ok := errors.AsType[*api.Problem](err); ok {
				return []any{p.Code, time.Since(start).String()}
			}
			return []any{reply.InUse, errors.Is(err, link.ErrNoReply), time.Since(start).String()}
		}
		testkit.Same(t, "a replica that stalls", request("stalls"), []any{false, true, "1m1s"})
		testkit.Same(t, "an answer, while that one is still served", request("answers"), []any{true, false, "0s"})
		testkit.Same(t, "a refusal", request("refuses"), []any{api.CodeGitFailed, "0s"})
		testkit.Same(t, "a host that is not there", request("offline"), []any{false, true, "0s"})

		time.AfterFunc(5*time.Second, func() {
			moved.Store(true)
			post.Ring(store.TopicHost("stalls"))
		})
		testkit.Same(t, "a link that moves", request("stalls"), []any{false, true, "6s"})

		post.Send("b", []byte("not JSON"))
		a.Send("b", Note{Host: "h"})
		testkit.Same(t, "a note that wants no reply, after one that cannot be read", <-handler.taken, "a h")
	})
}
