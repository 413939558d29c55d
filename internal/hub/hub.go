// Package hub puts the hub's parts together, serves them, and does the chores that no request asks for.
//
// Requests come in through httpapi, and hosts' frames through hostlink. Both change things through the ledger, which keeps
// them in the store. No part imports this package, and each is given only what it needs of the others.
package hub

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/hub/auth"
	"github.com/reins/reins/internal/hub/background"
	"github.com/reins/reins/internal/hub/cluster"
	"github.com/reins/reins/internal/hub/fleet"
	"github.com/reins/reins/internal/hub/hostlink"
	"github.com/reins/reins/internal/hub/httpapi"
	"github.com/reins/reins/internal/hub/imports"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/live"
	"github.com/reins/reins/internal/hub/metrics"
	"github.com/reins/reins/internal/hub/notify"
	"github.com/reins/reins/internal/hub/preview"
	"github.com/reins/reins/internal/hub/protocol9"
	"github.com/reins/reins/internal/hub/relay"
	"github.com/reins/reins/internal/hub/search"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/hub/trouble"
	"github.com/reins/reins/internal/link"
)

// Options are a hub's settings.
type Options struct {
	DB    string // the path or URL of the database
	Spool string // a folder for files that last as long as a request
	URL   string // how hosts and people reach the hub
	Log   *slog.Logger

	Notify []home.Notify

	MeshHops, MeshWakes int

	DrainDelay time.Duration // from failing readiness to shutting down
	Keep       time.Duration // ended sessions and messages; 0 is for ever

	Certified func(name string) bool // whether the hub's TLS certificate, if any, has a name

	// Without these the hub serves no previews. Serve closes the listeners.
	PreviewListeners []net.Listener
	PreviewAddress   preview.Address
}

// Hub is an open database and the parts around it, ready to be served.
type Hub struct {
	opts  Options
	store *store.Store
	tasks *background.Group // links too, which the HTTP server does not wait for

	api      *httpapi.Server
	previews *preview.Server
	chores   chores
	replicas *cluster.Replicas
	notes    notes
}

// Open opens the database. If that is SQLite, the caller makes sure that no other hub has it open.
func Open(opts Options) (*Hub, error) {
	public, err := url.Parse(opts.URL)
	if err != nil {
		return nil, err
	}
	db, err := store.Open(opts.DB)
	if err != nil {
		return nil, err
	}
	h := &Hub{opts: opts, store: db, tasks: background.NewGroup()}
	err = h.assemble(public)
	if err == nil { // a hub that was killed left its hosts marked as online
		err = cluster.DisconnectAbsent(ledger.Links{Store: db}, func(string) bool { return !db.Shared() })
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open hub: %w", err), h.Close())
	}
	return h, nil
}

// assemble makes the parts, and gives each what it needs of the others.
func (h *Hub) assemble(public *url.URL) error {
	db, log := h.store, h.opts.Log
	pushKeys, err := db.PushKeys()
	if err != nil {
		return err
	}
	notifier, err := notify.New(db, log, h.opts.URL, pushKeys, h.opts.Notify)
	if err != nil {
		return err
	}
	index := search.New(db)
	monitor := trouble.NewMonitor(log, &db.Bell)
	mesh, connections := ledger.Mesh{Store: db, Hops: h.opts.MeshHops, Wakes: h.opts.MeshWakes}, ledger.Links{Store: db}
	h.chores = chores{
		sessions: ledger.Sessions{Store: db}, queue: ledger.Queue{Store: db}, schedules: ledger.Schedules{Store: db},
		store: db, retention: ledger.Retention{Store: db}, mesh: mesh, links: connections,
		index: index, notifier: notifier, trouble: monitor, log: log, keep: h.opts.Keep,
	}
	h.replicas = cluster.NewReplicas(db, monitor, log)

	deltas := live.NewDeltas(db.Shared())
	var terminals *relay.Terminals // it asks the links for pictures, and they hand it those
	links := hostlink.NewHosts(hostlink.Config{
		Ledger: connections, Replicas: h.replicas, Deltas: deltas, Trouble: monitor, Tasks: h.tasks, Log: log,
		Protocol9: &protocol9.Dialect{Ledger: connections, HubURL: h.opts.URL},
		Produced:  func(p *link.Produce, cameBy func(hostlink.Route) bool) { terminals.Produced(p, cameBy) },
	})
	terminals = relay.NewTerminals(db, links, monitor, h.tasks)
	hosts := fleet.New(db, links)
	h.chores.snapshots, h.chores.fleet = snapshotSweep{db, links}, hosts
	deliveries := &imports.Deliveries{Store: db, Replicas: h.replicas}
	tunnels, passes := hostlink.NewTunnels(links), ledger.Previews{Store: db}
	h.previews = &preview.Server{Address: h.opts.PreviewAddress, Ledger: passes, Tunnels: tunnels, Trouble: monitor, Tasks: h.tasks, Log: log}
	h.notes = notes{links: links, tunnels: tunnels, deliveries: deliveries, deltas: deltas}

	site := auth.NewSite(public, h.opts.Certified)
	cookies := auth.NewCookies(site, pushKeys.Public)
	h.api = httpapi.New(httpapi.Parts{
		URL: h.opts.URL, PushKey: pushKeys.Public, Log: log, Metrics: metrics.NewRegistry(db, notifier), Trouble: monitor,
		Store: db, Index: index, Notifier: notifier,
		Sessions: ledger.Sessions{Store: db}, Asks: ledger.Asks{Store: db}, Mesh: mesh, People: ledger.People{Store: db},
		Hosts: ledger.Hosts{Store: db}, Policy: ledger.Policy{Store: db}, Keystrokes: ledger.Keystrokes{Store: db},
		Queue: ledger.Queue{Store: db}, Schedules: ledger.Schedules{Store: db},
		Site: site, Cookies: cookies, Users: auth.NewUsers(db, cookies, h.tasks),
		Links: links, Fleet: hosts, Decide: protocol9.Decisions{Store: db}.Serve,
		Feed: live.NewFeed(db, h.tasks), Deltas: deltas, Terminals: terminals,
		Previews: passes, PreviewAddress: h.opts.PreviewAddress, Tunnels: tunnels,
		Catalog:  imports.Catalog{Store: db.Reader, Links: links, Fleet: hosts},
		Importer: imports.Importer{Ledger: ledger.Imports{Store: db}, Deliveries: deliveries, Spool: h.opts.Spool},
	})
	return nil
}

// Close closes the database, once Serve has returned.
func (h *Hub) Close() error { return h.store.Close() }

// Serve serves on the listeners until stop ends, and then drains. It is called once.
func (h *Hub) Serve(stop context.Context, listeners ...net.Listener) error {
	ctx := h.tasks.Context()
	server, previews := h.newServer(h.api), h.newServer(h.previews)
	failed := make(chan error, len(listeners)+len(h.opts.PreviewListeners))
	for _, ln := range h.opts.PreviewListeners {
		h.tasks.Go(func() { failed <- previews.Serve(ln) })
	}
	for _, ln := range listeners {
		h.tasks.Go(func() { failed <- server.Serve(ln) })
	}
	h.tasks.Go(func() { cluster.Lead(ctx, h.store, h.chores.run) })
	if h.store.Shared() {
		h.tasks.Go(func() { h.replicas.Listen(ctx, h.notes) })
		h.tasks.Go(func() {
			h.notes.deltas.Share(ctx, func(deltas map[string][]api.Delta) { h.replicas.Send("", cluster.Note{Deltas: deltas}) })
		})
	}
	defer h.tasks.Wait()
	select {
	case err := <-failed:
		h.tasks.Stop()
		return errors.Join(fmt.Errorf("serve: %w", err), server.Close(), previews.Close())
	case <-stop.Done():
		h.api.Drain(server, h.opts.DrainDelay)
		h.tasks.Stop()
		return errors.Join(server.Close(), previews.Close())
	}
}

func (h *Hub) newServer(handler http.Handler) *http.Server {
	return &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			h.tasks.Add(1)
			defer h.tasks.Done()
			handler.ServeHTTP(w, r)
		}),
		BaseContext:       func(net.Listener) context.Context { return h.tasks.Context() }, // ends streams and links
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(h.opts.Log.Handler(), slog.LevelDebug),
	}
}
