package hub

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/hub/ledger"
)

const cookieLife = 400 * 24 * time.Hour // the most that browsers grant

func (r router) signInRoutes() {
	handle(r, created(operation("createInvite", "POST /invites", "Mint a link with which one device may sign in")),
		func(ctx context.Context, in *withBody[*api.NewInvite]) (api.Invite, error) {
			invite, err := r.ledger.CreateInvite(in.caller(ctx), *cmp.Or(in.Body, &api.NewInvite{}))
			invite.URL = r.URL + "/#/signin/" + invite.Code
			return invite, err
		})

	handle(r, created(operation("logIn", "POST /login", "Spend an invite on a token, which is returned with its secret")),
		func(_ context.Context, in *struct{ Body api.SignIn }) (api.Token, error) {
			return r.ledger.SignIn(in.Body, api.TokenLogin, "")
		})

	signIn := r.withCookie(created(operation("signIn", "POST /signin", "Spend an invite on a token, which comes as a cookie and a page key")))
	handle(r, signIn, func(ctx context.Context, in *struct{ Body api.SignIn }) (api.Token, error) {
		jar := jarOf(ctx)
		token, err := r.ledger.SignIn(in.Body, api.TokenDevice, jar.secret)
		if err != nil {
			return api.Token{}, err
		}
		jar.set(token.Secret)
		_, token.PageKey = ledger.SplitDeviceSecret(token.Secret)
		token.Secret = ""
		return token, nil
	})

	handleEmpty(r, r.withCookie(operation("signOut", "POST /signout", "Revoke the caller's token and clear its cookie")),
		func(ctx context.Context, _ *struct{}) error {
			err := r.ledger.RevokeToken(ledger.Caller{Token: tokenOf(ctx)}, tokenOf(ctx).ID)
			if err == nil {
				jarOf(ctx).set("")
			}
			return err
		})
}

// cookieName differs from hub to hub, since the hubs on one machine's ports share their cookies.
func (h *Hub) cookieName() string { return "reins_" + ids.From(h.pushKeys.Public) }

// deviceSecret returns the secret that a browser presents, or "" if it lacks either half.
func (h *Hub) deviceSecret(r *http.Request) string {
	cookie, err := r.Cookie(h.cookieName())
	if key := pageKey(r); err == nil && key != "" {
		return ledger.DeviceSecret(cookie.Value, key)
	}
	return ""
}

// pageKey also looks among a WebSocket's subprotocols, the only header that a page can set on one.
func pageKey(r *http.Request) string {
	for protocol := range strings.SplitSeq(r.Header.Get("Sec-WebSocket-Protocol"), ",") {
		if key, ok := strings.CutPrefix(strings.TrimSpace(protocol), "page-key."); ok {
			return key
		}
	}
	return r.Header.Get(api.HeaderPageKey)
}

// jar is a browser's token, as a request presents it.
type jar struct {
	secret string
	set    func(secret string) // puts its first half in the cookie; an empty one clears that
}

type jarKey struct{}

func jarOf(ctx context.Context) jar { return ctx.Value(jarKey{}).(jar) }

// withCookie gives a route a [jar]. The route must lie directly under the
// prefix: the cookie names no path, so that the browser scopes it to the
// route's folder, wherever a proxy has put that.
func (h *Hub) withCookie(op huma.Operation) huma.Operation {
	op.Middlewares = huma.Middlewares{func(ctx huma.Context, next func(huma.Context)) {
		r, w := humago.Unwrap(ctx)
		next(huma.WithValue(ctx, jarKey{}, jar{secret: h.deviceSecret(r), set: func(secret string) {
			value, _ := ledger.SplitDeviceSecret(secret)
			cookie := &http.Cookie{Name: h.cookieName(), Value: value, MaxAge: -1, HttpOnly: true, Secure: h.secure(r), SameSite: http.SameSiteStrictMode}
			if secret != "" {
				cookie.MaxAge = int(cookieLife.Seconds())
			}
			w.Header().Set("Cache-Control", "no-store")
			http.SetCookie(w, cookie)
		}}))
	}}
	return op
}
