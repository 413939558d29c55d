package store_test

import (
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/pg"
)

func TestSessionsWith_FindsOnlyThoseThatHaveTheConversation(t *testing.T) {
	db := testkit.Must(store.Open(pg.Location(t)))
	defer db.Close()
	const conversation = `a "<b>" 語`
	testkit.Check(t, db.Write(func(tx *store.Tx) error {
		tx.AddHost(&store.Host{Host: api.Host{ID: "here"}}, "one")
		tx.AddHost(&store.Host{Host: api.Host{ID: "there"}}, "two")
		for _, s := range []api.Session{
			{ID: "first", Host: "here", AgentSession: conversation},
			{ID: "on another host", Host: "there", AgentSession: conversation},
			{ID: "only names it", Host: "here", AgentSession: "other", Title: conversation},
			{ID: "second", Host: "here", AgentSession: conversation},
		} {
			tx.AddSession(&store.Session{Session: s}, store.Instructions{})
		}
		return nil
	}))
	var found []string
	for _, s := range testkit.Must(db.SessionsWith("here", conversation)) {
		found = append(found, s.ID)
	}
	testkit.Same(t, "the sessions", found, []string{"first", "second"})
}
