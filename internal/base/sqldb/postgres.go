package sqldb

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
)

const (
	oldestPostgres = 14 // the first that can end an idle session
	maxPoolReaders = 8

	connectTime   = 5 * time.Second
	statementTime = time.Minute // so that a server that has gone silent hangs nothing
	// A process that stands still for this long loses its locks, so that it holds up no other.
	silenceTime = "15s"
)

// ErrUnavailable marks a failure of the server or the way to it. A write that fails so may have been committed.
var ErrUnavailable = errors.New("the database is not available")

// IsPostgres reports whether a database's location is a PostgreSQL URL, and no path.
func IsPostgres(location string) bool {
	return strings.HasPrefix(location, "postgres://") || strings.HasPrefix(location, "postgresql://")
}

// Postgres is a server's database, which several processes may have open.
type Postgres struct {
	config *pgx.ConnConfig
	writer *sql.DB
}

// String names the database without its password.
func (p *Postgres) String() string {
	return fmt.Sprintf("PostgreSQL's %s at %s:%d", p.config.Database, p.config.Host, p.config.Port)
}

func parseURL(url string) (*pgx.ConnConfig, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil { // its text may quote a password that was not escaped
		return nil, errors.New("the database's URL is not like postgres://USER:PASSWORD@HOST:5432/NAME?sslmode=require, with any @ / ? # % in the password percent-encoded")
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectTime
	}
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "reins"
	}
	return config, nil
}

func openPostgres(url string, migrations fs.FS) (*DB, error) {
	config, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	pool := stdlib.OpenDB(*config)
	pool.SetMaxOpenConns(maxPoolReaders)
	pool.SetMaxIdleConns(maxPoolReaders)
	p := &Postgres{config: config, writer: stdlib.OpenDB(*config, stdlib.OptionAfterConnect(prepareWriter))}
	db := &DB{Reader: Reader{direct: pool}, Postgres: p, pool: pool}
	if err := p.migrate(pool, migrations); err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", p, err), db.Close())
	}
	return db, nil
}

// prepareWriter leaves a stricter synchronous_commit as it is.
func prepareWriter(ctx context.Context, conn *pgx.Conn) error {
	_, err := conn.Exec(ctx, `SET idle_in_transaction_session_timeout = '`+silenceTime+`';
		SELECT set_config('synchronous_commit', 'on', FALSE) WHERE current_setting('synchronous_commit') = 'off'`)
	return err
}

// prepare checks the server, and takes the lock under which a schema is made or changed.
func (p *Postgres) prepare(ctx context.Context, pool *sql.DB) (held context.Context, unlock func(), err error) {
	if err := p.refusePooler(ctx); err != nil {
		return nil, nil, err
	}
	var (
		version  int
		encoding string
	)
	err = pool.QueryRowContext(ctx, `SELECT current_setting('server_version_num')::int / 10000, current_setting('server_encoding')`).Scan(&version, &encoding)
	switch {
	case err != nil:
		return nil, nil, err
	case version < oldestPostgres:
		return nil, nil, fmt.Errorf("the server is of version %d, and reins needs %d or later", version, oldestPostgres)
	case encoding != "UTF8":
		return nil, nil, fmt.Errorf("its encoding is %s: make one with `createdb --encoding UTF8 --template template0`", encoding)
	}
	return p.Lock(ctx, "migrate")
}

func (p *Postgres) migrate(pool *sql.DB, migrations fs.FS) error {
	ctx, unlock, err := p.prepare(context.Background(), pool)
	if err != nil {
		return err
	}
	defer unlock()
	return migrate(ctx, goose.DialectPostgres, pool, migrations)
}

// write takes one lock for the whole database, so transactions follow each other as they do in SQLite.
func (p *Postgres) write(fn func(*Tx) error) error {
	conn, err := p.writer.Conn(context.Background())
	if err != nil {
		return failure(err)
	}
	defer conn.Close()
	tx := &Tx{Reader: Reader{direct: conn, pipeline: &pipeline{conn: conn}}}
	tx.Exec(`BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(` + lockKey("'write'") + `)`)
	if tx.err == nil {
		err := fn(tx)
		tx.Fail(cmp.Or(tx.pipeline.settle(), err))
	}
	// After a failed query, COMMIT alone would roll back and report no error.
	tx.Exec(`SELECT; COMMIT`)
	if tx.err != nil {
		_, _ = tx.exec(`ROLLBACK`) // fails if the connection has gone, which rolls back too
	}
	return tx.err
}

// lockKey keeps hubs in two schemas of one database apart.
func lockKey(name string) string {
	return `hashtextextended('reins/' || current_schema() || '/' || ` + name + `, 0)`
}

// storable replaces what PostgreSQL refuses in text. No key holds any, so a search for one finds nothing, as in SQLite.
func storable(args []any) []any {
	clean := make([]any, len(args))
	for i, arg := range args {
		clean[i] = arg
		if arg != nil && reflect.TypeOf(arg).Kind() == reflect.String {
			clean[i] = strings.ReplaceAll(strings.ToValidUTF8(reflect.ValueOf(arg).String(), "\ufffd"), "\x00", "\ufffd")
		}
	}
	return clean
}

// failure tells a statement that is at fault from a server that is.
func failure(err error) error {
	if err == nil {
		return nil
	}
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		// The classes are connection, transaction state (read-only, timed out) and operator intervention; then too many connections.
		if class := e.Code[:min(2, len(e.Code))]; class != "08" && class != "25" && class != "57" && e.Code != "53300" || e.Code == "25P02" {
			return fmt.Errorf("database: %w", err)
		}
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}
