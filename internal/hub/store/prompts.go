package store

import (
	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/sqldb"
)

// Prompt is a prompt with its place on the link.
type Prompt struct {
	api.Prompt
	Command   int64 `json:"command,omitempty"`    // in the session's current run; 0 while it waits for the next
	Cancelled bool  `json:"cancelled,omitempty"`  // a cancel follows it, so it goes to no later run
	Round     int   `json:"round,omitempty"`      // as its command has it
	WasHeld   bool  `json:"was_held,omitempty"`   // so a start that is refused holds it again
	CarriesOn bool  `json:"carries_on,omitempty"` // it is reins' own, and has the agent finish a turn
}

// Prompt returns one by its whole id.
func (r Reader) Prompt(id string) (*Prompt, error) {
	return one(sqldb.All(r.sql, scanDoc[Prompt], `SELECT doc FROM prompts WHERE id = $1`, id))
}

// Prompts returns a session's after a seq, oldest first. An empty state matches any.
func (r Reader) Prompts(session string, state api.PromptState, after int64, limit int) ([]*Prompt, error) {
	return sqldb.All(r.sql, scanDoc[Prompt],
		`SELECT doc FROM prompts WHERE session = $1 AND $2 IN (state, '') AND seq > $3 ORDER BY seq LIMIT $4`, session, state, after, limit)
}

// SavePrompt stores a new or changed prompt.
func (tx *Tx) SavePrompt(p *Prompt) {
	tx.tx.Exec(`INSERT INTO prompts VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (id) DO UPDATE SET state = $4, doc = $5`, p.ID, p.Session, p.Seq, p.State, tx.encode(p))
}
