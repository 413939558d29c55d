package ledger

import (
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/hub/store"
)

// Edit is a session that is open for change, as its parts. Its own methods are the changes that take several of them.
type Edit struct {
	rows
	prompts  promptQueue
	asks     askList
	settings settingChanges
	mail     mailbox
	member   membership
	life     lifecycle
	reports  reportReader
}

// NewEdit opens rows that the transaction has read.
func NewEdit(tx *store.Tx, s *store.Session, run *store.Run) *Edit {
	e := &Edit{rows: rows{tx: tx, s: s, run: run, now: Now(), listing: s.Listing()}}
	r := &e.rows
	e.prompts, e.asks, e.settings, e.mail = promptQueue{r}, askList{r}, settingChanges{r}, mailbox{r}
	e.member = membership{r, e.mail}
	e.life = lifecycle{r, e.prompts, e.asks, e.settings, e.mail}
	e.reports = reportReader{r, e.prompts, e.asks, e.settings, e.mail, e.life}
	return e
}

// Open opens a session and its current run.
func Open(tx *store.Tx, id string) (*Edit, error) {
	s, err := tx.Session(id)
	if err != nil {
		return nil, err
	} else if s.Expiring {
		return nil, store.ErrNotFound
	}
	if s.Run == "" { // it was imported
		return NewEdit(tx, s, &store.Run{Ended: true}), nil
	}
	run, err := tx.Run(s.Run)
	if err != nil {
		return nil, err
	}
	return NewEdit(tx, s, run), nil
}

// changeSession applies fn to the session that the request targets, and returns its id.
func changeSession(db *store.Store, r request, fn func(*Edit) error) (string, error) {
	return write(db, r, func(tx *store.Tx) (string, error) {
		e, err := Open(tx, r.target)
		if err != nil {
			return "", err
		}
		if err := fn(e); err != nil {
			return "", err
		}
		e.Save()
		return e.s.ID, nil
	})
}

// The rest is for a caller that stands in for a host, and so writes a transaction of its own.

// Now is the time of the change.
func (e *Edit) Now() time.Time { return e.now }

// Report takes a report as if the run's host had made it.
func (e *Edit) Report(r agent.Report) { e.reports.apply(r) }

// CloseAsk gives an ask its last state, unless it has one.
func (e *Edit) CloseAsk(ask *store.Ask, state api.AskState, outcome string) {
	e.asks.close(ask, state, outcome)
}

// Configure changes the settings of the run, which has not ended.
func (e *Edit) Configure(change api.Settings) { e.dialect().Configure(e.commanded(), change) }
