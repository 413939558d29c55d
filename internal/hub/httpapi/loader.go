package httpapi

import (
	"net/http"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/store"
)

// loader reads the rows that a request names, or that its write has made.
type loader struct{ store store.Reader }

func (l loader) sessionID(prefix string) (string, error) {
	return ledger.Resolve(l.store, store.KindSession, prefix)
}

// sessionFilter is sessionID for a filter, which may be left empty.
func (l loader) sessionFilter(prefix string) (string, error) {
	if prefix == "" {
		return "", nil
	}
	return l.sessionID(prefix)
}

func (l loader) storedSession(prefix string) (*store.Session, error) {
	id, err := l.sessionID(prefix)
	if err != nil {
		return nil, err
	}
	return l.store.Session(id)
}

// session loads the session that an earlier step named, unless that step failed.
func (l loader) session(id string, err error) (api.Session, error) {
	if err != nil {
		return api.Session{}, err
	}
	s, err := l.store.Session(id)
	if err != nil {
		return api.Session{}, err
	}
	return s.Session, nil
}

// ask loads the ask that an earlier step named, unless that step failed.
func (l loader) ask(id string, err error) (api.Ask, error) {
	if err != nil {
		return api.Ask{}, err
	}
	a, err := l.store.Ask(id)
	if err != nil {
		return api.Ask{}, err
	}
	return a.Ask, nil
}

func (l loader) message(id string, err error) (api.Message, error) {
	if err != nil {
		return api.Message{}, err
	}
	m, err := l.store.Message(id)
	if err != nil {
		return api.Message{}, err
	}
	return ledger.WithDeliveries(l.store, m)
}

// sessionOfRun returns the session of one of the host's own runs.
func sessionOfRun(db store.Reader, r *http.Request, host *store.Host) (string, error) {
	run, err := db.Run(r.PathValue("run"))
	if err != nil {
		return "", err
	}
	if run.Host != host.ID {
		return "", store.ErrNotFound
	}
	return run.Session, nil
}

// remove resolves an id and deletes its row, unless an earlier request with the same key did.
func remove(db store.Reader, c ledger.Caller, kind store.Kind, prefix string, fn func(ledger.Caller, string) error) error {
	if ledger.Deleted(db, c, kind, prefix) {
		return nil
	}
	id, err := ledger.Resolve(db, kind, prefix)
	if err != nil {
		return err
	}
	return fn(c, id)
}
