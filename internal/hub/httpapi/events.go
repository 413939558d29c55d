package httpapi

import (
	"cmp"
	"context"
	"math"
	"net/http"
	"slices"
	"strconv"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/live"
	"github.com/reins/reins/internal/hub/store"
)

// eventRoutes read and follow a session's log, and follow the changes to all sessions.
type eventRoutes struct {
	loader
	feed    *live.Feed
	deltas  *live.Deltas
	streams streams
}

type eventQuery struct {
	Target
	Paged
	Last   int   `query:"last" minimum:"0" maximum:"1000" doc:"The final so many, in place of the first after 'after'."`
	Before int64 `query:"before" minimum:"0" doc:"With 'last': those before this seq."`
	Native bool  `query:"native" doc:"Include the agent's own lines."`
}

func (g eventRoutes) register(r *router) {
	op := alsoForCI(operation(Viewer, "listEvents", "GET /sessions/{id}/events", "Read or follow a session's log"))
	op.Description = "With `Accept: text/event-stream` this streams from `after` or `Last-Event-ID`. Unnamed messages are events, with the id " +
		"`<session>/<seq>`. `delta` is text as it is written. `session` follows the events that it includes. `removed` ends the stream. " +
		"`ping` comes every 15 s."
	op.held, op.onlyAsStream = heldEvents, true
	op.Middlewares = huma.Middlewares{func(ctx huma.Context, next func(huma.Context)) {
		if req, w := humago.Unwrap(ctx); wantsStream(req) {
			r.adapt(g.followSession)(w, req)
		} else {
			next(ctx)
		}
	}}
	handle(r, op, g.listEvents)
	wait := &huma.Param{
		Name: "wait", In: "query", Schema: &huma.Schema{Type: "integer", Minimum: new(0.0), Maximum: new(float64(maxWaitSeconds))},
		Description: "For proxies that buffer: end the stream as soon as it holds news, or after this many seconds.",
	}
	described := r.api.OpenAPI().Paths[op.Path].Get
	described.Parameters = append(described.Parameters, wait)
	described.Responses["200"].Content[eventStream] = &huma.MediaType{
		Schema: &huma.Schema{AnyOf: []*huma.Schema{r.schema(api.Event{}), r.schema(api.Delta{}), r.schema(api.Session{})}},
	}

	feed := alsoForCI(operation(Viewer, "watch", "GET /events", "Follow changes to all sessions, asks and hosts"))
	feed.Parameters = []*huma.Param{{
		Name: "after", In: "query", Schema: &huma.Schema{Type: "string"},
		Description: "A change's cursor; Last-Event-ID does too. Without one the stream starts now: list things once 'ready' has come.",
	}, wait}
	r.handleRaw(heldOpen(heldEvents, feed), http.StatusOK, map[string]*huma.MediaType{eventStream: {Schema: r.schema(api.Change{})}},
		g.followAll)
}

func (g eventRoutes) listEvents(_ context.Context, in *eventQuery) (api.Page[api.Event], error) {
	p := api.Page[api.Event]{Items: []api.Event{}}
	id, err := g.sessionID(in.ID)
	if err != nil {
		return p, err
	}
	var (
		rows []store.Event
		more bool
	)
	if in.Last > 0 {
		rows, err = g.store.EventsBefore(id, cmp.Or(in.Before, math.MaxInt64), in.Last, in.Native)
		slices.Reverse(rows)
	} else {
		rows, more, err = g.store.Events(id, in.After, in.Limit, in.Native)
	}
	if err != nil {
		return p, err
	}
	for _, row := range rows {
		ev, err := row.Decode()
		if err != nil {
			return p, err
		}
		p.Items = append(p.Items, ev)
	}
	if more {
		p.Next = strconv.FormatInt(rows[len(rows)-1].Seq, 10)
	}
	return p, nil
}
