package hub

import (
	"context"
	"reflect"
	"sync"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
)

const (
	spentEvery    = 200 * time.Millisecond // at most
	calendarEvery = time.Minute            // a host turns the day over by itself, so this need not be exact
)

// briefing is what a connection has been told of the policy and of the day's usage.
type briefing struct {
	sync.Mutex // held while sending, so that nobody overtakes a policy on its way
	revision   int64
	daily      bool        // that policy has a budget for the day
	wanted     bool        // it or the host's own has
	spent      *link.Spent // nil until the first briefing is whole
}

func daily(b api.Budget) bool { return b.DayUSD > 0 || b.DayTokens > 0 }

// sendPolicy returns once the policy that was in force at its call has been written to the connection.
func (l *hostLink) sendPolicy(ctx context.Context) error {
	if l.conn.Plain { // the hub keeps its gate
		return nil
	}
	db, told := l.hub.store, &l.told
	told.Lock()
	defer told.Unlock()
	if revision, err := db.PolicyRevision(); err != nil || told.spent != nil && revision == told.revision {
		return err
	}
	// The grants are read last, so they are never older than the revision says.
	p, err := db.Policy()
	if err != nil {
		return err
	}
	grants, err := db.Grants(l.peer.Host, time.Now(), 0, api.MaxGrants)
	if err != nil {
		return err
	}
	frame := &link.Policy{Revision: p.Revision, Text: p.Text, Grants: make([]api.Grant, len(grants))}
	for i, g := range grants {
		frame.Grants[i] = g.Grant
	}
	if err := l.conn.Send(ctx, frame); err != nil {
		return err
	}
	told.revision, told.daily = p.Revision, daily(p.Budget)
	return l.sendSpent(ctx)
}

// sendSpent tells the host what has changed, if it has a use for that. The caller holds the briefing.
func (l *hostLink) sendSpent(ctx context.Context) (err error) {
	db, told := l.hub.store, &l.told
	if told.wanted = told.daily; !told.wanted {
		host, err := db.Host(l.peer.Host)
		if err != nil {
			return err
		}
		if told.wanted = daily(host.Policy.Budget); !told.wanted && told.spent != nil {
			return nil
		}
	}
	now := time.Now()
	spent := &link.Spent{Day: ledger.Day(now)}
	_, spent.UTCOffset = now.Zone()
	if spent.Elsewhere, err = db.SpentElsewhere(spent.Day, l.peer.Host); err != nil || reflect.DeepEqual(spent, told.spent) {
		return err
	}
	told.spent = spent
	return l.conn.Send(ctx, spent)
}

// followSpending keeps the host's view of the day fresh.
func (l *hostLink) followSpending(ctx context.Context) error {
	changed, stop := l.hub.store.Watch(store.TopicHost(l.peer.Host), store.TopicPolicy)
	defer stop()
	spending, stopSpending := l.hub.store.Watch(store.TopicSpending)
	defer stopSpending()
	for {
		if err := l.sendPolicy(ctx); err != nil {
			return err
		}
		l.told.Lock()
		err := l.sendSpent(ctx)
		used := spending
		if !l.told.wanted { // or each host of a fleet would look whenever any agent has used something
			used = nil
		}
		l.told.Unlock()
		if err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(spentEvery):
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-changed:
		case <-used:
		case <-time.After(calendarEvery):
		}
	}
}
