package terminals

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/agent/codex"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/host/folders"
	"github.com/reins/reins/internal/host/launch"
	"github.com/reins/reins/internal/host/rules"
	"github.com/reins/reins/internal/host/run"
	"github.com/reins/reins/internal/terminal/control"
	"github.com/reins/reins/internal/terminal/hooked"
	"github.com/reins/reins/wire/hook"
)

// Socket answers the hooks of agents in terminals, and the commands that start such agents. It is safe for concurrent use.
type Socket struct {
	Life     context.Context // of the host's runs, which outlast a call
	Runs     *run.Registry
	Folders  *folders.Folders
	Launcher *launch.Launcher
	// Refusal, if set, is why this host can have no terminals.
	Refusal error
	// CheckMember refuses a name in the mesh that a terminal cannot have.
	CheckMember func(context.Context, *api.Join) error

	opening sync.Mutex // so that one process gets one run
}

// Answer is a handler of the control socket.
func (s *Socket) Answer(ctx context.Context, call control.Call) (any, func(bool)) {
	switch call.Op {
	case control.OpCheck:
		return resultOf(nil, s.check(ctx, call.From)), nil
	case control.OpDecide, control.OpPrepare, control.OpClose:
		return s.answerSandbox(ctx, call), nil
	case control.OpOpen:
		r, err := s.open(call.Process, call.From)
		if err == nil {
			_, err = r.Tell(ctx, &hookNews{from: call.From})
			s.awaitPlacement(ctx, r)
		}
		return resultOf(r, err), nil
	case hook.OpSession, hook.OpShutdown:
		r := s.runOf(call.Process)
		if r == nil {
			return resultOf(nil, errors.New("session not ready")), nil
		} else if call.Op == hook.OpSession {
			return resultOf(r, nil), nil
		}
		return resultOf(nil, nil), func(bool) {
			_, _ = r.Do(s.Life, func(w *run.Worker) { w.State.End(nil) }) // whoever asked is gone by now
		}
	}
	return s.passEvent(ctx, call)
}

func resultOf(r *run.Run, err error) hook.Result {
	if err != nil {
		return hook.Result{Error: err.Error()}
	} else if r == nil {
		return hook.Result{OK: true}
	}
	return hook.Result{OK: true, SessionID: r.Standing().Session}
}

// passEvent gives a hook's event to its run, and waits for the reply.
func (s *Socket) passEvent(ctx context.Context, call control.Call) (any, func(bool)) {
	var event hooked.Event
	_ = json.Unmarshal(call.Event, &event) // a member of another type is left unset
	fallback := json.RawMessage("{}")
	if call.From.Origin == api.OriginStarted && event.Name == "PreToolUse" {
		fallback = control.AskAtDesk()
	}
	call.From.Cwd = event.Cwd
	r, err := s.runOfEvent(call, event)
	if errors.Is(err, errSandboxRequired) && event.Name == "SessionStart" {
		return map[string]string{"systemMessage": "reins: " + err.Error()}, nil
	} else if r == nil { // one outside the roots is not ours
		return fallback, nil
	}
	call.From.Relay = cmp.Or(call.From.Relay, ids.New())
	waiting := &hookNews{from: call.From, event: &event, reply: make(chan json.RawMessage, 1)}
	tell := func(news hookNews) {
		news.from = call.From
		if s.Life.Err() == nil { // else it is the host that leaves, and the hook will be back
			_, _ = r.Tell(s.Life, &news) // a run that fails starts over, and waits for its hooks to come again
		}
	}
	if taken, err := r.Tell(ctx, waiting); err != nil {
		return nil, nil
	} else if !taken {
		return fallback, nil
	}
	select {
	case reply, ok := <-waiting.reply:
		if !ok {
			return nil, nil
		} else if event.Name != "PermissionRequest" && !bytes.Contains(reply, []byte(`"additionalContext"`)) { // nothing hangs on its receipt
			return reply, nil
		}
		return reply, func(printed bool) { tell(hookNews{printed: &printed}) }
	case <-r.Ended():
		return fallback, nil
	case <-ctx.Done():
		tell(hookNews{left: true})
		return nil, nil
	}
}

// runOfEvent makes a run if need be, unless the event is from a sandbox: only the command outside that can.
func (s *Socket) runOfEvent(call control.Call, event hooked.Event) (*run.Run, error) {
	if call.From.ByDoor {
		if r := s.Runs.OwnerOf(call.Peer); r != nil && r.Terminal() != nil && r.Standing().Sandboxed {
			return r, nil
		}
		return nil, errors.New("its sandbox is no session's")
	}
	if r := s.runOf(call.Process); r != nil || event.Name == "" || event.Name == "SessionEnd" {
		return r, nil
	}
	return s.open(call.Process, call.From)
}

// runOf returns the live run of a process, or nil.
func (s *Socket) runOf(p proc.ID) *run.Run {
	live, _ := proc.Find(p.PID) // npm's codex is only a launcher of its child
	for _, r := range s.Runs.Unended() {
		t := r.Terminal()
		if t != nil && !r.Disowned() && (r.TerminalProcess == p || live.ID == p && (t.PID == p.PID || !t.Typed && t.PID == live.Parent)) {
			return r
		}
	}
	return nil
}

// check refuses a terminal that is about to start. If it is to resume a conversation, it returns once no agent of this host has that open.
func (s *Socket) check(ctx context.Context, from control.From) error {
	_, err := s.folderOf(from)
	if err == nil && !from.Sandboxed {
		err = s.permitOpen(from)
	}
	if err = cmp.Or(err, s.CheckMember(ctx, from.Member)); err != nil || from.Resumes == "" {
		return err
	}
	leaving, holder := run.Writers{Runs: s.Runs}.MakeWay(ctx, from.Resumes, nil)
	if holder != nil {
		return errors.New(inTheWay(holder))
	}
	return run.Until(ctx, func() bool { return !slices.ContainsFunc(leaving, func(r *run.Run) bool { return !r.HasEnded() }) })
}

// folderOf returns the folder of a terminal that may be a session, without symlinks.
func (s *Socket) folderOf(from control.From) (string, error) {
	if from.Agent != claude.Name && from.Agent != codex.Name {
		return "", fmt.Errorf("reins knows the terminals of claude and codex, not of %.40q", from.Agent)
	}
	if s.Refusal != nil {
		return "", s.Refusal
	}
	cwd, failure := s.Folders.Check(from.Cwd)
	if failure != nil {
		return "", errors.New(failure.Message)
	}
	return cwd, nil
}

// open returns a process's run, and makes one if there is none. That needs no hub.
func (s *Socket) open(p proc.ID, from control.From) (*run.Run, error) {
	s.opening.Lock()
	defer s.opening.Unlock()
	if r := s.runOf(p); r != nil {
		return r, nil
	}
	cwd, err := s.folderOf(from)
	if err != nil {
		return nil, err
	}
	if !p.Running() {
		return nil, errors.New("that process has gone")
	}
	id, protocol, bridged := cmp.Or(from.Run, ids.New()), hooked.Protocol, from.Run != "" && from.Agent == codex.Name
	if bridged {
		protocol = codex.Name
	}
	if !ids.Valid(id) {
		return nil, fmt.Errorf("%.40q is not the id of a run", id)
	}
	cp := run.Checkpoint{
		Session: ids.New(), Member: from.Member, Agent: from.Agent, Protocol: protocol,
		Location: run.Location{Cwd: cwd, Workspace: rules.WorkspaceOf(s.Folders.Machine, cwd)},
		Terminal: &run.TerminalState{Process: p, Terminal: api.Terminal{
			Origin: from.Origin, Pane: from.Pane.ID, Socket: from.Pane.Socket,
			PID: cmp.Or(from.AgentPID, p.PID), NotifyOnly: from.NotifyOnly, Typed: !bridged,
		}},
	}
	if err := s.confine(id, &cp, from, p); err != nil {
		return nil, err
	}
	return s.Runs.Add(id, cp, nil)
}

// awaitPlacement gives the hub a moment to say which session a terminal belongs to.
func (s *Socket) awaitPlacement(ctx context.Context, r *run.Run) {
	ctx, cancel := context.WithTimeout(ctx, run.MakeWayTime)
	defer cancel()
	_ = run.Until(ctx, func() bool { return !r.Standing().Unplaced || s.Runs.Link() == nil }) // the session so far will do
}
