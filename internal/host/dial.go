package host

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/coder/websocket"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/link"
	wire "github.com/reins/reins/wire/link"
)

// ErrUnauthorized means that the hub does not accept this host's credential.
var ErrUnauthorized = errors.New("the hub does not know this host; mint a code with `reins pair` there, and run `reins host --hub URL --code CODE`")

// ErrRevoked means that the hub has cut this host off on purpose.
var ErrRevoked = errors.New("the hub has revoked this host, so its agents were ended; to join again, run `reins pair` there")

// stayConnected dials again and again. Runs that it starts live by runCtx.
func (h *Host) stayConnected(ctx, runCtx context.Context) error {
	pause := backoff.NewExponentialBackOff()
	pause.InitialInterval, pause.MaxInterval = 50*time.Millisecond, 5*time.Second
	for reported, code := false, ""; ; {
		c, err := h.dial(ctx)
		if err == nil {
			since := time.Now()
			h.Log.Info("connected to the hub", "hub", h.Credential.Hub)
			err, reported = c.serve(ctx, runCtx), false
			// A link that fails again and again before it has carried anything is tried less and less.
			if c.useful || time.Since(since) > pause.MaxInterval {
				pause.Reset()
			}
		}
		if ctx.Err() != nil || errors.Is(err, ErrUnauthorized) || errors.Is(err, ErrRevoked) || errors.Is(err, errRefused) {
			return err
		}
		if problem, named := errors.AsType[*api.Problem](err); !reported || named && problem.Code != code {
			h.Log.Warn("no link to the hub; agents carry on, and it is tried again", "error", err)
			if reported = true; named {
				code = problem.Code
			}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause.NextBackOff()):
		}
	}
}

func (h *Host) dial(ctx context.Context) (*connection, error) {
	ctx, cancel := context.WithTimeout(ctx, link.HandshakeTimeout)
	defer cancel()
	address, err := url.JoinPath(h.Credential.Hub, link.PathSocket)
	if address = cmp.Or(h.settings().ControllerURL, address); err != nil {
		return nil, err
	}
	header := http.Header{"Authorization": {"Bearer " + h.Credential.Credential}, link.HeaderProcess: {h.process}}
	ws, resp, err := websocket.Dial(ctx, address, &websocket.DialOptions{HTTPHeader: header}) //nolint:bodyclose // Dial closes it
	if err != nil {
		return nil, refusedUpgrade(resp, err)
	}
	c := &connection{
		host: h, conn: link.NewConn(ws), cursors: map[*run]int64{}, lanes: map[string]*lane{}, channels: map[string]*channel{},
		deltas: make(chan *link.Deltas, 256), changed: make(chan struct{}, 1), found: make(chan struct{}, 1), inHand: make(slots, maxInHand),
	}
	if err := c.greet(ctx); err != nil {
		defer c.conn.Close()
		return nil, fmt.Errorf("handshake: %w", c.conn.Refuse(err))
	}
	return c, nil
}

func refusedUpgrade(resp *http.Response, err error) error {
	if resp == nil {
		return err
	}
	var problem api.Problem
	_ = json.NewDecoder(resp.Body).Decode(&problem) // a proxy's page has no code
	switch {
	case problem.Code == api.CodeHostRevoked:
		return ErrRevoked
	case problem.Code == api.CodeForbidden:
		return fmt.Errorf("%w: %w", errRefused, &problem)
	case resp.StatusCode == http.StatusUnauthorized || resp.StatusCode == http.StatusForbidden:
		return ErrUnauthorized
	case problem.Code != "":
		return &problem
	}
	return err
}

// greet exchanges cursors with the hub, and keeps the hub's for the runs that carry on.
func (c *connection) greet(ctx context.Context) error {
	h := c.host
	hello := &wire.Hello{
		ProtocolVersion: wire.Version, ProtocolRange: wire.Range{Min: wire.Version, Max: wire.Version},
		HostID: h.Credential.HostID, Capabilities: append(link.Capabilities(h.generation), workspaceCapabilities(h.settings())...),
	}
	hello.Capabilities = append(hello.Capabilities, link.CapabilityDisown)
	hello.Configuration, hello.PendingRestart = h.wireConfig()
	runs := map[string]*run{}
	for _, r := range h.allRuns() {
		if !r.disowned.Load() {
			runs[r.key] = r
			hello.Cursors = append(hello.Cursors, wire.Cursor{SessionID: r.key, Seq: r.received.Load()})
		}
	}
	if err := c.conn.Send(ctx, hello); err != nil {
		return err
	}
	frame, err := c.conn.Read(ctx)
	if err != nil {
		return err
	}
	welcome, ok := frame.Payload.(*wire.Welcome)
	if !ok || welcome.ProtocolVersion != wire.Version {
		return &link.Violation{Reason: fmt.Sprintf("expected a welcome to protocol %d", wire.Version)}
	}
	greet := c.greetReins
	if _, ours := link.Generation(welcome.Capabilities); !ours {
		c.conn.Plain, greet = true, c.greetPlain
	}
	outOfStep := greet(runs, welcome)
	for _, r := range runs {
		r.disown()
	}
	if outOfStep {
		return errors.New("a run is out of step with the hub, which ends it on finding it missing from the next hello")
	}
	return nil
}

// greetReins takes the runs that carry on out of runs. The hub lists every one that it holds to be live.
func (c *connection) greetReins(runs map[string]*run, welcome *wire.Welcome) (outOfStep bool) {
	c.blind.Store(!slices.Contains(welcome.Capabilities, link.CapabilityPlaces))
	for _, cursor := range welcome.Cursors {
		if r := runs[cursor.SessionID]; r != nil && !r.plain && r.inStep(cursor.Seq) {
			c.cursors[r] = cursor.Seq
			delete(runs, r.key)
		} else {
			outOfStep = true
		}
	}
	maps.DeleteFunc(runs, func(_ string, r *run) bool { return r.unannounced() })
	return outOfStep
}

func workspaceCapabilities(p home.Protocol9) []string {
	switch {
	case p.WorkspaceRoot == "":
		return []string{"workspace:none"}
	case p.RepositoryRoot == "":
		return []string{"workspace:plain"}
	case p.BranchScheme == "":
		return []string{"workspace:git-worktree"}
	}
	return []string{"workspace:git-worktree", "workspace:branch-scheme"}
}

// inStep reports whether the outbox can carry on from the hub's cursor. It
// cannot after one of the two databases has lost its latest writes.
func (r *run) inStep(cursor int64) bool {
	last := r.sent.Load()
	if r.hasEnded() {
		last = r.sent.Load() - 1 // a hub that had the end would not list the run
	}
	return r.pruned.Load() <= cursor && cursor <= last
}
