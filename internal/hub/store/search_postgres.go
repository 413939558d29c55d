package store

import (
	"strings"

	"github.com/reins/reins/internal/base/sqldb"
)

// maxTermBytes is under what a tsvector holds. Only text that folds to far more than its own size has more.
const maxTermBytes = 1_000_000

func (tx *Tx) indexPostgres(entries []Entry) {
	for _, e := range entries {
		terms, seen, size := []string{}, map[string]bool{}, 0
		for word := range strings.FieldsSeq(e.Words) {
			if !seen[word] && size < maxTermBytes {
				terms, seen[word], size = append(terms, word), true, size+len(word)
			}
		}
		tx.tx.Exec(`INSERT INTO search_entries
			SELECT (SELECT coalesce(max(id) + 1, $3) FROM search_entries WHERE id BETWEEN $3 AND $3 + 1048575), id, $2, $4, array_to_tsvector($5)
			FROM sessions WHERE id = $1 ON CONFLICT (session, seq) DO NOTHING`, e.Session, e.Seq, e.firstID(), " "+e.Words+" ", terms)
	}
}

// searchPostgres relies on a folded word having only letters, digits and marks.
func (r Reader) searchPostgres(phrases []Phrase, session string, before int64, limit int) ([]Entry, error) {
	var terms, patterns []string
	for _, p := range phrases {
		all, end := `'`+strings.Join(p.Words, `' & '`)+`'`, " %"
		if p.Prefix {
			all, end = all+":*", "%"
		}
		terms, patterns = append(terms, all), append(patterns, "% "+strings.Join(p.Words, " ")+end)
	}
	return sqldb.All(r.sql, scanEntry, `SELECT id, session, seq FROM search_entries
		WHERE terms @@ $1::text::tsquery AND words LIKE ALL ($2) AND id < $3 AND $4 IN (session, '') ORDER BY id DESC LIMIT $5`,
		strings.Join(terms, " & "), patterns, before, session, limit)
}
