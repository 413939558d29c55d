package hub

import (
	"encoding/json"
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/hostlink"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/testkit"
	wire "github.com/reins/reins/wire/link"
)

func TestAsk_ARouteReachesTheHostAndBack(t *testing.T) {
	t.Parallel()
	s := newStage(t, api.Terminal{})
	testkit.Check(t, s.host.Send(s.ctx, &link.Describe{Name: "box"}))
	s.edit(func(session *store.Session) { session.Cwd = "/work" })
	s.awaitLink()
	route := "GET /api/v1/sessions/" + s.session
	get := func(path string) func() (api.Problem, error) {
		return later(func() (api.Problem, error) {
			status, p := knock(s, s.token, route+path)
			p.Status = status
			return p, nil
		})
	}

	done := get("/diff?base=main")
	asked := answer[link.Diff](s, &api.Diff{})
	testkit.Same(t, "the request", asked, link.Diff{Checkout: link.Checkout{Agent: "claude", Cwd: "/work"}, DiffArgs: link.DiffArgs{Base: "main"}})
	testkit.Same(t, "an answer", testkit.Must(done()).Status, http.StatusOK)

	done = get("/file?path=a")
	answer[link.ReadFile](s, &wire.RepositoryReadResult{})
	contains(t, testkit.Must(done()).Detail, "The host box gave no answer that fits")

	done = get("/diff")
	refusal := &link.Reply{ID: await[*link.Call](s).ID, Failure: &api.Failure{Code: api.CodeGitFailed, Message: "No."}}
	testkit.Check(t, s.host.Send(s.ctx, refusal))
	p := testkit.Must(done())
	testkit.Same(t, "a refusal", []any{p.Status, p.Code, p.Detail}, []any{http.StatusBadGateway, api.CodeGitFailed, "No."})

	done = get("/diff")
	unreadable := new(link.Reply)
	testkit.Check(t, json.Unmarshal([]byte(`{"id":"`+await[*link.Call](s).ID+`","workspace":{"diff":7}}`), unreadable))
	testkit.Check(t, s.host.Send(s.ctx, unreadable))
	testkit.Same(t, "an answer that cannot be read", testkit.Must(done()).Code, api.CodeHostOffline)

	done = get("/diff")
	await[*link.Call](s)
	s.host.Close()
	p = testkit.Must(done())
	testkit.Same(t, "silence", []any{p.Code, p.Detail}, []any{api.CodeHostOffline, "The host box is offline or does not answer. Start reins there."})
}

func TestAsk_OneOfProtocol9sRequestsGoesTheSameWay(t *testing.T) {
	t.Parallel()
	s := newStage(t, api.Terminal{})
	s.awaitLink()
	var seq int64
	exchange := func(reply func(id string) wire.Payload) (*wire.TranscriptListResult, error) {
		request := link.Service[*wire.TranscriptListResult](new(wire.TranscriptList))
		done := later(func() (*wire.TranscriptListResult, error) {
			return hostlink.Ask(s.ctx, s.notes.links, s.pairing.HostID, request, time.Minute)
		})
		seq++
		payload := reply(await[*wire.TranscriptList](s).RequestID)
		testkit.Check(t, s.host.Write(s.ctx, testkit.Must(link.Encode(hostlink.ServiceKey(s.pairing.HostID), seq, payload))))
		return done()
	}

	list := testkit.Must(exchange(func(id string) wire.Payload {
		return &wire.TranscriptListResult{RequestID: id, Entries: []wire.TranscriptEntry{{ProjectSlug: "p", SessionID: "c"}}}
	}))
	testkit.Same(t, "the answer", list.Entries[0].SessionID, "c")

	_, err := exchange(func(id string) wire.Payload {
		return &wire.TranscriptFailed{RequestID: id, Refusal: wire.Refusal{Reason: "transcript-path-escape", Detail: "No."}}
	})
	_ = problemOf(t, err, api.CodePathEscape)

	_, err = exchange(func(id string) wire.Payload { return &wire.TranscriptTailResult{RequestID: id} })
	_ = problemOf(t, err, api.CodeHostOffline)
	testkit.Same(t, "an answer of another kind is silence", errors.Is(err, link.ErrNoReply), true)
}

func TestTry_ReadsNothingOfAHostThatIsOffline(t *testing.T) {
	t.Parallel()
	s := newHub(t, "")
	_, err := hostlink.Try(s.ctx, s.notes.links, "has no row", link.Branches{}, time.Minute)
	testkit.Same(t, "silent, and found missing", []bool{errors.Is(err, link.ErrNoReply), errors.Is(err, store.ErrNotFound)}, []bool{true, false})
}
