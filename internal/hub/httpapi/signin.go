package httpapi

import (
	"cmp"
	"context"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/auth"
	"github.com/reins/reins/internal/hub/ledger"
)

// signInRoutes make invites and spend them.
type signInRoutes struct {
	ledger  ledger.People
	cookies auth.Cookies
	url     string
}

func (g signInRoutes) register(r *router) {
	handle(r, created(operation(Operator, "createInvite", "POST /invites", "Mint a link with which one device may sign in")),
		func(ctx context.Context, in *withBody[*api.NewInvite]) (api.Invite, error) {
			invite, err := g.ledger.CreateInvite(in.caller(ctx), *cmp.Or(in.Body, &api.NewInvite{}))
			invite.URL = g.url + "/#/signin/" + invite.Code
			return invite, err
		})

	handle(r, created(operation(WithCode, "logIn", "POST /login", "Spend an invite on a token, which is returned with its secret")),
		func(_ context.Context, in *struct{ Body api.SignIn }) (api.Token, error) {
			return g.ledger.SignIn(in.Body, api.TokenLogin, "")
		})

	signIn := withCookie(g.cookies,
		created(operation(WithCode, "signIn", "POST /signin", "Spend an invite on a token, which comes as a cookie and a page key")))
	handle(r, signIn, func(ctx context.Context, in *struct{ Body api.SignIn }) (api.Token, error) {
		jar := jarOf(ctx)
		token, err := g.ledger.SignIn(in.Body, api.TokenDevice, jar.secret)
		if err != nil {
			return api.Token{}, err
		}
		jar.set(token.Secret)
		_, token.PageKey = ledger.SplitDeviceSecret(token.Secret)
		token.Secret = ""
		return token, nil
	})

	handleEmpty(r, withCookie(g.cookies, operation(Viewer, "signOut", "POST /signout", "Revoke the caller's token and clear its cookie")),
		func(ctx context.Context, _ *struct{}) error {
			err := g.ledger.RevokeToken(ledger.Caller{Token: tokenOf(ctx)}, tokenOf(ctx).ID)
			if err == nil {
				jarOf(ctx).set("")
			}
			return err
		})
}

// jar is a browser's token, as a request presents it.
type jar struct {
	secret string
	set    func(secret string) // puts its first half in the cookie; an empty one clears that
}

type jarKey struct{}

func jarOf(ctx context.Context) jar { return ctx.Value(jarKey{}).(jar) }

// withCookie gives a route a [jar]. The route must lie directly under [Prefix], as the browser scopes the cookie to the route's folder.
func withCookie(cookies auth.Cookies, op route) route {
	op.Middlewares = huma.Middlewares{func(ctx huma.Context, next func(huma.Context)) {
		r, w := humago.Unwrap(ctx)
		next(huma.WithValue(ctx, jarKey{}, jar{secret: cookies.Secret(r), set: func(secret string) { cookies.Set(w, r, secret) }}))
	}}
	return op
}
