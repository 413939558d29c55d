package httpapi

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/auth"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
)

const (
	maxCodeBytes = 4 << 10 // of a request that spends a code
	codeReadTime = 10 * time.Second
)

// guard stands before every handler.
type guard struct {
	users   *auth.Users
	store   store.Reader
	traffic *traffic
	guesses auth.Guesses
	quotas  quotas
}

// check puts a handler behind the check that its route's access names. An access that it does not know is none.
func (g *guard) check(op *route, next http.HandlerFunc) handler {
	switch op.access {
	case Anyone:
		return infallible(next)
	case WithCode:
		return g.limitGuesses(next)
	case Hosts:
		return g.needHost(next)
	case Viewer, Operator, Admin:
		return g.needRole(op, g.quotas.limit(op, next))
	}
	panic(fmt.Sprintf("%q has the access %q, which is none", op.pattern, op.access))
}

// infallible is for a handler that answers every request itself.
func infallible(h http.Handler) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		h.ServeHTTP(w, r)
		return nil
	}
}

type (
	tokenKey struct{}
	hostKey  struct{}
)

func (g *guard) needRole(op *route, next handler) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		w.Header().Set("Cache-Control", "no-store")
		// A blob may be cached, but not for whoever uses the browser next.
		w.Header().Set("Vary", "Authorization, "+api.HeaderPageKey)
		token, err := g.users.Check(r)
		if err != nil {
			return err
		}
		if c := (ledger.Caller{Token: token}); c.IsCI() {
			err = g.admitCI(op, r, token)
		} else {
			err = c.Need(api.Role(op.access), "This")
		}
		if err != nil {
			return err
		}
		return next(w, r.WithContext(context.WithValue(r.Context(), tokenKey{}, token)))
	}
}

func tokenOf(ctx context.Context) api.Token {
	token, _ := ctx.Value(tokenKey{}).(api.Token)
	return token
}

func (g *guard) needHost(next http.Handler) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		host, err := auth.Host(g.store, r)
		if err == nil {
			next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), hostKey{}, host)))
		}
		return err
	}
}

// HostHandler serves a route that is for [Hosts].
type HostHandler func(http.ResponseWriter, *http.Request, *store.Host) error

func asHost(fn HostHandler) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		return fn(w, r, r.Context().Value(hostKey{}).(*store.Host))
	}
}

// limitGuesses takes any refusal by next for a wrong guess.
func (g *guard) limitGuesses(next http.Handler) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		// The body is read first, so that a slow sender holds nobody up.
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(codeReadTime))
		body, err := io.ReadAll(io.LimitReader(r.Body, maxCodeBytes+1))
		if err != nil {
			return problem.New(api.CodeInvalid, "The request broke off: %v.", err)
		} else if len(body) > maxCodeBytes {
			return problem.TooLarge("This request", maxCodeBytes)
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		reply := &bufferedReply{header: w.Header(), status: http.StatusOK}
		wait := g.guesses.Try(auth.Guesser(r), func() bool {
			next.ServeHTTP(reply, r)
			return reply.status/100 == 4
		})
		if seconds := int(math.Ceil(wait.Seconds())); seconds > 0 {
			w.Header().Set("Retry-After", strconv.Itoa(seconds))
			return problem.New(api.CodeRateLimited,
				"Too many wrong codes have come from this address. This one was not tried: send it again in %d s.", seconds)
		}
		w.Header().Set("Cache-Control", "no-store")
		w.WriteHeader(reply.status)
		_, _ = reply.WriteTo(w) // fails only if the client has gone
		return nil
	}
}

// bufferedReply keeps a response back, so that a slow reader holds nobody up either.
type bufferedReply struct {
	bytes.Buffer
	header http.Header
	status int
}

func (r *bufferedReply) Header() http.Header { return r.header }

func (r *bufferedReply) WriteHeader(status int) { r.status = status }
