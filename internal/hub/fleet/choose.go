// Package fleet says which host a name, an id, a label or no word at all means, and where a new session can run.
package fleet

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/hub/hostlink"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
)

const settleTime = 1500 * time.Millisecond // that a hub which has just started gives its hosts to connect

// Fleet finds hosts.
type Fleet struct {
	store   *store.Store
	links   *hostlink.Hosts
	started time.Time
}

// New is called as the hub starts.
func New(db *store.Store, links *hostlink.Hosts) *Fleet {
	return &Fleet{store: db, links: links, started: time.Now()}
}

// Choose returns the host with this name or id, or without one, the only host that it can mean.
func (f *Fleet) Choose(ctx context.Context, wanted string) (*store.Host, error) {
	hosts, err := f.settled(ctx, func(all []*store.Host) ([]*store.Host, error) {
		host, err := Pick(all, wanted)
		return []*store.Host{host}, err
	})
	if err == nil {
		return hosts[0], nil
	}
	if gone, _ := f.store.Host(wanted); gone != nil && !gone.Joined() {
		err = ledger.Revoked(gone)
	}
	return nil, err
}

// settled returns what pick makes of the hosts, once they have had their time to connect to a hub that has just started.
func (f *Fleet) settled(ctx context.Context, pick func([]*store.Host) ([]*store.Host, error)) ([]*store.Host, error) {
	changed, stop := f.store.Watch(store.TopicHosts)
	defer stop()
	for {
		hosts, err := f.store.AllHosts()
		if err != nil {
			return nil, err
		}
		picked, err := pick(narrow(hosts, (*store.Host).Joined))
		patience := settleTime - time.Since(f.started)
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

// Pick returns the one among hosts that a name or an id means. Of several with one name it takes the one that is online.
func Pick(hosts []*store.Host, wanted string) (*store.Host, error) {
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
		return nil, problem.New(api.CodeNotFound, "No host is called %q. There is: %s.", text.Line(wanted, 100), Names(hosts))
	}
	return nil, problem.New(api.CodeAmbiguous, "Several hosts would do. Name one with --host: %s.", Names(fits))
}

// Names lists hosts for a message.
func Names(hosts []*store.Host) string {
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

// ChooseOrAll returns the host with this name or id, or without one, all that are online.
func (f *Fleet) ChooseOrAll(ctx context.Context, wanted string) ([]*store.Host, error) {
	return f.settled(ctx, func(all []*store.Host) ([]*store.Host, error) {
		if online := narrow(all, func(h *store.Host) bool { return h.Online }); wanted == "" && len(online) > 0 {
			return online, nil
		}
		host, err := Pick(all, wanted)
		return []*store.Host{host}, err
	})
}

// PickExactly never guesses between two of one name, as the one that is lost is often the one that is offline.
func PickExactly(all []*store.Host, wanted string) (*store.Host, error) {
	fits := narrow(all, func(h *store.Host) bool { return h.ID == wanted || h.Name == wanted })
	if len(fits) == 0 {
		fits = narrow(all, func(h *store.Host) bool { return strings.HasPrefix(h.ID, wanted) })
	}
	fits = prefer(fits, (*store.Host).Joined)
	switch len(fits) {
	case 0:
		return nil, problem.New(api.CodeNotFound, "No host is called %q. `reins hosts` lists them.", text.Line(wanted, 100))
	case 1:
		return fits[0], nil
	}
	return nil, problem.New(api.CodeAmbiguous, "That could be %s. Give the id.", Names(fits))
}
