// Package tomlcheck keeps a TOML file from costing its decoder more than its size.
//
// A strict decoder makes an error of each unknown key, and each costs as much as the whole file: 250 KiB of them take 20 GiB.
package tomlcheck

import (
	"bytes"
	"cmp"
	"fmt"
	"reflect"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/reins/reins/internal/base/text"
)

// maxUnknown is how many unknown keys are left for the decoder to explain.
const maxUnknown = 20

// UnknownKeys fails if data has many keys that a T has no place for. It leaves every other fault to the decoder.
func UnknownKeys[T any](data []byte) error {
	var (
		w      walk
		parser unstable.Parser
		root   = reflect.TypeFor[T]()
		table  = root
	)
	for parser.Reset(data); w.unknown <= maxUnknown && parser.NextExpression(); {
		if e := parser.Expression(); e.Kind == unstable.KeyValue {
			w.value(table, e)
		} else {
			table = w.key(root, e)
		}
	}
	if w.unknown <= maxUnknown {
		return nil
	}
	return fmt.Errorf("line %d: unknown key %q, and there are %d more at least", 1+bytes.Count(data[:w.offset], []byte("\n")), text.Line(w.first, 60), maxUnknown)
}

type walk struct {
	unknown int
	first   string
	offset  uint32 // of the first
}

// key returns the type at a node's dotted key, or nil.
func (w *walk) key(t reflect.Type, node *unstable.Node) reflect.Type {
	for parts := node.Key(); parts.Next(); {
		name := string(parts.Node().Data)
		if t = member(t, name); t != nil {
			continue
		}
		w.unknown++
		if w.unknown == 1 {
			w.first, w.offset = name, parts.Node().Raw.Offset
		}
	}
	return t
}

// value recurses no deeper than the parser has.
func (w *walk) value(t reflect.Type, node *unstable.Node) {
	if node.Kind == unstable.KeyValue {
		w.value(w.key(t, node), node.Value())
		return
	}
	for children := node.Children(); children.Next(); {
		w.value(t, children.Node())
	}
}

func member(t reflect.Type, name string) reflect.Type {
	for t != nil && (t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice) {
		t = t.Elem()
	}
	switch {
	case t == nil:
	case t.Kind() == reflect.Map:
		return t.Elem()
	case t.Kind() == reflect.Struct:
		for field := range t.Fields() {
			tag, _, _ := strings.Cut(field.Tag.Get("toml"), ",")
			if field.Anonymous && tag == "" {
				if found := member(field.Type, name); found != nil {
					return found
				}
			} else if field.IsExported() && tag != "-" && strings.EqualFold(cmp.Or(tag, field.Name), name) {
				return field.Type
			}
		}
	}
	return nil
}
