package store

import (
	"crypto/sha256"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/sqldb"
)

// Hash is how secrets are stored. They are long and random, so they need no salt.
func Hash(secret string) []byte {
	sum := sha256.Sum256([]byte(secret))
	return sum[:]
}

// Code is what a one-time code stands for.
type Code struct {
	Token string `json:"token,omitempty"` // that minted it, and with which it dies
	By    Actor  `json:"by,omitzero"`     // for the audit

	// An invite's: whom it signs in, and the bounds of their token.
	User    string     `json:"user"`
	UserNum int64      `json:"user_num,omitempty"`
	Limit   api.Role   `json:"limit,omitempty"`
	Until   *time.Time `json:"until,omitempty"`
}

// AddCode stores a hash of a one-time code.
func (tx *Tx) AddCode(secret, purpose string, code Code, expires time.Time) {
	tx.tx.Exec(`INSERT INTO codes VALUES ($1, $2, $3, $4)`, Hash(secret), purpose, expires.UnixMilli(), tx.encode(code))
}

// SpendCode uses a code up. Unknown, expired and spent ones are all [ErrNotFound].
func (tx *Tx) SpendCode(secret, purpose string, now time.Time) (*Code, error) {
	return one(sqldb.All(tx.sql, scanDoc[Code],
		`DELETE FROM codes WHERE hash = $1 AND purpose = $2 AND expires_at > $3 RETURNING doc`, Hash(secret), purpose, now.UnixMilli()))
}

// Keyed returns the fingerprint of the request that first used an idempotency key, and what it made.
func (r Reader) Keyed(scope []byte) (fingerprint []byte, resource string, err error) {
	err = r.sql.Get([]any{&fingerprint, &resource}, `SELECT fingerprint, resource FROM idempotency_keys WHERE scope = $1`, scope)
	return fingerprint, resource, err
}

// AddKey remembers an idempotency key; for ever if expires is zero.
func (tx *Tx) AddKey(scope, fingerprint []byte, resource string, expires time.Time) {
	var at *int64
	if !expires.IsZero() {
		at = new(expires.UnixMilli())
	}
	tx.tx.Exec(`INSERT INTO idempotency_keys VALUES ($1, $2, $3, $4)`, scope, fingerprint, resource, at)
}

const (
	unusedFor = 24 * time.Hour // that an upload may wait for the prompt that attaches it
	newsFor   = 24 * time.Hour // that an occasion is worth telling
)

// Sweep deletes expired codes, keys, grants and occasions.
func (s *Store) Sweep(now time.Time) error {
	return s.Write(func(tx *Tx) error {
		tx.tx.Exec(`DELETE FROM codes WHERE expires_at <= $1`, now.UnixMilli())
		tx.tx.Exec(`DELETE FROM idempotency_keys WHERE expires_at <= $1`, now.UnixMilli())
		tx.tx.Exec(`DELETE FROM grants WHERE expires_at <= $1`, now.UnixMilli())
		tx.tx.Exec(`DELETE FROM occasions WHERE at <= $1`, now.Add(-newsFor).UnixMilli())
		return nil
	})
}
