// Package backup saves, restores and moves a hub's database.
//
// All three are one copy, table by table, from one snapshot, and checked by
// counts and by the audit. None overwrites anything, and one that fails leaves
// all as it was. A backup is a SQLite file, whichever engine it is from.
package backup

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/hub/store"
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
