package httpapi

import (
	"cmp"
	"context"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/ledger"
)

// landingRoutes merge sessions' worktrees into their bases.
type landingRoutes struct {
	loader
	ledger ledger.Sessions
}

func (g landingRoutes) register(r *router) {
	handle(r, created(operation(Operator, "landSession", "POST /sessions/{id}/land", "Stop a session's agent, and start landing its worktree")),
		func(ctx context.Context, in *actionWith[*api.NewLanding]) (api.Job, error) {
			id, err := g.sessionID(in.ID)
			if err != nil {
				return api.Job{}, err
			}
			return g.ledger.Land(in.caller(ctx), id, *cmp.Or(in.Body, &api.NewLanding{}))
		})
}
