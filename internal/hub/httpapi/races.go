package httpapi

import (
	"context"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/fleet"
	"github.com/reins/reins/internal/hub/ledger"
)

// raceRoutes start and compare several attempts at one task.
type raceRoutes struct {
	loader
	ledger ledger.Sessions
	fleet  *fleet.Fleet
	checks checkRoutes
}

func (g raceRoutes) register(r *router) {
	handle(r, created(operation(Operator, "createRace", "POST /races", "Give one task to several agents or models")),
		func(ctx context.Context, in *withBody[api.NewRace]) (api.Race, error) {
			id, err := g.ledger.Race(in.caller(ctx), in.Body, g.fleet.Placer(ctx))
			if err != nil {
				return api.Race{}, err
			}
			return g.raceOf(ctx, &Target{ID: id})
		})

	handle(r, operation(Viewer, "getRace", "GET /sessions/{id}/race", "Describe all attempts of the race that a session is in"), g.raceOf)
}

func (g raceRoutes) raceOf(ctx context.Context, in *Target) (race api.Race, _ error) {
	s, err := g.storedSession(in.ID)
	if err != nil {
		return race, err
	}
	attempts, err := ledger.Attempts(g.store, s)
	if err == nil {
		err = g.checks.refresh(ctx, attempts)
	}
	for _, attempt := range attempts {
		race.Sessions = append(race.Sessions, attempt.Session)
	}
	return race, err
}
