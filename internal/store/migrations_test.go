package store

import (
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/sqldb"
)

func TestTokensFromBeforeRolesAreTheOwners(t *testing.T) {
	path, before := filepath.Join(t.TempDir(), "hub.db"), fstest.MapFS{}
	names, _ := filepath.Glob("migrations/000[1-4]_*.sql")
	for _, name := range names {
		data, _ := os.ReadFile(name) // an empty one fails below
		before[filepath.Base(name)] = &fstest.MapFile{Data: data}
	}
	db, err := sqldb.Open(path, before)
	if err != nil {
		t.Fatal(err)
	}
	err = db.Write(true, func(tx *sqldb.Tx) error {
		tx.Exec(`INSERT INTO tokens VALUES ('t', $1, 1, $2)`, Hash("secret"), []byte(`{"id":"t","user":"owner","num":1}`))
		return nil
	})
	if err != nil || db.Close() != nil {
		t.Fatal(err)
	}
	s, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	if token, err := s.TokenBySecret("secret"); err != nil || token.Role != api.RoleAdmin {
		t.Errorf("got %+v, %v", token, err)
	}
}
