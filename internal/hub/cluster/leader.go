package cluster

import (
	"context"
	"time"

	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/store"
)

const (
	leadRetry = time.Second
	rollEvery = time.Second // a replica that misses two roll calls in a row has gone
)

// Lead calls work whenever no other replica leads, until ctx ends. The context of work ends with the lead.
func Lead(ctx context.Context, db *store.Store, work func(context.Context)) {
	for {
		if leading, resign, err := db.Lock(ctx, "lead"); err == nil {
			work(leading)
			resign()
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(leadRetry):
		}
	}
}

// CallRoll marks offline the hosts of replicas that have gone. Should one come back, it drops those links.
func CallRoll(ctx context.Context, l ledger.Links) {
	var missed map[string]bool
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(rollEvery):
		}
		absent := map[string]bool{}
		err := DisconnectAbsent(l, func(replica string) bool {
			absent[replica] = true
			return missed[replica]
		})
		missed = absent
		if err != nil {
			missed = nil
		}
	}
}

// DisconnectAbsent marks a host offline if its replica is not there, and gone says that it will not be.
func DisconnectAbsent(l ledger.Links, gone func(replica string) bool) error {
	hosts, err := l.Store.AllHosts()
	alive := map[string]bool{}
	for _, host := range hosts {
		if !host.Online {
			continue
		}
		if _, asked := alive[host.Replica]; !asked {
			if alive[host.Replica], err = l.Store.Alive(host.Replica); err != nil {
				return err
			}
		}
		if !alive[host.Replica] && gone(host.Replica) {
			if err := l.Disconnect(ledger.Peer{Host: host.ID, Link: host.Link}); err != nil {
				return err
			}
		}
	}
	return err
}
