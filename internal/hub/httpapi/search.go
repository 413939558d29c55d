package httpapi

import (
	"cmp"
	"context"
	"math"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/search"
)

// searchRoutes search the index.
type searchRoutes struct {
	loader
	index *search.Index
}

func (g searchRoutes) register(r *router) {
	handle(r, operation(Viewer, "search", "GET /search", "Search titles and logs, newest first"),
		func(ctx context.Context, in *struct {
			Paged
			Query   string `query:"q" required:"true" maxLength:"1000" doc:"Words, each of which must start one in the title or event, and phrases in double quotes."`
			Session string `query:"session"`
		},
		) (_ api.Page[api.Hit], err error) {
			if in.Session, err = g.sessionFilter(in.Session); err != nil {
				return api.Page[api.Hit]{}, err
			}
			return g.index.Search(ctx, in.Query, in.Session, cmp.Or(in.After, math.MaxInt64), in.Limit)
		})
}
