package ledger

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
)

// Queue moves the sessions that wait for room on a host, and says what holds them up.
type Queue struct{ Store *store.Store }

// Advance starts the next session on each host that has room, and has the others park their idle agents.
// It returns when there may be more to do, or the zero time.
func (l Queue) Advance(now time.Time) (next time.Time, _ error) {
	hosts, err := l.Store.AwaitedHosts()
	for _, host := range hosts {
		if host.RevokedAt != nil || isReady(host) && takesMore(host) {
			next, err = now, errors.Join(err, l.takeNext(host.ID))
		} else if isReady(host) && slices.Contains(host.Features, link.FeaturePark) {
			err = errors.Join(err, l.makeRoom(host))
		} else if next.IsZero() && host.RestsUntil.After(now) {
			next = host.RestsUntil
		}
	}
	return next, err
}

func (l Queue) takeNext(hostID string) error {
	var id string
	err := l.Store.Write(func(tx *store.Tx) (err error) {
		host, hostErr := tx.Host(hostID)
		id, err = tx.NextWaiting(hostID)
		if err = cmp.Or(hostErr, err); err != nil {
			return err
		}
		e, err := Open(tx, id)
		switch {
		case err != nil:
			return err
		case host.RevokedAt != nil:
			e.life.loseHost(host)
		case isReady(host) && takesMore(host):
			e.life.admit(host)
		default:
			return nil
		}
		e.Save()
		return nil
	})
	if refusal, ok := errors.AsType[*api.Problem](err); ok { // it would be first in line for ever
		_, err = changeSession(l.Store, request{target: id}, func(e *Edit) error {
			if e.s.Waiting != nil {
				e.life.dropWaiting(refusal.Detail)
				e.fail(&api.Failure{Code: refusal.Code, Message: refusal.Detail})
			}
			return nil
		})
	}
	if errors.Is(err, store.ErrNotFound) { // another host has taken it
		return nil
	}
	return err
}

func isAtRest(s *store.Session) bool {
	return s.Status == api.StatusDone || s.Status == api.StatusFailed
}

// mayMakeRoom reports whether there is something left to do about a run that has a place.
func mayMakeRoom(s *store.Session, run *store.Run) bool {
	return s.Run == run.ID && !run.Ended && !run.Parked && !run.Stopping && !run.OnlyJob &&
		(s.Parked || isAtRest(s) && s.Terminal == nil && !run.AskedToPark)
}

func (l Queue) makeRoom(host *store.Host) error {
	return l.eachSeated(host, func(s *store.Session, run *store.Run) error {
		if !mayMakeRoom(s, run) { // mostly, and it saves a write
			return nil
		}
		_, err := changeSession(l.Store, request{target: s.ID}, func(e *Edit) error {
			switch e.quiet = true; {
			case !mayMakeRoom(e.s, e.run):
			case e.s.Parked: // since a release in which that kept its place
				e.tx.ParkRun(e.run)
			default:
				e.run.AskedToPark = true
				e.tx.Command(e.run, &link.Park{})
			}
			return nil
		})
		return err
	})
}

// eachSeated passes over the sessions that have been removed.
func (l Queue) eachSeated(host *store.Host, visit func(*store.Session, *store.Run) error) error {
	runs, err := l.Store.SeatedRuns(host)
	for _, run := range runs {
		s, failed := l.Store.Session(run.Session)
		if failed == nil {
			failed = visit(s, run)
		}
		if !errors.Is(failed, store.ErrNotFound) {
			err = errors.Join(err, failed)
		}
	}
	return err
}

// Describe returns the first so many sessions that wait, and all that blocks them.
func (l Queue) Describe(limit int) (api.Queue, error) {
	waiting, err := l.Store.Waiting(limit + 1)
	q := api.Queue{Sessions: []api.Session{}, More: len(waiting) > limit, Blockers: []api.Blocker{}}
	for _, s := range waiting[:min(limit, len(waiting))] {
		q.Sessions = append(q.Sessions, s.Session)
	}
	hosts, hostsErr := l.Store.AwaitedHosts()
	for _, host := range hosts {
		if why := whyClosed(host); why != "" {
			q.Blockers = append(q.Blockers, api.Blocker{Host: host.Name, Why: why})
			continue
		}
		err = errors.Join(err, l.eachSeated(host, func(s *store.Session, _ *store.Run) error {
			if why := whyItBlocks(s, host); why != "" && !takesMore(host) {
				q.Blockers = append(q.Blockers, api.Blocker{Host: host.Name, Session: s.ID, Title: s.Title, Why: why})
			}
			return nil
		}))
	}
	return q, errors.Join(err, hostsErr)
}

func whyClosed(host *store.Host) string {
	switch {
	case host.Held:
		return "it is held off since a restore"
	case !host.Online:
		return "it is offline"
	case host.Trouble != nil:
		return host.Trouble.Message
	}
	return ""
}

func whyItBlocks(s *store.Session, host *store.Host) string {
	switch {
	case s.Status == api.StatusNeedsYou:
		return "it waits for a person"
	case s.Retry != nil:
		return "it waits for " + s.Retry.Reason
	case !isAtRest(s):
		return ""
	case s.Terminal != nil:
		return "it is open in a terminal"
	case !slices.Contains(host.Features, link.FeaturePark):
		return "its host's reins is too old to give its place to another"
	}
	return s.Stays
}
