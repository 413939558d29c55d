package hub

import (
	"context"
	"errors"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/store"
)

// What the process that opens a hub asks of it, for its own machine's login and host.

// OwnerToken returns secret if that is still this machine's token, and else makes the owner a new one.
func (h *Hub) OwnerToken(secret, name string) (string, error) {
	if known, err := h.store.TokenBySecret(secret); err == nil && known.Kind == api.TokenLocal {
		return secret, nil
	} else if err != nil && !errors.Is(err, store.ErrNotFound) {
		return "", err
	}
	token, err := ledger.People{Store: h.store}.OwnerToken(name)
	return token.Secret, err
}

// KnowsHost reports whether a host's credential is good here.
func (h *Hub) KnowsHost(credential string) (bool, error) {
	host, err := h.store.HostByCredential(credential)
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	return err == nil && host.Joined(), err
}

// KnowsGeneration reports whether a host that has lost its credential is known here by its database.
func (h *Hub) KnowsGeneration(generation string) (bool, error) {
	host, err := ledger.HostOfGeneration(h.store.Reader, generation)
	return host != nil, err
}

// AdmitOwnHost lets in the host of the hub's own process, if a restore has held it off.
// Whoever starts the two together could as well pair it anew.
func (h *Hub) AdmitOwnHost(credential string) error {
	host, err := h.store.HostByCredential(credential)
	if err == nil && host.Held {
		_, err = ledger.Hosts{Store: h.store}.AdmitHost(ledger.Caller{Token: api.Token{User: api.Owner}}, host.ID, host.ID)
	}
	return err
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
