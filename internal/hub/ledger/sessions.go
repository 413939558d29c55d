package ledger

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
)

const (
	titleLength     = 200
	autoTitleLength = 80
)

// Sessions starts, prompts, changes and ends sessions.
type Sessions struct{ Store *store.Store }

// Placement is where a new session runs, with the request's defaults filled in.
type Placement struct {
	Host, Agent, Cwd string
	Capabilities     *api.Capabilities
	Or               []Placement // would do as well
}

// Starter is what a new session takes from whoever asks for it.
type Starter struct {
	Guest   bool
	CIToken string   // the id of a token for CI
	Under   []string // and its folders
	Insists bool     // on the host's own word that it could run the session, where else a host that is away is taken on trust
}

// Starter returns the caller's.
func (c Caller) Starter() Starter {
	by := Starter{Guest: c.IsGuest()}
	if scope := c.Token.Scope; scope != nil {
		by.CIToken, by.Under = c.Token.ID, scope.Under
	}
	return by
}

// Create starts a session and returns its id. place is asked only if the
// request is not a repeat, and outside the transaction.
func (l Sessions) Create(c Caller, req api.NewSession, place func() (Placement, error)) (string, error) {
	r := request{Caller: c, operation: "create", body: req, lasting: true}
	if id, err := r.earlier(l.Store.Reader); err != nil {
		return "", err
	} else if id != "" {
		if _, err = l.Store.Session(id); errors.Is(err, store.ErrNotFound) {
			err = problem.New(api.CodeKeyReused, "The key %q made session %s, which has been removed. Use a new key.", c.Key, id)
		}
		return id, err
	}
	if err := c.checkNew(req); err != nil {
		return "", err
	}
	at, err := place()
	if err != nil {
		return "", err
	}
	return write(l.Store, r, func(tx *store.Tx) (string, error) {
		e, err := newSession(tx, req, at, c.Starter())
		if err != nil {
			return "", err
		}
		return e.beginTask(c, req)
	})
}

// checkNew refuses a request that no host would take.
func (c Caller) checkNew(req api.NewSession) error {
	return cmp.Or(c.mayStart(req), checkSettings(req.Settings), checkSchema(req.Schema), checkAllow(req.Allow),
		checkPromptSize(req.Prompt), checkPromptSize(req.SystemPrompt), checkPromptSize(req.AppendSystemPrompt))
}

// beginTask is [Edit.begin] for a session that [newSession] has made of a person's request.
func (e *Edit) beginTask(c Caller, req api.NewSession) (string, error) {
	if len(req.Allow) > 0 {
		e.s.Allow = &store.Allow{Commands: req.Allow, By: c.actor()}
	}
	if req.Queue {
		e.joinBatch(c.Token.User)
	}
	return e.begin(c, api.NewPrompt{Text: req.Prompt, Attachments: req.Attachments})
}

func newSession(tx *store.Tx, req api.NewSession, at Placement, by Starter) (_ *Edit, err error) {
	var others []store.Place
	if req.Queue {
		at, others, err = placesFor(tx, req, at, by)
	} else if at, err = leastLoaded(tx, at); err == nil {
		err = checkAgent(req, at.Capabilities)
	}
	if err != nil {
		return nil, err
	}
	s := &store.Session{Places: others, Session: api.Session{
		Title: text.Line(req.Title, titleLength), Capabilities: at.Capabilities, Agent: at.Agent, Host: at.Host, Cwd: at.Cwd,
		Settings: agent.Merge(api.Settings{Mode: api.ModeDefault}, req.Settings), AskTimeoutMS: req.AskTimeoutMS, AutoCheck: req.AutoCheck,
		Limits: req.Limits, KeepGoing: req.KeepGoing, Queue: req.Queue,
	}}
	if err := confine(tx, s, req.Confinement, by.Guest); err != nil {
		return nil, err
	}
	s.CIToken, s.Under = by.CIToken, by.Under
	if req.Worktree != "" {
		s.Worktree, s.WorktreeOf = req.Worktree, at.Cwd
		s.WorktreeBase, s.WorktreeBranch = req.Base, req.Branch
	}
	e := create(tx, s, store.Instructions{Replace: req.SystemPrompt, Append: req.AppendSystemPrompt, Schema: req.Schema})
	if req.Mesh == nil {
		return e, nil
	}
	host, err := tx.Host(at.Host)
	if err != nil {
		return nil, err
	}
	if err := dialectOfHost(host).CheckMesh(); err != nil {
		return nil, err
	}
	return e, e.member.join(*req.Mesh)
}

// Fork starts a session from a copy of another's conversation, and returns its id. For one in a new
// worktree, turnOf says which turn it starts after. That is asked only if the request is not a repeat, and outside the transaction.
func (l Sessions) Fork(c Caller, id string, req api.Fork, turnOf func() (int, error)) (string, error) {
	r, turn := request{c, "fork", id, req, true}, 0
	if req.Worktree == "" && req.At != 0 {
		return "", problem.New(api.CodeInvalid, "A fork at a turn needs a worktree of its own, for the files of that turn. Give it a new key.")
	} else if req.Worktree != "" {
		earlier, err := r.earlier(l.Store.Reader)
		if err == nil && earlier == "" {
			turn, err = turnOf()
		}
		if err != nil {
			return "", err
		}
	}
	return write(l.Store, r, func(tx *store.Tx) (string, error) {
		from, err := tx.Session(id)
		if err != nil {
			return "", err
		}
		told, err := tx.Instructions(id)
		if err != nil {
			return "", err
		}
		s := &store.Session{CopyOf: cmp.Or(from.AgentSession, from.CopyOf), Session: api.Session{
			Title: text.Line(cmp.Or(req.Title, "Fork of "+from.Title), titleLength), Agent: from.Agent, Host: from.Host, Cwd: from.Cwd,
			Settings: from.Settings, AskTimeoutMS: from.AskTimeoutMS, ForkedFrom: id, Capabilities: from.Capabilities, AutoCheck: from.AutoCheck,
			Worktree: from.Worktree, WorktreeOf: from.WorktreeOf, WorktreeBase: from.WorktreeBase, WorktreeBranch: from.WorktreeBranch,
			Limits: from.Limits, KeepGoing: from.KeepGoing, Queue: from.Queue,
		}}
		said := "Forked from session " + id + ". The agent remembers that conversation."
		if turn != 0 {
			s.CopyAt, s.Worktree, s.WorktreeOf, s.WorktreeBranch = turn, req.Worktree, cmp.Or(from.WorktreeOf, from.Cwd), ""
			said = fmt.Sprintf("Forked from session %s, with its files as turn %d left them.", id, turn)
		}
		// In a worktree, an agent that cannot copy its conversation gets a new one.
		if err := problem.Of(agent.Need(s.Capabilities, api.FeatureFork)); err != nil && turn == 0 {
			return "", err
		}
		if s.CopyOf == "" {
			return "", problem.New(api.CodeNothingToFork, "Session %s has no conversation yet. Fork it once the agent has answered.", id)
		}
		wanted := from.Lasting()
		wanted.Sandboxed = wanted.Sandboxed || req.Sandboxed
		if err := confine(tx, s, wanted, c.IsGuest()); err != nil {
			return "", err
		}
		inherit(s, from)
		e := create(tx, s, told)
		e.log(notice(api.LevelInfo, "forked", said))
		return e.begin(c, api.NewPrompt{Text: req.Prompt})
	})
}

func create(tx *store.Tx, s *store.Session, told store.Instructions) *Edit {
	s.ID, s.State, s.Status, s.CreatedAt = ids.New(), api.StateSpawning, api.StatusStarting, Now()
	tx.AddSession(s, told)
	return NewEdit(tx, s, &store.Run{Ended: true})
}

// begin starts a new session's first run, with a prompt if there is one.
func (e *Edit) begin(c Caller, prompt api.NewPrompt) (string, error) {
	e.settings.recordMode(c.actor(), "", e.s.Mode)
	if prompt.Text == "" && len(prompt.Attachments) == 0 {
		e.life.startIfRoom()
	} else if _, err := e.prompt(c, prompt); err != nil {
		return "", err
	}
	e.Save()
	return e.s.ID, nil
}

// Cancel interrupts the turn. Of a session that has failed, it drops the work that a resume would carry on.
func (l Sessions) Cancel(c Caller, id string) (string, error) {
	return changeSession(l.Store, request{Caller: c, operation: "cancel", target: id}, func(e *Edit) error {
		e.life.cancel(c, "")
		return nil
	})
}

// Stop ends the run, if there is one.
func (l Sessions) Stop(c Caller, id string) (string, error) {
	return changeSession(l.Store, request{Caller: c, operation: "stop", target: id}, func(e *Edit) error {
		if e.live() {
			if err := e.dialect().CheckStop(); err != nil {
				return err
			}
			e.log(notice(api.LevelInfo, "stop_requested", c.Name()+" stopped the session."))
		}
		e.life.stop()
		return nil
	})
}

// Remove stops a session and deletes all that the hub has of it. The agent's own transcript stays.
func (l Sessions) Remove(c Caller, id string, force bool) error {
	_, err := write(l.Store, request{Caller: c, operation: "remove", target: id}, func(tx *store.Tx) (string, error) {
		e, err := Open(tx, id)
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
