package host

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/workspace"
)

// A host replays what its runs had not committed, so a line that killed it would kill it
// at every start. No recover catches a stack overflow or a lack of memory: the types
// here leave evidence on disk, from which the next host learns which run to end.

const (
	crashFile    = "host.crash" // in the home
	crashedFile  = "crashed"    // in the folder of a run that has crashed a host
	slowLineFile = "slow-line"  // in a run's folder, while a line is slow

	maxCrashBytes = 16 << 20
	slowLineTime  = 100 * time.Millisecond
)

// crashLog is the file to which Go writes a fatal error. Before that come
// lines of "worker GOROUTINE RUN", as Go knows a goroutine only by its number.
// A write may fail, as on a full disk: the evidence is then weaker, and no run waits for it.
type crashLog struct {
	mu      sync.Mutex
	file    *os.File          // nil if it could not be made
	workers map[string]string // goroutines, by run
	lines   int
}

// openCrashLog marks the run that crashed the host before, if one did, and starts the file anew.
func openCrashLog(dir home.Dir) *crashLog {
	l := &crashLog{workers: map[string]string{}}
	before, _ := workspace.ReadStart(dir.Path(crashFile), maxCrashBytes)
	if run := culprit(string(before)); run != "" {
		_ = writeFile(filepath.Join(RunDir(dir, run), crashedFile), nil)
	}
	if file, err := os.OpenFile(dir.Path(crashFile), os.O_CREATE|os.O_WRONLY|os.O_TRUNC|os.O_APPEND, 0o600); err == nil {
		l.file = file
		_ = debug.SetCrashOutput(file, debug.CrashOptions{})
	}
	return l
}

func (l *crashLog) close() {
	if l.file != nil {
		_ = debug.SetCrashOutput(nil, debug.CrashOptions{})
		_ = l.file.Close()
	}
}

// enter records that the calling goroutine works for a run, until the result is called.
func (l *crashLog) enter(run string) (leave func()) {
	header := make([]byte, 64)
	goroutine := string(bytes.Fields(header[:runtime.Stack(header, false)])[1])
	l.mu.Lock()
	defer l.mu.Unlock()
	l.workers[run] = goroutine
	news := []string{run}
	if l.lines > 2*len(l.workers)+1000 { // most are of runs that have gone
		_ = l.file.Truncate(0)
		l.lines, news = 0, slices.Collect(maps.Keys(l.workers))
	}
	for _, run := range news {
		fmt.Fprintf(l.file, "worker %s %s\n", l.workers[run], run)
		l.lines++
	}
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.workers, run)
	}
}

// blameless matches the crashes that strike whichever goroutine happens to run: a signal
// from outside, a mapped file that the disk has taken away, and a machine that is out of threads.
const blameless = `(?m)^(SIG[A-Z]+: |\[signal SIGBUS|runtime: failed to create new OS thread)`

// culprit returns the run whose goroutine, or a child of it, Go names first in a crash log.
func culprit(log string) string {
	find := func(pattern, in string) string {
		if match := regexp.MustCompile(pattern).FindStringSubmatch(in); match != nil {
			return match[1]
		}
		return ""
	}
	before, trace, crashed := strings.Cut(log, "\ngoroutine ")
	if !crashed || find(blameless, before) != "" {
		return ""
	}
	trace, _, _ = strings.Cut(trace, "\n\n")
	for _, goroutine := range []string{find(`^(\d+)`, trace), find(`(?m)^created by .* in goroutine (\d+)$`, trace)} {
		if run := find(`(?m)^worker `+goroutine+` (\w+)$`, before); run != "" {
			return run
		}
	}
	return ""
}

// lineWatch is for a host that is killed and leaves no trace, as by the kernel for want of memory. It notes
// on disk the place of a line that is slow to handle. One such death may be chance, but not two at one place.
type lineWatch struct {
	dir   string
	timer *time.Timer

	mu    sync.Mutex
	place any // of the line in hand, or nil
	noted bool
}

// handle calls fn for the line at a place.
func (w *lineWatch) handle(place any, fn func()) {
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

func (w *lineWatch) note() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.place == nil || w.noted {
		return
	}
	w.noted = true
	// A terminal's run has no folder yet, and may be the first run. MkdirAll would bring back a home that was deleted.
	_, _ = os.Mkdir(filepath.Dir(w.dir), 0o700), os.Mkdir(w.dir, 0o700)
	if file, err := os.OpenFile(filepath.Join(w.dir, slowLineFile), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600); err == nil {
		fmt.Fprintf(file, "%v\n", w.place)
		_ = file.Close()
	}
}

func (w *lineWatch) done() {
	w.timer.Stop()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.noted { // it takes back only its own note, as a slow line may come before the deadly one
		path := filepath.Join(w.dir, slowLineFile)
		notes, _ := os.ReadFile(path)
		_ = os.Truncate(path, int64(len(strings.TrimSuffix(string(notes), fmt.Sprintf("%v\n", w.place)))))
	}
	w.place, w.noted = nil, false
}

// crashedHost reports whether the run in dir has killed a host before.
func crashedHost(dir string) bool {
	if _, err := os.Stat(filepath.Join(dir, crashedFile)); err == nil {
		return true
	}
	notes, _ := os.ReadFile(filepath.Join(dir, slowLineFile))
	places := slices.Collect(strings.Lines(text.Tail(string(notes), 4<<10)))
	n := len(places)
	return n >= 2 && places[n-1] == places[n-2]
}
