package httpapi

import (
	"context"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/ledger"
)

// queueRoutes show the work that waits for room on a host.
type queueRoutes struct{ ledger ledger.Queue }

func (g queueRoutes) register(r *router) {
	handle(r, operation(Viewer, "getQueue", "GET /queue", "List the first sessions that wait for room on a host, and what blocks them"),
		func(_ context.Context, in *struct {
			Limit int `query:"limit" minimum:"1" maximum:"1000" default:"100"`
		},
		) (api.Queue, error) {
			return g.ledger.Describe(in.Limit)
		})
}
