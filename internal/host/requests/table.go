// Package requests answers the hub's questions: about files, worktrees, transcripts, models and verdicts.
//
// A request is neither stored nor replayed. Each has one handler in a [Table], and no handler can
// cost the host its link: a slow one holds up no frame, and a panic fails only its own request.
package requests

import (
	"context"
	"errors"
	"log/slog"
	"reflect"

	"golang.org/x/sync/semaphore"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/panics"
	"github.com/reins/reins/internal/base/secret"
	"github.com/reins/reins/internal/link"
	wire "github.com/reins/reins/wire/link"
)

// maxWorking is how many requests are worked on at a time. Each may run git.
const maxWorking = 16

// Table has the handler of every request. Once they are all added it is safe for concurrent use.
type Table struct {
	hostName string
	log      *slog.Logger
	secrets  func() *secret.Set
	working  *semaphore.Weighted

	calls    map[string]callRoute
	services map[reflect.Type]func(context.Context, wire.Payload) wire.Payload
}

type callRoute struct {
	answer func(context.Context, *link.Call) *link.Reply
	turn   Turn
}

// Turn says whether a request counts toward those that are worked on at a time.
type Turn bool

// A request goes at once if it must not wait, or if its handler has a bound of its own.
const (
	InTurn Turn = true
	AtOnce Turn = false
)

// NewTable returns an empty one. It masks the secrets in every failure, which may quote an agent or git.
func NewTable(hostName string, log *slog.Logger, secrets func() *secret.Set) *Table {
	return &Table{
		hostName: hostName, log: log, secrets: secrets, working: semaphore.NewWeighted(maxWorking),
		calls: map[string]callRoute{}, services: map[reflect.Type]func(context.Context, wire.Payload) wire.Payload{},
	}
}

// Handle adds the handler of one of reins' own requests.
func Handle[R link.Request[A], A any](t *Table, turn Turn, handle func(context.Context, R) (A, *api.Failure)) {
	var none R
	method := none.LinkMethod()
	t.calls[method.Name] = callRoute{turn: turn, answer: func(ctx context.Context, call *link.Call) *link.Reply {
		var request R
		if err := call.Read(&request); err != nil {
			return t.Refusal(call, api.CodeInvalid, "cannot read that request ("+err.Error()+").")
		}
		answer, failure := handle(ctx, request)
		if failure != nil {
			masked := *failure // others may share it
			masked.Message = t.secrets().Mask(failure.Message)
			return &link.Reply{ID: call.ID, Failure: &masked}
		}
		reply, err := method.Reply(answer)
		if err != nil {
			return t.Refusal(call, api.CodeTooLarge, "cannot send its answer ("+err.Error()+").")
		}
		reply.ID = call.ID
		return reply
	}}
}

// HandleService adds the handler of one of protocol 9's requests, which hubs of both kinds make. Its answer needs no id.
func HandleService[R wire.Payload](t *Table, handle func(context.Context, R) wire.Payload) {
	t.services[reflect.TypeFor[R]()] = func(ctx context.Context, request wire.Payload) wire.Payload { return handle(ctx, request.(R)) }
}

// Answer returns the reply to a call.
func (t *Table) Answer(ctx context.Context, call *link.Call) (reply *link.Reply) {
	route, known := t.calls[call.Method]
	if !known {
		return &link.Reply{ID: call.ID, Failure: &api.Failure{
			Code: api.CodeUnavailable, Message: "The reins on " + t.hostName + " is too old for this. Upgrade it.",
		}}
	}
	if err := t.work(ctx, route.turn, func() { reply = route.answer(ctx, call) }); err != nil {
		return t.Refusal(call, api.CodeInternal, "failed on that request ("+err.Error()+").")
	}
	return reply
}

// Refusal returns a reply whose message is the host's name, and then why.
func (t *Table) Refusal(call *link.Call, code, why string) *link.Reply {
	return &link.Reply{ID: call.ID, Failure: &api.Failure{Code: code, Message: "The host " + t.hostName + " " + why}}
}

// IsService reports whether a payload is a request for [Table.Serve], as against a command to a session.
func (t *Table) IsService(payload wire.Payload) bool {
	return t.services[reflect.TypeOf(payload)] != nil
}

// Serve returns the answer to one of protocol 9's requests, or nil after a panic or the end of ctx.
func (t *Table) Serve(ctx context.Context, request wire.Payload) (answer wire.Payload) {
	if t.work(ctx, InTurn, func() { answer = t.services[reflect.TypeOf(request)](ctx, request) }) != nil {
		return nil
	}
	*link.RequestID(answer) = *link.RequestID(request)
	return answer
}

func (t *Table) work(ctx context.Context, turn Turn, handle func()) error {
	if turn == InTurn {
		if err := t.working.Acquire(ctx, 1); err != nil {
			return err
		}
		defer t.working.Release(1)
	}
	err := panics.Catch(func() error { handle(); return nil })
	if p, ok := errors.AsType[*panics.Error](err); ok {
		t.log.Error("a request has panicked", "error", err, "stack", p.Stack)
	}
	return err
}
