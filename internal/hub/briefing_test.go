package hub

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/ledger/ledgertest"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/testkit"
	wire "github.com/reins/reins/wire/link"
)

func TestLink_PolicyAndSpendingGoAheadOfCommands(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	ln := testkit.Must(net.Listen("tcp", "127.0.0.1:0"))
	h := testkit.Must(Open(Options{DB: filepath.Join(t.TempDir(), "hub.db"), URL: "http://" + ln.Addr().String(), Log: slog.New(slog.DiscardHandler)}))
	served := make(chan error)
	go func() { served <- h.Serve(ctx, ln) }()
	defer func() { cancel(); testkit.Must(0, <-served); testkit.Must(0, h.Close()) }()

	var owner ledger.Caller
	l := ledgertest.New(h.store)
	pairing := testkit.Must(l.Pair(link.PairRequest{Code: testkit.Must(l.CreatePairCode(owner)).Code, Capabilities: []string{link.Capability}}))
	session := testkit.Must(l.Create(owner, api.NewSession{}, func() (ledger.Placement, error) { return ledger.Placement{Host: pairing.HostID}, nil }))
	ws, _, err := websocket.Dial(ctx, h.opts.URL+link.PathSocket, &websocket.DialOptions{ //nolint:bodyclose // the socket owns it
		HTTPHeader: http.Header{"Authorization": {"Bearer " + pairing.Credential}},
	})
	conn := link.NewConn(testkit.Must(ws, err))
	defer conn.Close()
	testkit.Must(0, conn.Send(ctx, &wire.Hello{
		ProtocolVersion: wire.Version, ProtocolRange: wire.Range{Min: wire.Version, Max: wire.Version},
		HostID: pairing.HostID, Capabilities: link.Capabilities("000000000000"),
	}))
	expect := func(kinds ...string) (last wire.Payload) {
		t.Helper()
		for _, kind := range kinds {
			if last = testkit.Must(conn.Read(ctx)).Payload; last.Kind() != kind {
				t.Fatalf("got %s, want %s", last.Kind(), kind)
			}
		}
		return last
	}
	expect((&wire.Welcome{}).Kind(), "reins_policy", "reins_spent", "reins_start")

	for i := range 20 {
		testkit.Must(0, l.SetPolicy(owner, api.NewPolicy{Text: fmt.Sprint("# ", i)}))
		testkit.Must(l.Prompt(owner, session, api.NewPrompt{Text: "go"}))
		expect("reins_policy", "reins_prompt")
	}

	spend := func(host string, wantElsewhere int64) {
		t.Helper()
		testkit.Must(0, h.store.Write(func(tx *store.Tx) error {
			tx.Spend(ledger.Day(time.Now()), "s", pairing.HostID, api.Usage{InputTokens: 1000})
			tx.Spend(ledger.Day(time.Now()), "s", host, api.Usage{InputTokens: 7})
			return nil
		}))
		if got := expect("reins_spent").(*link.Spent).Elsewhere.Tokens(); got != wantElsewhere {
			t.Errorf("the others have used %d tokens, want %d", got, wantElsewhere)
		}
	}
	testkit.Must(0, l.SetPolicy(owner, api.NewPolicy{Text: "[budget]\nday_tokens = 100"}))
	expect("reins_policy")
	spend("second", 7)

	// The host's own budget is reason enough.
	testkit.Must(0, l.SetPolicy(owner, api.NewPolicy{}))
	expect("reins_policy")
	testkit.Must(0, conn.Send(ctx, &link.Describe{Policy: api.HostPolicy{Budget: api.Budget{DayUSD: 1}}}))
	spend("third", 14)
}
