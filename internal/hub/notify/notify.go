// Package notify tells people of asks, failures and finished turns.
//
// Every target has a cursor over the stored occasions and is served apart, so
// it gets each of them in order whatever becomes of the hub or of other
// targets. Only a crash or a time-out between sending and hearing back repeats
// one, with the same id. A target's URL is a secret: the log names its host alone.
package notify

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/hub/store"
)

const (
	retryFor   = time.Hour // from the occasion; an older one still gets one try
	maxPause   = time.Minute
	lookPause  = 10 * time.Second // between looks at a target that has asked for a pause
	faultPause = 5 * time.Second  // after the database has failed
	graceTime  = time.Second      // for a send under way at shutdown, which would else be repeated
)

// Notifier delivers a store's occasions.
type Notifier struct {
	Failures atomic.Int64 // tries
	Dropped  atomic.Int64 // alerts that were given up

	store      *store.Store
	log        *slog.Logger
	hubURL     string
	keys       *store.PushKeys
	vapid      vapidClient
	configured map[string]target
	order      []string // the ids of those, as the settings have them
}

// New records the configured targets, so it must come before the first occasion.
func New(db *store.Store, log *slog.Logger, hubURL string, keys *store.PushKeys, settings []home.Notify) (*Notifier, error) {
	n := &Notifier{store: db, log: log, hubURL: hubURL, keys: keys, configured: map[string]target{}}
	n.vapid.tokens = map[string]vapidToken{}
	for _, setting := range settings {
		t := configured(setting)
		if !slices.Contains(n.order, t.ID) {
			n.order = append(n.order, t.ID)
		}
		n.configured[t.ID] = t
	}
	return n, db.Write(func(tx *store.Tx) error {
		tx.SetTargets(n.order)
		return nil
	})
}

// Run delivers until ctx ends.
func (n *Notifier) Run(ctx context.Context) {
	arrived, stop := n.store.Watch(store.TopicOccasions)
	defer stop()
	busy, free := map[string]bool{}, make(chan string)
	for ctx.Err() == nil {
		var again <-chan time.Time
		behind, err := n.store.TargetsBehind()
		if err != nil {
			n.log.Error("could not look for alerts to send", "error", err)
			again = time.After(faultPause)
		}
		for _, id := range behind {
			if !busy[id] {
				busy[id] = true
				go func() {
					n.serve(ctx, id)
					free <- id
				}()
			}
		}
		select {
		case <-ctx.Done():
		case <-arrived:
		case <-again:
		case id := <-free:
			delete(busy, id)
		}
	}
	for range busy {
		<-free
	}
}

// serve takes a target past its next occasion.
func (n *Notifier) serve(ctx context.Context, id string) {
	var next *store.Occasion
	n.persist(ctx, func() (err error) {
		next, err = n.store.NextOccasion(id)
		return err
	})
	if next == nil || !n.deliver(ctx, id, next.Alert) {
		return
	}
	n.persist(ctx, func() error {
		return n.store.Write(func(tx *store.Tx) error {
			tx.Advance(id, next.Num)
			return nil
		})
	})
}

// persist repeats a step for as long as the database fails, so that a full disk does not repeat an alert.
func (n *Notifier) persist(ctx context.Context, step func() error) {
	for err := step(); err != nil && !errors.Is(err, store.ErrNotFound); err = step() {
		n.log.Error("could not keep track of alerts", "error", err)
		if !sleep(ctx, faultPause) {
			return
		}
	}
}

// sleep reports false if ctx ends first.
func sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(pause):
		return true
	}
}

// deliver reports whether it is done with the alert, for good or ill. It is not if the hub shuts down first.
func (n *Notifier) deliver(ctx context.Context, id string, alert api.Alert) bool {
	sending, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(graceTime, cancel) })()

	pauses := backoff.NewExponentialBackOff()
	pauses.MaxInterval = maxPause
	for first := true; ; first = false {
		t, wanted := n.awaitTurn(ctx, id, alert)
		if ctx.Err() != nil {
			return false
		} else if !wanted {
			return true
		}
		t.last = n.send(sending, t, alert)
		if t.last.Status == 0 && ctx.Err() != nil { // it was the hub that broke off
			return false
		}
		n.persist(ctx, func() error { return n.record(t) })
		if t.last.State == api.TargetOK {
			return true
		}
		n.Failures.Add(1)
		if !worthRetrying(t.last) || time.Since(alert.At) > retryFor {
			n.Dropped.Add(1)
			n.log.Warn("gave up on an alert", "alert", alert.ID, "error", reason(t.last))
			return true
		}
		if first {
			n.log.Warn("could not send an alert, and will try again", "alert", alert.ID, "error", reason(t.last))
		}
		sleep(ctx, pauses.NextBackOff())
	}
}

// awaitTurn waits out any pause that a target has asked for, and reports whether the alert is then still wanted.
func (n *Notifier) awaitTurn(ctx context.Context, id string, alert api.Alert) (t target, wanted bool) {
	for {
		n.persist(ctx, func() (err error) {
			t, wanted, err = n.recipient(id, alert)
			return err
		})
		// It looks again meanwhile, as a test may get through or the ask be settled.
		pause := min(time.Until(t.last.RetryAt), lookPause)
		if !wanted || pause <= 0 || !sleep(ctx, pause) {
			return t, wanted
		}
	}
}

// recipient returns a target, and whether it is to get an alert. All that decides this may change between two tries.
func (n *Notifier) recipient(id string, alert api.Alert) (t target, wanted bool, err error) {
	t, err = n.target(id)
	if err != nil || t.last.State == api.TargetGone || !slices.Contains(t.On, alert.Kind) {
		return t, false, err
	}
	if alert.Ask == "" {
		_, err = n.store.Session(alert.Session)
		return t, err == nil, err
	}
	ask, err := n.store.Ask(alert.Ask)
	return t, err == nil && ask.State == api.AskOpen, err
}

// target returns one with its last try.
func (n *Notifier) target(id string) (t target, err error) {
	t, ok := n.configured[id]
	if !ok {
		t, err = n.subscriber(id)
	}
	if err == nil {
		t.last, err = n.store.LastTry(id)
	}
	return t, err
}

func (n *Notifier) subscriber(id string) (target, error) {
	token, err := n.store.Subscriber(id)
	if err != nil {
		return target{}, err
	} else if token.Expired(time.Now()) {
		return target{}, store.ErrNotFound
	}
	s, err := n.store.Subscription(id)
	if err != nil {
		return target{}, err
	}
	t := n.browser(s)
	t.User, t.Device, t.Token = token.User, token.Name, token.ID
	return t, nil
}
