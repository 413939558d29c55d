package proxy

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/reins/reins/internal/gate/domain"
)

// hubAddressLife is how long the addresses of a hub's name are taken to stay as they were.
const hubAddressLife = 30 * time.Second

// hub has the places at which the hub listens.
type hub []*endpoint

type endpoint struct {
	domain.Target
	machine *machine

	mu       sync.Mutex
	resolved []netip.Addr // the last that were found
	until    time.Time
}

func newHub(m *machine, closed []string) (h hub, _ error) {
	for _, text := range closed {
		if strings.HasPrefix(text, ":") { // as a listener on every address is written
			text = "localhost" + text
		}
		t, err := domain.ParseTarget(text)
		if err != nil {
			return nil, fmt.Errorf("close %q: %w", text, err)
		}
		h = append(h, &endpoint{Target: t, machine: m})
	}
	return h, nil
}

// named reports whether t is the hub just as it was given.
func (h hub) named(t domain.Target) bool {
	return slices.ContainsFunc(h, func(e *endpoint) bool { return e.Target == t })
}

// at reports whether an address leads to the hub. A hub on this machine may listen on any of its addresses.
func (h hub) at(ctx context.Context, to address, own []netip.Addr) bool {
	return slices.ContainsFunc(h, func(e *endpoint) bool {
		return e.Port == to.Port() && slices.ContainsFunc(e.addresses(ctx), func(addr netip.Addr) bool {
			return addr == to.Addr() || to.own && isOwn(addr, own)
		})
	})
}

func (e *endpoint) addresses(ctx context.Context) []netip.Addr {
	e.mu.Lock()
	defer e.mu.Unlock()
	if time.Now().Before(e.until) {
		return e.resolved
	}
	found := e.machine.known(e.Target)
	if len(found) == 0 {
		found, _ = e.machine.resolve(ctx, e.Name, lookupTime) // a failure must not open the addresses that it had
	}
	if len(found) > 0 {
		e.resolved = found
	}
	e.until = time.Now().Add(hubAddressLife)
	return e.resolved
}
