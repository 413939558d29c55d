package httpapi

import (
	"io"
	"log/slog"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/sync/singleflight"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
)

const readyTime = 2 * time.Second // for the database to answer a probe

// probeRoutes are for monitors and load balancers.
type probeRoutes struct {
	store   store.Reader
	traffic *traffic
	metrics *prometheus.Registry
	log     *slog.Logger
	probes  singleflight.Group
}

func (g *probeRoutes) register(r *router) {
	r.serve(unlisted(Anyone, "GET /healthz"), func(w http.ResponseWriter, _ *http.Request) error {
		_, _ = io.WriteString(w, "ok\n")
		return nil
	})
	r.serve(unlisted(Anyone, "GET /readyz"), g.ready)
	r.serve(unlisted(Viewer, "GET /metrics"), infallible(promhttp.HandlerFor(g.metrics, promhttp.HandlerOpts{MaxRequestsInFlight: 4})))
}

// ready says whether a load balancer should send requests here. Anyone may ask, so only the log has the database's error.
func (g *probeRoutes) ready(w http.ResponseWriter, _ *http.Request) error {
	w.Header().Set("Cache-Control", "no-store")
	if g.traffic.draining.Load() {
		return problem.New(api.CodeUnavailable, "The hub is shutting down.")
	}
	// Probes share one query, so they do not pile up on a database that hangs.
	probe := g.probes.DoChan("", func() (any, error) {
		_, err := g.store.Rev()
		if err != nil {
			g.log.Warn("the database does not answer", "error", err)
		}
		return nil, err
	})
	select {
	case result := <-probe:
		if result.Err == nil {
			_, _ = io.WriteString(w, "ok\n")
			return nil
		}
	case <-time.After(readyTime):
	}
	return problem.New(api.CodeUnavailable, "The hub's database does not answer. Its log says why.")
}
