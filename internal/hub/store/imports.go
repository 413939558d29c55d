package store

import (
	"encoding/hex"
	"encoding/json"
	"slices"

	"github.com/reins/reins/internal/base/sqldb"
)

// Import is how far a session has read the agent's transcript.
type Import struct {
	Tip     string   `json:"tip,omitempty"`     // the last entry taken
	Entered string   `json:"entered,omitempty"` // the tip when a terminal last opened the session's conversation
	Run     string   `json:"run,omitempty"`     // the session's at that time
	Size    int64    `json:"size,omitempty"`    // of the file, once all of it was taken
	Earlier []string `json:"earlier,omitempty"` // other conversations whose entries it has
}

// SessionsOn returns all of a host's, oldest first.
func (r Reader) SessionsOn(host string) ([]*Session, error) {
	return sqldb.All(r.sql, scanSession, selectSessions+`WHERE s.host = $1 ORDER BY s.num`, host)
}

// SessionsWith returns those of a host's whose agent has a conversation, oldest first.
func (r Reader) SessionsWith(host, conversation string) ([]*Session, error) {
	// No column has the conversation, so the database picks out the docs that mention it, and only those are decoded.
	mentions := `instr(d.doc, $2) > 0`
	if r.sql.OnPostgres() {
		mentions = `position($2::bytea IN d.doc) > 0`
	}
	quoted, _ := json.Marshal(conversation) // a string always can be
	sessions, err := sqldb.All(r.sql, scanSession, selectSessions+`WHERE s.host = $1 AND `+mentions+` ORDER BY s.num`, host, quoted)
	return slices.DeleteFunc(sessions, func(s *Session) bool { return s.AgentSession != conversation }), err
}

// entryKey is of one length and holds no NUL, whatever the file calls an entry.
func entryKey(entry string) string { return hex.EncodeToString(Hash(entry)[:16]) }

// Importers returns the sessions that have an entry of a transcript.
func (r Reader) Importers(entry string) ([]string, error) {
	return sqldb.All(r.sql, sqldb.Column[string], `SELECT session FROM imported_entries WHERE entry = $1`, entryKey(entry))
}

// AddEntry reports whether an entry is new to the session.
func (tx *Tx) AddEntry(session, entry string) bool {
	return tx.tx.Exec(`INSERT INTO imported_entries VALUES ($1, $2) ON CONFLICT DO NOTHING`, entryKey(entry), session) > 0
}
