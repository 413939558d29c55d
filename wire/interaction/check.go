package interaction

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"
)

// node is a value under check. All nodes of a document share its first fault,
// so checks are written in the protocol's order, with no branch between them.
type node struct {
	value   any
	present bool
	path    string
	fault   *error
}

func root(value any) node { return node{value: value, present: true, path: "$", fault: new(error)} }

func (n node) need(holds bool, code Code) {
	if !holds && *n.fault == nil {
		*n.fault = &Error{Code: code, Path: n.path}
	}
}

// result returns what was read, unless a check has failed.
func result[T any](n node, read T) (T, error) {
	if *n.fault != nil {
		return *new(T), *n.fault
	}
	return read, nil
}

func (n node) at(key string) node {
	o, _ := n.value.(object)
	n.value, n.present = o.members[key]
	n.path += "." + key
	return n
}

func (n node) size(path string) {
	n.path = path
	n.need(len(canonical(nil, n.value)) <= MaxBytes, LimitExceeded)
}

// object takes lists of the allowed keys, with spaces between them.
func (n node) object(keys ...string) {
	o, ok := n.value.(object)
	n.need(ok, InvalidType)
	allowed := strings.Fields(strings.Join(keys, " "))
	for _, key := range o.keys {
		n.at(key).need(key != "secret" && key != "isSecret" && key != "is_secret" && key != "contains_secret", SecretNotAllowed)
		n.at(key).need(slices.Contains(allowed, key), UnknownField)
	}
}

// blank is JavaScript's white space.
func blank(r rune) bool { return r == '\ufeff' || r != '\u0085' && unicode.IsSpace(r) }

func control(r rune) bool { return unicode.IsControl(r) && r != '\t' && r != '\n' && r != '\r' }

func units(s string) (n int) {
	for _, r := range s {
		n += utf16.RuneLen(r)
	}
	return n
}

// Fit makes any text pass as display text of at most limit units, or returns ""
// if nothing of it is left. Control characters become spaces, and an ellipsis marks a cut.
func Fit(text string, limit int) string {
	text = strings.TrimFunc(strings.Map(func(r rune) rune {
		if control(r) {
			return ' '
		}
		return r
	}, text), blank)
	if units(text) <= limit {
		return text
	}
	for i, r := range text {
		limit -= utf16.RuneLen(r)
		if limit < 1 && i > 0 {
			return text[:i] + "…"
		} else if limit < 1 {
			break
		}
	}
	return ""
}

func (n node) text(limit int) string {
	s, _ := n.value.(string)
	n.need(strings.TrimFunc(s, blank) != "", InvalidType)
	n.need(units(s) <= limit, LimitExceeded)
	n.need(!strings.ContainsFunc(s, control), ControlCharacter)
	return s
}

func (n node) optionalText(limit int) string {
	if !n.present {
		return ""
	}
	return n.text(limit)
}

func (n node) id() string {
	const marks, alphanumerics = "._:-", "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	s := n.text(MaxID)
	n.need(strings.Trim(s, marks+alphanumerics) == "" && strings.IndexAny(s, marks) != 0, InvalidValue)
	return s
}

func (n node) sha() string {
	s := n.text(64)
	n.need(len(s) == 64 && strings.Trim(s, "0123456789abcdef") == "", InvalidValue)
	return s
}

func oneOf[T ~string](n node, allowed ...T) T {
	s, _ := n.value.(string)
	n.need(slices.Contains(allowed, T(s)), InvalidValue)
	return T(s)
}

func (n node) flag() bool {
	b, ok := n.value.(bool)
	n.need(ok, InvalidType)
	return b
}

func (n node) count(limit int) int {
	f, _ := n.value.(float64)
	n.need(f >= 1 && f < 1<<53 && f == math.Trunc(f), InvalidType)
	n.need(f <= float64(limit), LimitExceeded)
	return int(f)
}

func (n node) time() string {
	t, err := time.Parse(time.RFC3339, strings.ToUpper(n.text(64)))
	n.need(err == nil && t.UTC().Year() >= 0 && t.UTC().Year() <= 9999, InvalidValue)
	return t.UTC().Format(timeLayout)
}

// list reads each item, and its id, with read.
func list[T any](n node, least, most int, read func(node) (T, string)) (items []T) {
	values, ok := n.value.([]any)
	n.need(ok, InvalidType)
	n.need(least <= len(values) && len(values) <= most, LimitExceeded)
	ids := map[string]bool{}
	for i := 0; i < len(values) && *n.fault == nil; i++ {
		item, id := read(node{value: values[i], present: true, path: fmt.Sprintf("%s[%d]", n.path, i), fault: n.fault})
		items, ids[id] = append(items, item), true
	}
	n.need(len(ids) == len(items), DuplicateID)
	return items
}
