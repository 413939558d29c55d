// Package metrics counts the hub's own work, for Prometheus. No label takes its value from a caller.
package metrics

import (
	"cmp"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/reins/reins/internal/base/build"
	"github.com/reins/reins/internal/hub/notify"
	"github.com/reins/reins/internal/hub/store"
)

// Seconds are the buckets of every histogram of time.
func Seconds() []float64 { return prometheus.ExponentialBuckets(0.0005, 4, 9) }

// NewRegistry returns one with the figures of the store, the notifier and the process. It sets the store's Committed.
func NewRegistry(db *store.Store, notifier *notify.Notifier) *prometheus.Registry {
	events := prometheus.NewCounter(prometheus.CounterOpts{Name: "reins_events_stored_total", Help: "Events added to sessions' logs."})
	commits := prometheus.NewHistogram(prometheus.HistogramOpts{
		Name: "reins_commit_duration_seconds",
		Help: "How long the database took for a group of writes.", Buckets: Seconds(),
	})
	db.Committed = func(took time.Duration, added int) {
		commits.Observe(took.Seconds())
		events.Add(float64(added))
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		events, commits,
		prometheus.NewCounterFunc(prometheus.CounterOpts{
			Name: "reins_notification_failures_total",
			Help: "Tries to send a notification that failed.",
		},
			func() float64 { return float64(notifier.Failures.Load()) }),
		prometheus.NewCounterFunc(prometheus.CounterOpts{Name: "reins_notifications_dropped_total", Help: "Notifications that were given up."},
			func() float64 { return float64(notifier.Dropped.Load()) }),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "reins_build_info", Help: "Always 1.",
			ConstLabels: prometheus.Labels{"version": build.Version()},
		},
			func() float64 { return 1 }),
		census(db), collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	return registry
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
			if host.Joined() {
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
