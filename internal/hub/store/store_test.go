package store_test

import (
	"bytes"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/pg"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func open(t *testing.T) *store.Store {
	s, err := store.Open(pg.Location(t))
	testkit.Check(t, err)
	t.Cleanup(func() { testkit.Check(t, s.Close()) })
	return s
}

func TestWrite_SharedCommitsFailAlone(t *testing.T) {
	s := open(t)
	var wg sync.WaitGroup
	for i := range 300 {
		wg.Go(func() {
			id := fmt.Sprint(i)
			err := s.Write(func(tx *store.Tx) error {
				tx.AddToken(api.Token{ID: id, Secret: id, User: api.Owner}, "")
				if i%3 == 1 {
					panic("a bug")
				}
				return []error{nil, nil, errors.New("refused")}[i%3]
			})
			_, lookup := s.TokenBySecret(id)
			if want := i%3 == 0; (err == nil) != want || (lookup == nil) != want {
				t.Errorf("write %d returned %v, and reading it gave %v", i, err, lookup)
			}
		})
	}
	wg.Wait()
}

func TestWrite_WakesOnlyOnSuccess(t *testing.T) {
	s := open(t)
	woken, stop := s.Watch(store.TopicHosts)
	defer stop()
	for _, outcome := range []error{errors.New("refused"), nil} {
		_ = s.Write(func(tx *store.Tx) error {
			tx.AddHost(&store.Host{Host: api.Host{ID: "h"}}, "secret")
			return outcome
		})
		if (len(woken) == 1) != (outcome == nil) {
			t.Errorf("after the outcome %v there are %d wake-ups", outcome, len(woken))
		}
	}
}

func TestBlobs_LiveAsLongAsTheyAreUsed(t *testing.T) {
	s := open(t)
	testkit.Check(t, s.Write(func(tx *store.Tx) error {
		tx.AddHost(&store.Host{Host: api.Host{ID: "h"}}, "secret")
		for _, id := range []string{"a", "b"} {
			tx.AddSession(&store.Session{Session: api.Session{ID: id, Host: "h"}}, store.Instructions{})
		}
		return nil
	}))
	add := func(data []byte, session string) api.Blob {
		blob, err := s.AddBlob(bytes.NewReader(data), "text/plain", func(tx *store.Tx, blob api.Blob) error {
			tx.UseBlob(session, blob.ID)
			return nil
		})
		testkit.Check(t, err)
		return blob
	}
	remove := func(session string) {
		testkit.Check(t, s.Write(func(tx *store.Tx) error { tx.RemoveSession(session); return nil }))
	}
	content := bytes.Repeat([]byte("0123456\x00"), 1<<17) // exactly two chunks
	shared, unused := add(content, "a"), add(nil, "nobody")
	add(content, "b")

	remove("a")
	testkit.Check(t, s.SweepBlobs(t.Context(), time.Now()))
	if _, err := s.Blob(unused.ID); err != nil {
		t.Errorf("a fresh upload was swept: %v", err)
	}
	testkit.Check(t, s.SweepBlobs(t.Context(), time.Now().Add(25*time.Hour)))
	if _, err := s.Blob(unused.ID); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("an old, unused upload gave %v", err)
	}
	var got bytes.Buffer
	if testkit.Check(t, s.CopyBlob(&got, shared)); !bytes.Equal(got.Bytes(), content) {
		t.Error("the blob that b still uses has changed")
	}
	remove("b")
	if _, err := s.Blob(shared.ID); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("the blob of removed sessions gave %v", err)
	}
}

func TestAskPage_EndsEarlyAmongLargeAsks(t *testing.T) {
	s := open(t)
	testkit.Check(t, s.Write(func(tx *store.Tx) error {
		tx.AddHost(&store.Host{Host: api.Host{ID: "h"}}, "secret")
		tx.AddSession(&store.Session{Session: api.Session{ID: "s", Host: "h"}}, store.Instructions{})
		for i := range 5 {
			tx.SaveAsk(&store.Ask{Ask: api.Ask{ID: fmt.Sprint(i), Session: "s", Plan: string(bytes.Repeat([]byte("x"), 1<<20))}})
		}
		return nil
	}))
	first, more, err := s.AskPage("", "", 0, 100)
	testkit.Check(t, err)
	rest, after, err := s.AskPage("", "", first[len(first)-1].Num, 100)
	if testkit.Check(t, err); len(first) != 4 || !more || len(rest) != 1 || after {
		t.Errorf("the pages have %d (more: %v) and %d (more: %v)", len(first), more, len(rest), after)
	}
}
