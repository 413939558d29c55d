package disk

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"
)

// absenceTime is how long a file that was not deleted may be away, as while its disk is mounted again.
const absenceTime = 10 * time.Second

// Anchor is a file that a process keeps open, to learn when the folder that it depends on has gone.
type Anchor struct{ file *os.File }

// OpenAnchor takes the file that is now at path.
func OpenAnchor(path string) (Anchor, error) {
	file, err := os.Open(path)
	return Anchor{file}, err
}

// Close lets go of the file.
func (a Anchor) Close() error { return a.file.Close() }

// Missing reports whether the file is not at its path just now. A disk that fails to answer proves nothing.
func (a Anchor) Missing() bool {
	named, err := os.Stat(a.file.Name())
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	held, err := a.file.Stat()
	return err == nil && !os.SameFile(named, held)
}

// StaysMissing reports whether the file was deleted, or does not come back in time. It waits to find out.
func (a Anchor) StaysMissing(ctx context.Context) bool {
	for since := time.Now(); a.Missing(); {
		if held, err := a.file.Stat(); err == nil && unlinked(held) || time.Since(since) >= absenceTime {
			return true
		}
		select {
		case <-ctx.Done():
			return false
		case <-time.After(100 * time.Millisecond):
		}
	}
	return false
}
