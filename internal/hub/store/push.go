package store

import (
	"crypto/ecdh"
	"crypto/rand"
	"encoding/base64"

	"github.com/reins/reins/internal/base/sqldb"
)

// PushKeys are the hub's VAPID keys, in base64url. Every subscription is bound to them.
type PushKeys struct {
	Public  string `json:"public"`
	Private string `json:"private"`
}

// PushKeys returns the keys, which the first call on a database makes.
func (s *Store) PushKeys() (keys *PushKeys, err error) {
	key, err := ecdh.P256().GenerateKey(rand.Reader)
	if err != nil {
		return nil, err
	}
	encode := base64.RawURLEncoding.EncodeToString
	fresh := PushKeys{Public: encode(key.PublicKey().Bytes()), Private: encode(key.Bytes())}
	err = s.Write(func(tx *Tx) error {
		tx.tx.Exec(`INSERT INTO hub_keys VALUES ('vapid', $1) ON CONFLICT DO NOTHING`, tx.encode(fresh))
		keys, err = one(sqldb.All(tx.sql, scanDoc[PushKeys], `SELECT doc FROM hub_keys WHERE name = 'vapid'`))
		return err
	})
	return keys, err
}
