// Package crash finds the run that has killed a host.
//
// A host replays what its runs had not committed, so a line that killed it would kill it
// at every start. No recover catches a stack overflow or a lack of memory: the types
// here leave evidence on disk, from which the next host learns which run to end.
package crash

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

	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/workspace"
)

const (
	logFile     = "host.crash" // in the home
	crashedFile = "crashed"    // in the folder of a run that has crashed a host

	maxLogBytes = 16 << 20
)

// Log is the file to which Go writes a fatal error. Before that come
// lines of "worker GOROUTINE RUN", as Go knows a goroutine only by its number.
// A write may fail, as on a full disk: the evidence is then weaker, and no run waits for it.
type Log struct {
	mu      sync.Mutex
	file    *os.File          // nil if it could not be made
	workers map[string]string // goroutines, by run
	lines   int
}

// Open marks the run that crashed the host before, if one did, and starts the file anew.
func Open(dir home.Dir) *Log {
	l := &Log{workers: map[string]string{}}
	before, _ := workspace.ReadStart(dir.Path(logFile), maxLogBytes)
	if run := culprit(string(before)); run != "" {
		_ = os.MkdirAll(dir.RunDir(run), 0o700)
		_ = os.WriteFile(filepath.Join(dir.RunDir(run), crashedFile), nil, 0o600)
	}
	if file, err := os.OpenFile(dir.Path(logFile), os.O_CREATE|os.O_WRONLY|os.O_TRUNC|os.O_APPEND, 0o600); err == nil {
		l.file = file
		_ = debug.SetCrashOutput(file, debug.CrashOptions{})
	}
	return l
}

// Close sends fatal errors to stderr alone again.
func (l *Log) Close() {
	if l.file != nil {
		_ = debug.SetCrashOutput(nil, debug.CrashOptions{})
		_ = l.file.Close()
	}
}

// Enter records that the calling goroutine works for a run, until the result is called.
func (l *Log) Enter(run string) (leave func()) {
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

// CausedBy reports whether the run in dir has killed a host before.
func CausedBy(dir string) bool {
	if _, err := os.Stat(filepath.Join(dir, crashedFile)); err == nil {
		return true
	}
	notes, _ := os.ReadFile(filepath.Join(dir, slowLineFile))
	places := slices.Collect(strings.Lines(text.Tail(string(notes), 4<<10)))
	n := len(places)
	return n >= 2 && places[n-1] == places[n-2]
}
