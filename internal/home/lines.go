package home

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// place names a value of config.toml by its keys. An item of a list has its index for a key.
type place []string

func (p place) key(name string) place { return append(slices.Clip(p), name) }
func (p place) item(i int) place      { return p.key(strconv.Itoa(i)) }

func (p place) errorf(format string, args ...any) error {
	return &badValue{p, fmt.Errorf(format, args...)}
}

// badValue refuses a value that has the right type.
type badValue struct {
	at  place
	err error
}

func (b *badValue) Error() string { return b.err.Error() }
func (b *badValue) Unwrap() error { return b.err }

// withLine puts the line in front of a [badValue]. For a key that is missing, that is the line of its table.
func withLine(data []byte, err error) error {
	bad, ok := errors.AsType[*badValue](err)
	if !ok {
		return err
	}
	var (
		search = lineSearch{wanted: bad.at}
		parser unstable.Parser
		table  place
		counts = map[string]int{} // of [[tables]], by name
	)
	for parser.Reset(data); parser.NextExpression(); {
		switch e := parser.Expression(); e.Kind {
		case unstable.KeyValue:
			search.value(table, e)
		case unstable.ArrayTable:
			name, offset := keyOf(nil, e)
			id := strings.ToLower(strings.Join(name, "."))
			table = name.item(counts[id])
			counts[id]++
			search.see(table, offset)
		default:
			name, offset := keyOf(nil, e)
			table = name
			search.see(table, offset)
		}
	}
	return fmt.Errorf("line %d: %w", 1+bytes.Count(data[:search.offset], []byte("\n")), err)
}

// lineSearch finds the first spot in a file that shares the most keys with a place.
type lineSearch struct {
	wanted place
	shared int
	offset uint32
}

func (s *lineSearch) see(at place, offset uint32) {
	n := 0
	for n < min(len(at), len(s.wanted)) && strings.EqualFold(at[n], s.wanted[n]) {
		n++
	}
	if n > s.shared {
		s.shared, s.offset = n, offset
	}
}

func (s *lineSearch) value(at place, node *unstable.Node) {
	switch {
	case len(at) > len(s.wanted):
	case node.Kind == unstable.KeyValue:
		at, offset := keyOf(at, node)
		s.see(at, offset)
		s.value(at, node.Value())
	case node.Kind == unstable.Array:
		for i, items := 0, node.Children(); items.Next(); i++ {
			if raw := items.Node().Raw; raw.Length > 0 {
				s.see(at.item(i), raw.Offset)
			}
			s.value(at.item(i), items.Node())
		}
	case node.Kind == unstable.InlineTable:
		for members := node.Children(); members.Next(); {
			s.value(at, members.Node())
		}
	}
}

func keyOf(table place, node *unstable.Node) (at place, offset uint32) {
	at = slices.Clone(table)
	for parts := node.Key(); parts.Next(); {
		at, offset = append(at, string(parts.Node().Data)), parts.Node().Raw.Offset
	}
	return at, offset
}
