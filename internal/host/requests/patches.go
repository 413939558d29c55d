package requests

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/ids"
)

const (
	patchPartBytes = 2 << 20
	patchKeepTime  = 5 * time.Minute // from the last read of a part
	maxPatchSpools = 8
)

// patchSpools holds the patches that are too long for one reply, so that git makes each only once. Its zero value is ready.
type patchSpools struct {
	mu     sync.Mutex
	spools map[string]*patchSpool
}

type patchSpool struct {
	id     string
	file   *os.File // has no name, so it goes with the process
	size   int64
	usedAt time.Time
	expiry *time.Timer
}

// start returns the first part of the patch that write makes.
func (p *patchSpools) start(write func(io.Writer) (api.PatchSummary, error)) (*api.PatchPart, error) {
	file, err := os.CreateTemp("", "reins-patch-")
	if err != nil {
		return nil, err
	}
	_ = os.Remove(file.Name()) // at worst it stays among the temporary files
	s, buffered := &patchSpool{id: ids.New(), file: file}, bufio.NewWriterSize(file, 64<<10)
	summary, err := write(buffered)
	if err = cmp.Or(err, buffered.Flush()); err == nil {
		s.size, err = file.Seek(0, io.SeekCurrent)
	}
	var part *api.PatchPart
	if err == nil {
		part, err = s.part(0)
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	part.Summary = &summary
	if part.Next == "" {
		return part, file.Close()
	}
	p.keep(s)
	return part, nil
}

// keep makes room by dropping the spool that was read longest ago, which is most often one that has been read to its end.
func (p *patchSpools) keep(s *patchSpool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.spools == nil {
		p.spools = map[string]*patchSpool{}
	}
	s.usedAt = time.Now()
	if len(p.spools) == maxPatchSpools {
		oldest := s
		for _, other := range p.spools {
			if oldest == s || other.usedAt.Before(oldest.usedAt) {
				oldest = other
			}
		}
		p.drop(oldest)
	}
	p.spools[s.id] = s
	s.expiry = time.AfterFunc(patchKeepTime, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.drop(s)
	})
}

func (p *patchSpools) drop(s *patchSpool) {
	s.expiry.Stop()
	_ = s.file.Close()
	delete(p.spools, s.id)
}

// more returns the part that a cursor names. The last can be read again, as its reply may be lost.
func (p *patchSpools) more(cursor string) (part *api.PatchPart, failure *api.Failure) {
	p.mu.Lock()
	defer p.mu.Unlock()
	id, number, _ := strings.Cut(cursor, "-")
	offset, err := strconv.ParseInt(number, 10, 64)
	s := p.spools[id]
	if s == nil || err != nil || offset < 0 || offset >= s.size {
		return nil, &api.Failure{Code: api.CodeNotFound, Message: "The host no longer has the rest of that patch. Ask for it anew."}
	}
	s.usedAt = time.Now()
	s.expiry.Reset(patchKeepTime)
	if part, err = s.part(offset); err != nil {
		return nil, &api.Failure{Code: api.CodeInternal, Message: "The host cannot read the rest of that patch: " + err.Error()}
	}
	return part, nil
}

func (s *patchSpool) part(offset int64) (*api.PatchPart, error) {
	end := min(offset+patchPartBytes, s.size)
	part := &api.PatchPart{Data: make([]byte, end-offset)}
	if end < s.size {
		part.Next = fmt.Sprintf("%s-%d", s.id, end)
	}
	_, err := s.file.ReadAt(part.Data, offset)
	return part, err
}
