package httpapi

import (
	"context"
	"fmt"
	"net/http"
	"reflect"
	"strconv"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/reins/reins/internal/hub/trouble"
)

// router is the hub's only mux. It serves nothing that was not declared to it, and all else behind its guard.
type router struct {
	mux      http.ServeMux
	api      huma.API
	guard    *guard
	trouble  *trouble.Monitor
	declared map[string]*route // by pattern
}

var configureHuma = sync.OnceFunc(func() {
	huma.DefaultArrayNullable = false
	huma.NewError = requestProblem
})

func newRouter(trouble *trouble.Monitor, guard *guard) *router {
	configureHuma()
	config := huma.DefaultConfig("reins", "1")
	config.Info.Description = "Run and steer coding agents. Members and values are only ever added: tolerate those you do not know."
	config.OpenAPIPath, config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", "", nil
	config.Components.Schemas = huma.NewMapRegistry("#/components/schemas/", schemaName)
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	config.Security = []map[string][]string{{"token": {}}}
	r := &router{guard: guard, trouble: trouble, declared: map[string]*route{}}
	r.api = humago.New(r, config)
	return r
}

func (r *router) declare(op route) {
	if r.declared[op.pattern] != nil {
		panic(fmt.Sprintf("%q is declared twice", op.pattern))
	}
	r.declared[op.pattern] = &op
}

// HandleFunc is how every handler reaches the mux, those that huma registers too.
func (r *router) HandleFunc(pattern string, handler func(http.ResponseWriter, *http.Request)) {
	op := r.declared[pattern]
	if op == nil {
		panic(fmt.Sprintf("%q is not declared, so nothing says who may call it", pattern))
	}
	r.mux.Handle(pattern, r.guard.traffic.observe(op, r.adapt(r.guard.check(op, handler))))
}

func (r *router) ServeHTTP(w http.ResponseWriter, req *http.Request) { r.mux.ServeHTTP(w, req) }

// handler returns an error only before it has written anything.
type handler = func(http.ResponseWriter, *http.Request) error

// adapt sends a handler's error as a problem.
func (r *router) adapt(fn handler) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		if err := fn(w, req); err != nil {
			p := r.explain(err)
			if p.Status == http.StatusUnauthorized {
				w.Header().Set("WWW-Authenticate", "Bearer")
			}
			writeJSON(w, p.Status, problemType, p)
		}
	}
}

func (r *router) explain(err error) *Problem { return (*Problem)(r.trouble.Explain(err)) }

// register adds a route whose input huma reads and checks. Its body refuses unknown members, unless it is lenient.
func register[In, Out any](r *router, op route, fn func(context.Context, *In) (*Out, error)) {
	r.declare(op)
	huma.Register(r.api, op.Operation, func(ctx context.Context, in *In) (*Out, error) {
		out, err := fn(ctx, in)
		if err != nil {
			return nil, r.explain(err)
		}
		return out, nil
	})
	if op.lenientBody {
		body, _ := reflect.TypeFor[In]().FieldByName("Body")
		schemas := schemaSet{}
		schemas.add(r.api.OpenAPI().Components.Schemas, r.schemaOf(body.Type))
		schemas.allowUnknown()
	}
}

type reply[T any] struct{ Body T }

// handle adds a route that answers with JSON.
func handle[In, Out any](r *router, op route, fn func(context.Context, *In) (Out, error)) {
	register(r, op, func(ctx context.Context, in *In) (*reply[Out], error) {
		out, err := fn(ctx, in)
		return &reply[Out]{out}, err
	})
}

// handleEmpty adds a route that answers with no content.
func handleEmpty[In any](r *router, op route, fn func(context.Context, *In) error) {
	register(r, op, func(ctx context.Context, in *In) (*struct{}, error) { return nil, fn(ctx, in) })
}

// handleRaw adds a route of the API whose bodies are not JSON.
func (r *router) handleRaw(op route, status int, content map[string]*huma.MediaType, fn handler) {
	op.Responses = map[string]*huma.Response{strconv.Itoa(status): {Description: http.StatusText(status), Content: content}}
	r.api.OpenAPI().AddOperation(&op.Operation)
	r.serve(op, fn)
}

// serve adds a route without describing it.
func (r *router) serve(op route, fn handler) {
	r.declare(op)
	r.HandleFunc(op.pattern, r.adapt(fn))
}

func (r *router) schema(v any) *huma.Schema { return r.schemaOf(reflect.TypeOf(v)) }

func (r *router) schemaOf(t reflect.Type) *huma.Schema {
	return r.api.OpenAPI().Components.Schemas.Schema(t, true, "")
}
