package control

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// object is one of JSON with its members in order, and their values as they were written.
type object []member

type member struct {
	name  string
	value json.RawMessage
}

// readObject takes nothing, and null, for an empty one.
func readObject(data []byte) (o object, err error) {
	if trimmed := string(bytes.TrimSpace(data)); trimmed == "" || trimmed == "null" {
		return nil, nil
	}
	if syntax, bad := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(json.RawMessage))); bad {
		return nil, fmt.Errorf("line %d: %w", 1+bytes.Count(data[:syntax.Offset], []byte("\n")), syntax)
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	if start, _ := decoder.Token(); start != json.Delim('{') {
		return nil, errors.New("it is not a JSON object")
	}
	seen := map[string]bool{}
	for decoder.More() {
		token, _ := decoder.Token() // it is valid
		m := member{name: fmt.Sprint(token)}
		if err := decoder.Decode(&m.value); err != nil {
			return nil, err
		} else if seen[m.name] {
			return nil, fmt.Errorf("%q is there twice", m.name)
		}
		o, seen[m.name] = append(o, m), true
	}
	return o, nil
}

func (o object) index(name string) int {
	return slices.IndexFunc(o, func(m member) bool { return m.name == name })
}

func (o object) get(name string) json.RawMessage {
	if i := o.index(name); i >= 0 {
		return o[i].value
	}
	return nil
}

// set removes a member for nil.
func (o *object) set(name string, value json.RawMessage) {
	switch i := o.index(name); {
	case i >= 0 && value == nil:
		*o = slices.Delete(*o, i, i+1)
	case i >= 0:
		(*o)[i].value = value
	case value != nil:
		*o = append(*o, member{name, value})
	}
}

func (o object) raw() json.RawMessage {
	members := make([][]byte, len(o))
	for i, m := range o {
		members[i] = slices.Concat(encode(m.name), []byte(":"), m.value)
	}
	return slices.Concat([]byte("{"), bytes.Join(members, []byte(",")), []byte("}"))
}

func encode(v any) json.RawMessage {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v) // strings, numbers and valid JSON
	return bytes.TrimSpace(out.Bytes())
}
