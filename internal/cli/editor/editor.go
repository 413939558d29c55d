// Package editor makes a hub look like one ACP agent (protocol 1), so that an
// editor can start or join any session. It uses only the public API.
//
// The editor is one more viewer: it sees each event once and in order, whoever
// caused it and however often the hub restarts. An ask is answered only by a
// choice made in the editor; a cancelled or failed request leaves it open.
// When the editor leaves, sessions go on.
package editor

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/build"
	"github.com/reins/reins/internal/base/text"
)

const (
	protocolVersion = 1

	maxHubAway         = time.Minute // for a hub that has gone away, before a request fails
	retryInterval      = 250 * time.Millisecond
	cleanupTimeout     = 3 * time.Second
	maxPendingRequests = 256
)

// Options say what a new thread in the editor is.
type Options struct {
	New  api.NewSession // an empty Cwd is the editor's folder
	Join string         // in place of a new session, this one
}

// params has the members of every request that is served.
type params struct {
	SessionID string            `json:"sessionId"`
	Cwd       string            `json:"cwd"`
	ModeID    string            `json:"modeId"`
	Prompt    []block           `json:"prompt"`
	Servers   []json.RawMessage `json:"mcpServers"`
	Client    struct {
		Elicitation struct{ Form *struct{} }
	} `json:"clientCapabilities"`
}

type server struct {
	Options
	conn
	hub             *api.Client
	ctx             context.Context
	tasks           sync.WaitGroup
	pendingRequests atomic.Int64 // requests that have not taken effect

	forms   atomic.Bool // the editor can show them
	hubSeen atomic.Bool // the hub has answered before

	stateMu sync.Mutex
	closed  bool
	last    map[string]chan struct{} // by session: closes when its newest request has taken effect
	threads map[string]*thread
	created []string
}

// Serve speaks ACP until in or ctx ends. A read that is in progress then is left to end with the process.
func Serve(ctx context.Context, hub *api.Client, opts Options, in io.Reader, out io.Writer) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	s := &server{
		Options: opts, hub: hub, ctx: ctx, conn: conn{out: out, broken: stop, waiting: map[string]chan frame{}},
		last: map[string]chan struct{}{}, threads: map[string]*thread{},
	}
	go func() { stop(cmp.Or(s.read(in, s.dispatch), io.EOF)) }()
	<-ctx.Done()
	s.stateMu.Lock()
	s.closed = true
	s.stateMu.Unlock()
	s.tasks.Wait()
	s.removeUnused()
	if err := context.Cause(ctx); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// dispatch keeps the requests of one session in order, so that a cancel never overtakes its prompt.
func (s *server) dispatch(f frame) {
	var p params
	reply := func(result object, err error) {
		if f.ID != nil {
			s.respond(f.ID, result, err)
		}
	}
	if err := json.Unmarshal(f.Params, &p); err != nil && f.Params != nil {
		reply(nil, rpcErrorf(codeBadParams, "The parameters are not valid: %s.", text.Line(err.Error(), 200)))
		return
	}
	s.stateMu.Lock()
	defer s.stateMu.Unlock()
	if s.closed {
		return
	}
	if s.pendingRequests.Load() >= maxPendingRequests {
		reply(nil, rpcErrorf(codeBadRequest, "%d requests are in hand already, which is reins' limit.", maxPendingRequests))
		return
	}
	s.pendingRequests.Add(1)
	before, done := s.last[p.SessionID], make(chan struct{})
	s.last[p.SessionID] = done
	s.tasks.Go(func() {
		defer close(done)
		defer s.pendingRequests.Add(-1)
		if before != nil {
			<-before
		}
		if err := s.handle(f.Method, p, reply); err != nil {
			reply(nil, err)
		}
	})
}

// replier answers one request.
type replier func(object, error)

// handle returns an error, or else sees to it that reply is called once.
func (s *server) handle(method string, p params, reply replier) error {
	switch method {
	case "initialize":
		s.forms.Store(p.Client.Elicitation.Form != nil)
		reply(object{
			"protocolVersion": protocolVersion,
			"agentInfo":       object{"name": "reins", "version": build.Version()},
			"authMethods":     []object{},
			"agentCapabilities": object{
				"loadSession":         true,
				"promptCapabilities":  object{"image": true, "embeddedContext": true},
				"sessionCapabilities": object{"list": object{}, "resume": object{}},
			},
		}, nil)
		return nil
	case "session/new":
		return s.create(p, reply)
	case "session/list":
		return s.list(p, reply)
	case "session/load", "session/resume":
		return s.reopen(p, method == "session/load", reply)
	}
	act := map[string]func(*thread, params, replier) error{
		"session/prompt": (*thread).prompt, "session/cancel": (*thread).cancel, "session/set_mode": (*thread).setMode,
	}[method]
	if act == nil {
		return rpcErrorf(codeUnknownMethod, "reins does not support %s.", text.Line(method, 100))
	}
	s.stateMu.Lock()
	t := s.threads[p.SessionID]
	s.stateMu.Unlock()
	if t == nil {
		return rpcErrorf(codeNotFound, "The session %q is not open here. Load it first.", text.Line(p.SessionID, 100))
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ended != nil {
		return t.ended
	}
	return act(t, p, reply)
}

func hubAway(err error) bool {
	_, is := errors.AsType[*api.UnreachableError](err)
	return is
}

// retryWhileAway repeats a call, under one idempotency key, while a hub that has been seen before is away.
func retryWhileAway[T any](ctx context.Context, s *server, call func(key api.WriteOption) (T, error)) (T, error) {
	key, limit := api.WithKey(rand.Text()), time.Now().Add(maxHubAway)
	for {
		v, err := call(key)
		if !hubAway(err) {
			s.hubSeen.Store(true)
			return v, err
		}
		if !s.hubSeen.Load() || time.Now().After(limit) {
			return v, err
		}
		select {
		case <-ctx.Done():
			return v, ctx.Err()
		case <-time.After(retryInterval):
		}
	}
}
