package hub

import (
	"context"
	"iter"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/testkit"
)

func TestFeed_NoWatcherMissesAChange(t *testing.T) {
	s := newStage(t, api.Terminal{})
	next, stop := iter.Pull2(s.client.Watch(s.ctx, api.WatchOptions{}))
	defer stop()
	read := func() api.Change {
		c, err, _ := next()
		return testkit.Must(c, err)
	}
	testkit.Same(t, "the first message", read().Kind, api.ChangeReady)
	before := testkit.Must(s.store.Rev())

	// More than a page, and more than the tail keeps.
	var added []string
	testkit.Must(0, s.store.Write(func(tx *store.Tx) error {
		for range 4 * feedPage {
			added = append(added, ids.New())
			session := &store.Session{Session: api.Session{ID: added[len(added)-1], Host: s.pairing.HostID, Cwd: strings.Repeat("x", feedBytes/feedPage)}}
			tx.AddSession(session, store.SystemPrompt{})
			tx.SaveSession(session)
		}
		return nil
	}))
	for _, id := range added {
		testkit.Same(t, "the next session", read().Session.ID, id)
	}

	if _, _, from := s.feed.since(before); from <= before {
		t.Fatal("the tail was not trimmed")
	}
	w := httptest.NewRecorder()
	r := httptest.NewRequestWithContext(context.WithValue(s.ctx, tokenKey{}, api.Token{}), "GET", "/", nil)
	late := feedReader{testkit.Must(s.openStream(w, r)), before}
	defer late.close()
	testkit.Must(0, late.catchUp())
	testkit.Must(0, late.flush())
	for _, id := range added {
		testkit.Same(t, "how often one that fell behind gets a session", strings.Count(w.Body.String(), id), 1)
	}
}
