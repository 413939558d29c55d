package store

import (
	"time"

	"github.com/reins/reins/internal/base/sqldb"
)

// Progress is how much of a session is in the search index.
type Progress struct {
	Session string
	Seq     int64
	Title   string
}

// Unindexed is a session that has changed since the index was last whole.
type Unindexed struct {
	*Session
	Rev     int64
	Indexed Progress
}

// Unindexed returns all such sessions as of one moment, in the order of their changes.
func (r Reader) Unindexed() ([]Unindexed, error) {
	return sqldb.All(r.sql, func(row sqldb.Row) (u Unindexed, err error) {
		var doc, end []byte
		if err := row.Scan(&doc, &end, &u.Rev, &u.Indexed.Session, &u.Indexed.Seq, &u.Indexed.Title); err != nil {
			return u, err
		}
		u.Session, err = decodeSession(doc, end, "", false)
		return u, err
	}, `SELECT d.doc, s.tail, s.rev, s.id, coalesce(p.seq, 0), coalesce(p.title, '') FROM sessions s JOIN session_docs d ON d.session = s.id
		LEFT JOIN search_progress p ON p.session = s.id WHERE s.rev > (SELECT rev FROM search_cursor) ORDER BY s.rev`)
}

// Entry is a title, with the Seq 0, or an event in the search index.
type Entry struct {
	ID      int64 // set by the index; a newer entry's is greater
	Session string
	Seq     int64
	At      time.Time
	Words   string // folded, with spaces between
}

// firstID is the least that an entry of its time may have.
func (e Entry) firstID() int64 { return min(max(e.At.UnixMilli(), 1), 1<<42) << 20 }

// Index adds entries, and records the progress that they make. What belongs to
// a session that has been removed meanwhile is dropped.
func (tx *Tx) Index(entries []Entry, progress map[string]Progress, rev int64) {
	for _, e := range entries {
		if e.Seq == 0 {
			tx.tx.Exec(`DELETE FROM search_entries WHERE session = $1 AND seq = 0`, e.Session)
		}
	}
	if tx.sql.OnPostgres() {
		tx.indexPostgres(entries)
	} else {
		tx.indexSQLite(entries)
	}
	for _, p := range progress {
		tx.tx.Exec(`INSERT INTO search_progress SELECT id, $2, $3 FROM sessions WHERE id = $1
			ON CONFLICT (session) DO UPDATE SET seq = $2, title = $3`, p.Session, p.Seq, append([]byte{}, p.Title...))
	}
	tx.tx.Exec(`UPDATE search_cursor SET rev = $1 WHERE rev < $1`, rev)
}

// Phrase is folded words that must follow each other.
type Phrase struct {
	Words  []string
	Prefix bool // the last word may go on
}

// Search returns the entries before an id that have all the phrases, newest
// first and without their words. An empty session matches any.
func (r Reader) Search(phrases []Phrase, session string, before int64, limit int) ([]Entry, error) {
	if r.sql.OnPostgres() {
		return r.searchPostgres(phrases, session, before, limit)
	}
	return r.searchSQLite(phrases, session, before, limit)
}

func scanEntry(row sqldb.Row) (e Entry, err error) {
	err = row.Scan(&e.ID, &e.Session, &e.Seq)
	return e, err
}
