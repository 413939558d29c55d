package link

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"reflect"
	"strconv"
	"unicode/utf8"
)

// Decode reads one frame of protocol 9. The frame shares no memory with data.
func Decode(data []byte) (Frame, error) {
	f, err := Dialect{}.Decode(data)
	if u, ok := f.Payload.(*Unknown); ok {
		return Frame{}, malformed("/payload/kind", "is unknown: %.64q", u.Name)
	}
	return f, err
}

// Decode reads one frame of the dialect. A sound frame of a kind that neither the
// protocol nor the dialect names has an [*Unknown] payload.
func (d Dialect) Decode(data []byte) (Frame, error) {
	if err := d.checkSize(data); err != nil {
		return Frame{}, err
	}
	if !utf8.Valid(data) {
		return Frame{}, refuse(FrameNotJSON, "not UTF-8")
	}
	if f, ok := d.decodeAdded(data); ok {
		return f, nil
	}
	var top members
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, &top)); ok {
		return Frame{}, refuse(FrameNotJSON, "%v at byte %d", syntax, syntax.Offset)
	}
	if top == nil {
		return Frame{}, refuse(FrameMalformed, "not an object")
	}
	envelope, raw := top.text("frame"), top["payload"]
	var dec decoder
	if err := dec.header(top); err != nil {
		return Frame{}, err
	}
	if err := dec.payload(d, envelope, raw); err != nil {
		return Frame{}, err
	}
	return dec.frame, nil
}

// decodeAdded is the short way for added kinds, which may be megabytes long. In
// a frame laid out as Encode writes it, with the payload last and its kind first,
// it reads the header and hands the rest straight to encoding/json. Anything
// else, faults included, it leaves to the general way.
func (d Dialect) decodeAdded(data []byte) (Frame, bool) {
	if len(d.Session)+len(d.Control) == 0 {
		return Frame{}, false
	}
	const headerRoom = 1024
	head, _, found := bytes.Cut(data[:min(len(data), headerRoom)], []byte(`,"payload":{"kind":"`))
	if !found {
		return Frame{}, false
	}
	raw, closed := bytes.CutSuffix(data[len(head)+len(`,"payload":`):], []byte("}"))
	name, _, _ := bytes.Cut(bytes.TrimPrefix(raw, []byte(`{"kind":"`)), []byte(`"`))
	// The head is an object only if the cut fell between its own members.
	top := membersOf(append(bytes.Clone(head), '}'))
	k, _ := d.lookup(string(name))
	var dec decoder
	if !closed || !k.added || k.envelope != top.text("frame") || dec.header(top) != nil {
		return Frame{}, false
	}
	dec.frame.Payload = k.empty()
	return dec.frame, json.Unmarshal(raw, dec.frame.Payload) == nil && !tooDeep(data)
}

// decoder fills one frame.
type decoder struct{ frame Frame }

func (d *decoder) header(top members) error {
	delete(top, "payload")
	switch top.text("frame") {
	case sessionFrame:
		var h sessionHeader
		err := d.fields(top, reflect.ValueOf(&h).Elem(), "")
		d.frame.SessionID, d.frame.Seq, d.frame.At = h.SessionID, h.Seq, h.At
		return err
	case controlFrame:
		var h controlHeader
		err := d.fields(top, reflect.ValueOf(&h).Elem(), "")
		d.frame.At = h.At
		return err
	default:
		return malformed("/frame", "is neither %s nor %s", sessionFrame, controlFrame)
	}
}

func (d *decoder) payload(dialect Dialect, envelope string, raw json.RawMessage) error {
	m := membersOf(raw)
	name := m.text("kind")
	k, known := dialect.lookup(name)
	switch {
	case name == "":
		return malformed("/payload", "is not an object with a kind")
	case !known:
		d.frame.Payload = &Unknown{Name: name, Raw: raw}
		return nil
	case k.envelope != envelope:
		return malformed("/payload/kind", "is %s, which belongs in a %s frame", name, k.envelope)
	}
	d.frame.Payload = k.empty()
	if !k.added {
		delete(m, "kind")
		return d.fields(m, reflect.ValueOf(d.frame.Payload).Elem(), "/payload")
	}
	if err := json.Unmarshal(raw, d.frame.Payload); err != nil {
		return malformed("/payload", "is no %s: %v", name, err)
	}
	return nil
}

// fields moves m into the struct v, and what is left over into Frame.Extra.
func (d *decoder) fields(m members, v reflect.Value, path string) error {
	for i, field := range membersIn(v.Type()) {
		name, s, value := field.name, field.shape, v.Field(i)
		if raw, ok := m[name]; ok {
			if err := d.value(raw, value, s, path+"/"+name); err != nil {
				return err
			}
		} else if !s.optional {
			return malformed(path+"/"+name, "is missing")
		}
		delete(m, name)
	}
	delete(m, "__proto__") // a JavaScript peer must not be handed one
	for name, raw := range m {
		if d.frame.Extra == nil {
			d.frame.Extra = members{}
		}
		d.frame.Extra[path+"/"+escapeStep.Replace(name)] = raw
	}
	return nil
}

func (d *decoder) value(raw json.RawMessage, v reflect.Value, s shape, path string) error {
	if string(raw) == "null" {
		if !s.nullable {
			return malformed(path, "is null")
		}
		return nil
	}
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	switch {
	case v.Type() == rawType:
		v.SetBytes(raw)
	case v.CanInt():
		// JavaScript has one kind of number: 1.0 and 1e3 are integers.
		n, err := strconv.ParseFloat(string(raw), 64)
		if err != nil || n != math.Trunc(n) || math.Abs(n) > maxInt || v.OverflowInt(int64(n)) {
			return malformed(path, "is not a safe integer")
		}
		v.SetInt(int64(n))
	case v.Kind() == reflect.Slice:
		return d.list(raw, v, s, path)
	case v.Kind() == reflect.Struct, v.Kind() == reflect.Map:
		return d.object(raw, v, path)
	case v.Kind() == reflect.String:
		text, ok := stringOf(raw)
		if !ok {
			return malformed(path, "is not a string")
		}
		v.SetString(text)
	default:
		if json.Unmarshal(raw, v.Addr().Interface()) != nil {
			return malformed(path, "is not a %s", v.Kind())
		}
	}
	return s.check(v, path)
}

func (d *decoder) list(raw json.RawMessage, v reflect.Value, s shape, path string) error {
	var items []json.RawMessage
	if json.Unmarshal(raw, &items) != nil {
		return malformed(path, "is not a list")
	}
	v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	each := s.item()
	for i, item := range items {
		if err := d.value(item, v.Index(i), each, path+"/"+strconv.Itoa(i)); err != nil {
			return err
		}
	}
	return s.check(v, path)
}

func (d *decoder) object(raw json.RawMessage, v reflect.Value, path string) error {
	m := membersOf(raw)
	if m == nil {
		return malformed(path, "is not an object")
	}
	if v.Kind() == reflect.Struct {
		return d.fields(m, v, path)
	}
	delete(m, "__proto__")
	texts := make(map[string]string, len(m))
	for name, value := range m {
		if value[0] != '"' {
			return malformed(path, "holds a value that is not a string")
		}
		texts[name] = m.text(name)
	}
	v.Set(reflect.ValueOf(texts))
	return nil
}
