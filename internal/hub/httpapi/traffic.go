package httpapi

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/reins/reins/internal/hub/metrics"
)

const finishTime = 15 * time.Second // for requests in flight, when the hub shuts down

// traffic counts requests, and sees them out when the hub shuts down.
type traffic struct {
	log      *slog.Logger
	requests *prometheus.CounterVec
	answers  prometheus.Histogram
	streams  *prometheus.GaugeVec

	inFlight atomic.Int64 // requests that end by themselves
	draining atomic.Bool
	leaving  context.Context // ends when a drain lets go of the streams
	leave    context.CancelFunc
}

func newTraffic(registry *prometheus.Registry, log *slog.Logger) *traffic {
	t := &traffic{
		log: log,
		requests: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "reins_http_requests_total", Help: "Requests that have ended.",
		}, []string{"route", "code"}),
		answers: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "reins_http_request_duration_seconds", Help: "How long requests took, but for those that are held open.",
			Buckets: metrics.Seconds(),
		}),
		streams: prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: "reins_streams", Help: "Requests that are held open."}, []string{"kind"}),
	}
	t.leaving, t.leave = context.WithCancel(context.Background())
	registry.MustRegister(t.requests, t.answers, t.streams)
	return t
}

// observe counts and logs a route's requests. The log has the route's pattern, as a path or a query may hold anything.
func (t *traffic) observe(op *route, next http.Handler) http.Handler {
	if op.held != "" {
		t.streams.WithLabelValues(string(op.held)) // so that it shows as 0
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply, start := &notedReply{ResponseWriter: w}, time.Now()
		if kind := op.heldFor(r); kind != "" {
			open := t.streams.WithLabelValues(string(kind))
			open.Inc()
			defer open.Dec()
			t.hold(kind, next, reply, r)
		} else {
			t.inFlight.Add(1)
			defer t.inFlight.Add(-1)
			next.ServeHTTP(reply, r)
			t.answers.Observe(time.Since(start).Seconds())
		}
		status := cmp.Or(reply.status, http.StatusOK)
		t.requests.WithLabelValues(op.pattern, strconv.Itoa(status)).Inc()
		t.log.Debug("a request ended", "route", op.pattern, "status", status, "ms", time.Since(start).Milliseconds())
	})
}

// hold serves a request that would outlast a drain, and ends it when that comes. Sockets
// end with the hub, a moment later, as a request in flight may need a host's answer.
func (t *traffic) hold(kind heldKind, next http.Handler, w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	if kind == heldEvents || kind == heldAgent {
		defer context.AfterFunc(t.leaving, cancel)()
	}
	next.ServeHTTP(w, r.WithContext(ctx))
}

func (t *traffic) drain(server *http.Server, delay time.Duration) {
	t.draining.Store(true)
	t.log.Info("draining", "delay", delay.String())
	time.Sleep(delay)
	t.leave()
	// Shutdown also waits for a client that has sent nothing yet, or reads nothing more. Those get one round.
	for deadline := time.Now().Add(finishTime); time.Now().Before(deadline); {
		last := t.inFlight.Load() == 0
		round, cancel := context.WithTimeout(context.Background(), time.Second)
		err := server.Shutdown(round)
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) || last && t.inFlight.Load() == 0 {
			return
		}
	}
	t.log.Warn("cut off requests that did not finish in time", "requests", t.inFlight.Load())
}

// notedReply remembers a response's status.
type notedReply struct {
	http.ResponseWriter
	status int
}

func (r *notedReply) WriteHeader(status int) {
	r.status = status
	r.ResponseWriter.WriteHeader(status)
}

func (r *notedReply) Unwrap() http.ResponseWriter { return r.ResponseWriter }
