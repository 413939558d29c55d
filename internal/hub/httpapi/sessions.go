package httpapi

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/fleet"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
)

// sessionRoutes start, list, change and end sessions, and send them prompts.
type sessionRoutes struct {
	loader
	ledger   ledger.Sessions
	fleet    *fleet.Fleet
	branches branches
	review   reviewRoutes
	checks   checkRoutes
}

func (g sessionRoutes) register(r *router) {
	handle(r, created(alsoForCI(operation(Operator, "createSession", "POST /sessions", "Start a session"))),
		func(ctx context.Context, in *withBody[api.NewSession]) (api.Session, error) {
			c := in.caller(ctx)
			req := c.InOwnWorktree(in.Body)
			return g.session(g.ledger.Create(c, req, func() (ledger.Placement, error) { return g.fleet.Place(ctx, req, c.Starter()) }))
		})

	handle(r, alsoForCI(operation(Viewer, "listSessions", "GET /sessions", "List sessions, newest first")),
		func(ctx context.Context, in *struct {
			Paged
			View   api.View   `query:"view" default:"current" enum:"current,inbox,archived,all" doc:"current: not archived. inbox: starting, working, needs_you, cut off or unread, but not in the queue."`
			Status api.Status `query:"status" enum:"starting,working,needs_you,done,failed,stopped"`
		},
		) (api.Page[api.Session], error) {
			rows, err := g.list(ctx, in.View, in.Status, cmp.Or(in.After, math.MaxInt64), in.Limit+1)
			err = cmp.Or(err, g.checks.refresh(ctx, rows))
			p := page(rows, in.Limit, func(s *store.Session) (api.Session, int64) { return s.Session, s.Num })
			return p, cmp.Or(err, g.branches.refresh(ctx, p.Items))
		})

	handle(r, alsoForCI(operation(Viewer, "getSession", "GET /sessions/{id}", "Describe a session")),
		func(ctx context.Context, in *Target) (api.Session, error) {
			s, err := g.storedSession(in.ID)
			if err == nil {
				err = g.checks.refresh(ctx, []*store.Session{s})
			}
			if err != nil {
				return api.Session{}, err
			}
			one := []api.Session{s.Session}
			err = g.branches.refresh(ctx, one)
			return one[0], err
		})

	handle(r, alsoForCI(operation(Viewer, "getResult", "GET /sessions/{id}/result", "Read a session's last answer, whole")),
		func(_ context.Context, in *Target) (api.Result, error) {
			s, err := g.storedSession(in.ID)
			if err != nil {
				return api.Result{}, err
			}
			return ledger.ResultOf(g.store, s)
		})

	handle(r, operation(Operator, "updateSession", "PATCH /sessions/{id}", "Rename a session, mark it read, archive it or change its settings"),
		func(ctx context.Context, in *actionWith[api.SessionUpdate]) (api.Session, error) {
			s, err := g.storedSession(in.ID)
			if err == nil && in.Body.Settings != (api.Settings{}) {
				if err = ledger.CheckSettable(s.Session); err != nil {
					return api.Session{}, err
				}
				err = g.fleet.Check(ctx, s.Host, link.Check{Checkout: checkoutOf(s), Settings: in.Body.Settings, Guest: s.Guest})
			}
			if err != nil {
				return api.Session{}, err
			}
			return g.session(g.ledger.Update(in.caller(ctx), s.ID, in.Body))
		})

	handleEmpty(r, operation(Admin, "removeSession", "DELETE /sessions/{id}", "Stop a session and delete its log"),
		func(ctx context.Context, in *struct {
			Target
			Keyed
			Force bool `query:"force" doc:"Even in the middle of a turn."`
		},
		) error {
			err := remove(g.store, in.caller(ctx), store.KindSession, in.ID,
				func(c ledger.Caller, id string) error { return g.ledger.Remove(c, id, in.Force) })
			if err == nil {
				awaitScrub(ctx, g.ledger.Store)
			}
			return err
		})

	g.control(r, alsoForCI(controlRoute("cancel", "Interrupt the turn")), g.ledger.Cancel)
	g.control(r, alsoForCI(controlRoute("stop", "End the run")), g.ledger.Stop)
	g.control(r, controlRoute("resume", "Start a new run of a session that has ended"), g.ledger.Resume)

	handle(r, created(operation(Operator, "forkSession", "POST /sessions/{id}/fork", "Start a session from a copy of this one's conversation")),
		func(ctx context.Context, in *actionWith[*api.Fork]) (api.Session, error) {
			id, err := g.sessionID(in.ID)
			if err != nil {
				return api.Session{}, err
			}
			req := *cmp.Or(in.Body, &api.Fork{})
			return g.session(g.ledger.Fork(in.caller(ctx), id, req, func() (int, error) { return g.review.forkTurn(ctx, id, req) }))
		})

	g.registerPrompts(r)
}

func (g sessionRoutes) list(ctx context.Context, view api.View, status api.Status, before int64, limit int) ([]*store.Session, error) {
	if isCI(ctx) {
		return g.store.SessionsOfToken(tokenOf(ctx).ID, view, status, before, limit)
	}
	return g.store.Sessions(view, status, before, limit)
}

func controlRoute(verb, summary string) route {
	return operation(Operator, verb+"Session", "POST /sessions/{id}/"+verb, summary)
}

func (g sessionRoutes) control(r *router, op route, fn func(ledger.Caller, string) (string, error)) {
	handle(r, op,
		func(ctx context.Context, in *action) (api.Session, error) {
			id, err := g.sessionID(in.ID)
			if err != nil {
				return api.Session{}, err
			}
			return g.session(fn(in.caller(ctx), id))
		})
}

func (g sessionRoutes) registerPrompts(r *router) {
	handle(r, created(operation(Operator, "sendPrompt", "POST /sessions/{id}/prompts", "Send a message, resuming the session if it has ended")),
		func(ctx context.Context, in *actionWith[api.NewPrompt]) (api.Prompt, error) {
			id, err := g.sessionID(in.ID)
			if err == nil {
				id, err = g.ledger.Prompt(in.caller(ctx), id, in.Body)
			}
			if err != nil {
				return api.Prompt{}, err
			}
			p, err := g.store.Prompt(id)
			if err != nil {
				return api.Prompt{}, err
			}
			return p.Prompt, nil
		})

	handle(r, alsoForCI(operation(Viewer, "listPrompts", "GET /sessions/{id}/prompts", "List a session's prompts and what became of them")),
		func(_ context.Context, in *struct {
			Target
			Paged
			State api.PromptState `query:"state" enum:"queued,delivered,failed"`
		},
		) (api.Page[api.Prompt], error) {
			id, err := g.sessionID(in.ID)
			if err != nil {
				return api.Page[api.Prompt]{}, err
			}
			rows, err := g.store.Prompts(id, in.State, in.After, in.Limit+1)
			return page(rows, in.Limit, func(p *store.Prompt) (api.Prompt, int64) { return p.Prompt, p.Seq }), err
		})
}

// scrubTime is how long a removal waits to be cleared from the database's files. A large search index takes longer.
const scrubTime = 2 * time.Second

func awaitScrub(ctx context.Context, db *store.Store) {
	ctx, cancel := context.WithTimeout(ctx, scrubTime)
	defer cancel()
	scrubbed, stop := db.Watch(store.TopicScrubbed)
	defer stop()
	for {
		if rev, err := db.Unscrubbed(); rev == 0 || err != nil {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-scrubbed:
		}
	}
}
