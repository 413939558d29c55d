// Package uplink is a host's end of the link. It dials the hub again and again, and carries the runs' lanes.
//
// Nothing is lost with a connection: each side's cursors say where the next one
// starts. What depends on the kind of the other end is behind [Peer].
package uplink

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/coder/websocket"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/host/diskfull"
	"github.com/reins/reins/internal/host/pairing"
	"github.com/reins/reins/internal/host/requests"
	"github.com/reins/reins/internal/host/rules"
	"github.com/reins/reins/internal/host/run"
	"github.com/reins/reins/internal/host/settings"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/terminal/tmux"
)

// Options are what an [Uplink] needs.
type Options struct {
	Hub        pairing.Credential
	Generation string // of the host's database
	Settings   *settings.Settings
	Runs       *run.Registry
	Rules      *rules.Rules
	Disk       *diskfull.Watch
	Requests   *requests.Table
	Log        *slog.Logger

	// Describe returns the host as it is now.
	Describe func() *link.Describe
	// View returns what the pane of a run in a terminal shows.
	View func(ctx context.Context, run string) (tmux.View, *api.Failure)
	// PolicyChanged is called after each policy from the hub.
	PolicyChanged func()
	// OtherPeer returns the peer of a connection whose other end is no reins hub.
	OtherPeer func(*Connection) Peer
}

// Uplink is safe for concurrent use.
type Uplink struct {
	Options
	process string // tells this host's connections from those of another process with its credential
	current atomic.Pointer[Connection]
}

// New returns one that has yet to dial.
func New(opts Options) *Uplink { return &Uplink{Options: opts, process: ids.New()} }

// Run keeps the host connected until ctx ends or the hub refuses it for good.
func (u *Uplink) Run(ctx context.Context) error {
	pause := backoff.NewExponentialBackOff()
	pause.InitialInterval, pause.MaxInterval = 50*time.Millisecond, 5*time.Second
	var (
		logged     bool // that there is no link
		loggedCode string
	)
	for {
		c, err := u.dial(ctx)
		if err == nil {
			since := time.Now()
			u.Log.Info("connected to the hub", "hub", u.Hub.Hub)
			err, logged = c.serve(ctx), false
			// A link that fails again and again before it has carried anything is tried less and less.
			if c.carried || time.Since(since) > pause.MaxInterval {
				pause.Reset()
			}
		}
		if ctx.Err() != nil || errors.Is(err, pairing.ErrUnauthorized) || errors.Is(err, pairing.ErrRevoked) || errors.Is(err, pairing.ErrRefused) {
			return err
		}
		if problem, named := errors.AsType[*api.Problem](err); !logged || named && problem.Code != loggedCode {
			u.Log.Warn("no link to the hub; agents carry on, and it is tried again", "error", err)
			logged = true
			if named {
				loggedCode = problem.Code
			}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause.NextBackOff()):
		}
	}
}

// Leave says goodbye to the hub, if that can be done at once.
func (u *Uplink) Leave(cause string) {
	if c := u.current.Load(); c != nil {
		c.Leave(cause)
	}
}

// Repaint has the pane of a run read at once for those who watch it.
func (u *Uplink) Repaint(run string) {
	if c := u.current.Load(); c != nil {
		c.mirrors.poke(run)
	}
}

// Unmasked reports whether the other end is there, and is to get transcripts just as they are.
func (u *Uplink) Unmasked() bool {
	c := u.current.Load()
	return c != nil && c.Unmasked
}

func (u *Uplink) dial(ctx context.Context) (*Connection, error) {
	ctx, cancel := context.WithTimeout(ctx, link.HandshakeTimeout)
	defer cancel()
	address, err := url.JoinPath(u.Hub.Hub, link.PathSocket)
	if err != nil {
		return nil, err
	}
	header := http.Header{"Authorization": {"Bearer " + u.Hub.Credential}, link.HeaderProcess: {u.process}}
	options := &websocket.DialOptions{HTTPHeader: header}
	ws, resp, err := websocket.Dial(ctx, cmp.Or(u.Settings.Current().ControllerURL, address), options) //nolint:bodyclose // Dial closes it
	if err != nil {
		return nil, refusedUpgrade(resp, err)
	}
	c := newConnection(u, link.NewConn(ws))
	if err := c.handshake(ctx); err != nil {
		defer c.Close()
		return nil, fmt.Errorf("handshake: %w", c.Refuse(err))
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
		return pairing.ErrRevoked
	case problem.Code == api.CodeForbidden:
		return fmt.Errorf("%w: %w", pairing.ErrRefused, &problem)
	case resp.StatusCode == http.StatusUnauthorized || resp.StatusCode == http.StatusForbidden:
		return pairing.ErrUnauthorized
	case problem.Code != "":
		return &problem
	}
	return err
}
