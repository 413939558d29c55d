package hub

import (
	"context"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/build"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/store"
)

func (r router) tokenRoutes() {
	handle(r, r.withCookie(operation("getInfo", "GET /info", "Describe the hub and the caller")),
		func(ctx context.Context, _ *struct{}) (api.Info, error) {
			token := tokenOf(ctx)
			if jar := jarOf(ctx); token.Kind == api.TokenDevice && jar.secret != "" {
				jar.set(jar.secret) // a device in use never expires
			}
			return api.Info{
				Version: build.Version(), Generation: r.store.Generation, User: token.User, Role: token.Role, Token: token.ID,
				URL: r.URL, PushKey: r.pushKeys.Public, Trouble: r.trouble(),
			}, nil
		})

	handle(r, operation("listTokens", "GET /tokens", "List your tokens, or as an admin everybody's, without their secrets"),
		func(ctx context.Context, in *Paged) (api.Page[api.Token], error) {
			user := tokenOf(ctx).User
			if tokenOf(ctx).Role.Can(api.RoleAdmin) {
				user = ""
			}
			rows, err := r.store.Tokens(user, in.After, in.Limit+1)
			return page(rows, in.Limit, func(t *store.Token) (api.Token, int64) { return t.Token, t.Num }), err
		})

	handle(r, created(operation("createToken", "POST /tokens", "Make a token")),
		func(ctx context.Context, in *withBody[api.NewToken]) (api.Token, error) {
			return r.ledger.CreateToken(in.caller(ctx), in.Body)
		})

	handleEmpty(r, operation("revokeToken", "DELETE /tokens/{id}", "Revoke a token and end its streams"),
		func(ctx context.Context, in *action) error {
			return r.remove(in.caller(ctx), store.KindToken, in.ID, r.ledger.RevokeToken)
		})
}

// remove resolves an id and deletes its row, unless an earlier request with the same key did.
func (h *Hub) remove(c ledger.Caller, kind store.Kind, prefix string, fn func(ledger.Caller, string) error) error {
	if h.ledger.Deleted(c, kind, prefix) {
		return nil
	}
	id, err := ledger.Resolve(h.store.Reader, kind, prefix)
	if err != nil {
		return err
	}
	return fn(c, id)
}
