package hub

import (
	"context"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/static"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/web"
)

const prefix = "/api/v1"

// router gathers the routes of the API, and their description.
type router struct {
	*Hub
	mux *guardedMux
	api huma.API
}

var configureHuma = sync.OnceFunc(func() {
	huma.DefaultArrayNullable = false
	huma.NewError = requestProblem
})

func (h *Hub) router() router {
	configureHuma()
	config := huma.DefaultConfig("reins", "1")
	config.Info.Description = "Run and steer coding agents. Members and values are only ever added: tolerate those you do not know."
	config.OpenAPIPath, config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", "", nil
	config.Components.Schemas = huma.NewMapRegistry("#/components/schemas/", schemaName)
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	config.Security = []map[string][]string{{"token": {}}}
	r := router{Hub: h, mux: h.newMux()}
	config.OnAddOperation = append(config.OnAddOperation, func(_ *huma.OpenAPI, op *huma.Operation) {
		access := r.mux.access[op.Method+" "+op.Path]
		if op.Extensions = map[string]any{"x-access": access}; access == WithCode {
			op.Security = []map[string][]string{{}}
		}
	})
	r.api = humago.New(r.mux, config)
	r.sessionRoutes()
	r.steerRoute()
	r.relayRoute()
	r.eventRoutes()
	r.askRoutes()
	r.interactionRoutes()
	r.blobRoutes()
	r.hostRoutes()
	r.worktreeRoutes()
	r.reviewRoutes()
	r.transcriptRoutes()
	r.tokenRoutes()
	r.userRoutes()
	r.signInRoutes()
	r.pushRoutes()
	r.searchRoute()
	r.policyRoutes()
	r.auditRoutes()
	r.meshRoutes()
	r.mux.HandleFunc(prefix+"/", h.plain(func(_ http.ResponseWriter, req *http.Request) error {
		return problem.New(api.CodeNotFound, "There is no route %s %s. %s/openapi.json lists them.", req.Method, text.Line(req.URL.Path, 100), prefix)
	}))

	// Every schema starts out refusing unknown members. A push subscription is the browser's own object, which may gain some.
	browsers := schemaSet{}
	browsers.add(config.Components.Schemas, r.schema(api.NewPushSubscription{}))
	browsers.allowUnknown()
	return r
}

func (h *Hub) routes() http.Handler {
	mux := h.router().mux
	document := sync.OnceValues(OpenAPI)
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	mux.HandleFunc("GET /readyz", h.plain(h.ready))
	mux.Handle("GET /metrics", h.metrics.handler())
	mux.HandleFunc("GET "+prefix+"/openapi.json", h.plain(func(w http.ResponseWriter, _ *http.Request) error {
		data, err := document()
		if err == nil {
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write(data)
		}
		return err
	}))
	mux.HandleFunc("POST "+link.PathPair, h.plain(h.pair))
	mux.HandleFunc("GET "+link.PathSocket, h.asHost(h.serveLink))
	mux.HandleFunc("GET "+link.PathSelf, h.asHost(describeSelf))
	mux.HandleFunc("POST "+link.PathDecisions, h.asHost(h.decide))
	mux.HandleFunc("POST "+link.PathMesh, h.asHost(h.checkName))
	mux.HandleFunc("POST "+link.PathMesh+"/{run}", h.asHost(h.useTool))
	mux.HandleFunc("PUT "+link.PathBlobs+"/{run}/{blob}", h.asHost(h.putRunBlob))
	mux.HandleFunc("GET "+link.PathBlobs+"/{run}/{blob}", h.asHost(h.getRunBlob))
	mux.HandleFunc("POST "+link.PathBulk+"/{delivery}", h.asHost(h.receiveBulk))
	mux.Handle("/", &static.Server{Files: web.Files, Root: "dist"})
	return h.front(mux)
}

// operation describes a route given as "METHOD /path".
func operation(id, route, summary string) huma.Operation {
	method, path, _ := strings.Cut(route, " ")
	return huma.Operation{
		OperationID: id, Method: method, Path: prefix + path, Summary: summary,
		MaxBodyBytes: api.MaxRequestBytes, BodyReadTimeout: 5 * time.Minute,
	}
}

func created(op huma.Operation) huma.Operation {
	op.DefaultStatus = http.StatusCreated
	return op
}

type reply[T any] struct{ Body T }

// handle adds a route that answers with JSON.
func handle[In, Out any](r router, op huma.Operation, fn func(context.Context, *In) (Out, error)) {
	huma.Register(r.api, op, func(ctx context.Context, in *In) (*reply[Out], error) {
		out, err := fn(ctx, in)
		if err != nil {
			return nil, r.explain(err)
		}
		return &reply[Out]{out}, nil
	})
}

// handleEmpty adds a route that answers with no content.
func handleEmpty[In any](r router, op huma.Operation, fn func(context.Context, *In) error) {
	huma.Register(r.api, op, func(ctx context.Context, in *In) (*struct{}, error) {
		if err := fn(ctx, in); err != nil {
			return nil, r.explain(err)
		}
		return nil, nil
	})
}

// handleRaw adds a route whose bodies are not JSON.
func (r router) handleRaw(op huma.Operation, status int, content map[string]*huma.MediaType, fn func(http.ResponseWriter, *http.Request) error) {
	op.Responses = map[string]*huma.Response{strconv.Itoa(status): {Description: http.StatusText(status), Content: content}}
	r.api.OpenAPI().AddOperation(&op)
	r.mux.HandleFunc(op.Method+" "+op.Path, r.plain(fn))
}

// The inputs that routes share. They are exported because huma reads no other embedded struct.
type (
	// Target names a row.
	Target struct {
		ID string `path:"id" doc:"An id, or any prefix that only it has."`
	}
	// Keyed is a write that may be repeated.
	Keyed struct {
		Key string `header:"Idempotency-Key" maxLength:"255" doc:"A repeat with the same key does nothing, and returns what the first made."`
	}
	// Paged is a request for a part of a list.
	Paged struct {
		After int64 `query:"after" minimum:"0" doc:"The 'next' of the page before."`
		Limit int   `query:"limit" minimum:"1" maximum:"1000" default:"100"`
	}
)

// page makes a page of rows that were asked for with one more than the limit.
func page[Row, Item any](rows []Row, limit int, split func(Row) (Item, int64)) api.Page[Item] {
	p := api.Page[Item]{Items: make([]Item, 0, len(rows))}
	for i, row := range rows[:min(limit, len(rows))] {
		item, cursor := split(row)
		if p.Items = append(p.Items, item); i == limit-1 && len(rows) > limit {
			p.Next = strconv.FormatInt(cursor, 10)
		}
	}
	return p
}
