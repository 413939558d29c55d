package ledger

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/hub/store"
)

// Work is cut off when something ends it that says nothing of the work itself. A session that keeps going is then
// resumed by the hub, after a wait. Any other is marked, so that a person can resume them all at once.

var cutOffBy = []string{
	agent.CodeRateLimited, agent.CodeKeeperLost, agent.CodeAgentExited, agent.CodeHostLostRun, agent.CodeStoppedMidTurn, api.CodeJobCutOff,
}

const (
	firstBackOff = 10 * time.Second // it triples, so that all tries together outlast a subscription's five hours
	maxBackOff   = time.Hour
	pastReset    = 5 * time.Second    // for clocks that differ
	maxReset     = 8 * 24 * time.Hour // no limit lasts longer than a week
	jobWait      = 10 * time.Second

	noticeRetryWaiting = "retry_waiting"
)

// willRetry takes a new failure, and reports whether the session is going to carry on by itself.
func (rw *rows) willRetry() bool {
	s := rw.s
	s.Retry, s.CutOff = nil, !rw.run.Stopping && s.Terminal == nil && slices.Contains(cutOffBy, s.Failure.Code)
	if !s.CutOff || !s.KeepGoing {
		return false
	}
	if s.Retries >= api.MaxRetries {
		rw.log(notice(api.LevelWarning, "retries_spent", fmt.Sprintf("The session has tried %d times to go on, and now waits for you.", s.Retries)))
		return false
	}
	s.Retry, s.CutOff = retryAfter(s.Failure, s.Retries, rw.now), false
	rw.log(notice(api.LevelInfo, noticeRetryWaiting, fmt.Sprintf("The session waits for %s, and goes on by itself in %s. That is try %d of %d.",
		s.Retry.Reason, s.Retry.At.Sub(rw.now).Round(time.Second), s.Retry.Try, api.MaxRetries)))
	return true
}

func retryAfter(f *api.Failure, tries int, now time.Time) *api.Retry {
	wait := firstBackOff
	for range tries {
		wait = min(3*wait, maxBackOff)
	}
	retry := &api.Retry{Reason: "a new start of its agent", At: now.Add(wait), Try: tries + 1}
	switch {
	case f.Code != agent.CodeRateLimited:
	case f.ResetsAt != nil && f.ResetsAt.After(now) && f.ResetsAt.Before(now.Add(maxReset)):
		retry.Reason, retry.At = "the rate limit to reset", f.ResetsAt.Add(pastReset).UTC()
	default:
		retry.Reason = "a rate limit to pass"
	}
	return retry
}

// giveUpRetry leaves what was cut off as it is, because a person has decided so.
func (rw *rows) giveUpRetry() {
	if rw.s.CutOff = false; rw.s.Retry != nil {
		rw.s.Retry = nil
		rw.s.Status = status(rw.s)
	}
}

// RetryDue carries on the sessions whose wait is over, and returns when the next one's will be, or the zero time.
func (l Sessions) RetryDue(now time.Time) (next time.Time, err error) {
	const batch = 100
	waiting, err := l.Store.Retrying(batch)
	for _, s := range waiting {
		if s.Retry.At.After(now) {
			return s.Retry.At, err
		}
		_, failed := changeSession(l.Store, request{target: s.ID}, func(e *Edit) error { return e.retry(now) })
		if !errors.Is(failed, store.ErrNotFound) {
			err = errors.Join(err, failed)
		}
		next = now
	}
	return next, err
}

func (e *Edit) retry(now time.Time) error {
	s := e.s
	if s.Retry == nil || s.Retry.At.After(now) { // a person or another replica was quicker
		return nil
	}
	host, err := e.tx.Host(s.Host)
	switch {
	case err != nil:
		return err
	case host.RevokedAt != nil:
		e.fail(&api.Failure{Code: api.CodeHostRevoked, Message: Revoked(host).Error()})
		return nil
	case len(s.Jobs) > 0 || !e.run.Ended && !e.live(): // the job of a person's comes first
		e.quiet, s.Retry.At = true, e.now.Add(jobWait)
		return nil
	}
	e.giveUpRetry()
	if left := e.life.leftOff(); left.undelivered && !left.unfinished { // what is held builds on a prompt that is lost
		e.fail(&api.Failure{Code: api.NoticePromptFailed, Message: "A prompt was lost as the session was cut off. Look at the log, and send it again."})
		return nil
	}
	s.Retries++
	if err := e.life.resume(e.life.startOrWait); err != nil {
		return err
	}
	if s.Failure != nil { // there was nothing to carry on, and nobody has been told of the failure yet
		e.tellOfFailure()
	}
	return nil
}
