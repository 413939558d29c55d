// Package auth says who has sent a request: a user, a host, or somebody with a one-time code. It knows no route.
//
// Whatever it cannot tell is refused.
package auth

import (
	"cmp"
	"errors"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/background"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
)

// useGrain is how stale a token's last use may be, which spares nearly every request a write.
const useGrain = 5 * time.Minute

// Users checks the tokens of people and their scripts.
type Users struct {
	store    *store.Store
	cookies  Cookies
	tasks    *background.Group
	touching sync.Map // the tokens whose use is being recorded
}

func NewUsers(db *store.Store, cookies Cookies, tasks *background.Group) *Users {
	return &Users{store: db, cookies: cookies, tasks: tasks}
}

// Check returns the request's token, a bearer's or a browser's.
func (u *Users) Check(r *http.Request) (api.Token, error) {
	secret := cmp.Or(bearer(r), u.cookies.Secret(r))
	token, err := u.store.TokenBySecret(secret)
	switch {
	case errors.Is(err, store.ErrNotFound) && strings.HasPrefix(secret, "p1."):
		return api.Token{}, problem.New(api.CodeForbidden, "A host's credential cannot act as a person.")
	case errors.Is(err, store.ErrNotFound), err == nil && token.Kind == api.TokenDevice && bearer(r) != "":
		return api.Token{}, problem.New(api.CodeUnauthorized,
			"The token is missing, wrong or revoked. Sign in with a link from `reins invite`, or use one from `reins token create NAME`.")
	case err != nil:
		return api.Token{}, err
	case token.Expired(time.Now()):
		return api.Token{}, problem.New(api.CodeUnauthorized,
			"The token %q expired at %s. `reins token create NAME` prints another.", token.Name, token.ExpiresAt.Format(time.RFC3339))
	}
	u.noteUse(token)
	return token.Token, nil
}

// Watch returns a channel that fills when a token may have ended or got another role, and a function that ends that.
func (u *Users) Watch(token api.Token) (<-chan struct{}, func()) {
	return u.store.Watch(store.TopicToken(token.ID), store.TopicUser(token.User))
}

// Recheck fails with [store.ErrNotFound] if a token is no longer what it was when its request began.
func (u *Users) Recheck(was api.Token) error {
	token, err := u.store.LiveToken(was.ID)
	if err == nil && token.Role != was.Role {
		return store.ErrNotFound
	}
	return err
}

// noteUse records a token's use without holding up the request.
func (u *Users) noteUse(token *store.Token) {
	if token.LastUsedAt != nil && time.Since(*token.LastUsedAt) < useGrain {
		return
	}
	if _, busy := u.touching.LoadOrStore(token.ID, true); busy {
		return
	}
	u.tasks.Go(func() {
		defer u.touching.Delete(token.ID)
		_ = u.store.Write(func(tx *store.Tx) error { // the next request tries again
			tx.TouchToken(*token, time.Now().UTC().Truncate(time.Second))
			return nil
		})
	})
}

func bearer(r *http.Request) string {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(secret)
}
