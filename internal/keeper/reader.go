package keeper

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io/fs"
	"slices"
)

// Kind says what an [Item] is.
type Kind uint8

// The kinds of item.
const (
	Line   Kind = iota + 1 // a line of stdout
	Stderr                 // a piece of stderr, split anywhere
	Stdin                  // the keeper began to pass a write to the agent
	Stop                   // the keeper began to end the agent
	Exit                   // the last item of a run
)

// Item is one thing that happened to the agent.
type Item struct {
	Kind Kind
	Data []byte  // for Line (without its newline) and Stderr; valid until the next Next
	Cut  bool    // the Line went on, and the rest of it is skipped
	ID   uint64  // for Stdin
	Exit *Status // for Exit
}

// Cursor is a place between two items. The zero Cursor is the journal's start.
// Hosts store cursors as JSON, so the members keep their names and meanings.
type Cursor struct {
	// Segment, Record and Offset locate the first byte of stdout that is in no
	// item yet, or else the first unread record.
	Segment int64 `json:"segment,omitempty"`
	Record  int64 `json:"record,omitempty"`
	Offset  int   `json:"offset,omitempty"`
	// Seen is the number of the last record past that place that was returned
	// while a line was unfinished.
	Seen int64 `json:"seen,omitempty"`
	// Skip is set within the rest of a line that was cut.
	Skip bool `json:"skip,omitempty"`
}

// keepLine is the largest line buffer that is kept for the next line.
const keepLine = 64 << 10

// Reader turns a journal into items. It is for one goroutine, and needs no
// living keeper.
type Reader struct {
	records scanner
	offset  int // how much of the current stdout record is consumed
	seen    int64
	skip    bool
	line    []byte // the unfinished line
	start   Cursor // where it starts
	maxLine int
	closed  bool
}

// OpenReader returns a reader of the items that follow at. A journal that has
// not begun reads as empty.
func OpenReader(dir string, at Cursor) (*Reader, error) {
	if at.Segment < 0 || at.Record < at.Segment || at.Offset < 0 {
		return nil, fmt.Errorf("open journal in %s: %w: impossible cursor %+v", dir, ErrCorrupt, at)
	}
	r := &Reader{
		records: scanner{dir: dir, segment: at.Segment, pos: at.Record},
		offset:  at.Offset, seen: at.Seen, skip: at.Skip, maxLine: MaxLine,
	}
	if _, err := r.records.open(); err != nil {
		return nil, fmt.Errorf("open journal in %s: %w", dir, err)
	}
	return r, nil
}

// Cursor returns the place just after the last item returned. It can also move
// while Next returns false; store it and trim to it then too, or the rest of a
// cut line could fill the journal.
func (r *Reader) Cursor() Cursor {
	c := r.start
	if len(r.line) == 0 {
		c = r.here()
	}
	if r.seen > c.Record {
		c.Seen = r.seen
	}
	return c
}

func (r *Reader) here() Cursor {
	if r.records.pos <= segmentHeaderLen && r.offset == 0 {
		return Cursor{} // opening the journal is no progress
	}
	return Cursor{Segment: r.records.segment, Record: r.records.pos, Offset: r.offset, Skip: r.skip}
}

// Next returns the next item, or false if there is none for now. It fails with
// [ErrCorrupt] or [ErrJournalVersion] at a place that it cannot read.
func (r *Reader) Next() (Item, bool, error) {
	if r.closed {
		return Item{}, false, fmt.Errorf("read journal in %s: %w", r.records.dir, fs.ErrClosed)
	}
	for {
		rec, err := r.records.peek()
		var item Item
		switch {
		case err != nil:
		case r.pinsTooMuch():
			item = r.finishLine(true)
		case rec.kind == 0:
			return Item{}, false, nil
		default:
			item, err = r.consume(rec)
		}
		if err != nil {
			return Item{}, false, fmt.Errorf("read journal in %s at %d: %w", r.records.dir, r.records.pos, err)
		}
		if item.Kind != 0 {
			return item, true, nil
		}
	}
}

// pinsTooMuch reports whether the unfinished line must be cut. It holds the
// cursor back, so with enough stderr behind it the journal would fill and the
// agent could never finish it.
func (r *Reader) pinsTooMuch() bool {
	return len(r.line) > 0 && r.records.pos-r.start.Segment > r.records.cap/4*3
}

// consume makes progress in rec, and returns the item that this yields, if any.
func (r *Reader) consume(rec record) (Item, error) {
	if rec.kind == recordStdout && r.offset <= len(rec.data) {
		return r.consumeStdout(rec.data), nil
	}
	var item Item
	switch {
	case r.offset > 0:
		return Item{}, fmt.Errorf("%w: the cursor does not fit the record", ErrCorrupt)
	case r.records.pos <= r.seen: // returned before the reader was reopened
	case rec.kind == recordStderr:
		item = Item{Kind: Stderr, Data: slices.Clip(rec.data)}
	case rec.kind == recordStdin && len(rec.data) == 8:
		if item = (Item{Kind: Stdin, ID: binary.BigEndian.Uint64(rec.data)}); item.ID == 0 {
			item.Kind = Stop
		}
	case rec.kind == recordExit && len(r.line) > 0:
		return r.finishLine(false), nil
	case rec.kind == recordExit:
		item = Item{Kind: Exit, Exit: new(Status)}
		if err := json.Unmarshal(rec.data, item.Exit); err != nil {
			return Item{}, fmt.Errorf("%w: exit status: %w", ErrCorrupt, err)
		}
	default:
		return Item{}, fmt.Errorf("%w: bad record of kind %q", ErrCorrupt, rec.kind)
	}
	r.seen = max(r.seen, r.records.pos)
	r.records.advance()
	return item, nil
}

// consumeStdout consumes data up to its next newline.
func (r *Reader) consumeStdout(data []byte) Item {
	text, _, ended := bytes.Cut(data[r.offset:], []byte{'\n'})
	room := r.maxLine - len(r.line)
	var item Item
	switch {
	case r.skip:
	case len(text) > room:
		r.extendLine(text[:room])
		item = r.finishLine(true)
	case !ended:
		r.extendLine(text)
	case len(r.line) == 0:
		item = Item{Kind: Line, Data: slices.Clip(text)}
	default:
		r.extendLine(text)
		item = r.finishLine(false)
	}
	r.skip = r.skip && !ended
	r.offset += len(text) + 1
	if r.offset >= len(data) {
		r.offset = 0
		r.records.advance()
	}
	return item
}

func (r *Reader) extendLine(text []byte) {
	if len(r.line) == 0 {
		r.start = r.here()
	}
	// append grows a big slice by a quarter, which would copy it five times over.
	if need := len(r.line) + len(text); need > cap(r.line) {
		r.line = append(make([]byte, 0, min(2*need, r.maxLine)), r.line...)
	}
	r.line = append(r.line, text...)
}

func (r *Reader) finishLine(cut bool) Item {
	item := Item{Kind: Line, Data: r.line, Cut: cut}
	r.line, r.skip = r.line[:0], cut
	if cap(r.line) > keepLine {
		r.line = nil
	}
	return item
}

// Close releases the reader's file.
func (r *Reader) Close() error {
	r.closed = true
	return r.records.close()
}
