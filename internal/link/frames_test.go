package link

import (
	"encoding/json"
	"maps"
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/golden"
	wire "github.com/reins/reins/wire/link"
)

func TestFrames_KeepTheirJSON(t *testing.T) {
	kinds := maps.Clone(dialect.Session)
	maps.Copy(kinds, dialect.Control)
	frames := map[string]map[string]json.RawMessage{}
	encode := func(payload wire.Payload) json.RawMessage {
		return testkit.Must(dialect.Encode(wire.Frame{SessionID: "run", Seq: 1, At: "2026-01-02T03:04:05.000Z", Payload: payload}))
	}
	for kind, empty := range kinds {
		frames[kind] = map[string]json.RawMessage{"empty": encode(empty()), "full": encode(golden.Fill(empty()))}
	}
	frames["reins_call"]["full"], frames["reins_reply"]["full"] = everyRequest(t, encode)
	golden.JSON(t, "frames", frames)
}

// everyRequest returns a call with the members of all requests, and a reply with those of all answers.
func everyRequest(t *testing.T, encode func(wire.Payload) json.RawMessage) (call, reply json.RawMessage) {
	var calls, replies any
	var names []string
	for _, e := range []exchange{
		exchangeOf[ListBackground](t), exchangeOf[ReadBackground](t), exchangeOf[StopBackground](t), exchangeOf[OpenTunnel](t),
		exchangeOf[Check](t), exchangeOf[ListModels](t), exchangeOf[Judge](t), exchangeOf[Titles](t), exchangeOf[TypeKeys](t),
		exchangeOf[ListWorktrees](t), exchangeOf[Release](t), exchangeOf[Branches](t), exchangeOf[ListBases](t),
		exchangeOf[ListFolder](t), exchangeOf[ReadFile](t), exchangeOf[Diff](t), exchangeOf[Patch](t), exchangeOf[ReadTree](t),
		exchangeOf[ListTurns](t), exchangeOf[CheckFork](t), exchangeOf[DropSnapshots](t),
	} {
		names = append(names, e.call.Method)
		e.call.ID, e.call.Method, e.reply.ID, e.reply.Failure = "s", "s", "s", golden.Filled[api.Failure]()
		calls, replies = merge(calls, golden.Plain(t, encode(e.call))), merge(replies, golden.Plain(t, encode(e.reply)))
	}
	testkit.Same(t, "the methods", strings.Join(names, " "),
		"background background_output background_stop tunnel "+
			"check models judge titles keys worktrees release branches bases folder file diff patch tree turns check_fork drop_snapshots")
	return testkit.Must(json.Marshal(calls)), testkit.Must(json.Marshal(replies))
}

type exchange struct {
	call  *Call
	reply *Reply
}

// exchangeOf returns a full request and answer, having checked that each comes through the link whole.
func exchangeOf[R Request[A], A any](t *testing.T) exchange {
	request, answer := *golden.Filled[R](), *golden.Filled[A]()
	e := exchange{testkit.Must(NewCall(request)), testkit.Must(request.LinkMethod().Reply(answer))}
	carry := func(p wire.Payload) wire.Payload { return testkit.Must(Decode(testkit.Must(Encode("", 0, p)))).Payload }

	forwarded := carry(e.call).(*Call)
	forwarded.ID = "the replica's own"
	arrived := carry(forwarded).(*Call)
	var read R
	testkit.Check(t, arrived.Read(&read))
	testkit.Same(t, "the call", golden.Plain(t, []any{arrived.ID, read}), golden.Plain(t, []any{forwarded.ID, request}))
	testkit.Same(t, "the answer", golden.Plain(t, testkit.Must(request.LinkMethod().Answer(carry(e.reply).(*Reply)))), golden.Plain(t, answer))
	return e
}

func merge(into, from any) any {
	all, both := into.(map[string]any)
	if !both {
		return from
	}
	for name, value := range from.(map[string]any) {
		all[name] = merge(all[name], value)
	}
	return all
}

func TestReply_OfMarkupTakesNoMoreRoomThanItsText(t *testing.T) {
	diff := &api.Diff{Files: []api.ChangedFile{{Patch: strings.Repeat("<", MaxFrameBytes/4)}}}
	frame := testkit.Must(Encode("", 0, testkit.Must(Diff{}.LinkMethod().Reply(diff))))
	got := testkit.Must(Diff{}.LinkMethod().Answer(testkit.Must(Decode(frame)).Payload.(*Reply)))
	testkit.Same(t, "it has come through whole", got.Files[0].Patch == diff.Files[0].Patch, true)
}
