package store

import (
	"encoding/json"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/sqldb"
)

// pageBytes ends a page of large rows early, so that a reader's memory stays bounded.
const pageBytes = 4 << 20

// Event is an entry of a log, still as JSON.
type Event struct {
	Seq    int64
	Doc    []byte
	Native []byte
	Size   int // of the whole Doc, where [Reader.EventStarts] has read only its start
}

// Decode returns the event, with its native line if that was read.
func (e Event) Decode() (api.Event, error) {
	var ev api.Event
	err := json.Unmarshal(e.Doc, &ev)
	ev.Native = string(e.Native)
	return ev, err
}

// AddEvent stores ev, which the caller has numbered. The caller saves the session too.
func (tx *Tx) AddEvent(ev api.Event) {
	var native []byte
	if ev.Native != "" {
		native, ev.Native = []byte(ev.Native), ""
	}
	doc := tx.encode(ev)
	tx.events++
	tx.tx.Send(`INSERT INTO events VALUES ($1, $2, $3, $4)`, ev.Session, ev.Seq, doc, native)
	if len(tx.added) <= maxLatest {
		tx.added = append(tx.added, added{ev.Session, Event{Seq: ev.Seq, Doc: doc}})
	}
}

const (
	maxLatest      = 8
	maxLatestBytes = 16 << 10 // of each, as a slow reader keeps them alive
)

type added struct {
	session string
	Event
}

// Latest returns events that follow a seq if the last commit has them, without a query or native lines. More may follow.
func (s *Store) Latest(session string, after int64) (events []Event) {
	if latest := s.latest.Load(); latest != nil {
		for _, e := range *latest {
			if e.session == session && e.Seq == after+1 && len(e.Doc) <= maxLatestBytes {
				events, after = append(events, e.Event), e.Seq
			}
		}
	}
	return events
}

// Events returns at most limit of those that follow a seq, and whether more may follow.
func (r Reader) Events(session string, after int64, limit int, native bool) ([]Event, bool, error) {
	return r.events(`seq > $2 ORDER BY seq`, session, after, limit, native)
}

// EventStarts is [Reader.Events] for a reader that may be slow. It stops once it has so many bytes, and reads no more than that of any Doc.
func (r Reader) EventStarts(session string, after int64, limit, bytes int, native bool) (events []Event, more bool, err error) {
	size := 0
	err = r.sql.Each(func(row sqldb.Row) error {
		var e Event
		err := row.Scan(&e.Seq, &e.Doc, &e.Size, &e.Native)
		events, size = append(events, e), size+len(e.Doc)+len(e.Native)
		more = len(events) == limit || size >= bytes
		if more && err == nil {
			return sqldb.ErrEnough
		}
		return err
	}, `SELECT seq, substr(doc, 1, $4), length(doc), `+nativeColumn(native)+` FROM events WHERE session = $1 AND seq > $2 ORDER BY seq LIMIT $3`,
		session, after, limit, bytes)
	return events, more, err
}

// EventPart returns at most so many bytes of an event's Doc, from an offset.
func (r Reader) EventPart(session string, seq int64, offset, bytes int) (part []byte, err error) {
	err = r.sql.Get([]any{&part}, `SELECT substr(doc, $3, $4) FROM events WHERE session = $1 AND seq = $2`, session, seq, offset+1, bytes)
	return part, err
}

func nativeColumn(native bool) string {
	if native {
		return "native"
	}
	return "NULL"
}

// EventsBefore returns at most limit of those that precede a seq, newest first.
func (r Reader) EventsBefore(session string, before int64, limit int, native bool) ([]Event, error) {
	events, _, err := r.events(`seq < $2 ORDER BY seq DESC`, session, before, limit, native)
	return events, err
}

func (r Reader) events(where, session string, seq int64, limit int, native bool) (events []Event, more bool, err error) {
	size := 0
	err = r.sql.Each(func(row sqldb.Row) error {
		more = len(events) == limit || size >= pageBytes
		if more {
			return sqldb.ErrEnough
		}
		var e Event
		err := row.Scan(&e.Seq, &e.Doc, &e.Native)
		events, size = append(events, e), size+len(e.Doc)+len(e.Native)
		return err
	}, `SELECT seq, doc, `+nativeColumn(native)+` FROM events WHERE session = $1 AND `+where+` LIMIT $3`, session, seq, limit+1)
	return events, more, err
}
