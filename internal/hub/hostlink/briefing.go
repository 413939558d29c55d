package hostlink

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
	store *store.Store
	conn  *link.Conn
	host  string

	mu       sync.Mutex // held while sending, so that nobody overtakes a policy on its way
	revision int64
	daily    bool        // that policy has a budget for the day
	wanted   bool        // it or the host's own has
	spent    *link.Spent // nil until the first briefing is whole
}

func daily(b api.Budget) bool { return b.DayUSD > 0 || b.DayTokens > 0 }

// sendPolicy returns once the policy that was in force at its call has been written to the connection.
func (b *briefing) sendPolicy(ctx context.Context) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if revision, err := b.store.PolicyRevision(); err != nil || b.spent != nil && revision == b.revision {
		return err
	}
	// The grants are read last, so they are never older than the revision says.
	p, err := b.store.Policy()
	if err != nil {
		return err
	}
	grants, err := b.store.Grants(b.host, time.Now(), 0, api.MaxGrants)
	if err != nil {
		return err
	}
	frame := &link.Policy{Revision: p.Revision, Text: p.Text, Grants: []api.Grant{}}
	for _, g := range grants {
		frame.AddGrant(g.Grant)
	}
	if err := b.conn.Send(ctx, frame); err != nil {
		return err
	}
	b.revision, b.daily = p.Revision, daily(p.Budget)
	return b.sendSpent(ctx)
}

// sendSpent tells the host what has changed, if it has a use for that. The caller holds mu.
func (b *briefing) sendSpent(ctx context.Context) (err error) {
	b.wanted = b.daily
	if !b.wanted {
		host, err := b.store.Host(b.host)
		if err != nil {
			return err
		}
		b.wanted = daily(host.Policy.Budget)
		if !b.wanted && b.spent != nil {
			return nil
		}
	}
	now := time.Now()
	spent := &link.Spent{Day: ledger.Day(now)}
	_, spent.UTCOffset = now.Zone()
	if spent.Elsewhere, err = b.store.SpentElsewhere(spent.Day, b.host); err != nil || reflect.DeepEqual(spent, b.spent) {
		return err
	}
	b.spent = spent
	return b.conn.Send(ctx, spent)
}

// followSpending keeps the host's view of the day fresh.
func (b *briefing) followSpending(ctx context.Context) error {
	changed, stop := b.store.Watch(store.TopicHost(b.host), store.TopicPolicy)
	defer stop()
	spending, stopSpending := b.store.Watch(store.TopicSpending)
	defer stopSpending()
	for {
		if err := b.sendPolicy(ctx); err != nil {
			return err
		}
		b.mu.Lock()
		err := b.sendSpent(ctx)
		used := spending
		if !b.wanted { // or each host of a fleet would look whenever any agent has used something
			used = nil
		}
		b.mu.Unlock()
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
