package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/base/sqldb"
)

// Snapshot is a hub's database at one moment. It is not migrated, as an older hub may be using it.
type Snapshot struct {
	Reader
	Name string // fit to show

	of *sqldb.Snapshot
}

// OpenSnapshot is [sqldb.OpenSnapshot] for a hub's database.
func OpenSnapshot(location string, alone bool) (*Snapshot, error) {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return nil, err
	}
	of, err := sqldb.OpenSnapshot(location, files, alone)
	if err != nil {
		return nil, err
	}
	if err := of.Get([]any{new(string)}, `SELECT generation FROM meta`); err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: it is no database of a hub (%w)", of.Name, err), of.Close())
	}
	return &Snapshot{Reader: Reader{of.Reader}, Name: of.Name, of: of}, nil
}

// Older reports whether it is of an earlier format, which the [Reader] may fail on or misread.
func (s *Snapshot) Older() bool { return s.of.Older }

// Close may be repeated.
func (s *Snapshot) Close() error { return s.of.Close() }

// Copied describes a copy that was checked against its source.
type Copied struct {
	Tables map[string]int64 `json:"tables"` // their rows
	Audit  api.AuditCheck   `json:"audit"`  // a chain that was broken is copied as it is
}

// CopyTo copies all but the search index, which a hub makes anew, to a new file or an empty PostgreSQL database.
func (s *Snapshot) CopyTo(ctx context.Context, location string) (c Copied, err error) {
	if c.Audit, err = s.VerifyAudit(ctx, Head{}); err != nil {
		return c, fmt.Errorf("read %s: %w", s.Name, err)
	}
	c.Tables, err = s.of.CopyTo(ctx, location, sqldb.Copy{
		Skip: func(table string) bool { return strings.HasPrefix(table, "search_") || table == "scrub_cursor" },
		Check: func(made sqldb.Reader) error {
			audit, err := Reader{made}.VerifyAudit(ctx, Head{})
			if err == nil && audit != c.Audit {
				err = fmt.Errorf("the audit ends in %s, and its copy in %s. %s", c.Audit.Head, audit.Head, audit.Problem)
			}
			return err
		},
	})
	return c, err
}

// Renew gives a database that has gone back in time a new generation. It drops the
// one-time codes, which may have been spent since, and the alerts, which may have been sent.
func (tx *Tx) Renew() (generation string) {
	generation = ids.New()
	tx.tx.Exec(`UPDATE meta SET generation = $1`, generation)
	tx.tx.Exec(`DELETE FROM codes`)
	tx.tx.Exec(`DELETE FROM occasions`)
	return generation
}

// Undelivered returns all deliveries that are queued or leased.
func (r Reader) Undelivered() ([]*Delivery, error) {
	return sqldb.All(r.sql, scanDoc[Delivery], `SELECT doc FROM deliveries WHERE queue <> '' ORDER BY num`)
}
