package store

import (
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/sqldb"
)

// Pass lets a browser reach one port of one session. It is stored among the codes, first as a link's and then as a cookie's.
type Pass struct {
	Token   string    `json:"token"` // that asked for it, and with which it dies
	Role    api.Role  `json:"role"`  // which that had
	Session string    `json:"session"`
	Port    int       `json:"port"`
	Until   time.Time `json:"until"`
}

// AddPass stores a hash of its secret.
func (tx *Tx) AddPass(secret, purpose string, p Pass) {
	tx.tx.Exec(`INSERT INTO codes VALUES ($1, $2, $3, $4)`, Hash(secret), purpose, p.Until.UnixMilli(), tx.encode(p))
}

// Pass returns one that has not expired.
func (r Reader) Pass(secret, purpose string) (*Pass, error) {
	return one(sqldb.All(r.sql, scanDoc[Pass],
		`SELECT doc FROM codes WHERE hash = $1 AND purpose = $2 AND expires_at > $3`, Hash(secret), purpose, time.Now().UnixMilli()))
}

// RemovePass ends one.
func (tx *Tx) RemovePass(secret string) {
	tx.tx.Exec(`DELETE FROM codes WHERE hash = $1`, Hash(secret))
}
