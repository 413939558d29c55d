package ledger

import (
	"cmp"
	"errors"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
	wire "github.com/reins/reins/wire/link"
)

const (
	titleLength     = 200
	autoTitleLength = 80
)

// Placement is where a new session runs, with the request's defaults filled in.
type Placement struct {
	Host, Agent, Cwd string
	Capabilities     *api.Capabilities
	Or               []Placement // would do as well
}

// Create starts a session and returns its id. place is asked only if the
// request is not a repeat, and outside the transaction.
func (l Ledger) Create(c Caller, req api.NewSession, place func() (Placement, error)) (string, error) {
	r := request{Caller: c, operation: "create", body: req, lasting: true}
	if id, err := r.earlier(l.Store.Reader); err != nil {
		return "", err
	} else if id != "" {
		if _, err = l.Store.Session(id); errors.Is(err, store.ErrNotFound) {
			err = problem.New(api.CodeKeyReused, "The key %q made session %s, which has been removed. Use a new key.", c.Key, id)
		}
		return id, err
	}
	if err := checkSettings(req.Settings); err != nil {
		return "", err
	}
	for _, s := range []string{req.Prompt, req.SystemPrompt, req.AppendSystemPrompt} {
		if err := checkPromptSize(s); err != nil {
			return "", err
		}
	}
	at, err := place()
	if err != nil {
		return "", err
	}
	return l.write(r, func(tx *store.Tx) (string, error) {
		e, err := newSession(tx, req, at)
		if err != nil {
			return "", err
		}
		return e.begin(c, api.NewPrompt{Text: req.Prompt, Attachments: req.Attachments})
	})
}

func newSession(tx *store.Tx, req api.NewSession, at Placement) (*edit, error) {
	launch := agent.Launch{Settings: req.Settings, SystemPrompt: req.SystemPrompt, AppendSystemPrompt: req.AppendSystemPrompt}
	at, err := leastLoaded(tx, at)
	if err = cmp.Or(err, problem.Of(agent.Check(at.Capabilities, launch))); err != nil {
		return nil, err
	}
	s := &store.Session{Session: api.Session{
		Title: text.Line(req.Title, titleLength), Capabilities: at.Capabilities, Agent: at.Agent, Host: at.Host, Cwd: at.Cwd,
		Settings: agent.Merge(api.Settings{Mode: api.ModeDefault}, req.Settings), AskTimeoutMS: req.AskTimeoutMS,
	}}
	if req.Worktree != "" {
		s.Worktree, s.WorktreeOf = req.Worktree, at.Cwd
	}
	e := create(tx, s, store.SystemPrompt{Replace: req.SystemPrompt, Append: req.AppendSystemPrompt})
	if req.Mesh == nil {
		return e, nil
	} else if host, err := tx.Host(at.Host); err != nil || host.Plain {
		return nil, cmp.Or(err, Unsupported("has no mesh"))
	}
	return e, e.join(*req.Mesh)
}

// Fork starts a session from a copy of another's conversation, and returns its id.
func (l Ledger) Fork(c Caller, id string, req api.Fork) (string, error) {
	return l.write(request{c, "fork", id, req, true}, func(tx *store.Tx) (string, error) {
		from, err := tx.Session(id)
		if err != nil {
			return "", err
		}
		prompt, err := tx.SystemPrompt(id)
		if err != nil {
			return "", err
		}
		s := &store.Session{CopyOf: cmp.Or(from.AgentSession, from.CopyOf), Session: api.Session{
			Title: text.Line(cmp.Or(req.Title, "Fork of "+from.Title), titleLength), Agent: from.Agent, Host: from.Host, Cwd: from.Cwd,
			Settings: from.Settings, AskTimeoutMS: from.AskTimeoutMS, ForkedFrom: id, Capabilities: from.Capabilities,
			Worktree: from.Worktree, WorktreeOf: from.WorktreeOf,
		}}
		if err := problem.Of(agent.Need(s.Capabilities, api.FeatureFork)); err != nil {
			return "", err
		}
		if s.CopyOf == "" {
			return "", problem.New(api.CodeNothingToFork, "Session %s has no conversation yet. Fork it once the agent has answered.", id)
		}
		e := create(tx, s, prompt)
		e.log(notice(api.LevelInfo, "forked", "Forked from session "+id+". The agent remembers that conversation."))
		return e.begin(c, api.NewPrompt{Text: req.Prompt})
	})
}

func create(tx *store.Tx, s *store.Session, prompt store.SystemPrompt) *edit {
	s.ID, s.State, s.Status, s.CreatedAt = ids.New(), api.StateSpawning, api.StatusStarting, now()
	tx.AddSession(s, prompt)
	return newEdit(tx, s, &store.Run{Ended: true})
}

// begin starts a new session's first run, with a prompt if there is one.
func (e *edit) begin(c Caller, prompt api.NewPrompt) (string, error) {
	e.recordMode(c.actor(), "", e.s.Mode)
	if prompt.Text == "" && len(prompt.Attachments) == 0 {
		e.wake()
	} else if _, err := e.prompt(c, prompt); err != nil {
		return "", err
	}
	e.save()
	return e.s.ID, nil
}

// startRun replaces the run, which has ended, with a new one.
func (e *edit) startRun() {
	e.nextRun(false)
	e.s.Failure, e.s.Stopped, e.s.Member.Shut = nil, false, false
	e.wantMail()
	e.move(api.StateSpawning, api.Cause{Kind: "control", Event: "create_requested"})
}

func (e *edit) nextRun(woken bool) {
	s := e.s
	prompt, err := e.tx.SystemPrompt(s.ID)
	e.tx.Fail(err)
	e.run = &store.Run{ID: ids.New(), Session: s.ID, Host: s.Host}
	e.tx.AddRun(e.run)
	e.start(&link.Start{Session: s.ID, Agent: s.Agent, Cwd: s.Cwd, Worktree: s.Worktree, AskTimeoutMS: s.AskTimeoutMS, Account: e.account(), Member: s.Mesh, Woken: woken, Tip: s.Import.Tip, Launch: agent.Launch{
		Settings: s.Settings, SystemPrompt: prompt.Replace, AppendSystemPrompt: prompt.Append,
		Resume: cmp.Or(s.AgentSession, s.CopyOf), Fork: s.AgentSession == "" && s.CopyOf != "",
	}})
	s.Run = e.run.ID
}

// Cancel interrupts the turn. Of a session that has failed, it drops the work that a resume would carry on.
func (l Ledger) Cancel(c Caller, id string) (string, error) {
	return l.change(request{Caller: c, operation: "cancel", target: id}, func(e *edit) error {
		e.cancel(c, "")
		return nil
	})
}

func (e *edit) cancel(c Caller, reason string) {
	waitsForPerson := !e.busy() || e.s.HeldPrompts > 0 && e.s.State != api.StateWorking // background work may go on beside that
	if e.s.Failure != nil && waitsForPerson && !e.run.Again {
		e.cancelUnfinished(c)
	}
	if e.run.Plain != nil && !e.run.Ended {
		e.cancelPlain()
	} else {
		e.cancelNext()
	}
	if e.busy() {
		e.tx.Command(e.run, &wire.SessionCancel{})
		e.s.Interrupting, e.s.Worked = e.s.State == api.StateWorking, false
		e.log(notice(api.LevelInfo, noticeCancelRequested, strings.TrimSpace(c.Name()+" cancelled the turn. "+text.Line(reason, 500))))
	}
}

// Stop ends the run, if there is one.
func (l Ledger) Stop(c Caller, id string) (string, error) {
	return l.change(request{Caller: c, operation: "stop", target: id}, func(e *edit) error {
		if e.live() && e.run.Plain != nil {
			return Unsupported("cannot end a session. `reins cancel` interrupts its turn")
		} else if e.live() {
			e.log(notice(api.LevelInfo, "stop_requested", c.Name()+" stopped the session."))
		}
		e.stop()
		return nil
	})
}

func (e *edit) stop() {
	if e.run.Ended {
		return
	}
	if e.run.Plain != nil { // all that can be done is to leave it idle
		if e.busy() {
			e.tx.Command(e.run, &wire.SessionCancel{})
		}
		return
	}
	if !e.run.Stopping {
		e.tx.Command(e.run, &link.Stop{})
	}
	e.run.Stopping, e.run.Again = true, false
	for _, ask := range e.asks(api.AskOpen) {
		e.closeAsk(ask, api.AskWithdrawn, "The session was stopped.")
	}
	for _, p := range e.queued() {
		if p.Command == 0 {
			e.settlePrompt(p, api.PromptFailed, "The session was stopped before the agent read it.")
			e.s.Failure = cmp.Or(e.s.Failure, &api.Failure{Code: agent.CodeStoppedMidTurn, Message: "The session was stopped before its last prompt reached the agent. Send that again."})
		}
	}
}

// Remove stops a session and deletes all that the hub has of it. The agent's own transcript stays.
func (l Ledger) Remove(c Caller, id string, force bool) error {
	_, err := l.write(request{Caller: c, operation: "remove", target: id}, func(tx *store.Tx) (string, error) {
		e, err := open(tx, id)
		if err != nil {
			return "", err
		}
		if e.busy() && !force {
			return "", problem.New(api.CodeSessionBusy, "Session %s is in the middle of a turn. Stop it first, or remove it with --force.", id)
		}
		e.giveUp(c, "remove", "Its session was removed.")
		tx.RemoveSession(id)
		return id, nil
	})
	return err
}
