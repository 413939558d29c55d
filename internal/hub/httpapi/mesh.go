package httpapi

import (
	"cmp"
	"context"
	"math"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/mesh"
)

// meshRoutes are how people read the mesh and write to it.
type meshRoutes struct {
	loader
	ledger ledger.Mesh
}

// maxMessagePage keeps a page of the longest messages to a few MiB.
const maxMessagePage = 100

func (g meshRoutes) register(r *router) {
	handle(r, operation(Viewer, "listMembers", "GET /mesh/members", "List the members of the mesh, by space and name"),
		func(_ context.Context, in *struct {
			Paged
			Space string `query:"space" maxLength:"64" doc:"Default: all."`
		},
		) (api.Page[api.Member], error) {
			members, err := g.store.Members(mesh.Tidy(in.Space))
			at := min(in.After, int64(len(members)))
			return page(members[at:], in.Limit, func(s *store.Session) (api.Member, int64) {
				at++
				return ledger.MemberOf(s), at
			}), err
		})

	handle(r, operation(Viewer, "listMessages", "GET /mesh/messages", "List a space's messages, newest first, with their deliveries"),
		func(_ context.Context, in *struct {
			Paged
			Space string `query:"space" maxLength:"64" doc:"Default: the space called default."`
			To    string `query:"to" maxLength:"200" doc:"Only those to this name, #channel or @role."`
			Dead  bool   `query:"dead" doc:"Only those with a dead letter."`
		},
		) (api.Page[api.Message], error) {
			limit := min(in.Limit, maxMessagePage)
			rows, err := g.store.Messages(mesh.Space(in.Space), mesh.Tidy(in.To), in.Dead, cmp.Or(in.After, math.MaxInt64), limit+1)
			p := page(rows, limit, func(m *store.Message) (api.Message, int64) {
				whole, failed := ledger.WithDeliveries(g.store, m)
				err = cmp.Or(err, failed)
				return whole, m.Num
			})
			return p, err
		})

	handle(r, created(operation(Operator, "sendMessage", "POST /mesh/messages", "Send a message to a member, a channel or a role")),
		func(ctx context.Context, in *withBody[api.NewMessage]) (api.Message, error) {
			return g.message(g.ledger.Tell(in.caller(ctx), in.Body))
		})
}
