package demo

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/reins/reins/internal/base/build"
)

type object = map[string]any

type block struct{ Text string }

// message is any of JSON-RPC's, with the members of ACP that the agent reads.
type message struct {
	ID     json.RawMessage
	Method string
	Params struct {
		SessionID, Cwd string
		Prompt         []block
	}
	Result struct{ Outcome struct{ OptionID string } }
}

// server has one session, as a host starts a process for each.
type server struct {
	path    string   // for commands
	waiting sync.Map // by a request's id, a channel for the option chosen

	mu  sync.Mutex
	out *json.Encoder
}

// Serve is the scripted agent, speaking ACP protocol 1 until in ends. It keeps
// no memory but the repository, so it can load any session.
func Serve(ctx context.Context, in io.Reader, out io.Writer, path string) error {
	s := &server{path: path, out: json.NewEncoder(out)}
	var turns sync.WaitGroup
	defer turns.Wait()
	cwd, cancel := "", func() {}
	defer func() { cancel() }()
	for decoder := json.NewDecoder(in); ; {
		var m message
		if err := decoder.Decode(&m); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("read ACP: %w", err)
		}
		reply := func(result object) { s.send(object{"id": m.ID, "result": result}) }
		switch m.Method {
		case "initialize":
			reply(object{
				"protocolVersion": 1, "agentCapabilities": object{"loadSession": true}, "authMethods": []object{},
				"agentInfo": object{"name": agentName, "title": "Scripted agent", "version": build.Version()},
			})
		case "session/new":
			cwd = m.Params.Cwd
			reply(object{"sessionId": rand.Text()})
		case "session/load":
			cwd = m.Params.Cwd
			reply(object{})
		case "session/prompt":
			cancel()
			turns.Wait()
			ctx, stop := context.WithCancel(ctx)
			cancel = stop
			t := &turn{server: s, ctx: ctx, session: m.Params.SessionID, cwd: cwd}
			turns.Go(func() { reply(object{"stopReason": t.play(m.Params.Prompt)}) })
		case "session/cancel":
			cancel()
		case "":
			if chosen, ok := s.waiting.LoadAndDelete(strings.Trim(string(m.ID), `"`)); ok {
				chosen.(chan string) <- m.Result.Outcome.OptionID
			}
		default:
			if m.ID != nil {
				s.send(object{"id": m.ID, "error": object{"code": -32601, "message": "the scripted agent has no " + m.Method}})
			}
		}
	}
}

func (s *server) send(m object) {
	m["jsonrpc"] = "2.0"
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = s.out.Encode(m) // with the reader gone, stdin ends too
}
