package store

import (
	"database/sql"
	"encoding/json"
	"math"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/sqldb"
)

// Ask is an ask with its place on the link.
type Ask struct {
	api.Ask
	Num     int64  `json:"num"`
	Run     string `json:"run"`
	Ref     string `json:"ref"`               // the driver's name for it
	Command int64  `json:"command,omitempty"` // that carries the answer

	Partial Partial `json:"partial,omitzero"`
}

// Partial is what an ask that is answered step by step has been given so far.
type Partial struct {
	Done    int                 `json:"done,omitempty"`   // questions
	Typing  bool                `json:"typing,omitempty"` // the next one waits for its free text
	Answers map[string][]string `json:"answers,omitempty"`
}

// Ask returns one by its whole id.
func (r Reader) Ask(id string) (*Ask, error) {
	return one(sqldb.All(r.sql, scanDoc[Ask], `SELECT doc FROM asks WHERE id = $1`, id))
}

// Asks returns those born after a num, oldest first. An empty session or state matches any.
func (r Reader) Asks(session string, state api.AskState, after int64, limit int) ([]*Ask, error) {
	asks, _, err := r.asks(session, state, after, limit, math.MaxInt)
	return asks, err
}

// AskPage is [Reader.Asks] that ends early among large ones, and says whether more follow.
func (r Reader) AskPage(session string, state api.AskState, after int64, limit int) ([]*Ask, bool, error) {
	return r.asks(session, state, after, limit, pageBytes)
}

func (r Reader) asks(session string, state api.AskState, after int64, limit, room int) (asks []*Ask, more bool, err error) {
	where, args := "", []any{after, int64(limit) + 1}
	switch {
	case session != "":
		where, args = `session = $3 AND $4 IN (state, '') AND `, append(args, session, state)
	case state != "":
		where, args = `state = $3 AND `, append(args, state)
	}
	err = r.sql.Each(func(row sqldb.Row) error {
		more = len(asks) == limit || room <= 0
		if more {
			return sqldb.ErrEnough
		}
		var doc sql.RawBytes
		if err := row.Scan(&doc); err != nil {
			return err
		}
		ask := new(Ask)
		asks, room = append(asks, ask), room-len(doc)
		return json.Unmarshal(doc, ask)
	}, `SELECT doc FROM asks WHERE `+where+`num > $1 ORDER BY num LIMIT $2`, args...)
	return asks, more, err
}

// SaveAsk stores a new or changed ask.
func (tx *Tx) SaveAsk(a *Ask) {
	rev := tx.nextRev()
	if a.Num == 0 {
		a.Num = rev
	}
	tx.tx.Exec(`INSERT INTO asks VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (id) DO UPDATE SET state = $3, rev = $5, doc = $6`, a.ID, a.Session, a.State, a.Num, rev, tx.encode(a))
	tx.ring(TopicFeed)
}
