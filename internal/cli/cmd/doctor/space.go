package doctor

import (
	"context"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"github.com/reins/reins/internal/base/disk"
	"github.com/reins/reins/internal/cli/ui"
	"github.com/reins/reins/internal/home"
)

// weighTime is what each folder gets. Worktrees with their dependencies can have millions of files.
const weighTime = 3 * time.Second

// growing are the folders of a home that fill a disk.
var growing = []struct{ name, path string }{
	{"worktrees", "worktrees"}, {"snapshots", "snapshots"}, {"trash", "trash"}, {"sandbox caches", "sandbox/caches"},
}

func checkSpace(ctx context.Context, dir home.Dir) finding {
	var sizes []string
	for _, folder := range growing {
		if size, whole := weigh(ctx, dir.Path(folder.path)); whole {
			sizes = append(sizes, folder.name+" "+ui.Size(size))
		} else {
			sizes = append(sizes, folder.name+" over "+ui.Size(size))
		}
	}
	return passed("space", "%s", strings.Join(sizes, ", "))
}

// weigh adds up the room that a folder takes on its disk, as du does, and reports whether it has got to the end.
func weigh(ctx context.Context, top string) (size int64, whole bool) {
	ctx, cancel := context.WithTimeout(ctx, weighTime)
	defer cancel()
	seen := map[uint64]bool{} // package managers link one file into many worktrees
	// The slash follows a folder that has been moved to another disk and linked.
	err := filepath.WalkDir(top+"/", func(_ string, entry fs.DirEntry, err error) error {
		if err != nil { // what is missing or closed weighs nothing
			return ctx.Err()
		}
		if info, err := entry.Info(); err == nil {
			if bytes, inode := disk.Taken(info); inode == 0 || !seen[inode] {
				seen[inode] = true
				size += bytes
			}
		}
		return ctx.Err()
	})
	return size, err == nil
}
