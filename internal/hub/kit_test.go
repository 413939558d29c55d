package hub

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	"go.uber.org/goleak"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/preview"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/pg"
	wire "github.com/reins/reins/wire/link"
)

func TestMain(m *testing.M) {
	// A pool may dial a connection and never use it, and a drain would wait for that one.
	http.DefaultTransport.(*http.Transport).DisableKeepAlives = true
	goleak.VerifyTestMain(m)
}

// stage is a hub with one session in a terminal. The test plays its host, for what no real one can be made to do.
type stage struct {
	*Hub
	t            *testing.T
	ctx          context.Context
	stop         func()
	publicURL    string // if it is not where the hub listens
	client       *api.Client
	URL          string
	token        string
	pairing      link.Pairing
	host         *link.Conn
	session, run string
	seq          int64
}

// newHub has no host and no session.
func newHub(t *testing.T, publicURL string) *stage {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	s := &stage{t: t, ctx: ctx, publicURL: publicURL}
	s.start(pg.Location(t))
	t.Cleanup(func() { s.stop() })
	return s
}

func (s *stage) pair(capabilities ...string) {
	code := testkit.Must(s.client.CreatePairCode(s.ctx)).Code
	s.pairing = testkit.Must(ledger.Hosts{Store: s.store}.Pair(link.PairRequest{Code: code, Name: "box", Capabilities: capabilities}))
}

// addSession starts one on the host, without asking that.
func (s *stage) addSession() string {
	place := func() (ledger.Placement, error) { return ledger.Placement{Host: s.pairing.HostID}, nil }
	return testkit.Must(ledger.Sessions{Store: s.store}.Create(ledger.Caller{}, api.NewSession{}, place))
}

func newStage(t *testing.T, terminal api.Terminal) *stage {
	s := newHub(t, "")
	s.pair(link.Capability)
	s.dial()
	s.session = s.addSession()
	s.edit(func(session *store.Session) {
		s.run, session.Agent, session.Terminal = session.Run, "claude", &terminal
	})
	return s
}

func (s *stage) start(db string) {
	ctx, cancel := context.WithCancel(s.ctx)
	ln := testkit.Must(net.Listen("tcp", "127.0.0.1:0"))
	s.URL = "http://" + ln.Addr().String()
	previews := testkit.Must(net.Listen("tcp", "127.0.0.1:0"))
	s.Hub = testkit.Must(Open(Options{
		DB: db, URL: cmp.Or(s.publicURL, s.URL), Spool: s.t.TempDir(), Log: slog.New(slog.DiscardHandler),
		PreviewListeners: []net.Listener{previews}, PreviewAddress: preview.LocalAddress(previews.Addr().(*net.TCPAddr).Port),
	}))
	s.token = testkit.Must(s.OwnerToken(s.token, "test"))
	s.client = testkit.Must(api.NewClient(s.URL, s.token))
	served := make(chan error)
	go func() { served <- s.Serve(ctx, ln) }()
	s.stop = func() {
		cancel()
		testkit.Must(0, <-served)
		testkit.Must(0, s.Close())
	}
}

func (s *stage) socket(path, secret string) *websocket.Conn {
	ws, _, err := websocket.Dial(s.ctx, s.URL+path, &websocket.DialOptions{ //nolint:bodyclose // the socket owns it
		HTTPHeader: http.Header{"Authorization": {"Bearer " + secret}, link.HeaderProcess: {"one"}},
	})
	testkit.Must(ws, err)
	s.t.Cleanup(func() { _ = ws.CloseNow() })
	return ws
}

func (s *stage) dial(capabilities ...string) *wire.Welcome {
	hello := &wire.Hello{
		ProtocolVersion: wire.Version, ProtocolRange: wire.Range{Min: wire.Version, Max: wire.Version},
		HostID: s.pairing.HostID, Capabilities: append(link.Capabilities("000000000000"), capabilities...),
	}
	if s.run != "" {
		hello.Cursors = []wire.Cursor{{SessionID: s.run, Seq: 1}}
	}
	s.host = link.NewConn(s.socket(link.PathSocket, s.pairing.Credential))
	testkit.Must(0, s.host.Send(s.ctx, hello))
	return await[*wire.Welcome](s)
}

// await returns the next frame of a kind that the host is sent.
func await[P wire.Payload](s *stage) P {
	for {
		if p, ok := testkit.Must(s.host.Read(s.ctx)).Payload.(P); ok {
			return p
		}
	}
}

func (s *stage) edit(change func(*store.Session)) {
	testkit.Must(0, s.store.Write(func(tx *store.Tx) error {
		session := testkit.Must(tx.Session(s.session))
		change(session)
		tx.SaveSession(session)
		return nil
	}))
}

// report returns once the hub has stored it.
func (s *stage) report(r agent.Report) {
	s.seq++
	testkit.Must(0, s.host.Write(s.ctx, testkit.Must(link.Encode(s.run, s.seq, &link.Output{Reports: []agent.Report{r}}))))
	await[*wire.Ack](s)
}

// answer has the host answer the next call, which must be an R, and returns that.
func answer[R link.Request[A], A any](s *stage, with A) (request R) {
	call := await[*link.Call](s)
	testkit.Same(s.t, "the method", call.Method, request.LinkMethod().Name)
	testkit.Check(s.t, call.Read(&request))
	reply := testkit.Must(request.LinkMethod().Reply(with))
	reply.ID = call.ID
	testkit.Check(s.t, s.host.Send(s.ctx, reply))
	return request
}

// later runs fn beside the test, and returns a function that waits for its results.
func later[T any](fn func() (T, error)) func() (T, error) {
	var (
		done sync.WaitGroup
		v    T
		err  error
	)
	done.Go(func() { v, err = fn() })
	return func() (T, error) {
		done.Wait()
		return v, err
	}
}

func (s *stage) awaitLink() {
	testkit.Eventually(s.t, "the link", func() bool { return s.notes.links.RouteTo(s.pairing.HostID).Open() })
}
