package hub

import (
	"context"
	"strconv"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/store"
)

func (r router) askRoutes() {
	handle(r, operation("listAsks", "GET /asks", "List asks, longest wait first"),
		func(_ context.Context, in *struct {
			Paged
			Session string       `query:"session"`
			State   api.AskState `query:"state" default:"open" enum:"open,answered,delivered,withdrawn,expired,uncertain,all"`
		},
		) (_ api.Page[api.Ask], err error) {
			if in.Session != "" {
				if in.Session, err = r.sessionID(in.Session); err != nil {
					return api.Page[api.Ask]{}, err
				}
			}
			if in.State == "all" {
				in.State = ""
			}
			rows, more, err := r.store.AskPage(in.Session, in.State, in.After, in.Limit)
			p := page(rows, in.Limit, func(a *store.Ask) (api.Ask, int64) { return a.Ask, a.Num })
			if more {
				p.Next = strconv.FormatInt(rows[len(rows)-1].Num, 10)
			}
			return p, err
		})

	handle(r, operation("getAsk", "GET /asks/{id}", "Describe an ask"),
		func(_ context.Context, in *Target) (api.Ask, error) {
			return r.ask(ledger.Resolve(r.store.Reader, store.KindAsk, in.ID))
		})

	handle(r, operation("answerAsk", "POST /asks/{id}/answer", "Answer an ask; the first valid answer wins"),
		func(ctx context.Context, in *actionWith[api.Answer]) (api.Ask, error) {
			id, err := ledger.Resolve(r.store.Reader, store.KindAsk, in.ID)
			if err != nil {
				return api.Ask{}, err
			}
			return r.ask(r.ledger.Answer(in.caller(ctx), id, in.Body))
		})
}

// ask loads the ask that an earlier step named, unless that step failed.
func (h *Hub) ask(id string, err error) (api.Ask, error) {
	if err != nil {
		return api.Ask{}, err
	}
	a, err := h.store.Ask(id)
	if err != nil {
		return api.Ask{}, err
	}
	return a.Ask, nil
}
