package backup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/reins/reins/internal/base/sqldb"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/store"
)

const nothingReplaced = "there was no database to replace, and no --replaces"

// Options are those of a restore.
type Options struct {
	Scratch    string // a folder
	Replaces   string // the database that the hub had last, if it is not the one restored to
	KeepTokens bool   // should nothing be known of the time after the backup
}

// Restored describes a restore.
type Restored struct {
	store.Copied
	ledger.Restored
	Replaced string `json:"replaced,omitempty"` // where the database that was there is now
	Blind    string `json:"blind,omitempty"`    // why nothing is known of the time after the backup
}

// Restore puts a backup in the place of a SQLite database that no hub has open, or into an empty PostgreSQL one.
func Restore(ctx context.Context, file, database string, opts Options) (r Restored, err error) {
	backup, err := store.OpenSnapshot(file, false)
	if err != nil {
		return r, err
	}
	defer backup.Close()
	var later *ledger.Later
	if opts.Replaces != "" {
		if later, err = opts.readReplaced(ctx, backup); err != nil {
			return r, fmt.Errorf("read the database to replace: %w", err)
		}
	}
	if sqldb.IsPostgres(database) {
		if later == nil {
			r.Blind = nothingReplaced
		}
		draft := draftOf(filepath.Join(opts.Scratch, "hub.db"))
		defer discard(draft)
		if err = r.prepare(ctx, backup, draft, later, opts.KeepTokens); err == nil {
			_, err = transfer(ctx, draft, database, true)
		}
		return r, err
	}

	mark, moved := database+movedMark, RefuseMoved(database) != nil
	if info, err := os.Stat(database); err == nil && !info.Mode().IsRegular() {
		return r, fmt.Errorf("%s is no file, so it cannot be the hub's database", database)
	} else if real, err := filepath.EvalSymlinks(database); err == nil {
		database = real // as on another disk, where it is to stay
	}
	replaced, err := store.OpenSnapshot(database, true)
	if errors.Is(err, sqldb.ErrInUse) || errors.Is(err, sqldb.ErrNewer) {
		return r, err
	} else if err == nil {
		defer replaced.Close()
	}
	switch {
	case later != nil: // from the database that was named
	case errors.Is(err, fs.ErrNotExist):
		r.Blind = nothingReplaced
	case moved:
		r.Blind = "the hub had moved to PostgreSQL, and there was no --replaces"
	default:
		if err == nil {
			later, err = opts.readLater(ctx, replaced, backup)
		}
		if err != nil {
			r.Blind = fmt.Sprintf("the database that was replaced is of no help: %v", err)
		}
	}
	draft := draftOf(database)
	defer discard(draft)
	if err := r.prepare(ctx, backup, draft, later, opts.KeepTokens); err != nil {
		return r, err
	}
	if replaced != nil {
		if err := replaced.Close(); err != nil {
			return r, err
		}
	}
	if err := r.swap(draft, database); err != nil || !moved {
		return r, err
	}
	return r, os.Remove(mark)
}

func (o Options) readReplaced(ctx context.Context, backup *store.Snapshot) (*ledger.Later, error) {
	if RefuseMoved(o.Replaces) != nil {
		return nil, fmt.Errorf("%s was moved to PostgreSQL: give that URL", o.Replaces)
	}
	replaced, err := store.OpenSnapshot(o.Replaces, true)
	if err != nil {
		return nil, err
	}
	defer replaced.Close()
	return o.readLater(ctx, replaced, backup)
}

// readLater reads an older format from a migrated copy, as the database itself must stay as it is.
func (o Options) readLater(ctx context.Context, replaced, backup *store.Snapshot) (*ledger.Later, error) {
	if !replaced.Older() {
		return ledger.ReadLater(replaced.Reader, backup.Reader)
	}
	draft := draftOf(filepath.Join(o.Scratch, "hub.db"))
	defer discard(draft)
	if _, err := replaced.CopyTo(ctx, draft); err != nil {
		return nil, err
	}
	migrated, err := store.Open(draft)
	if err != nil {
		return nil, err
	}
	defer migrated.Close()
	return ledger.ReadLater(migrated.Reader, backup.Reader)
}

func (r *Restored) prepare(ctx context.Context, backup *store.Snapshot, draft string, later *ledger.Later, keepTokens bool) (err error) {
	if r.Copied, err = backup.CopyTo(ctx, draft); err != nil {
		return err
	}
	db, err := store.Open(draft)
	if err != nil {
		return err
	}
	r.Restored, err = ledger.Restore(db, later, keepTokens)
	if err = errors.Join(err, db.Close(), ctx.Err()); err != nil {
		return err
	}
	// Closing reports no failure to move the last writes into the file.
	if _, err := os.Lstat(draft + "-wal"); err == nil {
		return errors.New("the restored database could not be written whole; is the disk full?")
	}
	return nil
}

// swap moves the old database aside with its write-ahead log, which would damage the new one.
func (r *Restored) swap(draft, database string) error {
	aside := database + ".replaced-" + time.Now().UTC().Format("20060102-150405.000")
	for _, ending := range companions {
		if err := os.Rename(database+ending, aside+ending); err == nil {
			r.Replaced = aside
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	_ = os.Remove(aside + "-shm") // only an index of the log, left by reading
	return os.Rename(draft, database)
}
