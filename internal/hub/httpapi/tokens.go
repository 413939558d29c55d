package httpapi

import (
	"context"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/store"
)

// tokenRoutes list, make and revoke tokens. All but an admin see and revoke only their own.
type tokenRoutes struct {
	store  store.Reader
	ledger ledger.People
}

func (g tokenRoutes) register(r *router) {
	handle(r, operation(Viewer, "listTokens", "GET /tokens", "List your tokens, or as an admin everybody's, without their secrets"),
		func(ctx context.Context, in *Paged) (api.Page[api.Token], error) {
			user := tokenOf(ctx).User
			if tokenOf(ctx).Role.Can(api.RoleAdmin) {
				user = ""
			}
			rows, err := g.store.Tokens(user, in.After, in.Limit+1)
			return page(rows, in.Limit, func(t *store.Token) (api.Token, int64) { return t.Token, t.Num }), err
		})

	handle(r, created(operation(Operator, "createToken", "POST /tokens", "Make a token")),
		func(ctx context.Context, in *withBody[api.NewToken]) (api.Token, error) {
			return g.ledger.CreateToken(in.caller(ctx), in.Body)
		})

	handleEmpty(r, operation(Viewer, "revokeToken", "DELETE /tokens/{id}", "Revoke a token and end its streams"),
		func(ctx context.Context, in *action) error {
			return remove(g.store, in.caller(ctx), store.KindToken, in.ID, g.ledger.RevokeToken)
		})
}
