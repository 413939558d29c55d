package sqldb

import (
	"cmp"
	"context"
	"database/sql"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

// A pipeline is sent once it holds this much.
const (
	pipelineStatements = 512
	pipelineBytes      = 1 << 20
)

// pipeline holds a PostgreSQL transaction's statements back, so that they share one
// round trip. They go before any other statement or query, so only their failure comes late.
// SQLite has none, and a nil one is always empty.
type pipeline struct {
	conn    *sql.Conn
	batch   pgx.Batch
	missing []error // for each statement, the failure of changing no row
	bytes   int
	err     error // kept until settle, as a query's caller may pass over it
}

// Send is [Tx.Exec] for a statement that may wait for the next one. Its arguments must not change afterwards.
func (tx *Tx) Send(query string, args ...any) { tx.SendOr(nil, query, args...) }

// SendOr is [Tx.Send], and fails with missing if the statement changes no row.
func (tx *Tx) SendOr(missing error, query string, args ...any) {
	if tx.pipeline == nil {
		if tx.Exec(query, args...) == 0 {
			tx.Fail(missing)
		}
	} else if tx.err == nil {
		tx.Fail(tx.pipeline.add(missing, query, args))
	}
}

func (p *pipeline) add(missing error, query string, args []any) error {
	if p.err != nil {
		return p.err
	}
	p.batch.Queue(query, storable(args)...)
	p.missing = append(p.missing, missing)
	for _, arg := range args {
		if doc, ok := arg.([]byte); ok {
			p.bytes += len(doc)
		}
	}
	if p.batch.Len() < pipelineStatements && p.bytes < pipelineBytes {
		return nil
	}
	return p.flush()
}

func (p *pipeline) flush() error {
	if p == nil {
		return nil
	} else if p.batch.Len() == 0 {
		return p.err
	}
	ctx, cancel := context.WithTimeout(context.Background(), statementTime)
	defer cancel()
	var missed error
	err := p.conn.Raw(func(conn any) error {
		results := conn.(*stdlib.Conn).Conn().SendBatch(ctx, &p.batch)
		for _, missing := range p.missing {
			if tag, err := results.Exec(); err == nil && tag.RowsAffected() == 0 { // Close returns the error
				missed = cmp.Or(missed, missing)
			}
		}
		return results.Close()
	})
	*p = pipeline{conn: p.conn, err: cmp.Or(missed, failure(err))}
	return p.err
}

// settle ends a transaction or a part of one, and returns the first failure of what it sent.
func (p *pipeline) settle() error {
	err := p.flush()
	if err != nil {
		p.err = nil
	}
	return err
}
