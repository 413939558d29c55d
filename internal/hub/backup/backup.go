// Package backup saves, restores and moves a hub's database.
//
// All three are one copy, table by table, from one snapshot, and checked by
// counts and by the audit. None overwrites anything, and one that fails leaves
// all as it was. A backup is a SQLite file, whichever engine it is from.
package backup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/ids"
	"github.com/reins/reins/internal/sqldb"
	"github.com/reins/reins/internal/store"
)

// companions are the endings of a SQLite database's files.
var companions = []string{"", "-wal", "-shm"}

// Save writes a backup to a new file, while the hub runs or not.
func Save(ctx context.Context, database, file string) (store.Copied, error) {
	if _, err := os.Lstat(file); err == nil {
		return store.Copied{}, fmt.Errorf("%s exists, and a backup overwrites nothing: give the name of a new file", file)
	} else if info, err := os.Stat(filepath.Dir(file)); err != nil || !info.IsDir() {
		return store.Copied{}, fmt.Errorf("there is no folder %s", filepath.Dir(file))
	}
	draft := draftOf(file)
	copied, err := transfer(ctx, database, draft, false)
	if err != nil {
		return copied, err
	}
	defer discard(draft)
	return copied, os.Rename(draft, file)
}

func transfer(ctx context.Context, from, to string, alone bool) (store.Copied, error) {
	source, err := store.OpenSnapshot(from, alone)
	if err != nil {
		return store.Copied{}, err
	}
	defer source.Close()
	return source.CopyTo(ctx, to)
}

// draftOf names a file that takes the place of another only once it is whole.
func draftOf(file string) string { return file + ".unfinished-" + ids.New() }

func discard(draft string) {
	for _, ending := range companions {
		_ = os.Remove(draft + ending) // as a rule it is not there
	}
}

// Restored describes a restore.
type Restored struct {
	store.Copied
	ledger.Restored
	Replaced string `json:"replaced,omitempty"` // where the database that was there is now
	Blind    string `json:"blind,omitempty"`    // why nothing is known of the time after the backup
}

// Restore puts a backup in the place of a SQLite database that no hub has open, or into an empty PostgreSQL one. scratch is a folder.
func Restore(ctx context.Context, file, database, scratch string, keepTokens bool) (r Restored, err error) {
	backup, err := store.OpenSnapshot(file, false)
	if err != nil {
		return r, err
	}
	defer backup.Close()
	if r.Blind = "there was no database to replace"; sqldb.IsPostgres(database) {
		draft := draftOf(filepath.Join(scratch, "hub.db"))
		defer discard(draft)
		if err = r.prepare(ctx, backup, draft, nil, keepTokens); err == nil {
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
	var later *ledger.Later
	replaced, err := store.OpenSnapshot(database, true)
	if errors.Is(err, sqldb.ErrInUse) || errors.Is(err, sqldb.ErrNewer) {
		return r, err
	} else if err == nil {
		defer replaced.Close()
		later, err = ledger.ReadLater(replaced.Reader, backup.Reader)
	}
	if moved {
		later, r.Blind = nil, "the hub had moved to PostgreSQL"
	} else if err == nil {
		r.Blind = ""
	} else if !errors.Is(err, fs.ErrNotExist) {
		r.Blind = fmt.Sprintf("the database that was replaced is of no help: %v", err)
	}
	draft := draftOf(database)
	defer discard(draft)
	if err := r.prepare(ctx, backup, draft, later, keepTokens); err != nil {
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

func (r *Restored) prepare(ctx context.Context, backup *store.Snapshot, draft string, later *ledger.Later, keepTokens bool) (err error) {
	if r.Copied, err = backup.CopyTo(ctx, draft); err != nil {
		return err
	}
	db, err := store.Open(draft)
	if err != nil {
		return err
	}
	r.Restored, err = ledger.Ledger{Store: db}.Restore(later, keepTokens)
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
	return os.Rename(draft, database)
}
