package sqldb

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
)

// Copy says how to copy a [Snapshot].
type Copy struct {
	Skip  func(table string) bool // is for one engine, and can be made anew
	Check func(Reader) error      // has the last word on the result
}

type table struct {
	name           string
	columns, types []string
}

// destination takes the rows of each table in turn. next returns nil after the last.
type destination func(t table, next func() ([]any, error)) error

// CopyTo makes a database of the snapshot's format with all of its rows, and returns how many each table
// has. The place must be a new file or an empty PostgreSQL database, and is left so if anything fails.
func (s *Snapshot) CopyTo(ctx context.Context, location string, how Copy) (map[string]int64, error) {
	if IsPostgres(location) {
		return s.copyToPostgres(ctx, location, how)
	}
	f, err := os.OpenFile(location, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	counts, err := s.copyToFile(ctx, location, how)
	if err = errors.Join(err, f.Sync(), f.Close()); err != nil {
		return nil, errors.Join(err, os.Remove(location))
	}
	return counts, nil
}

func (s *Snapshot) copyToFile(ctx context.Context, path string, how Copy) (map[string]int64, error) {
	// No journal on disk and no syncs: half a file is of no use anyway.
	pool := openFile(path, "_pragma=journal_mode(memory)&_pragma=synchronous(off)&_pragma=foreign_keys(1)")
	defer pool.Close()
	if err := s.makeSchema(ctx, goose.DialectSQLite3, pool); err != nil {
		return nil, err
	}
	tx, err := pool.BeginTx(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer tx.Rollback()
	made := newReader(tx.PrepareContext)
	counts, err := s.pour(ctx, made, made, how, func(t table, next func() ([]any, error)) error {
		insert := `INSERT INTO ` + quoted(t.name) + ` (` + quoted(t.columns...) + `) VALUES (?` + strings.Repeat(", ?", len(t.columns)-1) + `)`
		for {
			row, err := next()
			if row == nil || err != nil {
				return err
			}
			if _, err := made.exec(insert, row...); err != nil {
				return err
			}
		}
	})
	if err != nil {
		return nil, err
	}
	return counts, tx.Commit()
}

func (s *Snapshot) copyToPostgres(ctx context.Context, url string, how Copy) (counts map[string]int64, err error) {
	config, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	p, pool := &Postgres{config: config}, stdlib.OpenDB(*config)
	defer pool.Close()
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s: %w", p, err)
		}
	}()
	// A hub that starts meanwhile waits for this lock.
	ctx, unlock, err := p.prepare(ctx, pool)
	if err != nil {
		return nil, err
	}
	defer unlock()
	tables := func() ([]string, error) {
		return All(Reader{direct: pool}, Column[string], `SELECT tablename FROM pg_tables WHERE schemaname = current_schema()`)
	}
	if found, err := tables(); err != nil {
		return nil, err
	} else if len(found) > 0 {
		return nil, errors.New("it is not empty, and nothing is ever overwritten: make a new one with `createdb`, and start no hub on it yet")
	}
	if counts, err = s.fillPostgres(ctx, pool, how); err == nil {
		return counts, nil
	}
	made, dropErr := tables()
	if len(made) > 0 {
		_, dropErr = Reader{direct: pool}.exec(`DROP TABLE ` + quoted(made...) + ` CASCADE`)
	}
	return nil, errors.Join(err, dropErr)
}

func (s *Snapshot) fillPostgres(ctx context.Context, pool *sql.DB, how Copy) (map[string]int64, error) {
	if err := s.makeSchema(ctx, goose.DialectPostgres, pool); err != nil {
		return nil, err
	}
	conn, err := pool.Conn(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	tx, err := conn.BeginTx(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer tx.Rollback()
	counts, err := s.pour(ctx, s.Reader, Reader{direct: tx}, how, func(t table, next func() ([]any, error)) error {
		return conn.Raw(func(raw any) error {
			var failed error // the server would only quote it
			_, err := raw.(*stdlib.Conn).Conn().CopyFrom(ctx, pgx.Identifier{t.name}, t.columns, pgx.CopyFromFunc(func() (row []any, _ error) {
				if row, failed = next(); row == nil {
					return nil, failed
				}
				return storable(row), nil
			}))
			return cmp.Or(failed, err)
		})
	})
	// Without statistics, the first queries would read whole tables.
	for name := range counts {
		if err == nil {
			_, err = tx.ExecContext(ctx, `ANALYZE `+quoted(name))
		}
	}
	if err != nil {
		return nil, err
	}
	return counts, tx.Commit()
}

func (s *Snapshot) makeSchema(ctx context.Context, dialect goose.Dialect, pool *sql.DB) error {
	provider, err := newProvider(dialect, pool, s.migrations)
	if err == nil {
		_, err = provider.UpTo(ctx, s.version)
	}
	return err
}

// pour copies and counts every table. One end of a copy is always a file, whose schema names them.
func (s *Snapshot) pour(ctx context.Context, file, made Reader, how Copy, put destination) (map[string]int64, error) {
	tables, err := tablesOf(file, how.Skip)
	if err != nil {
		return nil, err
	}
	counts := map[string]int64{}
	for _, t := range tables {
		var had, has int64
		count := `SELECT count(*) FROM ` + quoted(t.name)
		_, err := made.exec(`DELETE FROM ` + quoted(t.name)) // what a migration put there
		if err == nil {
			err = s.pourTable(ctx, t, put)
		}
		if err == nil {
			err = cmp.Or(s.Get([]any{&had}, count), made.Get([]any{&has}, count))
		}
		if err == nil && had != has {
			err = fmt.Errorf("%d of %d rows arrived", has, had)
		}
		if err != nil {
			return nil, fmt.Errorf("copy the table %s: %w", t.name, err)
		}
		counts[t.name] = has
	}
	return counts, how.Check(made)
}

func (s *Snapshot) pourTable(ctx context.Context, t table, put destination) error {
	rows, err := s.tx.QueryContext(ctx, `SELECT `+quoted(t.columns...)+` FROM `+quoted(t.name))
	if err != nil {
		return err
	}
	defer rows.Close()
	return put(t, func() ([]any, error) {
		if !rows.Next() {
			return nil, rows.Err()
		}
		row, into := make([]any, len(t.columns)), make([]any, len(t.columns))
		for i := range row {
			into[i] = &row[i]
		}
		err := rows.Scan(into...)
		for i := range row {
			row[i] = typed(row[i], t.types[i])
		}
		return row, err
	})
}

// typed gives a value the type of its column, which SQLite does not hold it to.
func typed(value any, column string) any {
	switch v := value.(type) {
	case int64:
		if column == "BOOLEAN" {
			return v != 0
		}
	case string:
		if column == "BYTEA" {
			return []byte(v)
		}
	case []byte:
		if column == "TEXT" {
			return string(v)
		} else if v == nil {
			return []byte{} // it was empty, and must not become NULL
		}
	}
	return value
}

// tablesOf lists a file's in the order of their making, which puts each after those that it refers to.
func tablesOf(file Reader, skip func(string) bool) (tables []table, err error) {
	err = file.Each(func(row Row) error {
		var name, column, kind string
		if err := row.Scan(&name, &column, &kind); err != nil || skip(name) || name == goose.DefaultTablename || strings.HasPrefix(name, "sqlite_") {
			return err
		}
		if len(tables) == 0 || tables[len(tables)-1].name != name {
			tables = append(tables, table{name: name})
		}
		t := &tables[len(tables)-1]
		t.columns, t.types = append(t.columns, column), append(t.types, kind)
		return nil
	}, `SELECT t.name, c.name, c.type FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table' ORDER BY t.rowid, c.cid`)
	return tables, err
}

func quoted(names ...string) string {
	parts := make([]string, len(names))
	for i, name := range names {
		parts[i] = pgx.Identifier{name}.Sanitize()
	}
	return strings.Join(parts, ", ")
}
