package hub

import (
	"cmp"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/reins/reins/internal/base/build"
	"github.com/reins/reins/internal/hub/store"
)

// metrics are what a hub counts of its own work. No label takes its value from a caller.
type metrics struct {
	registry *prometheus.Registry
	requests *prometheus.CounterVec
	answers  prometheus.Histogram
	streams  *prometheus.GaugeVec
}

func (h *Hub) newMetrics() *metrics {
	seconds := prometheus.ExponentialBuckets(0.0005, 4, 9)
	m := &metrics{
		registry: prometheus.NewRegistry(),
		requests: prometheus.NewCounterVec(prometheus.CounterOpts{Name: "reins_http_requests_total", Help: "Requests that have ended."}, []string{"route", "code"}),
		answers: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "reins_http_request_duration_seconds", Help: "How long requests took, but for those that are held open.", Buckets: seconds,
		}),
		streams: prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: "reins_streams", Help: "Requests that are held open."}, []string{"kind"}),
	}
	for _, kind := range held {
		m.streams.WithLabelValues(kind)
	}
	events := prometheus.NewCounter(prometheus.CounterOpts{Name: "reins_events_stored_total", Help: "Events added to sessions' logs."})
	commits := prometheus.NewHistogram(prometheus.HistogramOpts{Name: "reins_commit_duration_seconds", Help: "How long the database took for a group of writes.", Buckets: seconds})
	h.store.Committed = func(took time.Duration, added int) {
		commits.Observe(took.Seconds())
		events.Add(float64(added))
	}
	m.registry.MustRegister(
		m.requests, m.answers, m.streams, events, commits,
		prometheus.NewCounterFunc(prometheus.CounterOpts{Name: "reins_notification_failures_total", Help: "Tries to send a notification that failed."},
			func() float64 { return float64(h.notifier.Failures.Load()) }),
		prometheus.NewCounterFunc(prometheus.CounterOpts{Name: "reins_notifications_dropped_total", Help: "Notifications that were given up."},
			func() float64 { return float64(h.notifier.Dropped.Load()) }),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "reins_build_info", Help: "Always 1.", ConstLabels: prometheus.Labels{"version": build.Version()}},
			func() float64 { return 1 }),
		census(h.store), collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	return m
}

// census reads the figures that all replicas share.
func census(db *store.Store) prometheus.Collector {
	var (
		hosts    = prometheus.NewDesc("reins_hosts", "Hosts that have joined and are not revoked.", []string{"state"}, nil)
		sessions = prometheus.NewDesc("reins_sessions", "Sessions with an agent, and failed ones that are unread.", []string{"status"}, nil)
		asks     = prometheus.NewDesc("reins_open_asks", "Asks that wait for a person.", nil, nil)
		oldest   = prometheus.NewDesc("reins_oldest_open_ask_age_seconds", "How long the oldest of them has waited, or 0.", nil, nil)
	)
	return prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		gauge := func(d *prometheus.Desc, value float64, labels ...string) {
			out <- prometheus.MustNewConstMetric(d, prometheus.GaugeValue, value, labels...)
		}
		all, hostsErr := db.AllHosts()
		c, err := db.Census()
		if err = errors.Join(hostsErr, err); err != nil {
			out <- prometheus.NewInvalidMetric(hosts, err)
			return
		}
		online := map[bool]float64{}
		for _, host := range all {
			if joined(host) {
				online[host.Online]++
			}
		}
		gauge(hosts, online[true], "online")
		gauge(hosts, online[false], "offline")
		for status, n := range c.Sessions {
			gauge(sessions, float64(n), string(status))
		}
		gauge(asks, float64(c.OpenAsks))
		now := time.Now()
		gauge(oldest, now.Sub(cmp.Or(c.OldestAsk, now)).Seconds())
	})
}

func (m *metrics) handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4})
}

// observe counts and logs a route's requests. The log has the route's pattern, as a path or a query may hold anything.
func (h *Hub) observe(pattern string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply, start := &notedReply{ResponseWriter: w}, time.Now()
		if kind := heldKind(pattern, r); kind != "" {
			open := h.metrics.streams.WithLabelValues(kind)
			open.Inc()
			defer open.Dec()
			h.hold(kind, next, reply, r)
		} else {
			h.inFlight.Add(1)
			defer h.inFlight.Add(-1)
			next.ServeHTTP(reply, r)
			h.metrics.answers.Observe(time.Since(start).Seconds())
		}
		status := cmp.Or(reply.status, http.StatusOK)
		h.metrics.requests.WithLabelValues(pattern, strconv.Itoa(status)).Inc()
		h.Log.Debug("a request ended", "route", pattern, "status", status, "ms", time.Since(start).Milliseconds())
	})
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
