package link

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Encode writes one frame of protocol 9, spelled as JavaScript would spell it:
// compact, with no escapes but those that JSON requires. Raw values lose their
// white space and are otherwise left as they are.
func Encode(f Frame) ([]byte, error) { return Dialect{}.Encode(f) }

// Encode writes one frame of the dialect.
func (d Dialect) Encode(f Frame) ([]byte, error) {
	payload := reflect.ValueOf(f.Payload)
	if payload.Kind() != reflect.Pointer || payload.IsNil() {
		return nil, malformed("/payload", "is not a pointer to a payload")
	}
	name := f.Payload.Kind()
	k, known := d.lookup(name)
	if !known || reflect.TypeOf(k.empty()) != payload.Type() {
		return nil, malformed("/payload/kind", "is unknown: %.64q as %T", name, f.Payload)
	}
	if err := checkWireRefusal(f.Payload); err != nil {
		return nil, err
	}
	header := reflect.ValueOf(sessionHeader{sessionFrame, f.SessionID, f.Seq, f.At})
	if k.envelope == controlFrame {
		header = reflect.ValueOf(controlHeader{controlFrame, f.At})
	}

	e := newEncoder(f.Extra)
	e.buf.WriteByte('{')
	e.fields(header, "")
	e.name("payload")
	if k.added {
		e.added(f.Payload)
	} else {
		e.buf.WriteString(`{"kind":"` + name + `"`)
		e.fields(payload.Elem(), "/payload")
		e.finish(payload.Elem(), "/payload", "kind")
	}
	e.finish(header, "", "payload")
	if e.err != nil {
		return nil, e.err
	}
	data := e.buf.Bytes()
	if !utf8.Valid(data) { // only a raw value can bring this about
		data = bytes.ToValidUTF8(data, []byte("\uFFFD"))
	}
	if err := d.checkSize(data); err != nil {
		return nil, err
	}
	// A raw value that can be read alone may be too deep with the frame around it.
	if tooDeep(data) {
		return nil, refuse(FrameTooLarge, "nested more than %d deep", maxDepth)
	}
	return data, nil
}

// maxDepth is the most that encoding/json reads.
const maxDepth = 10_000

// tooDeep reports whether a frame whose parts are valid is past that. Few have brackets enough to need a look.
func tooDeep(frame []byte) bool {
	return bytes.Count(frame, []byte("["))+bytes.Count(frame, []byte("{")) > maxDepth && !json.Valid(frame)
}

// checkWireRefusal holds the one refusal that sits inside an open body to the
// closed list of reasons.
func checkWireRefusal(p Payload) error {
	var body members
	switch p := p.(type) {
	case *SessionUpdate:
		body = membersOf(p.Body)
	case *SessionDelta:
		body = membersOf(p.Body)
	}
	if body.text("update") != "wire_refusal" {
		return nil
	}
	return checkReason(Reason(membersOf(body["refusal"]).text("reason")), "/payload/body/refusal/reason")
}

func checkReason(r Reason, path string) error {
	if !r.Known() {
		return malformed(path, "is not a reason of protocol %d: %.64q", Version, r)
	}
	return nil
}

// encoder writes one frame and remembers the first fault.
type encoder struct {
	buf   bytes.Buffer
	extra map[string]members // Frame.Extra by parent
	err   error
}

func newEncoder(extra members) *encoder {
	e := &encoder{extra: map[string]members{}}
	for pointer, raw := range extra {
		i := strings.LastIndexByte(pointer, '/')
		if i < 0 {
			e.fail(malformed(pointer, "in Extra is not a JSON Pointer"))
			continue
		}
		parent := pointer[:i]
		if e.extra[parent] == nil {
			e.extra[parent] = members{}
		}
		e.extra[parent][unescapeStep.Replace(pointer[i+1:])] = raw
	}
	return e
}

func (e *encoder) fail(err error) {
	if e.err == nil {
		e.err = err
	}
}

// added writes a dialect's payload, with its kind first.
func (e *encoder) added(p Payload) {
	e.buf.WriteString(`{"kind":`)
	e.text(p.Kind())
	start := e.buf.Len()
	if err := e.marshal(p); err != nil {
		e.fail(malformed("/payload", "cannot be written: %v", err))
		return
	}
	switch object := e.buf.Bytes()[start:]; {
	case !isObject(object):
		e.fail(malformed("/payload", "is not an object"))
	case len(object) == len("{}"):
		e.buf.Truncate(start)
		e.buf.WriteByte('}')
	default:
		object[0] = ','
	}
}

func (e *encoder) fields(v reflect.Value, path string) {
	for i, field := range membersIn(v.Type()) {
		e.name(field.name)
		e.value(v.Field(i), field.shape, path+"/"+field.name)
	}
}

// finish ends the object at path with its extra members, less any that would
// shadow a field of v or the reserved name.
func (e *encoder) finish(v reflect.Value, path, reserved string) {
	if extra := e.extra[path]; extra != nil {
		delete(extra, reserved)
		delete(extra, "__proto__")
		for _, field := range membersIn(v.Type()) {
			delete(extra, field.name)
		}
		for _, name := range slices.Sorted(maps.Keys(extra)) {
			e.name(name)
			e.raw(extra[name], path+"/"+name)
		}
	}
	e.buf.WriteByte('}')
}

func (e *encoder) value(v reflect.Value, s shape, path string) {
	if s.nullable && v.IsNil() {
		e.buf.WriteString("null")
		return
	}
	v = reflect.Indirect(v)
	switch {
	case v.Type() == rawType:
		raw := e.raw(v.Bytes(), path)
		if s.nullable && string(raw) == "null" {
			return
		}
		v = reflect.ValueOf(raw)
	case v.Kind() == reflect.Struct:
		e.buf.WriteByte('{')
		e.fields(v, path)
		e.finish(v, path, "__proto__")
	case v.Kind() == reflect.Slice:
		e.buf.WriteByte('[')
		each := s.item()
		for i := range v.Len() {
			if i > 0 {
				e.buf.WriteByte(',')
			}
			e.value(v.Index(i), each, path+"/"+strconv.Itoa(i))
		}
		e.buf.WriteByte(']')
	case v.Type() == reflect.TypeFor[Reason]():
		e.fail(checkReason(Reason(v.String()), path))
		e.text(v.String())
	case v.CanInt():
		e.buf.Write(strconv.AppendInt(e.buf.AvailableBuffer(), v.Int(), 10))
	default:
		e.text(v.Interface())
	}
	e.fail(s.check(v, path))
}

// name starts a member of the open object.
func (e *encoder) name(name string) {
	if b := e.buf.Bytes(); b[len(b)-1] != '{' {
		e.buf.WriteByte(',')
	}
	e.text(name)
	e.buf.WriteByte(':')
}

// raw writes a value and returns what it wrote.
func (e *encoder) raw(value []byte, path string) json.RawMessage {
	start := e.buf.Len()
	if err := json.Compact(&e.buf, value); err != nil {
		e.fail(malformed(path, "is not JSON: %v", err))
	}
	return e.buf.Bytes()[start:]
}

// unescapeSeparators undoes two escapes that encoding/json always writes and
// JavaScript never does. They would count against the size limit.
var unescapeSeparators = strings.NewReplacer(`\\`, `\\`, `\u2028`, "\u2028", `\u2029`, "\u2029")

// text writes a string, a bool or a map of strings.
func (e *encoder) text(v any) {
	if s, ok := v.(string); ok && isBare(s) {
		e.buf.WriteString(`"` + s + `"`)
		return
	}
	start := e.buf.Len()
	_ = e.marshal(v) // these types always marshal
	if written := e.buf.Bytes()[start:]; bytes.Contains(written, []byte(`\u202`)) {
		plain := unescapeSeparators.Replace(string(written))
		e.buf.Truncate(start)
		e.buf.WriteString(plain)
	}
}

func (e *encoder) marshal(v any) error {
	enc := json.NewEncoder(&e.buf)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		return err
	}
	e.buf.Truncate(e.buf.Len() - len("\n"))
	return nil
}
