package store

import (
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/sqldb"
)

// Host is a host with the state of its link.
type Host struct {
	api.Host
	Num   int64 `json:"num"`
	Epoch int64 `json:"epoch"` // counts connections; only the newest may write

	Link    string `json:"link,omitempty"`    // names the connection, until it is taken to have ended
	Replica string `json:"replica,omitempty"` // that has it

	Settings api.HostSettings `json:"settings,omitzero"`  // as it last gave them
	Features []string         `json:"features,omitempty"` // of link's, as it last listed them
	Logins   [][]byte         `json:"logins,omitempty"`   // hashes of the tokens whose roles decide whether it is guarded

	RestsUntil time.Time `json:"rests_until,omitzero"` // it seems to be shutting down, and gets no work from the queue

	// The generations of the two databases when they last met.
	Generation    string `json:"generation,omitempty"`
	HubGeneration string `json:"hub_generation,omitempty"`
}

// Joined reports whether the host is still the hub's.
func (h *Host) Joined() bool { return h.RevokedAt == nil }

// Host returns one by its whole id.
func (r Reader) Host(id string) (*Host, error) {
	return one(sqldb.All(r.sql, scanDoc[Host], `SELECT doc FROM hosts WHERE id = $1`, id))
}

// HostByCredential returns the host that a credential belongs to.
func (r Reader) HostByCredential(credential string) (*Host, error) {
	return one(sqldb.All(r.sql, scanDoc[Host], `SELECT doc FROM hosts WHERE hash = $1`, Hash(credential)))
}

// revokedEpoch is in a revoked host's row. No connection has it, so none may write.
const revokedEpoch = -1

// JoinedHosts returns those born after a num and not revoked, oldest first.
func (r Reader) JoinedHosts(after int64, limit int) ([]*Host, error) {
	return sqldb.All(r.sql, scanDoc[Host], `SELECT doc FROM hosts WHERE num > $1 AND epoch <> $3 ORDER BY num LIMIT $2`, after, limit,
		revokedEpoch)
}

// AllHosts returns every host, revoked ones too, oldest first.
func (r Reader) AllHosts() ([]*Host, error) {
	return sqldb.All(r.sql, scanDoc[Host], `SELECT doc FROM hosts ORDER BY num`)
}

// Newest reports whether epoch is the number of a host's newest connection.
func (tx *Tx) Newest(host string, epoch int64) (bool, error) {
	if known, ok := tx.batch.memo.epochs[host]; ok && known == epoch {
		return true, nil
	}
	var stored int64
	if err := tx.sql.Get([]any{&stored}, `SELECT epoch FROM hosts WHERE id = $1`, host); err != nil || stored != epoch {
		return false, err
	}
	// A connection has its number from an earlier commit, so no rollback makes this untrue. Another replica could.
	if !tx.sql.OnPostgres() {
		tx.batch.memo.epochs[host] = epoch
	}
	return true, nil
}

// AddHost stores a new host, and only a hash of its credential.
func (tx *Tx) AddHost(h *Host, credential string) {
	h.Num = tx.nextRev()
	tx.tx.Exec(`INSERT INTO hosts VALUES ($1, $2, $3, FALSE, 0, $4, $4, $5)`, h.ID, Hash(credential), h.Name, h.Num, tx.encode(h))
	tx.ring(TopicHosts, TopicFeed)
}

// ReplaceCredential gives a host another. The one before opens nothing any more.
func (tx *Tx) ReplaceCredential(host, credential string) {
	tx.tx.Exec(`UPDATE hosts SET hash = $2 WHERE id = $1`, host, Hash(credential))
}

// recount tells those who watch a host that its load has changed.
func (tx *Tx) recount(id string) {
	h, err := tx.Host(id)
	tx.Fail(err)
	if err == nil {
		tx.SaveHost(h)
	}
}

// SaveHost stores a changed host, with its load as it is now.
func (tx *Tx) SaveHost(h *Host) {
	tx.Fail(tx.sql.Get([]any{&h.Sessions}, `SELECT COUNT(*) FROM runs r WHERE r.host = $1 AND `+seated(h), h.ID))
	epoch := h.Epoch
	if h.RevokedAt != nil {
		h.Online, epoch = false, revokedEpoch
	}
	tx.tx.Exec(`UPDATE hosts SET name = $2, online = $3, epoch = $4, rev = $5, doc = $6 WHERE id = $1`,
		h.ID, h.Name, h.Online, epoch, tx.nextRev(), tx.encode(h))
	delete(tx.batch.memo.runs, h.ID)
	delete(tx.batch.memo.epochs, h.ID)
	tx.ring(TopicHost(h.ID), TopicHosts, TopicFeed)
}
