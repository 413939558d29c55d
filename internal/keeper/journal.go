package keeper

import (
	"errors"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"sync"
	"time"
)

const (
	maxSegment = 4 << 20
	// stopRoom is the room past the cap in which a stopping agent can say its
	// last words instead of blocking until it is killed.
	stopRoom = 1 << 20

	diskRetry = 100 * time.Millisecond
	// lastRetries bounds how long a failing disk holds up a keeper that has been told to stop.
	lastRetries = 50
)

var errJournalEnded = errors.New("the journal has ended")

// journal is the writing end of a journal. It is safe for concurrent use.
type journal struct {
	dir         string
	cap         int64
	segmentSize int64
	grew        func() // called after each record; must not block

	mu       sync.Mutex
	room     sync.Cond // signalled when output may fit again
	file     *os.File  // the last segment; nil after the exit record
	segments []int64   // the position of each segment on disk
	end      int64
	extra    int64 // room granted past the cap
	draining bool  // the agent is gone, so nothing waits for room
	patient  bool  // the last output waits for the disk for as long as it takes
	retries  int   // spent since draining began, and patience ended
	buf      []byte
}

func createJournal(dir string, journalCap int64, grew func()) (*journal, error) {
	j := &journal{dir: dir, cap: journalCap, segmentSize: min(maxSegment, journalCap/16), grew: grew}
	j.segments, j.end = []int64{0}, segmentHeaderLen
	j.room.L = &j.mu
	var err error
	j.file, err = j.createSegment(0)
	return j, err
}

func (j *journal) createSegment(pos int64) (*os.File, error) {
	f, err := os.OpenFile(filepath.Join(j.dir, segmentName(pos)), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	if _, err := f.Write(segmentHeader(j.cap)); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// append adds a record. Output waits while the journal is full. Every kind
// waits while the disk refuses it, which blocks the agent and loses nothing.
func (j *journal) append(kind byte, data []byte) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	output := kind == recordStdout || kind == recordStderr
	for failed := false; ; failed = true {
		for output && !j.draining && j.end-j.segments[0] >= j.cap+j.extra {
			j.room.Wait()
		}
		if j.file == nil {
			return errJournalEnded
		}
		err := j.rotate()
		if err == nil {
			err = j.write(kind, data)
		}
		if err == nil {
			break
		}
		if !failed {
			log.Printf("write journal: %v", err)
		}
		if j.draining && !j.patient {
			j.retries++
			if j.retries > lastRetries {
				return err
			}
		}
		j.mu.Unlock()
		time.Sleep(diskRetry)
		j.mu.Lock()
	}
	if kind == recordExit {
		_ = j.file.Close()
		j.file = nil
	}
	j.grew()
	return nil
}

func (j *journal) base() int64 { return j.segments[len(j.segments)-1] }

func (j *journal) write(kind byte, data []byte) error {
	j.buf = appendRecord(j.buf[:0], j.end, kind, data)
	if _, err := j.file.WriteAt(j.buf, j.end-j.base()); err != nil {
		// A shorter record may be the next to take this place.
		return errors.Join(err, j.file.Truncate(j.end-j.base()))
	}
	j.end += int64(len(j.buf))
	return nil
}

// rotate starts a new segment if this one is full. The new one exists before a
// record points to it, so a reader that misses it knows that it was lost.
func (j *journal) rotate() error {
	if j.end-j.base() < j.segmentSize {
		return nil
	}
	next, err := j.createSegment(j.end + recordHeaderLen)
	if err != nil {
		return err
	}
	if err := j.write(recordNext, nil); err != nil {
		return errors.Join(err, next.Close())
	}
	_ = j.file.Close()
	j.file = next
	j.segments = append(j.segments, j.end)
	j.end += segmentHeaderLen
	return nil
}

// trim deletes the segments that end at or before pos, but never the last.
func (j *journal) trim(pos int64) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for len(j.segments) > 1 && j.segments[1] <= pos {
		err := os.Remove(filepath.Join(j.dir, segmentName(j.segments[0])))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			log.Printf("trim journal: %v", err)
		}
		j.segments = j.segments[1:]
	}
	j.room.Broadcast()
}

// outwaitDisk keeps the last words of an agent that has exited by itself, however long the disk is full, until a stop.
func (j *journal) outwaitDisk() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.patient = true
}

// stopping grants stopRoom.
func (j *journal) stopping() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.extra, j.patient = stopRoom, false
	j.room.Broadcast()
}

// markStop says that what follows was printed by an agent that is being ended. It is the record of a write with
// the id 0, which every reader of this version takes. It tries once, as a full disk must not hold up a stop.
func (j *journal) markStop() {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.rotate() == nil && j.write(recordStdin, make([]byte, 8)) == nil {
		j.grew()
	}
}

// drain lifts the cap, for what a dead agent left in its pipes.
func (j *journal) drain() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.draining = true
	j.room.Broadcast()
}
