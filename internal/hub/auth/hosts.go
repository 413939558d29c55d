package auth

import (
	"errors"
	"net/http"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
)

// Host returns the host whose credential the request has, if that may connect.
func Host(db store.Reader, r *http.Request) (*store.Host, error) {
	host, err := db.HostByCredential(bearer(r))
	switch {
	case errors.Is(err, store.ErrNotFound):
		return nil, problem.New(api.CodeUnauthorized, "This hub knows no host with that credential. Pair it with `reins pair`.")
	case err != nil:
		return nil, err
	case !host.Joined(): // 401, at which a host of protocol 9 gives up too
		refusal := problem.New(api.CodeUnauthorized, "The host %s was revoked.", host.Name)
		refusal.Code = api.CodeHostRevoked
		return nil, refusal
	case host.Held: // not 401, so that it keeps trying
		return nil, ledger.Held(host)
	}
	return host, nil
}
