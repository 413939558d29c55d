package store

import (
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/sqldb"
)

// Batch is the sessions that one user has queued together.
type Batch struct {
	ID       string    `json:"id"`
	Holder   string    `json:"holder"`
	JoinedAt time.Time `json:"joined_at"` // by its last session

	Last string `json:"last,omitempty"` // of its sessions to have ended, and not by its removal

	Size    int       `json:"size"`
	Ready   int       `json:"ready,omitempty"` // to land
	Done    int       `json:"done,omitempty"`  // otherwise
	Failed  int       `json:"failed,omitempty"`
	Stopped int       `json:"stopped,omitempty"`
	Usage   api.Usage `json:"usage"` // of those that have ended
}

// Batch returns one by its id.
func (r Reader) Batch(id string) (*Batch, error) {
	return one(sqldb.All(r.sql, scanDoc[Batch], `SELECT doc FROM batches WHERE id = $1`, id))
}

// BatchSince returns a user's batch that a session has joined since a time.
func (r Reader) BatchSince(holder string, since time.Time) (*Batch, error) {
	return one(sqldb.All(r.sql, scanDoc[Batch], `SELECT doc FROM batches WHERE holder = $1 AND joined_at >= $2 LIMIT 1`, holder, since.UnixMilli()))
}

// SaveBatch stores one, new or changed.
func (tx *Tx) SaveBatch(b *Batch) {
	tx.tx.Exec(`INSERT INTO batches VALUES ($1, $2, $3, $4) ON CONFLICT (id) DO UPDATE SET joined_at = $3, doc = $4`,
		b.ID, b.Holder, b.JoinedAt.UnixMilli(), tx.encode(b))
}

// RemoveBatch deletes one.
func (tx *Tx) RemoveBatch(id string) { tx.tx.Exec(`DELETE FROM batches WHERE id = $1`, id) }
