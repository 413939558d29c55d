package hub

import (
	"cmp"
	"context"
	"math"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/mesh"
)

// maxMessagePage keeps a page of the longest messages to a few MiB.
const maxMessagePage = 100

func (r router) meshRoutes() {
	handle(r, operation("listMembers", "GET /mesh/members", "List the members of the mesh, by space and name"),
		func(_ context.Context, in *struct {
			Paged
			Space string `query:"space" maxLength:"64" doc:"Default: all."`
		},
		) (api.Page[api.Member], error) {
			members, err := r.store.Members(mesh.Tidy(in.Space))
			at := min(in.After, int64(len(members)))
			return page(members[at:], in.Limit, func(s *store.Session) (api.Member, int64) {
				at++
				return ledger.MemberOf(s), at
			}), err
		})

	handle(r, operation("listMessages", "GET /mesh/messages", "List a space's messages, newest first, with their deliveries"),
		func(_ context.Context, in *struct {
			Paged
			Space string `query:"space" maxLength:"64" doc:"Default: the space called default."`
			To    string `query:"to" maxLength:"200" doc:"Only those to this name, #channel or @role."`
			Dead  bool   `query:"dead" doc:"Only those with a dead letter."`
		},
		) (api.Page[api.Message], error) {
			limit := min(in.Limit, maxMessagePage)
			rows, err := r.store.Messages(mesh.Space(in.Space), mesh.Tidy(in.To), in.Dead, cmp.Or(in.After, math.MaxInt64), limit+1)
			p := page(rows, limit, func(m *store.Message) (api.Message, int64) {
				whole, failed := ledger.WithDeliveries(r.store.Reader, m)
				err = cmp.Or(err, failed)
				return whole, m.Num
			})
			return p, err
		})

	handle(r, created(operation("sendMessage", "POST /mesh/messages", "Send a message to a member, a channel or a role")),
		func(ctx context.Context, in *withBody[api.NewMessage]) (api.Message, error) {
			return r.message(r.ledger.Tell(in.caller(ctx), in.Body))
		})
}

func (h *Hub) message(id string, err error) (api.Message, error) {
	if err != nil {
		return api.Message{}, err
	}
	m, err := h.store.Message(id)
	if err != nil {
		return api.Message{}, err
	}
	return ledger.WithDeliveries(h.store.Reader, m)
}
