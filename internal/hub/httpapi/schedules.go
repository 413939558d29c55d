package httpapi

import (
	"context"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/fleet"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/store"
)

// scheduleRoutes list, make, pause, run and remove schedules.
type scheduleRoutes struct {
	loader
	ledger ledger.Schedules
	fleet  *fleet.Fleet
}

// ScheduleAction is a write to one. It is exported because huma reads no other embedded struct.
type ScheduleAction struct {
	Name string `path:"name"`
	Keyed
}

func (g scheduleRoutes) register(r *router) {
	handle(r, operation(Viewer, "listSchedules", "GET /schedules", "List schedules, oldest first"),
		func(_ context.Context, in *Paged) (api.Page[api.Schedule], error) {
			rows, err := g.store.Schedules(in.After, in.Limit+1)
			return page(rows, in.Limit, func(s *store.Schedule) (api.Schedule, int64) { return s.Schedule, s.Num }), err
		})

	handle(r, created(operation(Operator, "createSchedule", "POST /schedules", "Have a session started at set times")),
		func(ctx context.Context, in *withBody[api.NewSchedule]) (api.Schedule, error) {
			return g.schedule(g.ledger.Create(in.caller(ctx), in.Body, g.fleet.Placer(ctx)))
		})

	handle(r, operation(Operator, "updateSchedule", "PATCH /schedules/{name}", "Pause a schedule, or end its pause"),
		func(ctx context.Context, in *struct {
			ScheduleAction
			Body api.ScheduleUpdate
		},
		) (api.Schedule, error) {
			return g.schedule(g.ledger.Update(in.caller(ctx), in.Name, in.Body))
		})

	handle(r, created(operation(Operator, "runSchedule", "POST /schedules/{name}/run", "Start a schedule's task now")),
		func(ctx context.Context, in *ScheduleAction) (api.Session, error) {
			return g.session(g.ledger.Run(in.caller(ctx), in.Name, g.fleet.Placer(ctx)))
		})

	handleEmpty(r, operation(Operator, "removeSchedule", "DELETE /schedules/{name}", "Delete a schedule"),
		func(ctx context.Context, in *ScheduleAction) error { return g.ledger.Remove(in.caller(ctx), in.Name) })
}

// schedule loads the one that an earlier step named, unless that step failed.
func (g scheduleRoutes) schedule(name string, err error) (api.Schedule, error) {
	if err != nil {
		return api.Schedule{}, err
	}
	s, err := g.store.Schedule(name)
	if err != nil {
		return api.Schedule{}, err
	}
	return s.Schedule, nil
}
