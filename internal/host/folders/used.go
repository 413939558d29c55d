package folders

import (
	"os"
	"time"
)

// NoteUse records that a session has just worked in a folder, if that is in a worktree of reins'. It may have changed no file there.
func (f *Folders) NoteUse(dir string) {
	if spot, ok := f.Worktrees().Find(dir); ok {
		_ = os.Chtimes(spot.Top(), time.Time{}, time.Now()) // it may have been released
	}
}
