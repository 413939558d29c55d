package crash

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

const (
	slowLineFile = "slow-line" // in a run's folder, while a line is slow
	slowLineTime = 100 * time.Millisecond
)

// LineWatch is for a host that is killed and leaves no trace, as by the kernel for want of memory. It notes
// on disk the place of a line that is slow to handle. One such death may be chance, but not two at one place.
type LineWatch struct {
	Dir string // the run's

	timer *time.Timer

	mu    sync.Mutex
	place any // of the line in hand, or nil
	noted bool
}

// Handle calls fn for the line at a place.
func (w *LineWatch) Handle(place any, fn func()) {
	w.mu.Lock()
	w.place = place
	w.mu.Unlock()
	if w.timer == nil {
		w.timer = time.AfterFunc(slowLineTime, w.note)
	} else {
		w.timer.Reset(slowLineTime)
	}
	defer w.done()
	fn()
}

func (w *LineWatch) note() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.place == nil || w.noted {
		return
	}
	w.noted = true
	// A terminal's run has no folder yet, and may be the first run. MkdirAll would bring back a home that was deleted.
	_, _ = os.Mkdir(filepath.Dir(w.Dir), 0o700), os.Mkdir(w.Dir, 0o700)
	if file, err := os.OpenFile(filepath.Join(w.Dir, slowLineFile), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600); err == nil {
		fmt.Fprintf(file, "%v\n", w.place)
		_ = file.Close()
	}
}

func (w *LineWatch) done() {
	w.timer.Stop()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.noted { // it takes back only its own note, as a slow line may come before the deadly one
		path := filepath.Join(w.Dir, slowLineFile)
		notes, _ := os.ReadFile(path)
		_ = os.Truncate(path, int64(len(strings.TrimSuffix(string(notes), fmt.Sprintf("%v\n", w.place)))))
	}
	w.place, w.noted = nil, false
}
