//go:build linux || darwin

package keeper

import (
	"context"
	"log"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/reins/reins/internal/base/disk"
)

const watchEvery = 2 * time.Second

// watchFolder looks for what others have done to the run's folder. Once that is
// gone no host can find the agent, judge its calls or stop it, so it is stopped.
func watchFolder(lock disk.Anchor, j *journal, stop chan<- os.Signal) {
	for range time.Tick(watchEvery) {
		if lock.Missing() {
			log.Print("the run's folder is not in its place")
			if lock.StaysMissing(context.Background()) {
				stop <- syscall.SIGTERM
				return
			}
		}
		j.exposeCuts()
	}
}

// exposeCuts gives a segment that was cut short its length back, with a last byte that is not zero.
// A reader would wait for the missing part for ever; now it finds it corrupt. One that has read it is not affected.
func (j *journal) exposeCuts() {
	j.mu.Lock()
	defer j.mu.Unlock()
	for i, start := range j.segments {
		end := j.end
		if i+1 < len(j.segments) {
			end = j.segments[i+1]
		}
		path := filepath.Join(j.dir, segmentName(start))
		if info, err := os.Stat(path); err != nil || info.Size() >= end-start {
			continue
		}
		if f, err := os.OpenFile(path, os.O_WRONLY, 0); err == nil {
			_, _ = f.WriteAt([]byte{0xff}, end-start-1) // it is tried again
			closeAll(f)
			j.grew()
		}
	}
}
