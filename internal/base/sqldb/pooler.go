package sqldb

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
)

// ErrPooled is in the error for a server behind a pooler that does not keep a connection to one session.
var ErrPooled = errors.New("a pooler such as PgBouncer shares its connections by transaction, which breaks the locks and notifications " +
	"that reins needs: connect to PostgreSQL itself, or set pool_mode = session")

// refusePooler asks two connections in turn which server process they have. Without such
// a pooler each keeps its own. With one they share a process or change it, whichever it picks next.
func (p *Postgres) refusePooler(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, statementTime)
	defer cancel()
	var (
		conns [2]*pgx.Conn
		pids  [2]int
	)
	for i := range conns {
		conn, err := pgx.ConnectConfig(ctx, p.config)
		if err != nil {
			return err
		}
		defer session{conn}.close()
		conns[i] = conn
	}
	for _, i := range []int{0, 0, 1, 0, 1, 1} {
		var pid int
		// Not prepared, as that is the first thing to break.
		if err := conns[i].QueryRow(ctx, `SELECT pg_backend_pid()`, pgx.QueryExecModeSimpleProtocol).Scan(&pid); err != nil {
			return err
		}
		if pid == pids[1-i] || pids[i] != 0 && pid != pids[i] {
			return ErrPooled
		}
		pids[i] = pid
	}
	return nil
}
