// Package ledgertest gives a test all parts of the ledger at once.
package ledgertest

import (
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/store"
)

// Ledger has the methods of the parts that tests call.
type Ledger struct {
	Store *store.Store
	ledger.Sessions
	ledger.Asks
	ledger.Mesh
	ledger.People
	ledger.Hosts
	ledger.Links
	ledger.Policy
	ledger.Retention
}

func New(db *store.Store) Ledger {
	return Ledger{
		db,
		ledger.Sessions{Store: db},
		ledger.Asks{Store: db},
		ledger.Mesh{Store: db},
		ledger.People{Store: db},
		ledger.Hosts{Store: db},
		ledger.Links{Store: db},
		ledger.Policy{Store: db},
		ledger.Retention{Store: db},
	}
}
