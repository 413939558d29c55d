package relay

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/hostlink"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
)

const (
	maxWaitingKeys = 256 // chunks
	maxBatchKeys   = 16  // chunks in one call to a host
	keysTime       = 15 * time.Second
	burstTime      = 30 * time.Second // that one pair of rows in the audit covers
)

// Keyboard types one person's keystrokes into terminals. They are never stored, and never sent twice.
type Keyboard struct {
	KeyboardConfig
	keys chan keystrokes
}

type KeyboardConfig struct {
	Ledger ledger.Keystrokes
	Links  *hostlink.Hosts
	Log    *slog.Logger

	Caller   ledger.Caller
	Entitled func() bool                     // whether the caller's token is still what it was
	Refuse   func(session string, err error) // tells the caller of keys that were not typed
}

func NewKeyboard(cfg KeyboardConfig) *Keyboard {
	return &Keyboard{cfg, make(chan keystrokes, maxWaitingKeys)}
}

type keystrokes struct{ session, chunk string }

// Queue never waits.
func (kb *Keyboard) Queue(session, chunk string) error {
	select {
	case kb.keys <- keystrokes{session, chunk}:
		return nil
	default:
		return problem.New(api.CodeRateLimited, "Keys come faster than the host takes them, so these were not typed.")
	}
}

// burst is typing that the audit knows has begun.
type burst struct {
	session *store.Session
	bytes   int
	over    <-chan time.Time
}

// Run hands keystrokes to their host in order, until ctx ends.
func (kb *Keyboard) Run(ctx context.Context) error {
	var (
		b    burst
		held *keystrokes // taken from the queue, and for another session than the batch before
	)
	defer kb.endBurst(&b)
	for {
		if held == nil {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-b.over:
				kb.endBurst(&b)
				continue
			case k := <-kb.keys:
				held = &k
			}
		}
		session, batch := held.session, []string{held.chunk}
		for held = nil; held == nil && len(kb.keys) > 0 && len(batch) < maxBatchKeys; {
			if k := <-kb.keys; k.session == session {
				batch = append(batch, k.chunk)
			} else {
				held = &k
			}
		}
		if err := kb.deliver(ctx, &b, session, batch); err != nil {
			// What was typed behind them counted on them.
			for held = nil; len(kb.keys) > 0; {
				<-kb.keys
			}
			kb.Refuse(session, err)
		}
	}
}

func (kb *Keyboard) deliver(ctx context.Context, b *burst, id string, batch []string) error {
	s, err := kb.Ledger.Store.Session(id)
	if err != nil {
		return err
	}
	switch err := cmp.Or(ledger.NeedPane(s), kb.Ledger.MayType(kb.Caller, s)); {
	case err != nil:
		return err
	case !kb.Entitled():
		return problem.New(api.CodeUnauthorized, "The token has ended, or has another role, so nothing was typed.")
	case s.Terminal.NotifyOnly:
		return problem.New(api.CodeHostRefuses, "This terminal is watched with --notify-only, so nothing is typed into it.")
	case !s.Terminal.Keys:
		return problem.New(api.CodeHostRefuses,
			`The host %s does not allow raw keystrokes. Its owner can add "keys" to allow under [host] in its config.toml, and restart it.`,
			s.HostName)
	case !kb.Links.RouteTo(s.Host).Open():
		return problem.New(api.CodeHostOffline, "The host %s is offline, so nothing was typed.", s.HostName)
	}
	if b.session == nil || b.session.ID != id {
		kb.endBurst(b)
		if err := kb.Ledger.BeginKeys(kb.Caller, s); err != nil {
			return err
		}
		*b = burst{session: s, over: time.After(burstTime)}
	}
	for _, chunk := range batch {
		b.bytes += len(chunk)
	}
	_, err = hostlink.Try(ctx, kb.Links, s.Host, link.TypeKeys{Run: s.Run, Keys: batch}, keysTime)
	if errors.Is(err, link.ErrNoReply) {
		return problem.New(api.CodeHostOffline,
			"The host %s did not confirm the keys. Look at the screen before you type them again.", s.HostName)
	}
	return err
}

func (kb *Keyboard) endBurst(b *burst) {
	if b.session != nil {
		if err := kb.Ledger.EndKeys(kb.Caller, b.session, b.bytes); err != nil {
			kb.Log.Error("could not record how much was typed", "session", b.session.ID, "error", err)
		}
	}
	*b = burst{}
}
