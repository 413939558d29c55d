// Package sqldb opens the databases of hub and host: SQLite files, and for a hub PostgreSQL.
//
// A database is migrated when it is opened, and one written by a newer reins
// is refused untouched. Transactions run one at a time, also across processes.
// Statements take no context: each is short, and
// interrupting one would cost a goroutine and the connection.
package sqldb

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"

	"github.com/pressly/goose/v3"
)

// maxConns counts the one that writes. Queries and checkpoints share the rest.
const maxConns = 6

// DB has one connection that writes and a few that read.
type DB struct {
	Reader
	Postgres *Postgres // nil for SQLite

	file   *os.File // SQLite's. Closing it may drop the process's locks on the database, so that comes last.
	pool   *sql.DB
	conn   *sql.Conn
	writer Reader

	mu           sync.Mutex // held through a transaction
	durable      bool       // the writer's present setting
	undoInMemory bool
	checkpoints  checkpointer
}

// Open opens or creates the database at a path or a PostgreSQL URL, and applies the
// *.sql migrations. One that ends in .sqlite.sql or .postgres.sql is for that engine alone.
func Open(location string, migrations fs.FS) (*DB, error) {
	if IsPostgres(location) {
		return openPostgres(location, migrations)
	}
	if err := refuseNewer(location, migrations); err != nil {
		return nil, err
	}
	return openSQLite(location, migrations)
}

func openSQLite(path string, migrations fs.FS) (_ *DB, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("open %s: %w", path, err)
		}
	}()
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600) // SQLite gives its other files the mode of this one
	if err != nil {
		return nil, err
	}
	pool := openFile(path, "_txlock=immediate&_pragma=busy_timeout(10000)&_pragma=journal_mode(wal)"+
		"&_pragma=synchronous(full)&_pragma=fullfsync(1)&_pragma=foreign_keys(1)&_pragma=journal_size_limit(33554432)"+
		"&_pragma=wal_autocheckpoint("+inlinePages+")")
	pool.SetMaxOpenConns(maxConns)
	pool.SetMaxIdleConns(maxConns)
	if err := migrate(context.Background(), goose.DialectSQLite3, pool, migrations); err != nil {
		return nil, errors.Join(err, pool.Close(), file.Close())
	}
	conn, err := pool.Conn(context.Background())
	if err != nil {
		return nil, errors.Join(err, pool.Close(), file.Close())
	}
	// Room for the last pages of some thousands of logs. It is taken only as it is needed.
	if _, err := conn.ExecContext(context.Background(), "PRAGMA cache_size = -16384"); err != nil {
		return nil, errors.Join(err, conn.Close(), pool.Close(), file.Close())
	}
	db := &DB{Reader: newReader(pool.PrepareContext), file: file, pool: pool, conn: conn, writer: newReader(conn.PrepareContext), durable: true}
	db.startCheckpoints()
	return db, nil
}

func newProvider(dialect goose.Dialect, pool *sql.DB, migrations fs.FS) (*goose.Provider, error) {
	others, err := fs.Glob(migrations, map[goose.Dialect]string{goose.DialectSQLite3: "*.postgres.sql", goose.DialectPostgres: "*.sqlite.sql"}[dialect])
	if err != nil {
		return nil, err
	}
	return goose.NewProvider(dialect, pool, migrations, goose.WithDisableGlobalRegistry(true), goose.WithExcludeNames(others))
}

func migrate(ctx context.Context, dialect goose.Dialect, pool *sql.DB, migrations fs.FS) error {
	provider, err := newProvider(dialect, pool, migrations)
	if err != nil {
		return err
	}
	current, target, err := provider.GetVersions(ctx)
	if err != nil {
		return err
	}
	if current >= target {
		return checkVersion(current, target)
	}
	_, err = provider.Up(ctx)
	return err
}

// Close waits for a transaction in progress.
func (db *DB) Close() error {
	if db.Postgres == nil {
		db.checkpoints.stop()
	}
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.Postgres != nil {
		return errors.Join(db.Postgres.writer.Close(), db.pool.Close())
	}
	db.writer.close()
	db.close()
	return errors.Join(db.conn.Close(), db.pool.Close(), db.file.Close())
}

// Tx is a transaction. It sees its own writes.
type Tx struct {
	Reader
	err        error
	statements int
}

// Exec runs a statement and returns how many rows it changed. After a failure
// it does nothing more, and the transaction fails with that error.
func (tx *Tx) Exec(query string, args ...any) int64 {
	if tx.err != nil {
		return 0
	}
	var changed int64
	tx.statements++
	changed, tx.err = tx.exec(query, args...)
	return changed
}

// Fail makes the transaction fail with err, unless that is nil.
func (tx *Tx) Fail(err error) {
	if tx.err == nil {
		tx.err = err
	}
}

// Try runs fn as a part of the transaction that can fail alone.
func (tx *Tx) Try(fn func(*Tx) error) error {
	tx.Exec("SAVEPOINT part")
	if tx.err != nil {
		return tx.err
	}
	part := &Tx{Reader: tx.Reader}
	err := fn(part)
	tx.statements += part.statements
	if err = cmp.Or(tx.pipeline.settle(), part.err, err); err != nil {
		tx.Exec("ROLLBACK TO part")
	}
	tx.Exec("RELEASE part")
	return err
}

// KeepUndoInMemory says where the next transactions keep the pages that undo a [Tx.Try]. A file is slower, but has no limit.
func (db *DB) KeepUndoInMemory(on bool) {
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.Postgres == nil && on != db.undoInMemory {
		if _, err := db.conn.ExecContext(context.Background(), "PRAGMA temp_store = "+map[bool]string{true: "MEMORY", false: "FILE"}[on]); err == nil {
			db.undoInMemory = on
		}
	}
}

// Write runs fn in a transaction, which survives a killed process once Write
// returns nil. If durable, it is synced and survives a loss of power too.
func (db *DB) Write(durable bool, fn func(*Tx) error) error {
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.Postgres != nil {
		return db.Postgres.write(fn)
	}
	if durable != db.durable {
		// Not prepared: this pragma takes effect when it is compiled.
		level := map[bool]string{true: "FULL", false: "NORMAL"}[durable]
		if _, err := db.conn.ExecContext(context.Background(), "PRAGMA synchronous = "+level); err != nil {
			return fmt.Errorf("set durability: %w", err)
		}
		db.durable = durable
	}
	tx := &Tx{Reader: db.writer}
	tx.undone = new(error)
	tx.Exec("BEGIN IMMEDIATE")
	if tx.err == nil {
		tx.Fail(fn(tx))
	}
	tx.Exec("COMMIT")
	if tx.err != nil {
		_, _ = db.writer.exec("ROLLBACK") // fails if SQLite has rolled back already
	}
	db.checkpoints.wrote(tx.statements)
	return tx.err
}
