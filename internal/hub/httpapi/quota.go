package httpapi

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/jsonlimit"
	"github.com/reins/reins/internal/hub/problem"
)

// What one token may make a hub hold. Each replica counts by itself.
const (
	MaxStreams = 512 // of events; more are refused
	maxSockets = 32  // of live terminals, each of which may hold a request; the same
	MaxHeavy   = 16  // requests to one route that may hold megabytes; more wait their turn

	lightBodyBytes = 128 << 10       // a write of no more never waits, so neither does an answer or a stop
	stallTime      = 2 * time.Minute // a client that takes or sends nothing for this long is cut off
)

// quotas has the quota of each token that has a request under way.
type quotas struct {
	mu      sync.Mutex
	byToken map[string]*quota
}

type quota struct {
	streams, sockets chan struct{} // a slot for each
	heavy            sync.Map      // the same by route, so that slow downloads or a host that hangs hold up nothing else
	requests         int           // under the mu of its quotas
}

func (all *quotas) enter(token string) (q *quota, leave func()) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byToken == nil {
		all.byToken = map[string]*quota{}
	}
	q = all.byToken[token]
	if q == nil {
		q = &quota{streams: make(chan struct{}, MaxStreams), sockets: make(chan struct{}, maxSockets)}
		all.byToken[token] = q
	}
	q.requests++
	return q, func() {
		all.mu.Lock()
		defer all.mu.Unlock()
		q.requests--
		if q.requests == 0 {
			delete(all.byToken, token)
		}
	}
}

// limit holds a user's request to the quota of its token.
func (all *quotas) limit(op *route, next http.Handler) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		q, leave := all.enter(tokenOf(r.Context()).ID)
		defer leave()
		if kind := op.heldFor(r); kind != "" {
			slots := q.streams
			if kind == heldRelay {
				slots = q.sockets
			}
			select {
			case slots <- struct{}{}:
				defer func() { <-slots }()
			default:
				w.Header().Set("Retry-After", "1")
				return problem.New(api.CodeRateLimited, "This token has %d such streams open, which is the limit. Close some.", cap(slots))
			}
			next.ServeHTTP(w, r)
			return nil
		}
		if r.Method == http.MethodGet || r.ContentLength < 0 || r.ContentLength > lightBodyBytes {
			ofRoute, _ := q.heavy.LoadOrStore(op.pattern, make(chan struct{}, MaxHeavy))
			slots := ofRoute.(chan struct{})
			select {
			case slots <- struct{}{}:
				defer func() { <-slots }()
			case <-r.Context().Done():
				return context.Canceled
			}
		}
		timed := &timedReply{w, http.NewResponseController(w)}
		if r.ContentLength != 0 {
			body := &timedBody{r.Body, r.Body, timed.control}
			if !op.binaryBody {
				body.Reader = jsonlimit.Request.Reader(r.Body)
			}
			r.Body = body
		}
		defer timed.extend() // for the end of the reply, which the server writes
		next.ServeHTTP(timed, r)
		return nil
	}
}

// timedReply cuts off a client that stops reading, as it would keep its slot for ever. A slow one is served.
type timedReply struct {
	http.ResponseWriter
	control *http.ResponseController
}

func (r *timedReply) extend() { _ = r.control.SetWriteDeadline(time.Now().Add(stallTime)) }

// WriteHeader gives a time to the refusals of a host that is busy, which know of no header.
func (r *timedReply) WriteHeader(status int) {
	if status == http.StatusTooManyRequests && r.Header().Get("Retry-After") == "" {
		r.Header().Set("Retry-After", "1")
	}
	r.ResponseWriter.WriteHeader(status)
}

func (r *timedReply) Write(data []byte) (written int, err error) {
	for piece := range slices.Chunk(data, 64<<10) {
		r.extend()
		n, err := r.ResponseWriter.Write(piece)
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

func (r *timedReply) Unwrap() http.ResponseWriter { return r.ResponseWriter }

// timedBody does the same for a client that stops sending.
type timedBody struct {
	io.Reader
	io.Closer
	control *http.ResponseController
}

func (b *timedBody) Read(into []byte) (int, error) {
	_ = b.control.SetReadDeadline(time.Now().Add(stallTime))
	n, err := b.Reader.Read(into)
	if errors.Is(err, io.EOF) { // else the server would take the wait for the handler for silence
		_ = b.control.SetReadDeadline(time.Time{})
	}
	return n, err
}
