package ledger

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/store"
)

const (
	day     = 24 * time.Hour
	runLife = 7 * day // after its end
)

// Retention deletes what has grown old.
type Retention struct{ Store *store.Store }

// Expired counts what people had that [Retention.Tidy] deleted.
type Expired struct{ Sessions, Messages int64 }

// Tidy deletes spent bookkeeping and, unless keep is 0, the messages and the ended or parked sessions that
// are older than that. It takes many short transactions, and may be cut off, repeated, or run by two hubs at once.
func (l Retention) Tidy(ctx context.Context, now time.Time, keep time.Duration) (gone Expired, err error) {
	var before time.Time
	if keep > 0 {
		// Whole days, as the search index is rewritten after each round of removals.
		before = now.Add(-keep).Truncate(day)
		gone.Messages, err = l.Store.ExpireMessages(ctx, before)
	}
	var sessionsErr error
	gone.Sessions, sessionsErr = l.expireSessions(ctx, before)
	return gone, errors.Join(err, sessionsErr, l.forgetRuns(ctx, now), l.Store.Sweep(now), l.Store.SweepBlobs(ctx, now))
}

func due(s *store.Session, before time.Time) bool {
	atRest := s.State == api.StateEnded && s.Waiting == nil && s.Retry == nil || s.Parked && isAtRest(s)
	return s.Expiring || atRest && s.UpdatedAt.Before(before)
}

// expireSessions also finishes any that was begun, whatever the setting is by now.
func (l Retention) expireSessions(ctx context.Context, before time.Time) (n int64, err error) {
	err = eachSession(l.Store.Reader, func(s *store.Session) error {
		if !due(s, before) {
			return ctx.Err()
		}
		err := l.expire(ctx, s.ID, before)
		if err == nil {
			n++
		} else if errors.Is(err, store.ErrNotFound) {
			return nil
		}
		return err
	})
	return n, err
}

// eachSession holds no connection while fn runs.
func eachSession(db store.Reader, fn func(*store.Session) error) error {
	for from := int64(math.MaxInt64); ; {
		page, err := db.Sessions(api.ViewAll, "", from, 200)
		if err != nil || len(page) == 0 {
			return err
		}
		for _, s := range page {
			if err := fn(s); err != nil {
				return err
			}
			from = s.Num
		}
	}
}

// expire fails with [store.ErrNotFound] if the session has gone by now, or been resumed.
func (l Retention) expire(ctx context.Context, id string, before time.Time) error {
	err := l.Store.Write(func(tx *store.Tx) error {
		s, err := tx.Session(id)
		if err != nil || s.Expiring {
			return err
		} else if !due(s, before) {
			return store.ErrNotFound
		}
		e, err := Open(tx, id)
		if err != nil {
			return err
		}
		e.giveUp(Caller{}, "expire", "Its session has expired.")
		e.s.Expiring = true
		tx.SaveSession(e.s)
		return nil
	})
	if err == nil {
		err = l.Store.Hollow(ctx, id)
	}
	if err != nil {
		return err
	}
	return l.Store.Write(func(tx *store.Tx) error {
		_, err := tx.Session(id)
		if err == nil {
			tx.RemoveSession(id)
		}
		return err
	})
}

// giveUp ends a session's run, membership and grants, and writes the row that lets its inputs in the audit be erased.
func (e *Edit) giveUp(c Caller, action, why string) {
	e.life.stop()
	e.leaveBatch(true)
	e.member.leave(why)
	e.tx.SaveRun(e.run)
	e.dialect().BlankCommands(e.commanded()) // what waits for an offline host goes now
	grants, err := e.tx.GrantsOf(e.s.ID)
	e.tx.Fail(err)
	for _, g := range grants {
		removeGrant(e.tx, c, g)
	}
	record(e.tx, c.actor(), api.AuditRow{Kind: api.AuditRemoval, Action: action, Host: e.s.Host, Session: e.s.ID}, struct{}{})
}

// forgetRuns deletes the runs that ended long ago, but for each session's last.
func (l Retention) forgetRuns(ctx context.Context, now time.Time) error {
	hosts, err := l.Store.AllHosts()
	for _, host := range hosts {
		// Until it has been back for a while, a host may still speak of a run whose end it has not had acknowledged.
		settled := host.Online && host.LastSeen != nil && now.Sub(*host.LastSeen) > time.Minute
		if err == nil && (settled || host.RevokedAt != nil) {
			err = l.forgetRunsOf(ctx, host.ID, now.Add(-runLife))
		}
	}
	return err
}

func (l Retention) forgetRunsOf(ctx context.Context, host string, before time.Time) error {
	for after := ""; ; {
		runs, err := l.Store.EndedRuns(host, after)
		if err = cmp.Or(err, ctx.Err()); err != nil || len(runs) == 0 {
			return err
		}
		var spent []string
		for _, run := range runs {
			after = run.ID
			// A host that cannot be told to end a run may speak of one for ever.
			if !dialectOfRun(run).Abilities().EndsRuns || !run.EndedAt.Before(before) {
				continue
			}
			// A session never returns to an earlier run, so this holds until the write.
			if s, err := l.Store.Session(run.Session); errors.Is(err, store.ErrNotFound) || err == nil && s.Run != run.ID {
				spent = append(spent, run.ID)
			} else if err != nil {
				return err
			}
		}
		if len(spent) == 0 {
			continue
		}
		err = l.Store.Write(func(tx *store.Tx) error {
			for _, id := range spent {
				tx.RemoveRun(id)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
}
