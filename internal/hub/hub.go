// Package hub serves the API, and the link that hosts dial.
//
// A request that is answered with success is on disk, and will reach its host
// when that is there. A frame is acknowledged only once it is on disk. Every
// route is behind the check that [Routes] names for it.
package hub

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/notify"
	"github.com/reins/reins/internal/hub/search"
	"github.com/reins/reins/internal/hub/store"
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
}

// Hub is an open database, ready to be served.
type Hub struct {
	Options
	store    *store.Store
	ledger   ledger.Ledger
	index    *search.Index
	notifier *notify.Notifier
	deltas   deltas
	feed     feed
	relays   relays
	guesses  guesses
	quotas   quotas
	room     room
	started  time.Time

	public   *url.URL
	pushKeys *store.PushKeys
	touching sync.Map // the tokens whose use is being recorded

	deliveries sync.Map // *delivery by deliveryKey
	replies    replies[note]

	serving  context.Context // ends with Serve, for work that outlasts the request that began it
	handlers sync.WaitGroup  // links too, which the HTTP server does not wait for

	metrics  *metrics
	probes   singleflight.Group
	draining atomic.Bool
	leaving  context.Context // ends when a drain lets go of the streams
	inFlight atomic.Int64    // requests that end by themselves

	mu    sync.Mutex
	links map[string]*hostLink // by host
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
	h := &Hub{
		Options: opts, store: db, ledger: ledger.Ledger{Store: db, MeshHops: opts.MeshHops, MeshWakes: opts.MeshWakes}, index: search.New(db),
		started: time.Now(), public: public, links: map[string]*hostLink{}, relays: relays{streams: map[string]*relayed{}},
	}
	if err := h.prepare(); err != nil {
		return nil, errors.Join(fmt.Errorf("open hub: %w", err), db.Close())
	}
	return h, nil
}

func (h *Hub) prepare() (err error) {
	if h.pushKeys, err = h.store.PushKeys(); err != nil {
		return err
	}
	if h.notifier, err = notify.New(h.store, h.Log, h.URL, h.pushKeys, h.Notify); err != nil {
		return err
	}
	h.metrics = h.newMetrics()
	// A hub that was killed left its hosts marked as online.
	return h.disconnectAbsent(func(string) bool { return !h.store.Shared() })
}

// Close closes the database, once Serve has returned.
func (h *Hub) Close() error { return h.store.Close() }

// OwnerToken returns secret if that is still this machine's token, and else makes the owner a new one.
func (h *Hub) OwnerToken(secret, name string) (string, error) {
	if known, err := h.store.TokenBySecret(secret); err == nil && known.Kind == api.TokenLocal {
		return secret, nil
	} else if err != nil && !errors.Is(err, store.ErrNotFound) {
		return "", err
	}
	token, err := h.ledger.OwnerToken(name)
	return token.Secret, err
}

// KnowsHost reports whether a host's credential is good here.
func (h *Hub) KnowsHost(credential string) (bool, error) {
	host, err := h.store.HostByCredential(credential)
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	return err == nil && joined(host), err
}

// KnowsGeneration reports whether a host that has lost its credential is known here by its database.
func (h *Hub) KnowsGeneration(generation string) (bool, error) {
	host, err := ledger.HostOfGeneration(h.store.Reader, generation)
	return host != nil, err
}

// AwaitHost reports whether the host came online before ctx ended.
func (h *Hub) AwaitHost(ctx context.Context, id string) bool {
	changed, stop := h.store.Watch(store.TopicHosts)
	defer stop()
	for {
		if host, err := h.store.Host(id); err == nil && host.Online {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		}
	}
}

// Serve serves on the listeners until stop ends, and then drains.
func (h *Hub) Serve(stop context.Context, listeners ...net.Listener) error {
	ctx, cancel := context.WithCancel(context.WithoutCancel(stop))
	defer cancel()
	leaving, leave := context.WithCancel(ctx)
	defer leave()
	h.serving, h.leaving = ctx, leaving
	routes := h.routes()
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			h.handlers.Add(1)
			defer h.handlers.Done()
			routes.ServeHTTP(w, r)
		}),
		BaseContext:       func(net.Listener) context.Context { return ctx }, // ends streams and links
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(h.Log.Handler(), slog.LevelDebug),
	}
	failed := make(chan error, len(listeners))
	for _, ln := range listeners {
		h.handlers.Go(func() { failed <- server.Serve(ln) })
	}
	h.handlers.Go(func() { h.lead(ctx) })
	if h.store.Shared() {
		h.handlers.Go(func() { h.readNotes(ctx) })
		h.handlers.Go(func() { h.shareDeltas(ctx) })
	}
	defer h.handlers.Wait()

	select {
	case err := <-failed:
		cancel()
		return errors.Join(fmt.Errorf("serve: %w", err), server.Close())
	case <-stop.Done():
		h.drain(server, leave)
		cancel()
		return server.Close()
	}
}
