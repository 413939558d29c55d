package link

import (
	"encoding/json"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"unicode/utf16"
)

// maxInt is the largest integer that JavaScript holds exactly.
const maxInt = 1<<53 - 1

var (
	rawType = reflect.TypeFor[json.RawMessage]()

	// These turn a member's name into a step of a JSON Pointer, and back.
	escapeStep   = strings.NewReplacer("~", "~0", "/", "~1")
	unescapeStep = strings.NewReplacer("~0", "~", "~1", "/")
)

// shape is what a field's tags ask of its value, in both directions.
type shape struct {
	min, max int64
	nullable bool
	optional bool              // an absent member reads as null
	anyJSON  bool              // a raw value need not be an object
	tag      reflect.StructTag // for the items of a list
}

// member is a field of a payload or a header.
type member struct {
	name string
	shape
}

var memberLists sync.Map // by reflect.Type, as reading tags is most of the work for a small frame

// membersIn returns the fields of a struct, in order.
func membersIn(t reflect.Type) []member {
	if list, ok := memberLists.Load(t); ok {
		return list.([]member)
	}
	var list []member
	for field := range t.Fields() {
		list = append(list, member{field.Tag.Get("json"), shapeOf(field)})
	}
	memberLists.Store(t, list)
	return list
}

func shapeOf(f reflect.StructField) shape {
	flag := f.Tag.Get("link")
	s := shape{
		min:      tagInt(f.Tag, "min", 0),
		max:      tagInt(f.Tag, "max", maxInt),
		nullable: f.Type.Kind() == reflect.Pointer || flag == "null" || flag == "any",
		optional: flag == "optional",
		anyJSON:  flag == "any",
		tag:      f.Tag,
	}
	if flag == "signed" {
		s.min = -maxInt
	}
	return s
}

func (s shape) item() shape {
	return shape{min: tagInt(s.tag, "itemMin", 0), max: tagInt(s.tag, "itemMax", maxInt)}
}

func tagInt(tag reflect.StructTag, key string, unset int64) int64 {
	text, ok := tag.Lookup(key)
	if !ok {
		return unset
	}
	n, _ := strconv.ParseInt(text, 10, 64) // the tags are this package's own
	return n
}

// check holds v, which is not null, to its bounds. A raw value must be valid
// JSON with no leading space.
func (s shape) check(v reflect.Value, path string) error {
	var n int64
	what := "has length"
	switch {
	case v.Type() == rawType:
		if !s.anyJSON && !isObject(v.Bytes()) {
			return malformed(path, "is not an object")
		}
		return nil
	case v.CanInt():
		n, what = v.Int(), "is"
	case v.Kind() == reflect.String:
		for _, r := range v.String() {
			n += int64(utf16.RuneLen(r))
		}
	case v.Kind() == reflect.Slice:
		n = int64(v.Len())
	default:
		return nil
	}
	if n < s.min {
		return malformed(path, "%s %d, and the least is %d", what, n, s.min)
	}
	if n > s.max {
		return malformed(path, "%s %d, and the most is %d", what, n, s.max)
	}
	return nil
}

func isObject(raw []byte) bool { return len(raw) > 0 && raw[0] == '{' }

// members is a JSON object read one level deep. Unlike a struct under
// encoding/json, it matches names exactly and tells absent from null.
type members map[string]json.RawMessage

// membersOf returns nil unless raw is an object.
func membersOf(raw []byte) members {
	var m members
	if json.Unmarshal(raw, &m) != nil {
		return nil
	}
	return m
}

// text returns a member's value if it is a string.
func (m members) text(name string) string {
	s, _ := stringOf(m[name]) // callers refuse the empty string
	return s
}

// stringOf reads a value that is known to be JSON.
func stringOf(raw json.RawMessage) (s string, ok bool) {
	if len(raw) == 0 || raw[0] != '"' {
		return "", false
	}
	if s = string(raw[1 : len(raw)-1]); isBare(s) {
		return s, true
	}
	var unescaped string
	err := json.Unmarshal(raw, &unescaped)
	return unescaped, err == nil
}

// isBare reports whether s is spelled the same between quotes, as ids, kinds and times are.
func isBare(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' })
}
