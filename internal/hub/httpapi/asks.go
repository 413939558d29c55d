package httpapi

import (
	"context"
	"strconv"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/store"
)

// askRoutes list and answer asks.
type askRoutes struct {
	loader
	ledger ledger.Asks
}

func (g askRoutes) register(r *router) {
	handle(r, alsoForCI(operation(Viewer, "listAsks", "GET /asks", "List asks, longest wait first")),
		func(ctx context.Context, in *struct {
			Paged
			Session string       `query:"session"`
			State   api.AskState `query:"state" default:"open" enum:"open,answered,delivered,withdrawn,expired,uncertain,all"`
		},
		) (_ api.Page[api.Ask], err error) {
			if in.Session, err = g.filter(ctx, in.Session); err != nil {
				return api.Page[api.Ask]{}, err
			}
			if in.State == "all" {
				in.State = ""
			}
			rows, more, err := g.store.AskPage(in.Session, in.State, in.After, in.Limit)
			p := page(rows, in.Limit, func(a *store.Ask) (api.Ask, int64) { return a.Ask, a.Num })
			if more {
				p.Next = strconv.FormatInt(rows[len(rows)-1].Num, 10)
			}
			return p, err
		})

	handle(r, operation(Viewer, "getAsk", "GET /asks/{id}", "Describe an ask"),
		func(_ context.Context, in *Target) (api.Ask, error) {
			return g.ask(ledger.Resolve(g.store, store.KindAsk, in.ID))
		})

	handle(r, operation(Operator, "answerAsk", "POST /asks/{id}/answer", "Answer an ask; the first valid answer wins"),
		func(ctx context.Context, in *actionWith[api.Answer]) (api.Ask, error) {
			id, err := ledger.Resolve(g.store, store.KindAsk, in.ID)
			if err != nil {
				return api.Ask{}, err
			}
			return g.ask(g.ledger.Answer(in.caller(ctx), id, in.Body))
		})
}

// filter returns the id of the session whose asks are wanted, or "" for all.
func (g askRoutes) filter(ctx context.Context, prefix string) (string, error) {
	switch {
	case !isCI(ctx):
		return g.sessionFilter(prefix)
	case prefix == "":
		return "", ledger.NotForCI("list the asks of all sessions")
	}
	return ledger.OwnSession(g.store, tokenOf(ctx), prefix)
}
