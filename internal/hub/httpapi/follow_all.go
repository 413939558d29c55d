package httpapi

import (
	"net/http"
	"sync"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/live"
)

func (g eventRoutes) followAll(w http.ResponseWriter, r *http.Request) error {
	generation, after, given, err := position(r)
	if err != nil {
		return err
	}
	end, err := g.store.Rev()
	if err != nil {
		return err
	}
	s, err := g.streams.open(w, r, live.TopicFed)
	if err != nil {
		return err
	}
	defer s.close()
	if !given {
		after = end
	}
	watcher := g.feed.Watch(changeSink{s, tokenOf(r.Context())}, after, end)
	defer watcher.Close()
	if generation != "" && generation != g.streams.store.Generation || after > end {
		watcher.Reset(end)
	}
	begin := sync.OnceValue(func() error {
		err := watcher.ReadTo(end)
		if err == nil {
			ready := watcher.Ready()
			s.send("", ready.Cursor, ready.Data)
		}
		return err
	})
	s.run(func() error {
		if err := begin(); err != nil {
			return err
		}
		return watcher.CatchUp()
	}, nil)
	return nil
}

// changeSink implements [live.Sink].
type changeSink struct {
	*stream
	reader api.Token
}

func (s changeSink) Pass(changes []live.Change) error {
	for _, c := range changes {
		if s.reader.Role == api.RoleCI && !isOwnChange(s.reader, c) {
			continue
		}
		s.send("", c.Cursor, c.Data)
		s.news = true
	}
	return s.err
}

func (s changeSink) Flush() error { return s.flush() }
