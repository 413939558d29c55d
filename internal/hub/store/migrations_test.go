package store_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/sqldb"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/pg"
)

// upgraded opens a database that was filled at an earlier version.
func upgraded(t *testing.T, version int, fill func(*sqldb.Tx)) *store.Store {
	return upgradedAt(t, pg.Location(t), version, fill)
}

func upgradedAt(t *testing.T, location string, version int, fill func(*sqldb.Tx)) *store.Store {
	before := fstest.MapFS{}
	for _, name := range testkit.Must(filepath.Glob(fmt.Sprintf("migrations/000[1-%d]_*.sql", version))) {
		before[filepath.Base(name)] = &fstest.MapFile{Data: testkit.Must(os.ReadFile(name))}
	}
	db := testkit.Must(sqldb.Open(location, before))
	testkit.Check(t, db.Write(true, func(tx *sqldb.Tx) error { fill(tx); return nil }))
	testkit.Check(t, db.Close())
	s := testkit.Must(store.Open(location))
	t.Cleanup(func() { testkit.Check(t, s.Close()) })
	return s
}

func TestMigrations_TokensFromBeforeRolesAreTheOwners(t *testing.T) {
	s := upgraded(t, 4, func(tx *sqldb.Tx) {
		tx.Exec(`INSERT INTO tokens VALUES ('t', $1, 1, $2)`, store.Hash("secret"), []byte(`{"id":"t","user":"owner","num":1}`))
	})
	testkit.Same(t, "role", testkit.Must(s.TokenBySecret("secret")).Role, api.RoleAdmin)
}

func TestMigrations_ASessionFromBeforeTailsGoesOn(t *testing.T) {
	s := upgraded(t, 7, func(tx *sqldb.Tx) {
		tx.Exec(`INSERT INTO meta VALUES ('g', 2)`)
		tx.Exec(`INSERT INTO hosts VALUES ('h', $1, 'laptop', TRUE, 1, 1, 1, $2)`, store.Hash("secret"), []byte(`{"id":"h","name":"laptop"}`))
		tx.Exec(`INSERT INTO sessions VALUES ('s', 'h', 'working', TRUE, FALSE, 2, 2, $1)`,
			[]byte(`{"id":"s","host":"h","run":"r","title":"Old","last_seq":7,"last_message":"seven","num":2}`))
		tx.Exec(`INSERT INTO runs (id, host, ended, doc) VALUES ('r', 'h', FALSE, $1)`, []byte(`{"id":"r","session":"s","host":"h","received":5}`))
	})
	state := func() string {
		session, run := testkit.Must(s.Session("s")), testkit.Must(s.Run("r"))
		return fmt.Sprintln(session.Title, session.HostName, session.LastSeq, session.LastMessage, run.Received)
	}
	testkit.Same(t, "as opened", state(), "Old laptop 7 seven 5\n")
	testkit.Check(t, s.Write(func(tx *store.Tx) error {
		session, run := testkit.Must(tx.Session("s")), testkit.Must(tx.Run("r"))
		session.LastSeq, session.LastMessage, run.Received = 8, "", 6
		tx.SaveRun(run)
		tx.SaveSession(session)
		return nil
	}))
	testkit.Same(t, "after a change", state(), "Old laptop 8  6\n")
}

func TestMigrations_CookiesThatWereWholeTokensEnd(t *testing.T) {
	s := upgraded(t, 8, func(tx *sqldb.Tx) {
		for i, kind := range []string{"device", "script", "login", "local"} {
			doc := fmt.Appendf(nil, `{"id":%q,"name":"\"kind\":\"device\"","kind":%[1]q,"user":"owner"}`, kind)
			tx.Exec(`INSERT INTO tokens VALUES ($1, $2, $3, $4, 'owner')`, kind, store.Hash(kind), i+1, doc)
			tx.Exec(`INSERT INTO targets VALUES ($1, $1, 0, $2)`, kind, []byte("{}"))
		}
	})
	for kind, stays := range map[string]bool{"device": false, "script": true, "login": true, "local": true} {
		_, tokenErr := s.TokenBySecret(kind)
		_, pushErr := s.Subscription(kind)
		testkit.Same(t, "whether a "+kind+" keeps its token and its push", []bool{tokenErr == nil, pushErr == nil}, []bool{stays, stays})
	}
}
