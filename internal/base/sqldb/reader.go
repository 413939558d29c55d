package sqldb

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"

	"github.com/reins/reins/internal/base/disk"
)

// Reader runs queries. Each is prepared once, so its text must be a constant.
type Reader struct {
	prepare    func(context.Context, string) (*sql.Stmt, error)
	statements *sync.Map

	direct   querier   // PostgreSQL's, in place of those two: its driver keeps the statements
	pipeline *pipeline // of its transaction

	// undone is set once a full disk may have ended SQLite's transaction. A later statement would be committed by itself.
	undone *error
}

// querier is a pool or one connection.
type querier interface {
	ExecContext(context.Context, string, ...any) (sql.Result, error)
	QueryContext(context.Context, string, ...any) (*sql.Rows, error)
}

// OnPostgres is for the few statements that the engines do not share.
func (r Reader) OnPostgres() bool { return r.direct != nil }

func newReader(prepare func(context.Context, string) (*sql.Stmt, error)) Reader {
	return Reader{prepare: prepare, statements: new(sync.Map)}
}

// failed returns err, and notes if it is from a full disk.
func (r Reader) failed(err error) error {
	if err != nil && r.undone != nil && disk.Full(err) {
		*r.undone = err
	}
	return err
}

func (r Reader) statement(query string) (*sql.Stmt, error) {
	if r.undone != nil && *r.undone != nil {
		return nil, *r.undone
	}
	if stmt, ok := r.statements.Load(query); ok {
		return stmt.(*sql.Stmt), nil
	}
	stmt, err := r.prepare(context.Background(), query)
	if err != nil {
		return nil, fmt.Errorf("database: %w", err)
	}
	kept, raced := r.statements.LoadOrStore(query, stmt)
	if raced {
		_ = stmt.Close()
	}
	return kept.(*sql.Stmt), nil
}

func (r Reader) close() {
	for _, stmt := range r.statements.Range {
		_ = stmt.(*sql.Stmt).Close()
	}
}

func (r Reader) exec(query string, args ...any) (int64, error) {
	if r.OnPostgres() {
		if err := r.pipeline.flush(); err != nil {
			return 0, err
		}
		ctx, cancel := context.WithTimeout(context.Background(), statementTime)
		defer cancel()
		result, err := r.direct.ExecContext(ctx, query, storable(args)...)
		if err != nil {
			return 0, failure(err)
		}
		return result.RowsAffected()
	}
	stmt, err := r.statement(query)
	if err != nil {
		return 0, err
	}
	result, err := stmt.Exec(args...)
	if err != nil {
		return 0, r.failed(fmt.Errorf("database: %w", err))
	}
	return result.RowsAffected()
}

// Row reads one row, which the caller scans.
type Row = *sql.Rows

// ErrEnough ends [Reader.Each] early and without an error, when its function returns it.
var ErrEnough = errors.New("enough rows")

// Each calls fn for every row. fn must not query: it holds a connection.
func (r Reader) Each(fn func(Row) error, query string, args ...any) error {
	if r.OnPostgres() {
		if err := r.pipeline.flush(); err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(context.Background(), statementTime)
		defer cancel()
		rows, err := r.direct.QueryContext(ctx, query, storable(args)...)
		if err != nil {
			return failure(err)
		}
		return cmp.Or(each(rows, fn), failure(rows.Err()))
	}
	stmt, err := r.statement(query)
	if err != nil {
		return err
	}
	rows, err := stmt.Query(args...)
	if err != nil {
		return r.failed(fmt.Errorf("database: %w", err))
	}
	return r.failed(cmp.Or(each(rows, fn), rows.Err()))
}

func each(rows *sql.Rows, fn func(Row) error) error {
	defer rows.Close()
	for rows.Next() {
		if err := fn(rows); errors.Is(err, ErrEnough) {
			break
		} else if err != nil {
			return err
		}
	}
	return nil
}

// Get scans the first row into dest, or returns [sql.ErrNoRows].
func (r Reader) Get(dest []any, query string, args ...any) error {
	missing := sql.ErrNoRows
	err := r.Each(func(row Row) error {
		missing = nil
		return cmp.Or(row.Scan(dest...), ErrEnough)
	}, query, args...)
	return cmp.Or(err, missing)
}

// All returns every row, as scan reads it.
func All[T any](r Reader, scan func(Row) (T, error), query string, args ...any) ([]T, error) {
	all := []T{}
	err := r.Each(func(row Row) error {
		v, err := scan(row)
		all = append(all, v)
		return err
	}, query, args...)
	return all, err
}

// Column scans a row of one column.
func Column[T any](row Row) (v T, err error) {
	err = row.Scan(&v)
	return v, err
}
