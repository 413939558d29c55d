package hub

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
)

// Which host a name, an id or no word at all means.

const settleTime = 1500 * time.Millisecond // that a hub which has just started gives its hosts to connect

// chooseHost returns the host with this name or id, or without one, the only host that it can mean.
func (h *Hub) chooseHost(ctx context.Context, wanted string) (*store.Host, error) {
	hosts, err := h.settled(ctx, func(all []*store.Host) ([]*store.Host, error) {
		host, err := pickHost(all, wanted)
		return []*store.Host{host}, err
	})
	if err == nil {
		return hosts[0], nil
	}
	if gone, _ := h.store.Host(wanted); gone != nil && !joined(gone) {
		err = ledger.Revoked(gone)
	}
	return nil, err
}

// settled returns what pick makes of the hosts, once they have had their time to connect to a hub that has just started.
func (h *Hub) settled(ctx context.Context, pick func([]*store.Host) ([]*store.Host, error)) ([]*store.Host, error) {
	changed, stop := h.store.Watch(store.TopicHosts)
	defer stop()
	for {
		hosts, err := h.store.AllHosts()
		if err != nil {
			return nil, err
		}
		picked, err := pick(narrow(hosts, joined))
		patience := settleTime - time.Since(h.started)
		if err == nil && picked[0].Online || patience <= 0 {
			return picked, err
		}
		select {
		case <-changed:
		case <-time.After(patience):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func pickHost(hosts []*store.Host, wanted string) (*store.Host, error) {
	if len(hosts) == 0 {
		return nil, problem.New(api.CodeNoHost, "No host has joined this hub. Mint a code with `reins pair`, or use `reins up`.")
	}
	fits := narrow(hosts, func(h *store.Host) bool { return wanted == "" || h.ID == wanted || h.Name == wanted })
	if len(fits) == 0 {
		fits = narrow(hosts, func(h *store.Host) bool { return strings.HasPrefix(h.ID, wanted) })
	} else if online := narrow(fits, func(h *store.Host) bool { return h.Online }); len(online) > 0 {
		fits = online
	}
	switch {
	case len(fits) == 1:
		return fits[0], nil
	case len(fits) == 0:
		return nil, problem.New(api.CodeNotFound, "No host is called %q. There is: %s.", text.Line(wanted, 100), names(hosts))
	}
	return nil, problem.New(api.CodeAmbiguous, "Several hosts would do. Name one with --host: %s.", names(fits))
}

func names(hosts []*store.Host) string {
	var list []string
	for _, h := range hosts {
		list = append(list, h.Name+" ("+strings.Join(append([]string{h.ID}, h.Labels...), ", ")+")")
	}
	return text.Line(strings.Join(list, ", "), 500)
}

func narrow(from []*store.Host, keep func(*store.Host) bool) []*store.Host {
	return slices.DeleteFunc(slices.Clone(from), func(h *store.Host) bool { return !keep(h) })
}

// prefer is narrow, unless that leaves none.
func prefer(from []*store.Host, keep func(*store.Host) bool) []*store.Host {
	if kept := narrow(from, keep); len(kept) > 0 {
		return kept
	}
	return from
}

func joined(h *store.Host) bool { return h.RevokedAt == nil }
