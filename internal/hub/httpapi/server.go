// Package httpapi serves the API, the web app and the routes for hosts.
//
// A write that is answered with success is on disk, and will reach its host when that is there. A route is declared with
// its [Access], and is served only behind that check. One that is registered in any other way stops the hub from starting.
package httpapi

import (
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/auth"
	"github.com/reins/reins/internal/hub/fleet"
	"github.com/reins/reins/internal/hub/hostlink"
	"github.com/reins/reins/internal/hub/imports"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/live"
	"github.com/reins/reins/internal/hub/notify"
	"github.com/reins/reins/internal/hub/preview"
	"github.com/reins/reins/internal/hub/relay"
	"github.com/reins/reins/internal/hub/search"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/hub/trouble"
)

// Parts are what the routes are made of. Each group of routes is given only those that it needs.
type Parts struct {
	URL     string // how hosts and people reach the hub
	PushKey string
	Log     *slog.Logger
	Metrics *prometheus.Registry
	Trouble *trouble.Monitor

	Store    *store.Store
	Index    *search.Index
	Notifier *notify.Notifier

	Sessions   ledger.Sessions
	Asks       ledger.Asks
	Mesh       ledger.Mesh
	People     ledger.People
	Hosts      ledger.Hosts
	Policy     ledger.Policy
	Keystrokes ledger.Keystrokes

	Site    *auth.Site
	Cookies auth.Cookies
	Users   *auth.Users

	Links  *hostlink.Hosts
	Fleet  *fleet.Fleet
	Decide HostHandler // is the gate for a host that has none

	Feed      *live.Feed
	Deltas    *live.Deltas
	Terminals *relay.Terminals

	Queue     ledger.Queue
	Schedules ledger.Schedules

	Previews       ledger.Previews
	PreviewAddress preview.Address
	Tunnels        *hostlink.Tunnels

	Catalog  imports.Catalog
	Importer imports.Importer
}

// Server is the hub's one handler.
type Server struct {
	http.Handler
	traffic *traffic
}

func New(p Parts) *Server {
	r := declareRoutes(p)
	return &Server{Handler: r.adapt(front(p.Site, &r.mux)), traffic: r.guard.traffic}
}

// Drain fails readiness, gives a load balancer delay to notice, ends the streams, and lets the server's requests finish.
func (s *Server) Drain(server *http.Server, delay time.Duration) { s.traffic.drain(server, delay) }

// declareRoutes uses no part until a request comes, so it can also describe the routes without a hub.
func declareRoutes(p Parts) *router {
	db := p.Store.Reader
	load := loader{db}
	traffic := newTraffic(p.Metrics, p.Log)
	review := reviewRoutes{loader: load, fleet: p.Fleet, links: p.Links}
	steering := steerRoutes{loader: load, ledger: p.Sessions}
	checks := checkRoutes{loader: load, links: p.Links, ledger: p.Sessions}
	r := newRouter(p.Trouble, &guard{users: p.Users, store: db, traffic: traffic})
	for _, group := range []interface{ register(*router) }{
		sessionRoutes{loader: load, review: review, ledger: p.Sessions, fleet: p.Fleet, branches: branches{p.Links, p.Sessions}, checks: checks},
		checks,
		queueRoutes{p.Queue},
		raceRoutes{loader: load, ledger: p.Sessions, fleet: p.Fleet, checks: checks},
		scheduleRoutes{loader: load, ledger: p.Schedules, fleet: p.Fleet},
		steering,
		relayRoutes{
			loader: load, steering: steering, terminals: p.Terminals, users: p.Users, site: p.Site, trouble: p.Trouble,
			keyboard: relay.KeyboardConfig{Ledger: p.Keystrokes, Links: p.Links, Log: p.Log},
		},
		eventRoutes{loader: load, feed: p.Feed, deltas: p.Deltas, streams: streams{p.Store, p.Users, p.Trouble}},
		askRoutes{loader: load, ledger: p.Asks},
		interactionRoutes{loader: load, ledger: p.Asks},
		blobRoutes{store: p.Store},
		hostRoutes{store: db, ledger: p.Hosts, fleet: p.Fleet, links: p.Links, url: p.URL},
		worktreeRoutes{store: db, hosts: p.Hosts, sessions: p.Sessions, fleet: p.Fleet, links: p.Links},
		review,
		landingRoutes{loader: load, ledger: p.Sessions},
		turnRoutes{reviewRoutes: review, ledger: p.Sessions},
		backgroundRoutes{loader: load, ledger: p.Previews, links: p.Links, tunnels: p.Tunnels, address: p.PreviewAddress},
		transcriptRoutes{loader: load, fleet: p.Fleet, catalog: p.Catalog, importer: p.Importer},
		tokenRoutes{store: db, ledger: p.People},
		userRoutes{store: db, ledger: p.People},
		signInRoutes{ledger: p.People, cookies: p.Cookies, url: p.URL},
		infoRoutes{cookies: p.Cookies, trouble: p.Trouble, hub: api.Info{Generation: p.Store.Generation, URL: p.URL, PushKey: p.PushKey}},
		pushRoutes{store: p.Store, notifier: p.Notifier},
		searchRoutes{loader: load, index: p.Index},
		policyRoutes{loader: load, ledger: p.Policy, fleet: p.Fleet, judge: judge{p.Links}},
		auditRoutes{store: db, log: p.Log},
		meshRoutes{loader: load, ledger: p.Mesh},
		toolRoutes{loader: load, ledger: p.Mesh, fleet: p.Fleet},
		linkRoutes{ledger: p.Hosts, links: p.Links, decide: p.Decide, url: p.URL},
		&probeRoutes{store: db, traffic: traffic, metrics: p.Metrics, log: p.Log},
		siteRoutes{},
	} {
		group.register(r)
	}
	return r
}

// describeRoutes returns a router that must serve nothing.
func describeRoutes() *router {
	return declareRoutes(Parts{Store: new(store.Store), Metrics: prometheus.NewRegistry()})
}

// Routes returns the patterns of all routes, by who may call them.
func Routes() map[Access][]string {
	routes := map[Access][]string{}
	declared := describeRoutes().declared
	for _, pattern := range slices.Sorted(maps.Keys(declared)) {
		access := declared[pattern].access
		routes[access] = append(routes[access], pattern)
	}
	return routes
}
