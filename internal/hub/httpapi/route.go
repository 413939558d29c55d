package httpapi

import (
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/reins/reins/api"
)

// Prefix starts the path of every route of the API.
const Prefix = "/api/v1"

// Access is who may call a route: the least role, or one of the callers that are no user.
//
// A viewer reads what the hub has stored of sessions, and looks after their own device. Whatever
// changes a session, or reads a host's disk or runs a program there, is an operator's. Whatever
// binds other people, or reads or erases the audit, is an admin's.
type Access string

const (
	Anyone   Access = "anyone"
	WithCode Access = "code" // anyone, but wrong guesses are limited; the route checks the code
	Hosts    Access = "host"
	Viewer          = Access(api.RoleViewer)
	Operator        = Access(api.RoleOperator)
	Admin           = Access(api.RoleAdmin)
)

// route is the declaration of one: all that the router must know of it but its handler.
type route struct {
	huma.Operation // empty if the OpenAPI document leaves the route out
	pattern        string
	access         Access
	ci             bool // see [alsoForCI]

	held         heldKind // if a request may stay open without end
	onlyAsStream bool     // and only one that accepts an event stream does
	binaryBody   bool     // the body is no JSON, so the limits on JSON do not apply
	lenientBody  bool     // the body may have members that its type does not name
}

// operation declares a route of the API, given as "METHOD /path" below [Prefix].
func operation(access Access, id, methodAndPath, summary string) route {
	method, path, _ := strings.Cut(methodAndPath, " ")
	op := huma.Operation{
		OperationID: id, Method: method, Path: Prefix + path, Summary: summary,
		MaxBodyBytes: api.MaxRequestBytes, BodyReadTimeout: 5 * time.Minute,
		Extensions: map[string]any{"x-access": access},
	}
	if access == WithCode {
		op.Security = []map[string][]string{{}}
	}
	return route{Operation: op, pattern: method + " " + op.Path, access: access}
}

// unlisted declares a route that the OpenAPI document leaves out, by its whole pattern.
func unlisted(access Access, pattern string) route { return route{pattern: pattern, access: access} }

func created(op route) route {
	op.DefaultStatus = http.StatusCreated
	return op
}

func heldOpen(kind heldKind, op route) route {
	op.held = kind
	return op
}

// heldKind is what a request is held open for. It is a label of the metrics.
type heldKind string

const (
	heldEvents heldKind = "events"
	heldAgent  heldKind = "agent" // a tool call that waits for a person or for another agent
	heldLink   heldKind = "link"
	heldRelay  heldKind = "relay"
)

// heldFor is empty for a request that ends by itself.
func (op *route) heldFor(r *http.Request) heldKind {
	if op.onlyAsStream && !wantsStream(r) {
		return ""
	}
	return op.held
}
