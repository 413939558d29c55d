package store

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/testkit"
)

func TestScrub_LeavesNoTraceInTheFiles(t *testing.T) {
	path := filepath.Join(t.TempDir(), "hub.db")
	s, err := Open(path)
	testkit.Check(t, err)
	defer s.Close()
	c := chain{s, t}
	inFiles := func(text string) bool {
		db, err := os.ReadFile(path)
		testkit.Check(t, err)
		wal, err := os.ReadFile(path + "-wal")
		testkit.Check(t, err)
		return bytes.Contains(append(db, wal...), []byte(text))
	}
	// The index leaves out the start that a word shares with the one before, so only each one's end is looked for.
	sessions := []string{"one-firstsecret", "two-secondsecret", "six-thirdsecret"}
	c.do(func(tx *Tx) {
		tx.AddHost(&Host{Host: api.Host{ID: "h"}}, "credential")
		for i := range sessions {
			tx.AddSession(&Session{Session: api.Session{ID: fmt.Sprint(i), Host: "h"}}, Instructions{})
		}
	})
	// Enough for a rewrite to take several steps. The sessions to go are too small for FTS5 to merge by itself.
	for seq := range int64(300) {
		i := int(min(seq, 2))
		var words strings.Builder
		for range 400 {
			words.WriteString(" " + ids.New())
		}
		text := strings.ReplaceAll(sessions[i], "-", "") + words.String()
		c.do(func(tx *Tx) {
			tx.AddEvent(api.Event{Session: fmt.Sprint(i), Seq: seq + 1, Text: text})
			tx.Index([]Entry{{Session: fmt.Sprint(i), Seq: seq + 1, At: time.Now(), Words: text}}, nil, 0)
		})
	}
	// The second removal meets an index that is in one piece already.
	for i, name := range sessions[:2] {
		_, secret, _ := strings.Cut(name, "-")
		c.do(func(tx *Tx) { tx.RemoveSession(fmt.Sprint(i)) })
		if !inFiles(secret) {
			t.Fatalf("%s is not in the files to begin with", secret)
		}
		if testkit.Check(t, s.Scrub(t.Context())); inFiles(secret) {
			t.Errorf("%s is still in the files", secret)
		}
	}
	if hits, err := s.Search([]Phrase{{Words: []string{"sixthirdsecret"}}}, "", 1<<62, 1000); len(hits) != 298 {
		t.Errorf("the session that stays has %d hits: %v", len(hits), err)
	}
}
