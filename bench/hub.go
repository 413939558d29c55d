package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/home"
)

// hubAlone is a reins hub, for simulated hosts.
type hubAlone struct {
	*scratch
	api   *api.Client
	group *errgroup.Group // of the hosts and the watchers
}

// withHub runs fn on a new hub.
func (l *lab) withHub(ctx context.Context, fn func(context.Context, *hubAlone) error) error {
	return l.inScratch(ctx, func(ctx context.Context, s *scratch) error { return s.serveHub(ctx, fn) })
}

// serveHub runs fn while a hub serves the scratch home. A host or a watcher that fails ends it.
func (s *scratch) serveHub(ctx context.Context, fn func(context.Context, *hubAlone) error) error {
	if err := s.spawn(s.reins, "hub", "--listen", s.address); err != nil {
		return err
	}
	if err := until(ctx, 10*time.Millisecond, func() error { return s.client.call(ctx, "/healthz", nil, nil) }); err != nil {
		return err
	}
	login, err := home.Dir(filepath.Join(s.home, ".reins")).ReadLogin()
	if err != nil {
		return err
	}
	h := &hubAlone{scratch: s}
	if h.api, err = api.NewClient(s.client.url, login.Token); err != nil {
		return err
	}
	s.client.token = login.Token
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	h.group, ctx = errgroup.WithContext(ctx)
	h.group.Go(func() error {
		err := fn(ctx, h)
		if err == nil {
			cancel()
		}
		return err
	})
	if err := h.group.Wait(); err != nil {
		return err
	}
	return s.stop()
}

// join adds a host, and returns once it is online.
func (h *hubAlone) join(ctx context.Context, name string, onAck func(*simRun) error) (*simHost, error) {
	host, err := h.pairHost(ctx, h.api, name)
	if err != nil {
		return nil, err
	}
	if err := host.dial(ctx, h.client.url); err != nil {
		return nil, err
	}
	host.onAck = onAck
	h.group.Go(func() error { return host.serve(ctx) })
	return host, until(ctx, time.Millisecond, func() error {
		_, err := h.api.Models(ctx, api.ModelQuery{Host: host.pairing.HostID, Agent: "claude"})
		return err
	})
}

// index returns once all that is stored can be searched.
func (h *hubAlone) index(ctx context.Context) error {
	hits, err := h.api.Search(ctx, api.SearchQuery{Text: corpus()[:1], Limit: 1})
	if err == nil && len(hits) == 0 {
		return errors.New("a search found nothing")
	}
	return err
}

// cpu returns the time that the hub's threads have run for.
func (h *hubAlone) cpu() (total time.Duration) {
	threads, _ := filepath.Glob(procPath(h.started[0], "task/*/schedstat")) // a hub that is gone fails the next request
	for _, path := range threads {
		stat, _ := os.ReadFile(path)
		first, _, _ := strings.Cut(string(stat), " ")
		nanos, _ := strconv.ParseInt(first, 10, 64)
		total += time.Duration(nanos)
	}
	return total
}
