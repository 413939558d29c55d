package hub

import (
	"context"
	"errors"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/wire/steer"
)

const (
	maxWaitingKeys = 256 // chunks
	maxBatchKeys   = 16  // chunks in one call to a host
	keysTime       = 15 * time.Second
	burstTime      = 30 * time.Second // that one pair of rows in the audit covers
)

type keystrokes struct{ session, chunk string }

func (v *viewer) queueKeys(m steer.Message) error {
	if len(m.Chunk) > api.MaxKeysBytes {
		return tooLarge("A chunk of keystrokes", api.MaxKeysBytes)
	}
	session, err := v.hub.sessionID(m.Stream)
	if err != nil || m.Chunk == "" {
		return err
	}
	select {
	case v.keys <- keystrokes{session, m.Chunk}:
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

// typeKeys hands keystrokes to their host in order. They are never stored, and never sent twice.
func (v *viewer) typeKeys(ctx context.Context) error {
	var (
		b    burst
		held *keystrokes // taken from the queue, and for another session than the batch before
	)
	defer v.endBurst(&b)
	for {
		if held == nil {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-b.over:
				v.endBurst(&b)
				continue
			case k := <-v.keys:
				held = &k
			}
		}
		session, batch := held.session, []string{held.chunk}
		for held = nil; held == nil && len(v.keys) > 0 && len(batch) < maxBatchKeys; {
			if k := <-v.keys; k.session == session {
				batch = append(batch, k.chunk)
			} else {
				held = &k
			}
		}
		if err := v.deliver(ctx, &b, session, batch); err != nil {
			// What was typed behind them counted on them.
			for held = nil; len(v.keys) > 0; {
				<-v.keys
			}
			v.refuse(session, err)
		}
	}
}

func (v *viewer) deliver(ctx context.Context, b *burst, id string, batch []string) error {
	s, err := v.hub.store.Session(id)
	if err != nil {
		return err
	}
	switch err := ledger.NeedPane(s); {
	case err != nil:
		return err
	case !v.entitled():
		return problem.New(api.CodeUnauthorized, "The token has ended, or has another role, so nothing was typed.")
	case s.Terminal.NotifyOnly:
		return problem.New(api.CodeHostRefuses, "This terminal is watched with --notify-only, so nothing is typed into it.")
	case !s.Terminal.Keys:
		return problem.New(api.CodeHostRefuses, `The host %s does not allow raw keystrokes. Its owner can add "keys" to allow under [host] in its config.toml, and restart it.`, s.HostName)
	case !v.hub.routeTo(s.Host).open():
		return problem.New(api.CodeHostOffline, "The host %s is offline, so nothing was typed.", s.HostName)
	}
	if b.session == nil || b.session.ID != id {
		v.endBurst(b)
		if err := v.hub.ledger.BeginKeys(v.caller, s); err != nil {
			return err
		}
		*b = burst{session: s, over: time.After(burstTime)}
	}
	for _, chunk := range batch {
		b.bytes += len(chunk)
	}
	_, err = callHost(ctx, v.hub, s.Host, link.TypeKeys{Run: s.Run, Keys: batch}, keysTime)
	if errors.Is(err, errNoReply) {
		return problem.New(api.CodeHostOffline, "The host %s did not confirm the keys. Look at the screen before you type them again.", s.HostName)
	}
	return err
}

func (v *viewer) endBurst(b *burst) {
	if b.session != nil {
		if err := v.hub.ledger.EndKeys(v.caller, b.session, b.bytes); err != nil {
			v.hub.Log.Error("could not record how much was typed", "session", b.session.ID, "error", err)
		}
	}
	*b = burst{}
}
