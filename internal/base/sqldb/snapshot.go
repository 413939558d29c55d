package sqldb

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

var (
	// ErrNewer is in the error for a database that this reins must not touch.
	ErrNewer = errors.New("from a newer reins")
	// ErrInUse is in the error for a file that was wanted alone.
	ErrInUse = errors.New("another process has it open")
)

// Snapshot is a database as it was at one moment, in whichever format it had.
type Snapshot struct {
	Reader
	Name  string // fit to show
	Older bool   // than the format that this reins writes

	version    int64
	migrations fs.FS
	pool       *sql.DB
	tx         *sql.Tx
}

// OpenSnapshot changes nothing, and holds up no writer. With alone, which is for a
// file, it fails if another process has that open, and keeps others out until it is closed.
func OpenSnapshot(location string, migrations fs.FS, alone bool) (s *Snapshot, err error) {
	s = &Snapshot{Name: location, migrations: migrations}
	if IsPostgres(location) {
		config, err := parseURL(location)
		if err != nil {
			return nil, err
		}
		s.Name, s.pool = (&Postgres{config: config}).String(), stdlib.OpenDB(*config)
		return s, s.begin(goose.DialectPostgres, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
	}
	if _, err := os.Stat(location); err != nil {
		return nil, err
	}
	// Read-only first: whoever may write also tidies the write-ahead log away when closing.
	s.pool = openFile(location, "mode=ro&_pragma=busy_timeout(10000)")
	if err := s.begin(goose.DialectSQLite3, nil); err != nil || !alone {
		return s, err
	}
	if err := s.Close(); err != nil {
		return nil, err
	}
	s.pool = openFile(location, "mode=rw&_txlock=exclusive&_pragma=busy_timeout(500)&_pragma=locking_mode(exclusive)")
	return s, s.begin(goose.DialectSQLite3, nil)
}

func openFile(path, options string) *sql.DB {
	_, _ = sqlite.Fdatasync(true) // as durable, and spares the file system's journal; not every system has it
	// So that a host in this process, by showing the file, does not drop its locks. Only Linux has it.
	_, _ = sqlite.OFDLocking(true)
	dsn := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: options}
	pool, _ := sql.Open("sqlite", dsn.String()) // fails only for a driver that is not linked
	return pool
}

func (s *Snapshot) begin(dialect goose.Dialect, opts *sql.TxOptions) (err error) {
	defer func() {
		if e, ok := errors.AsType[*sqlite.Error](err); ok && e.Code() == sqlite3.SQLITE_BUSY {
			err = ErrInUse
		}
		if err != nil {
			err = errors.Join(fmt.Errorf("open %s: %w", s.Name, err), s.Close())
		}
	}()
	if s.tx, err = s.pool.BeginTx(context.Background(), opts); err != nil {
		return err
	}
	s.Reader = newReader(s.tx.PrepareContext)
	if dialect == goose.DialectPostgres {
		s.Reader = Reader{direct: s.tx}
	}
	if err := s.Get([]any{&s.version}, `SELECT max(version_id) FROM `+goose.DefaultTablename); err != nil {
		return fmt.Errorf("it is no database of reins, or is damaged (%w)", err)
	}
	provider, err := newProvider(dialect, s.pool, s.migrations)
	if err != nil {
		return err
	}
	known := provider.ListSources()
	latest := known[len(known)-1].Version
	s.Older = s.version < latest
	return checkVersion(s.version, latest)
}

func checkVersion(current, target int64) error {
	if current > target {
		return fmt.Errorf("its format (%d) is %w than this one (%d): upgrade reins", current, ErrNewer, target)
	}
	return nil
}

// refuseNewer looks at a file without the writes that opening it for use would make.
func refuseNewer(path string, migrations fs.FS) error {
	s, err := OpenSnapshot(path, migrations, false)
	if errors.Is(err, ErrNewer) {
		return err
	} else if err == nil {
		return s.Close()
	}
	return nil // it may be new; any other fault is met again
}

// Close may be repeated.
func (s *Snapshot) Close() (err error) {
	if s.tx != nil {
		err = s.tx.Rollback()
	}
	s.tx = nil
	return cmp.Or(err, s.pool.Close())
}
