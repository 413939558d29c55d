package host

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"syscall"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/agent/codex"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/terminal/control"
	"github.com/reins/reins/internal/terminal/hooked"
	"github.com/reins/reins/wire/hook"
)

// terminalRun is what a run that was found in a terminal adds to its checkpoint.
type terminalRun struct {
	api.Terminal
	Process proc.ID `json:"process"` // that its token names; the run lasts as long

	Inbox        control.Inbox `json:"inbox,omitzero"`
	Conversation string        `json:"conversation,omitempty"`
	Transcript   string        `json:"transcript,omitempty"`
	Offset       int64         `json:"offset,omitempty"`
	Leaving      bool          `json:"leaving,omitempty"` // the agent has said that it quits

	After    []string `json:"after,omitempty"`    // the runs that have made way for it
	Barred   int      `json:"barred,omitempty"`   // the agent's pid, while its hooks keep it from writing to the conversation
	Unplaced string   `json:"unplaced,omitempty"` // the conversation that it has entered, until the hub says whose that is
	Used     amount   `json:"used,omitzero"`      // by the run's session when it entered: the rest is that conversation's

	// The turns that the log lacks lie after the entry Recalled, and before the offset at which the terminal entered.
	Recalling bool   `json:"recalling,omitempty"`
	Recalled  string `json:"recalled,omitempty"`
	Entered   int64  `json:"entered,omitempty"`
}

// hooking is what the socket has for a run: an event, or what became of one.
type hooking struct {
	from  control.From
	event *hooked.Event        // nil when only from is news
	reply chan json.RawMessage // with room for one

	left    bool  // the hook has gone without a reply
	printed *bool // or with one
}

// answerHook is the handler of the control socket. Runs that it starts live by runCtx.
func (h *Host) answerHook(ctx, runCtx context.Context, call control.Call) (any, func(bool)) {
	result := func(r *run, err error) hook.Result {
		if err != nil {
			return hook.Result{Error: err.Error()}
		} else if r == nil {
			return hook.Result{OK: true}
		}
		return hook.Result{OK: true, SessionID: r.session()}
	}
	switch r := h.terminalOf(call.Process); {
	case call.Op == control.OpCheck:
		_, err := h.checkTerminal(call.From)
		if err = cmp.Or(err, h.checkMember(ctx, call.From.Member)); err == nil && call.From.Resumes != "" {
			err = h.freeForTerminal(ctx, call.From.Resumes)
		}
		return result(nil, err), nil
	case call.Op == control.OpTool:
		return h.useTool(ctx, runCtx, call)
	case call.Op == control.OpOpen:
		r, err := h.openTerminal(runCtx, call.Process, call.From)
		if err == nil {
			_, err = r.hand(ctx, command{hook: &hooking{from: call.From}})
			r.awaitPlace(ctx)
		}
		return result(r, err), nil
	case r == nil && (call.Op == hook.OpSession || call.Op == hook.OpShutdown):
		return result(nil, errors.New("session not ready")), nil
	case call.Op == hook.OpSession:
		return result(r, nil), nil
	case call.Op == hook.OpShutdown:
		return result(nil, nil), func(bool) { _, _ = r.hand(runCtx, command{shutdown: true}) } // whoever asked is gone by now
	}
	return h.passEvent(ctx, runCtx, call)
}

func (h *Host) passEvent(ctx, runCtx context.Context, call control.Call) (any, func(bool)) {
	var event hooked.Event
	_ = json.Unmarshal(call.Event, &event) // a member of another type is left unset
	unheard := json.RawMessage("{}")
	if call.From.Origin == api.OriginStarted && event.Name == "PreToolUse" {
		unheard = control.AskAtDesk()
	}
	r := h.terminalOf(call.Process)
	if call.From.Cwd = event.Cwd; r == nil && event.Name != "" && event.Name != "SessionEnd" {
		r, _ = h.openTerminal(runCtx, call.Process, call.From) // one outside the roots is not ours
	}
	if r == nil {
		return unheard, nil
	}
	call.From.Relay = cmp.Or(call.From.Relay, ids.New())
	waiting := &hooking{from: call.From, event: &event, reply: make(chan json.RawMessage, 1)}
	tell := func(news hooking) {
		news.from = call.From
		if runCtx.Err() == nil { // else it is the host that leaves, and the hook will be back
			_, _ = r.hand(runCtx, command{hook: &news}) // a run that fails starts over, and waits for its hooks to come again
		}
	}
	if taken, err := r.hand(ctx, command{hook: waiting}); err != nil {
		return nil, nil
	} else if !taken {
		return unheard, nil
	}
	select {
	case reply, ok := <-waiting.reply:
		if !ok {
			return nil, nil
		} else if event.Name != "PermissionRequest" && !bytes.Contains(reply, []byte(`"additionalContext"`)) { // nothing hangs on its receipt
			return reply, nil
		}
		return reply, func(printed bool) { tell(hooking{printed: &printed}) }
	case <-r.ended:
		return unheard, nil
	case <-ctx.Done():
		tell(hooking{left: true})
		return nil, nil
	}
}

// terminalOf returns the live run of a process, or nil.
func (h *Host) terminalOf(p proc.ID) *run {
	runs := h.liveRuns()
	live, _ := proc.Find(p.PID) // npm's codex is only a launcher of its child
	i := slices.IndexFunc(runs, func(r *run) bool {
		t := r.terminal.Load()
		return t != nil && !r.disowned.Load() && (r.process == p || live.ID == p && (t.PID == p.PID || !t.Typed && t.PID == live.Parent))
	})
	if i < 0 {
		return nil
	}
	return runs[i]
}

// checkTerminal returns the folder of a terminal that may be a session, without symlinks.
func (h *Host) checkTerminal(from control.From) (string, error) {
	if from.Agent != claude.Name && from.Agent != codex.Name {
		return "", fmt.Errorf("reins knows the terminals of claude and codex, not of %.40q", from.Agent)
	}
	if h.Credential.ControllerURL != "" {
		return "", errors.New("this host's controller knows only protocol 9, which has no terminals")
	}
	cwd, failure := h.checkFolder(from.Cwd)
	if failure != nil {
		return "", errors.New(failure.Message)
	}
	return cwd, nil
}

// freeForTerminal returns once no agent of this host has a conversation open that a terminal is about to resume.
func (h *Host) freeForTerminal(ctx context.Context, conversation string) error {
	leaving, holder := h.makeWay(ctx, conversation, nil)
	if holder != nil {
		return errors.New(holder.inTheWay())
	}
	return until(ctx, func() bool { return !slices.ContainsFunc(leaving, func(r *run) bool { return !r.hasEnded() }) })
}

// inTheWay tells the person at a terminal why they cannot have this run's conversation. It is safe for any goroutine.
func (r *run) inTheWay() string {
	if r.terminal.Load() != nil {
		return fmt.Sprintf("Session %[1]s has this conversation open in another terminal. Go there with `reins attach %[1]s`, or quit that one and resume it again.", r.session())
	}
	return fmt.Sprintf("Session %[1]s is at work in this conversation. Wait for it or run `reins stop %[1]s`, and then resume it again.", r.session())
}

// openTerminal returns a process's run, and makes one if there is none. That needs no hub.
func (h *Host) openTerminal(runCtx context.Context, p proc.ID, from control.From) (*run, error) {
	h.opening.Lock()
	defer h.opening.Unlock()
	if r := h.terminalOf(p); r != nil {
		return r, nil
	}
	cwd, err := h.checkTerminal(from)
	if err != nil {
		return nil, err
	}
	if !p.Running() {
		return nil, errors.New("that process has gone")
	}
	id, protocol := ids.New(), hooked.Protocol
	if from.Run != "" {
		if id, protocol = from.Run, codex.Name; !ids.Valid(id) {
			return nil, fmt.Errorf("%.40q is not the id of a run", id)
		}
	}
	r, err := h.add(runCtx, id, nil, checkpoint{
		Session: ids.New(), Member: from.Member, Agent: from.Agent, Protocol: protocol, Cwd: cwd, Workspace: WorkspaceOf(h.machine, cwd),
		Terminal: &terminalRun{Process: p, Terminal: api.Terminal{
			Origin: from.Origin, Pane: from.Pane.ID, Socket: from.Pane.Socket, PID: cmp.Or(from.AgentPID, p.PID), NotifyOnly: from.NotifyOnly, Typed: from.Run == "",
		}},
	})
	if c := h.connection(); err == nil && c != nil {
		link.Signal(c.found)
	}
	return r, err
}

// openFound gives a lane to each run that the host has made itself, and of which the hub has heard nothing.
func (c *connection) openFound(ctx context.Context) error {
	for {
		for _, r := range c.host.allRuns() {
			if r.unannounced() && !r.disowned.Load() && c.lane(r.key) == nil {
				c.open(ctx, r, 0)
			}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-c.found:
		}
	}
}

func (r *run) unannounced() bool { return r.terminal.Load() != nil && r.acked.Load() == 0 }

// quit asks the agent of a terminal to end. One that is only watched, or that a hub has lost, is left to its person.
func (r *run) quit() bool {
	t := r.cp.Terminal
	if t.Origin == api.OriginWatch || r.disowned.Load() {
		return false
	}
	_ = t.own().Signal(syscall.SIGTERM) // it may have gone by itself
	return true
}

// own returns the agent's process behind a wrapper, and else the run's. A wrapper may outlive its agent, whose pid then goes to another.
func (t *terminalRun) own() proc.ID {
	if own, err := proc.Find(t.PID); err == nil && descends(own, t.Process) {
		return own.ID
	}
	return t.Process
}

// descends reports whether p is a process, or was started by it.
func descends(p proc.Process, from proc.ID) bool {
	for err := error(nil); err == nil; p, err = proc.Find(p.Parent) {
		if p.ID == from {
			return true
		}
	}
	return false
}
