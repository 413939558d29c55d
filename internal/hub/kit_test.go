package hub

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/pg"
	wire "github.com/reins/reins/wire/link"
)

// stage is a hub with one session in a terminal. The test plays its host, for what no real one can be made to do.
type stage struct {
	*Hub
	t            *testing.T
	ctx          context.Context
	stop         func()
	client       *api.Client
	token        string
	pairing      link.Pairing
	host         *link.Conn
	session, run string
	seq          int64
}

func newStage(t *testing.T, terminal api.Terminal) *stage {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	s := &stage{t: t, ctx: ctx}
	s.start(pg.Location(t))
	t.Cleanup(func() { s.stop() })
	var owner ledger.Caller
	s.pairing = testkit.Must(s.ledger.Pair(link.PairRequest{Code: testkit.Must(s.ledger.CreatePairCode(owner)).Code, Capabilities: []string{link.Capability}}))
	s.dial()
	s.session = testkit.Must(s.ledger.Create(owner, api.NewSession{}, func() (ledger.Placement, error) { return ledger.Placement{Host: s.pairing.HostID}, nil }))
	s.edit(func(session *store.Session) {
		s.run, session.Agent, session.Terminal = session.Run, "claude", &terminal
	})
	return s
}

func (s *stage) start(db string) {
	ctx, cancel := context.WithCancel(s.ctx)
	ln := testkit.Must(net.Listen("tcp", "127.0.0.1:0"))
	s.Hub = testkit.Must(Open(Options{DB: db, URL: "http://" + ln.Addr().String(), Log: slog.New(slog.DiscardHandler)}))
	s.token = testkit.Must(s.OwnerToken(s.token, "test"))
	s.client = testkit.Must(api.NewClient(s.URL, s.token))
	served := make(chan error)
	go func() { served <- s.Serve(ctx, ln) }()
	s.stop = func() { cancel(); testkit.Must(0, <-served); testkit.Must(0, s.Close()) }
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
