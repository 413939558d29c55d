package httpapi

import (
	"cmp"
	"context"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/hostlink"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/link"
)

// turnRoutes list a session's turns, and take them back.
type turnRoutes struct {
	reviewRoutes
	ledger ledger.Sessions
}

func (g turnRoutes) register(r *router) {
	handle(r, operation(Operator, "listTurns", "GET /sessions/{id}/turns", "List a session's turns, as its host has kept them"),
		func(ctx context.Context, in *Target) (*api.Turns, error) {
			session, err := g.withSnapshots(in.ID)
			if err != nil {
				return nil, err
			}
			return askAboutFiles(ctx, g.reviewRoutes, session, func(c link.Checkout) link.Request[*api.Turns] {
				return link.ListTurns{Checkout: c, TurnArgs: link.TurnArgs{Session: session}}
			})
		})

	handle(r, created(operation(Operator, "undoTurns", "POST /sessions/{id}/undo", "Start to take back a session's last turns")),
		func(ctx context.Context, in *actionWith[*api.Undo]) (api.Job, error) {
			req := *cmp.Or(in.Body, &api.Undo{})
			return g.start(in.caller(ctx), in.ID, ledger.NewJob{Kind: api.JobUndo, Args: req}, req.Force)
		})

	handle(r, created(operation(Operator, "redoTurns", "POST /sessions/{id}/redo", "Start to take back a session's last undo")),
		func(ctx context.Context, in *actionWith[*api.Redo]) (api.Job, error) {
			req := *cmp.Or(in.Body, &api.Redo{})
			return g.start(in.caller(ctx), in.ID, ledger.NewJob{Kind: api.JobRedo, Args: req}, req.Force)
		})
}

func (g turnRoutes) start(c ledger.Caller, session string, job ledger.NewJob, force bool) (api.Job, error) {
	id, err := g.sessionID(session)
	if err != nil {
		return api.Job{}, err
	}
	return g.ledger.StartUndo(c, id, job, force)
}

// withSnapshots returns the whole id of a session whose host takes any.
func (l loader) withSnapshots(session string) (string, error) {
	s, err := l.storedSession(session)
	if err != nil {
		return "", err
	}
	host, err := l.store.Host(s.Host)
	if err != nil {
		return "", err
	}
	return s.ID, ledger.NeedFeature(host, link.FeatureOfJob(api.JobUndo), "keep a session's turns")
}

// diffOf returns what names the changes that a request asks for.
func (g reviewRoutes) diffOf(session, base, path string, turn int) (args link.DiffArgs, err error) {
	args = link.DiffArgs{Base: base, Path: path}
	switch {
	case turn == 0:
	case base != "":
		err = problem.New(api.CodeInvalid, "A turn is compared with its own start. Leave out the base, or the turn.")
	default:
		args.Turn = turn
		args.Session, err = g.withSnapshots(session)
	}
	return args, err
}

// forkTurn asks a session's host which turn a fork in a new worktree would start after.
func (g reviewRoutes) forkTurn(ctx context.Context, session string, req api.Fork) (int, error) {
	if _, err := g.withSnapshots(session); err != nil {
		return 0, err
	}
	s, err := g.storedSession(session)
	if err != nil {
		return 0, err
	}
	host, err := g.fleet.Choose(ctx, s.Host)
	if err != nil {
		return 0, err
	}
	request := link.CheckFork{Checkout: checkoutOf(s), TurnArgs: link.TurnArgs{Session: s.ID, Turn: req.At}}
	request.Worktree = req.Worktree
	turn, err := hostlink.Ask(ctx, g.links, host.ID, request, workspaceTime)
	if err == nil && turn <= 0 {
		err = hostlink.Garbled(host)
	}
	return turn, err
}
