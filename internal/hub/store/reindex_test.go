package store_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/sqldb"
	"github.com/reins/reins/internal/hub/search"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/testkit"
)

// indexedSession is a session that the released index is done with, having taken only its prompt's text.
func indexedSession(tx *sqldb.Tx) {
	tx.Exec(`INSERT INTO meta VALUES ('g', 2)`)
	tx.Exec(`INSERT INTO hosts VALUES ('h', $1, 'laptop', TRUE, 1, 1, 1, $2)`, store.Hash("secret"), []byte(`{"id":"h"}`))
	tx.Exec(`INSERT INTO sessions (id, host, status, inbox, archived, num, rev) VALUES ('s', 'h', 'done', TRUE, FALSE, 2, 2)`)
	tx.Exec(`INSERT INTO session_docs VALUES ('s', $1)`, []byte(`{"id":"s","host":"h","last_seq":3,"num":2}`))
	for i, ev := range []api.Event{
		{Kind: api.EventPrompt, Text: "summarise", Prompt: &api.Prompt{Attachments: []api.Attachment{{Name: "quarterly.pdf"}}}},
		{Kind: api.EventAsk, Ask: &api.Ask{Questions: []api.Question{{ID: "q1", Prompt: "Which database?"}}}},
		{Kind: api.EventAnswer, Ask: &api.Ask{Answer: &api.Answer{Answers: map[string][]string{"q1": {"cockroach"}}}}},
	} {
		ev.Session, ev.Seq = "s", int64(i+1)
		tx.Exec(`INSERT INTO events VALUES ('s', $1, $2, NULL)`, ev.Seq, testkit.Must(json.Marshal(ev)))
	}
	tx.Exec(`UPDATE search_cursor SET rev = 2`)
	tx.Exec(`INSERT INTO search_progress VALUES ('s', 3, $1)`, []byte{})
	if tx.OnPostgres() {
		tx.Exec(`INSERT INTO search_entries VALUES (1048576, 's', 1, ' summarise ', 'summarise')`)
		return
	}
	tx.Exec(`INSERT INTO search_entries VALUES (1048576, 's', 1)`)
	tx.Exec(`INSERT INTO search_words (rowid, words) VALUES (1048576, 'summarise')`)
}

func TestMigrations_WhatWasStoredIsIndexedAnew(t *testing.T) {
	index := search.New(upgraded(t, 8, indexedSession))
	for word, seq := range map[string]int64{"summarise": 1, "quarterly": 1, "database": 2, "cockroach": 3} {
		var found []int64
		for _, hit := range testkit.Must(index.Search(t.Context(), word, "", math.MaxInt64, 10)).Items {
			found = append(found, hit.Seq)
		}
		testkit.Same(t, "the events with "+word, found, []int64{seq})
	}
}

func TestMigrations_TheOldIndexLeavesNoTraceOfARemovedSession(t *testing.T) {
	path := filepath.Join(t.TempDir(), "hub.db")
	s := upgradedAt(t, path, 8, func(tx *sqldb.Tx) {
		indexedSession(tx)
		for i := range 300 { // so that whole pages are freed
			tx.Exec(`INSERT INTO search_words (rowid, words) VALUES ($1, $2)`, i+1, fmt.Sprint(i, "indexedsecret", strings.Repeat("x", 200)))
		}
	})
	testkit.Check(t, s.Write(func(tx *store.Tx) error { tx.RemoveSession("s"); return nil }))
	testkit.Check(t, s.Scrub(t.Context()))
	if bytes.Contains(testkit.Must(os.ReadFile(path)), []byte("indexedsecret")) {
		t.Error("the old index's words are still in the file")
	}
}
