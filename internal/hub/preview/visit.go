package preview

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/http/httputil"
	"strconv"
	"sync"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link/tunnel"
)

// maxConnections is how many a visit has to its server at a time, besides its WebSockets. Further requests wait.
const maxConnections = 64

// visit is a browser's stay in one preview. A request costs no read of the database, as the visit is ended when that changes.
type visit struct {
	store.Pass
	origin string
	life   context.Context
	proxy  *httputil.ReverseProxy
}

func (s *Server) load(secret string) (*visit, error) {
	if kept, ok := s.visits.Load(secret); ok {
		return kept.(*visit), nil
	}
	checked, err := s.Ledger.Check(secret)
	if err != nil {
		return nil, err
	}
	until := checked.Until
	if expires := checked.By.ExpiresAt; expires != nil && expires.Before(until) {
		until = *expires
	}
	life, end := context.WithDeadline(s.Tasks.Context(), until)
	transport := &http.Transport{
		DialContext:     func(ctx context.Context, _, _ string) (net.Conn, error) { return s.dial(ctx, secret) },
		MaxConnsPerHost: maxConnections, MaxIdleConnsPerHost: maxConnections / 4, IdleConnTimeout: time.Minute, DisableCompression: true,
	}
	v := &visit{Pass: checked.Pass, origin: s.Address.originOf(&checked.Pass), life: life}
	v.proxy = s.newProxy(v, transport)
	if kept, raced := s.visits.LoadOrStore(secret, v); raced {
		end()
		return kept.(*visit), nil
	}
	s.Tasks.Go(func() {
		s.awaitEnd(life, secret, checked)
		s.visits.Delete(secret)
		end()
		transport.CloseIdleConnections()
	})
	return v, nil
}

// awaitEnd returns once a secret no longer lets its browser in, or that cannot be told.
func (s *Server) awaitEnd(life context.Context, secret string, v ledger.Visit) {
	changed, stop := s.Ledger.Store.Watch(store.TopicToken(v.By.ID), store.TopicUser(v.By.User), store.TopicHost(v.To.Host), store.TopicRemoved)
	defer stop()
	for life.Err() == nil {
		if _, err := s.Ledger.Check(secret); err != nil {
			return
		}
		select {
		case <-changed:
		case <-life.Done():
		}
	}
}

// dial goes to the session's present run, so a preview works again once a resumed agent has started its server.
func (s *Server) dial(ctx context.Context, secret string) (net.Conn, error) {
	s.Tasks.Add(1) // the transport lets a dial outlast its request
	defer s.Tasks.Done()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.Tasks.Context(), cancel)()
	v, err := s.Ledger.Check(secret)
	if err != nil {
		return nil, err
	}
	return s.Tunnels.Dial(ctx, v.To.Host, tunnel.Target{Run: v.To.Run, Port: v.Port})
}

func (s *Server) newProxy(v *visit, transport http.RoundTripper) *httputil.ReverseProxy {
	rules := headerRules{origin: v.origin, local: "localhost:" + strconv.Itoa(v.Port), port: strconv.Itoa(v.Port), shared: s.Address.shared()}
	return &httputil.ReverseProxy{
		Transport: finalOnly{transport}, Rewrite: rules.rewrite, BufferPool: buffers{},
		ModifyResponse: func(resp *http.Response) error { rules.clean(resp.Header); return nil },
		ErrorLog:       slog.NewLogLogger(s.Log.Handler(), slog.LevelDebug),
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			if !errors.As(err, new(*api.Problem)) {
				err = problem.New(api.CodeAgentFailed, "The server on port %d gave no answer in plain HTTP: %v.", v.Port, err)
			}
			s.refuse(w, err)
		},
	}
}

// finalOnly drops interim answers, such as 103 Early Hints, which the proxy would pass on with their headers as they are.
type finalOnly struct{ http.RoundTripper }

func (t finalOnly) RoundTrip(r *http.Request) (*http.Response, error) {
	if trace := httptrace.ContextClientTrace(r.Context()); trace != nil {
		trace.Got1xxResponse = nil
	}
	return t.RoundTripper.RoundTrip(r)
}

// buffers spares each response a buffer of its own.
type buffers struct{}

type buffer [128 << 10]byte

var spareBuffers = sync.Pool{New: func() any { return new(buffer) }}

func (buffers) Get() []byte  { return spareBuffers.Get().(*buffer)[:] }
func (buffers) Put(b []byte) { spareBuffers.Put((*buffer)(b)) }
