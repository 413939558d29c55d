package hub

import (
	"cmp"
	"context"
	"math"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
)

// The shapes of a write.
type (
	action struct {
		Target
		Keyed
	}
	withBody[T any] struct {
		Keyed
		Body T
	}
	actionWith[T any] struct {
		Target
		Keyed
		Body T
	}
)

func (r router) sessionRoutes() {
	handle(r, created(operation("createSession", "POST /sessions", "Start a session")),
		func(ctx context.Context, in *withBody[api.NewSession]) (api.Session, error) {
			return r.session(r.ledger.Create(in.caller(ctx), in.Body, func() (ledger.Placement, error) { return r.place(ctx, in.Body) }))
		})

	handle(r, operation("listSessions", "GET /sessions", "List sessions, newest first"),
		func(ctx context.Context, in *struct {
			Paged
			View   api.View   `query:"view" default:"current" enum:"current,inbox,archived,all" doc:"current: not archived. inbox: starting, working, needs_you or unread."`
			Status api.Status `query:"status" enum:"starting,working,needs_you,done,failed,stopped"`
		},
		) (api.Page[api.Session], error) {
			rows, err := r.store.Sessions(in.View, in.Status, cmp.Or(in.After, math.MaxInt64), in.Limit+1)
			p := page(rows, in.Limit, func(s *store.Session) (api.Session, int64) { return s.Session, s.Num })
			return p, cmp.Or(err, r.refreshBranches(ctx, p.Items))
		})

	handle(r, operation("getSession", "GET /sessions/{id}", "Describe a session"),
		func(ctx context.Context, in *Target) (api.Session, error) {
			s, err := r.session(r.sessionID(in.ID))
			if err != nil {
				return s, err
			}
			one := []api.Session{s}
			err = r.refreshBranches(ctx, one)
			return one[0], err
		})

	handle(r, operation("updateSession", "PATCH /sessions/{id}", "Rename a session, mark it read, archive it or change its settings"),
		func(ctx context.Context, in *actionWith[api.SessionUpdate]) (api.Session, error) {
			s, err := r.session(r.sessionID(in.ID))
			if err == nil && in.Body.Settings != (api.Settings{}) {
				if err = ledger.CheckSettable(s); err != nil {
					return s, err
				}
				err = r.check(ctx, s.Host, link.Check{Checkout: link.Checkout{Agent: s.Agent, Cwd: s.Cwd, Worktree: s.Worktree}, Settings: in.Body.Settings})
			}
			if err != nil {
				return api.Session{}, err
			}
			return r.session(r.ledger.Update(in.caller(ctx), s.ID, in.Body))
		})

	handleEmpty(r, operation("removeSession", "DELETE /sessions/{id}", "Stop a session and delete its log"),
		func(ctx context.Context, in *struct {
			Target
			Keyed
			Force bool `query:"force" doc:"Even in the middle of a turn."`
		},
		) error {
			err := r.remove(in.caller(ctx), store.KindSession, in.ID, func(c ledger.Caller, id string) error { return r.ledger.Remove(c, id, in.Force) })
			if err == nil {
				r.awaitScrub(ctx)
			}
			return err
		})

	r.control("cancel", "Interrupt the turn", r.ledger.Cancel)
	r.control("stop", "End the run", r.ledger.Stop)
	r.control("resume", "Start a new run of a session that has ended", r.ledger.Resume)

	handle(r, created(operation("forkSession", "POST /sessions/{id}/fork", "Start a session from a copy of this one's conversation")),
		func(ctx context.Context, in *actionWith[*api.Fork]) (api.Session, error) {
			id, err := r.sessionID(in.ID)
			if err != nil {
				return api.Session{}, err
			}
			return r.session(r.ledger.Fork(in.caller(ctx), id, *cmp.Or(in.Body, &api.Fork{})))
		})

	r.promptRoutes()
}

func (r router) control(verb, summary string, fn func(ledger.Caller, string) (string, error)) {
	handle(r, operation(verb+"Session", "POST /sessions/{id}/"+verb, summary),
		func(ctx context.Context, in *action) (api.Session, error) {
			id, err := r.sessionID(in.ID)
			if err != nil {
				return api.Session{}, err
			}
			return r.session(fn(in.caller(ctx), id))
		})
}

func (r router) promptRoutes() {
	handle(r, created(operation("sendPrompt", "POST /sessions/{id}/prompts", "Send a message, resuming the session if it has ended")),
		func(ctx context.Context, in *actionWith[api.NewPrompt]) (api.Prompt, error) {
			id, err := r.sessionID(in.ID)
			if err == nil {
				id, err = r.ledger.Prompt(in.caller(ctx), id, in.Body)
			}
			if err != nil {
				return api.Prompt{}, err
			}
			p, err := r.store.Prompt(id)
			if err != nil {
				return api.Prompt{}, err
			}
			return p.Prompt, nil
		})

	handle(r, operation("listPrompts", "GET /sessions/{id}/prompts", "List a session's prompts and what became of them"),
		func(_ context.Context, in *struct {
			Target
			Paged
			State api.PromptState `query:"state" enum:"queued,delivered,failed"`
		},
		) (api.Page[api.Prompt], error) {
			id, err := r.sessionID(in.ID)
			if err != nil {
				return api.Page[api.Prompt]{}, err
			}
			rows, err := r.store.Prompts(id, in.State, in.After, in.Limit+1)
			return page(rows, in.Limit, func(p *store.Prompt) (api.Prompt, int64) { return p.Prompt, p.Seq }), err
		})
}

func (h *Hub) sessionID(prefix string) (string, error) {
	return ledger.Resolve(h.store.Reader, store.KindSession, prefix)
}

// session loads the session that an earlier step named, unless that step failed.
func (h *Hub) session(id string, err error) (api.Session, error) {
	if err != nil {
		return api.Session{}, err
	}
	s, err := h.store.Session(id)
	if err != nil {
		return api.Session{}, err
	}
	return s.Session, nil
}
