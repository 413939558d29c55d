// Package jsonlimit bounds the shape of JSON before a parser sees it, in one pass and with no memory.
//
// A limit on bytes is not enough. Two bytes make a value, which a parser turns into hundreds, and
// whatever wraps or indents a document pays for each level of it.
package jsonlimit

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
)

// Limit is how deeply a document may nest, and how many values it may have.
type Limit struct{ Depth, Values int }

var (
	// Inline is for a tool's input within an event. With a page around it, that is less than common parsers take.
	Inline = Limit{Depth: 64, Values: math.MaxInt}
	// Line is for a line of an agent or of a transcript. encoding/json bounds its depth.
	Line = Limit{Depth: math.MaxInt, Values: 1_000_000}
	// Frame is for a frame of the link.
	Frame = Limit{Depth: 1000, Values: 1_000_000}
	// Request is for what a client sends.
	Request = Limit{Depth: 1000, Values: 100_000}
)

// ErrExceeded is in every error of this package's own.
var ErrExceeded = errors.New("the JSON is past a limit")

// Check fails if data, which need not be valid, is past the limit.
func (l Limit) Check(data []byte) error {
	// Counting is much faster than scanning, and clears nearly every document.
	if len(data) <= l.Values && (len(data) <= l.Depth || bytes.Count(data, []byte("["))+bytes.Count(data, []byte("{")) <= l.Depth) {
		return nil
	}
	return (&meter{Limit: l}).scan(data)
}

// Reader returns r, which fails once what it has read is past the limit.
func (l Limit) Reader(r io.Reader) io.Reader { return &reader{r, meter{Limit: l}} }

type reader struct {
	io.Reader
	meter meter
}

func (r *reader) Read(into []byte) (int, error) {
	n, err := r.Reader.Read(into)
	if past := r.meter.scan(into[:n]); past != nil {
		return 0, past
	}
	return n, err
}

// meter counts a value for each comma and each opening bracket.
type meter struct {
	Limit
	depth, values     int
	inString, escaped bool
}

func (m *meter) scan(data []byte) error {
	for len(data) > 0 {
		if m.inString {
			data = m.skipText(data)
			continue
		}
		c := data[0]
		data = data[1:]
		switch c {
		case '"':
			m.inString = true
		case '[', '{':
			m.values++
			m.depth++
			if m.depth > m.Depth {
				return fmt.Errorf("%w: it nests more than %d deep", ErrExceeded, m.Depth)
			}
		case ']', '}':
			m.depth = max(0, m.depth-1)
		case ',':
			m.values++
		}
	}
	if m.values > m.Values {
		return fmt.Errorf("%w: it has more than %d values", ErrExceeded, m.Values)
	}
	return nil
}

// skipText returns what follows the next quote of a string. Large documents are mostly strings, so it does not go byte by byte.
func (m *meter) skipText(data []byte) []byte {
	if m.escaped {
		m.escaped = false
		return data[1:]
	}
	text, rest, found := bytes.Cut(data, []byte(`"`))
	escapesNext := (len(text)-len(bytes.TrimRight(text, `\`)))%2 == 1
	m.inString, m.escaped = !found || escapesNext, !found && escapesNext
	return rest
}
