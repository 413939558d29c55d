// Package protocol9 serves the hosts that know only protocol 9.
//
// For such a host the hub does what a reins host does itself: it runs the Claude driver over the agent's messages, is the gate,
// and answers reins' own requests as far as that protocol allows. The rest of the hub sees only a [hostlink.Dialect], the
// ledger's dialect in package commands, and the route of [Decisions].
package protocol9

import (
	"context"
	"slices"
	"strings"

	"github.com/reins/reins/internal/hub/hostlink"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/link/protocol9"
	wire "github.com/reins/reins/wire/link"
)

// Dialect implements [hostlink.Dialect].
type Dialect struct {
	Ledger ledger.Links
	HubURL string
}

func (d *Dialect) Greet(l hostlink.Link, hello *wire.Hello) (hostlink.Greeting, error) {
	l.Conn.Decode = wire.Decode
	peer, cursors, missing, err := connect(d.Ledger, l.Host, hello.Cursors, protocol9.SettingsOf(hello.Configuration))
	g := hostlink.Greeting{
		Peer: peer,
		Endpoint: &endpoint{
			link: l, runs: hostRuns{d.Ledger.Store, peer}, missing: missing,
			gapped: make(chan struct{}, 1), dropped: map[string]int64{},
		},
		Welcome: &wire.Welcome{ProtocolVersion: wire.Version, Capabilities: []string{"bulk-post"}, Cursors: cursors},
	}
	if i := slices.IndexFunc(hello.Cursors, func(c wire.Cursor) bool { return c.SessionID == hostlink.ServiceKey(l.Host) }); i >= 0 {
		g.RequestsSent = hello.Cursors[i].Seq
	}
	return g, err
}

func (d *Dialect) Answer(ctx context.Context, hosts *hostlink.Hosts, q hostlink.Question) (any, error) {
	host, err := d.Ledger.Store.Host(q.Host)
	if err != nil {
		return nil, err
	}
	return standIn{d.Ledger.Store.Reader, hosts, host, q.Patience}.answer(ctx, q.Request, q.Method)
}

func (d *Dialect) URL(path string) string { return strings.TrimRight(d.HubURL, "/") + path }

func (*Dialect) ShowsTerminals() bool { return false }
