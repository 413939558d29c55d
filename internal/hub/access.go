package hub

import (
	"fmt"
	"net/http"

	"github.com/reins/reins/api"
)

// Access is who may call a route: the least role, or one of the callers that are no user.
type Access string

const (
	Anyone   Access = "anyone"
	WithCode Access = "code" // anyone, but wrong guesses are limited; the route checks the code
	Hosts    Access = "host"
	Viewer          = Access(api.RoleViewer)
	Operator        = Access(api.RoleOperator)
	Admin           = Access(api.RoleAdmin)
)

// Routes is the one table of who may call what. A route that is not in it cannot be registered.
//
// A viewer reads what the hub has stored of sessions, and looks after their own device. Whatever
// changes a session, or reads a host's disk or runs a program there, is an operator's. Whatever
// binds other people, or reads or erases the audit, is an admin's.
func Routes() map[Access][]string {
	return map[Access][]string{
		Anyone: {
			"/", // the app's files
			"GET /healthz",
			"GET /readyz",
			"GET /api/v1/openapi.json",
		},
		WithCode: {
			"POST /api/v1/login",
			"POST /api/periscope/pair",
			"POST /api/v1/signin",
		},
		Hosts: {
			"GET /api/v1/link",
			"GET /api/v1/link/self",
			"POST /api/v1/link/decisions",
			"POST /api/v1/link/mesh",
			"POST /api/v1/link/mesh/{run}",
			"GET /api/v1/link/blobs/{run}/{blob}",
			"PUT /api/v1/link/blobs/{run}/{blob}",
			"POST /api/v1/link/bulk/{delivery}",
		},
		Viewer: {
			"/api/v1/",                  // says that there is no such route
			"GET /api/v1/alert-targets", // their own
			"GET /api/v1/asks",
			"GET /api/v1/asks/{id}",
			"GET /api/v1/blobs/{id}",
			"GET /api/v1/events",
			"GET /api/v1/grants",
			"GET /api/v1/hosts",
			"GET /api/v1/info",
			"GET /api/v1/interactions",
			"GET /api/v1/interactions/{id}",
			"GET /api/v1/mesh/members",
			"GET /api/v1/mesh/messages",
			"GET /api/v1/policy",
			"GET /api/v1/push",
			"PUT /api/v1/push",
			"DELETE /api/v1/push",
			"POST /api/v1/push/test",
			"GET /api/v1/relay", // to watch; whatever steers through it checks for an operator
			"GET /api/v1/search",
			"GET /api/v1/sessions",
			"GET /api/v1/sessions/{id}",
			"GET /api/v1/sessions/{id}/events",
			"GET /api/v1/sessions/{id}/prompts",
			"POST /api/v1/signout",
			"GET /api/v1/tokens",         // their own
			"DELETE /api/v1/tokens/{id}", // their own
			"GET /api/v1/usage",
			"GET /metrics",
		},
		Operator: {
			"POST /api/v1/asks/{id}/answer",
			"POST /api/v1/blobs",
			"DELETE /api/v1/grants/{id}", // which only tightens
			"POST /api/v1/interactions/{id}/respond",
			"POST /api/v1/invites", // their own
			"POST /api/v1/mesh/messages",
			"GET /api/v1/models",
			"POST /api/v1/policy/check",
			"POST /api/v1/sessions",
			"PATCH /api/v1/sessions/{id}",
			"POST /api/v1/sessions/{id}/cancel",
			"GET /api/v1/sessions/{id}/diff",
			"GET /api/v1/sessions/{id}/file",
			"GET /api/v1/sessions/{id}/folder",
			"POST /api/v1/sessions/{id}/fork",
			"GET /api/v1/sessions/{id}/patch",
			"POST /api/v1/sessions/{id}/prompts",
			"POST /api/v1/sessions/{id}/resume",
			"POST /api/v1/sessions/{id}/steer",
			"POST /api/v1/sessions/{id}/stop",
			"POST /api/v1/tokens",
			"GET /api/v1/transcripts",
			"POST /api/v1/transcripts/{id}/import",
			"GET /api/v1/worktrees",
			"POST /api/v1/worktrees/release",
		},
		Admin: {
			"POST /api/v1/alert-targets/{id}/test",
			"GET /api/v1/audit",
			"GET /api/v1/audit/export",
			"GET /api/v1/audit/verify",
			"POST /api/v1/hosts/{id}/admit",
			"POST /api/v1/hosts/{id}/configure",
			"POST /api/v1/hosts/{id}/revoke",
			"POST /api/v1/pair-codes",
			"PUT /api/v1/policy",
			"POST /api/v1/policy/replay",
			"DELETE /api/v1/sessions/{id}",
			"GET /api/v1/users",
			"PATCH /api/v1/users/{name}",
			"DELETE /api/v1/users/{name}",
		},
	}
}

// guardedMux is the hub's only mux. It puts every handler behind the check that [Routes] names for it.
type guardedMux struct {
	hub    *Hub
	mux    http.ServeMux
	access map[string]Access
}

func (h *Hub) newMux() *guardedMux {
	g := &guardedMux{hub: h, access: map[string]Access{}}
	for access, patterns := range Routes() {
		for _, pattern := range patterns {
			if g.access[pattern] != "" {
				panic(fmt.Sprintf("%q is in hub.Routes twice", pattern))
			}
			g.access[pattern] = access
		}
	}
	return g
}

func (g *guardedMux) ServeHTTP(w http.ResponseWriter, r *http.Request) { g.mux.ServeHTTP(w, r) }

func (g *guardedMux) Handle(pattern string, handler http.Handler) {
	switch access := g.access[pattern]; access {
	case Anyone:
	case WithCode:
		handler = g.hub.limitGuesses(handler)
	case Hosts:
		handler = g.hub.needHost(handler)
	case Viewer, Operator, Admin:
		handler = g.hub.needRole(api.Role(access), g.hub.withinQuota(pattern, handler))
	default:
		panic(fmt.Sprintf("add %q to hub.Routes, under whoever may call it", pattern))
	}
	g.mux.Handle(pattern, g.hub.observe(pattern, handler))
}

func (g *guardedMux) HandleFunc(pattern string, handler func(http.ResponseWriter, *http.Request)) {
	g.Handle(pattern, http.HandlerFunc(handler))
}
