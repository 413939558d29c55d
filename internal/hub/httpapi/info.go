package httpapi

import (
	"context"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/build"
	"github.com/reins/reins/internal/hub/auth"
	"github.com/reins/reins/internal/hub/trouble"
)

// infoRoutes describe the hub and the caller.
type infoRoutes struct {
	cookies auth.Cookies
	trouble *trouble.Monitor
	hub     api.Info // the members that never change
}

func (g infoRoutes) register(r *router) {
	handle(r, withCookie(g.cookies, alsoForCI(operation(Viewer, "getInfo", "GET /info", "Describe the hub and the caller"))),
		func(ctx context.Context, _ *struct{}) (api.Info, error) {
			token := tokenOf(ctx)
			if jar := jarOf(ctx); token.Kind == api.TokenDevice && jar.secret != "" {
				jar.set(jar.secret) // a device in use never expires
			}
			info := g.hub
			info.Version, info.Trouble = build.Version(), g.trouble.Current()
			info.User, info.Role, info.Token = token.User, token.Role, token.ID
			return info, nil
		})
}
