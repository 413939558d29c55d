package httpapi

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/coder/websocket"
	"golang.org/x/sync/errgroup"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/hub/auth"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/relay"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/hub/trouble"
	"github.com/reins/reins/wire/steer"
)

// relayRoutes serve the socket on which people watch terminals and type into them.
type relayRoutes struct {
	loader
	steering  steerRoutes
	terminals *relay.Terminals
	keyboard  relay.KeyboardConfig // without a caller
	users     *auth.Users
	site      *auth.Site
	trouble   *trouble.Monitor
}

const (
	closeSignedOut = 4401
	maxBacklog     = 1024 // replies that a consumer has not taken
)

// relaySocket is one socket of the relay. All its goroutines end with it.
type relaySocket struct {
	*relay.Consumer
	routes   relayRoutes
	ws       *websocket.Conn
	caller   ledger.Caller
	keyboard *relay.Keyboard
}

func (g relayRoutes) register(r *router) {
	op := operation(Viewer, "relay", "GET /relay", "Watch and steer terminals, over a WebSocket")
	op.Description = "Its messages are the relay's payloads, as text. A stream is a session. Steering takes the role operator."
	// A viewer may watch. Whatever steers checks for an operator.
	r.handleRaw(heldOpen(heldRelay, op), http.StatusSwitchingProtocols, nil, g.serveRelay)
}

func (g relayRoutes) serveRelay(w http.ResponseWriter, r *http.Request) error {
	// A browser offers its page key as a subprotocol, and gives up unless one of its offers is chosen.
	ws, err := websocket.Accept(w, r, &websocket.AcceptOptions{OriginPatterns: []string{g.site.Origin()}, Subprotocols: []string{"reins"}})
	if err != nil {
		return nil // Accept has answered
	}
	defer ws.CloseNow()
	ws.SetReadLimit(api.MaxRequestBytes)
	v := &relaySocket{Consumer: relay.NewConsumer(), routes: g, ws: ws, caller: ledger.Caller{Token: tokenOf(r.Context())}}
	typing := g.keyboard
	typing.Caller, typing.Entitled, typing.Refuse = v.caller, v.entitled, v.refuse
	v.keyboard = relay.NewKeyboard(typing)
	defer v.Close()
	revoked, stop := g.users.Watch(v.caller.Token)
	defer stop()
	if !v.entitled() { // it may have been revoked between its check and the watch
		return nil
	}
	group, ctx := errgroup.WithContext(r.Context())
	group.Go(func() error { return v.guard(ctx, revoked) })
	group.Go(func() error { return v.heartbeat(ctx) })
	group.Go(func() error { return v.read(ctx) })
	group.Go(func() error { return v.write(ctx) })
	group.Go(func() error { return v.keyboard.Run(ctx) })
	_ = group.Wait() // the consumer reconnects, whatever the cause
	return nil
}

// entitled reports whether the token is still what it was when the socket opened.
func (v *relaySocket) entitled() bool { return v.routes.users.Recheck(v.caller.Token) == nil }

// guard ends the socket with the token, or with its role.
func (v *relaySocket) guard(ctx context.Context, revoked <-chan struct{}) error {
	var expired <-chan time.Time
	if at := v.caller.Token.ExpiresAt; at != nil {
		expired = time.After(time.Until(*at))
	}
	var err error
	for err == nil {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-revoked:
			err = v.routes.users.Recheck(v.caller.Token)
		case <-expired:
			err = store.ErrNotFound
		}
	}
	if !errors.Is(err, store.ErrNotFound) { // the consumer may come again
		return err
	}
	return errors.Join(context.Canceled, v.ws.Close(closeSignedOut, "the token has ended, or has another role"))
}

// heartbeat finds a phone that has gone without a word, so that its host can stop producing.
func (v *relaySocket) heartbeat(ctx context.Context) (err error) {
	for err == nil {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(streamPing):
		}
		patient, cancel := context.WithTimeout(ctx, 2*streamPing)
		err = v.ws.Ping(patient)
		cancel()
	}
	return err
}

func (v *relaySocket) write(ctx context.Context) error {
	for {
		for m, ok := v.Next(); ok; m, ok = v.Next() {
			data, err := steer.EncodeMessage(m)
			if err == nil {
				err = v.ws.Write(ctx, websocket.MessageText, data)
			}
			if err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-v.More:
		}
	}
}

// read never waits for the writer or for a host, so a cancel gets through whatever they do.
func (v *relaySocket) read(ctx context.Context) error {
	for v.Backlog() < maxBacklog {
		_, data, err := v.ws.Read(ctx)
		if err != nil {
			return err
		}
		if m, err := steer.DecodeMessage(data); err != nil {
			v.refuse("", problem.New(api.CodeInvalid, "The message is malformed, so nothing was done: %v.", err))
		} else if err := v.take(ctx, m); err != nil {
			v.refuse(m.Stream, err)
		}
	}
	return errors.New("the consumer reads no replies")
}

func (v *relaySocket) refuse(stream string, err error) {
	p := v.routes.trouble.Explain(err)
	v.Tell(steer.Message{Op: steer.OpRefused, Stream: text.Line(stream, 100), Code: p.Code, Detail: text.Line(p.Detail, 1000)})
}

func (v *relaySocket) take(ctx context.Context, m steer.Message) error {
	switch m.Op {
	case steer.OpCredit:
		v.Grant(m.Credit)
		return nil
	case steer.OpSteer:
		return v.steer(ctx, m)
	case steer.OpSubscribe:
		session, err := v.routes.sessionID(m.Stream)
		if err != nil {
			return err
		}
		if !v.routes.terminals.Subscribe(v.Consumer, session, m.From) {
			return problem.New(api.CodeTooLarge, "A socket may watch %d terminals at most. Open another.", relay.MaxStreams)
		}
		v.Grant(m.Credit)
		return nil
	}
	return problem.New(api.CodeInvalid, "A consumer sends only subscribe, credit and steer.")
}

func (v *relaySocket) steer(ctx context.Context, m steer.Message) error {
	if err := v.caller.Need(api.RoleOperator, "Typing or steering"); err != nil {
		return err
	}
	if _, envelope, _ := steer.Decode([]byte(m.Chunk)); !envelope {
		return v.queueKeys(m)
	}
	out, err := v.routes.steering.steer(ctx, &steerRequest{Target: Target{ID: m.Stream}, RawBody: []byte(m.Chunk)})
	if err == nil {
		v.Tell(steer.Message{Op: steer.OpSteered, Stream: out.Session, Code: out.Kind})
	}
	return err
}

func (v *relaySocket) queueKeys(m steer.Message) error {
	if len(m.Chunk) > api.MaxKeysBytes {
		return problem.TooLarge("A chunk of keystrokes", api.MaxKeysBytes)
	}
	session, err := v.routes.sessionID(m.Stream)
	if err != nil || m.Chunk == "" {
		return err
	}
	return v.keyboard.Queue(session, m.Chunk)
}
