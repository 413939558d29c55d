package live

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/hub/background"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/pg"
)

// sessionSink keeps the ids of the sessions that it is passed.
type sessionSink struct{ ids []string }

func (s *sessionSink) Pass(changes []Change) error {
	for _, encoded := range changes {
		var c api.Change
		if err := json.Unmarshal(encoded.Data, &c); err != nil {
			return err
		}
		s.ids = append(s.ids, c.Session.ID)
	}
	return nil
}

func (*sessionSink) Flush() error { return nil }

func TestFeed_NoWatcherMissesAChange(t *testing.T) {
	db, tasks := testkit.Must(store.Open(pg.Location(t))), background.NewGroup()
	defer db.Close()
	defer tasks.Wait()
	testkit.Check(t, db.Write(func(tx *store.Tx) error {
		tx.AddHost(&store.Host{Host: api.Host{ID: "h"}}, "credential")
		return nil
	}))
	feed, before := NewFeed(db, tasks), testkit.Must(db.Rev())
	var prompt, late sessionSink
	watcher, lagging := feed.Watch(&prompt, before, before), feed.Watch(&late, before, before)
	defer watcher.Close()
	defer lagging.Close()

	// More than a page, and more than the tail keeps.
	var added []string
	testkit.Check(t, db.Write(func(tx *store.Tx) error {
		for range 4 * feedPage {
			added = append(added, ids.New())
			session := &store.Session{Session: api.Session{ID: added[len(added)-1], Host: "h", Cwd: strings.Repeat("x", feedBytes/feedPage)}}
			tx.AddSession(session, store.Instructions{})
			tx.SaveSession(session)
		}
		return nil
	}))
	testkit.Eventually(t, "all sessions", func() bool {
		testkit.Check(t, watcher.CatchUp())
		return len(prompt.ids) >= len(added)
	})
	testkit.Same(t, "the sessions", prompt.ids, added)

	testkit.Eventually(t, "the tail to be trimmed", func() bool {
		_, _, from := feed.since(before)
		return from > before
	})
	testkit.Check(t, lagging.CatchUp())
	testkit.Same(t, "those of a watcher that fell behind", late.ids, added)
}
