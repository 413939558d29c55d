package hub

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
)

// useGrain is how stale a token's last use may be, which spares nearly every request a write.
const useGrain = 5 * time.Minute

type (
	tokenKey struct{}
	hostKey  struct{}
)

func bearer(r *http.Request) string {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(secret)
}

// needRole lets through requests with a user's token, as a bearer's or a browser's, that has at least a role.
func (h *Hub) needRole(role api.Role, next http.Handler) http.HandlerFunc {
	return h.plain(func(w http.ResponseWriter, r *http.Request) error {
		w.Header().Set("Cache-Control", "no-store")
		// A blob may be cached, but not for whoever uses the browser next.
		w.Header().Set("Vary", "Authorization, "+api.HeaderPageKey)
		secret := cmp.Or(bearer(r), h.deviceSecret(r))
		token, err := h.store.TokenBySecret(secret)
		switch {
		case errors.Is(err, store.ErrNotFound) && strings.HasPrefix(secret, "p1."):
			return problem.New(api.CodeForbidden, "A host's credential cannot act as a person.")
		case errors.Is(err, store.ErrNotFound), err == nil && token.Kind == api.TokenDevice && bearer(r) != "":
			return problem.New(api.CodeUnauthorized, "The token is missing, wrong or revoked. Sign in with a link from `reins invite`, or use one from `reins token create NAME`.")
		case err != nil:
			return err
		case token.Expired(time.Now()):
			return problem.New(api.CodeUnauthorized, "The token %q expired at %s. `reins token create NAME` prints another.", token.Name, token.ExpiresAt.Format(time.RFC3339))
		}
		h.noteUse(token)
		if err := (ledger.Caller{Token: token.Token}).Need(role, "This"); err != nil {
			return err
		}
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), tokenKey{}, token.Token)))
		return nil
	})
}

// recheck fails with [store.ErrNotFound] if a token is no longer what it was when its request began.
func (h *Hub) recheck(was api.Token) error {
	token, err := h.store.LiveToken(was.ID)
	if err == nil && token.Role != was.Role {
		return store.ErrNotFound
	}
	return err
}

// noteUse records a token's use without holding up the request.
func (h *Hub) noteUse(token *store.Token) {
	if token.LastUsedAt != nil && time.Since(*token.LastUsedAt) < useGrain {
		return
	}
	if _, busy := h.touching.LoadOrStore(token.ID, true); busy {
		return
	}
	h.handlers.Go(func() {
		defer h.touching.Delete(token.ID)
		_ = h.store.Write(func(tx *store.Tx) error { // the next request tries again
			tx.TouchToken(*token, time.Now().UTC().Truncate(time.Second))
			return nil
		})
	})
}

// needHost lets through requests with a host's credential.
func (h *Hub) needHost(next http.Handler) http.HandlerFunc {
	return h.plain(func(w http.ResponseWriter, r *http.Request) error {
		host, err := h.store.HostByCredential(bearer(r))
		if errors.Is(err, store.ErrNotFound) {
			return problem.New(api.CodeUnauthorized, "This hub knows no host with that credential. Pair it with `reins pair`.")
		} else if err != nil {
			return err
		} else if !joined(host) { // 401, at which a plain host gives up too
			refusal := problem.New(api.CodeUnauthorized, "The host %s was revoked.", host.Name)
			refusal.Code = api.CodeHostRevoked
			return refusal
		} else if host.Held { // not 401, so that it keeps trying
			return ledger.Held(host)
		}
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), hostKey{}, host)))
		return nil
	})
}

// asHost adapts the handler of a route that is for [Hosts].
func (h *Hub) asHost(fn func(http.ResponseWriter, *http.Request, *store.Host) error) http.HandlerFunc {
	return h.plain(func(w http.ResponseWriter, r *http.Request) error {
		return fn(w, r, r.Context().Value(hostKey{}).(*store.Host))
	})
}

func tokenOf(ctx context.Context) api.Token {
	token, _ := ctx.Value(tokenKey{}).(api.Token)
	return token
}

func (k Keyed) caller(ctx context.Context) ledger.Caller {
	return ledger.Caller{Token: tokenOf(ctx), Key: k.Key}
}
