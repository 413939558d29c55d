// Package hostdb is a host's database, and holds all its SQL.
//
// Each method is one transaction. A write is synced to the disk only where its
// documentation says so: the others survive a killed process, but not a loss of power.
package hostdb

import (
	"database/sql"
	"embed"
	"encoding/json"
	"errors"
	"io/fs"
	"os"

	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/base/sqldb"
	"github.com/reins/reins/internal/home"
)

const file = "host.db"

//go:embed migrations/*.sql
var migrations embed.FS

// DB is safe for concurrent use.
type DB struct {
	// Generation tells this database from one that was made in its place. Only the hub knows it too.
	Generation string

	sql *sqldb.DB
}

// Open opens or makes the database of a home. If its file is damaged, the error is a [home.Damage].
func Open(dir home.Dir) (*DB, error) {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return nil, err
	}
	opened, err := sqldb.Open(dir.Path(file), files)
	if err != nil {
		return nil, explain(dir, err)
	}
	db := &DB{sql: opened}
	if err = opened.CheckPages(); err == nil {
		err = opened.Write(true, func(tx *sqldb.Tx) error {
			tx.Exec(`INSERT INTO meta VALUES ('generation', $1) ON CONFLICT DO NOTHING`, ids.New())
			return tx.Get([]any{&db.Generation}, `SELECT value FROM meta WHERE name = 'generation'`)
		})
	}
	if err != nil {
		return nil, errors.Join(explain(dir, err), opened.Close())
	}
	return db, nil
}

// ReadGeneration returns the generation of a home's database without changing that, or fails as [Open] would.
func ReadGeneration(dir home.Dir) (generation string, err error) {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return "", err
	}
	if sqldb.Emptied(dir.Path(file)) { // it is made anew, as a missing one is
		return "", os.ErrNotExist
	}
	db, err := sqldb.OpenSnapshot(dir.Path(file), files, false)
	if err != nil {
		return "", explain(dir, err)
	}
	defer db.Close()
	if err = db.CheckPages(); err == nil {
		err = db.Get([]any{&generation}, `SELECT value FROM meta WHERE name = 'generation'`)
	}
	return generation, explain(dir, err)
}

func explain(dir home.Dir, err error) error {
	if !sqldb.Damaged(err) {
		return err
	}
	return &home.Damage{Path: dir.Path(file), Cause: err, Mend: "Stop reins, move host.db, host.db-wal and host.db-shm out of that folder, " +
		"and start it again. Keep host.json, and do not pair again: it stays the same host, and a prompt resumes each of its sessions."}
}

// Close closes the database.
func (db *DB) Close() error { return db.sql.Close() }

// Scrub clears what has been deleted out of the database's files. Every other write waits for it.
func (db *DB) Scrub() error { return db.sql.Compact() }

// Load reads the JSON that is kept under a name into v. If there is none, it leaves v as it is.
func (db *DB) Load(name string, v any) error {
	var data []byte
	err := db.sql.Get([]any{&data}, `SELECT value FROM meta WHERE name = $1`, name)
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	} else if err != nil {
		return err
	}
	return json.Unmarshal(data, v)
}

// Save keeps v as JSON under a name.
func (db *DB) Save(name string, v any, synced bool) error {
	doc, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return db.sql.Write(synced, func(tx *sqldb.Tx) error {
		tx.Exec(`INSERT INTO meta VALUES ($1, $2) ON CONFLICT DO UPDATE SET value = $2`, name, string(doc))
		return nil
	})
}
