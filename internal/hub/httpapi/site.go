package httpapi

import (
	"net/http"
	"sync"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/static"
	"github.com/reins/reins/web"
)

// siteRoutes are the app's files, the API's description, and the answer to a path that is neither.
type siteRoutes struct{}

func (siteRoutes) register(r *router) {
	r.serve(unlisted(Anyone, "/"), infallible(&static.Server{Files: web.Files, Root: "dist"}))

	document := sync.OnceValues(OpenAPI)
	r.serve(unlisted(Anyone, "GET "+Prefix+"/openapi.json"), func(w http.ResponseWriter, _ *http.Request) error {
		data, err := document()
		if err == nil {
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write(data)
		}
		return err
	})

	r.serve(unlisted(Viewer, Prefix+"/"), func(_ http.ResponseWriter, req *http.Request) error {
		return problem.New(api.CodeNotFound,
			"There is no route %s %s. %s/openapi.json lists them.", req.Method, text.Line(req.URL.Path, 100), Prefix)
	})
}
