package link

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	fastjson "github.com/segmentio/encoding/json" // for the passes over a large answer that follow the frame's own

	"github.com/reins/reins/api"
)

// Request is a question for a host, whose answer is an A. It is neither stored nor replayed.
// Its JSON lies in a [Call] beside "id", "kind" and "method", so it may use none of those names.
type Request[A any] interface {
	// LinkMethod must not be called Method. The linker would take that for reflection, and keep 4 MB of unused code.
	LinkMethod() Method[A]
}

// Method names a kind of request on the link, and says where a [Reply] holds its answer.
type Method[A any] struct {
	Name   string
	member string // of the reply; with none, A is a struct whose members are the reply's own
	inner  string // if set, the answer is this member of that
}

// Call is the frame that carries a [Request].
type Call struct {
	ID     string
	Method string
	params members // with those that this release does not know, so that a replica can pass on a newer one's call
}

// NewCall returns the frame of a request. The sender gives it an id.
func NewCall[A any](request Request[A]) (*Call, error) {
	params, err := membersOf(request)
	return &Call{Method: request.LinkMethod().Name, params: params}, err
}

// Kind implements wire.Payload.
func (*Call) Kind() string { return "reins_call" }

// Read fills in the request that the call carries.
func (c *Call) Read(request any) error { return c.params.readAll(request) }

// MarshalJSON implements json.Marshaler.
func (c *Call) MarshalJSON() ([]byte, error) {
	return c.params.after(struct {
		ID     string `json:"id"`
		Method string `json:"method"`
	}{c.ID, c.Method})
}

// UnmarshalJSON implements json.Unmarshaler.
func (c *Call) UnmarshalJSON(data []byte) error {
	return c.params.split(data, map[string]any{"id": &c.ID, "method": &c.Method})
}

// Reply is the frame that answers a [Call], or refuses it with a Failure.
type Reply struct {
	ID      string
	Failure *api.Failure
	answer  members // unread, as only the caller knows its type
}

// Kind implements wire.Payload.
func (*Reply) Kind() string { return "reins_reply" }

// MarshalJSON implements json.Marshaler.
func (r *Reply) MarshalJSON() ([]byte, error) {
	return r.answer.after(struct {
		ID      string       `json:"id"`
		Failure *api.Failure `json:"failure,omitempty"`
	}{r.ID, r.Failure})
}

// UnmarshalJSON implements json.Unmarshaler.
func (r *Reply) UnmarshalJSON(data []byte) error {
	return r.answer.split(data, map[string]any{"id": &r.ID, "failure": &r.Failure})
}

// Reply returns the frame of an answer. The sender gives it the call's id.
func (m Method[A]) Reply(answer A) (*Reply, error) {
	if m.member == "" {
		own, err := membersOf(answer)
		return &Reply{answer: own}, err
	}
	var value any = answer
	if m.inner != "" {
		value = map[string]A{m.inner: answer}
	}
	data, err := marshal(value)
	return &Reply{answer: members{m.member: data}}, err
}

// Answer reads the answer in a reply. One that is missing is the zero A.
func (m Method[A]) Answer(reply *Reply) (answer A, err error) {
	switch data := reply.answer[m.member]; {
	case m.member == "":
		err = reply.answer.readAll(&answer)
	case data == nil:
	case m.inner == "":
		err = json.Unmarshal(data, &answer)
	default:
		var outer map[string]A
		err = fastjson.Unmarshal(data, &outer)
		answer = outer[m.inner]
	}
	return answer, err
}

// members are those of a frame that belong to its request or its answer.
type members map[string]json.RawMessage

func membersOf(v any) (ms members, err error) {
	data, err := marshal(v)
	if err == nil {
		err = json.Unmarshal(data, &ms)
	}
	return ms, err
}

func (ms members) readAll(into any) error {
	data, err := json.Marshal(ms)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

// split reads a frame's own members into their places, and keeps the rest.
func (ms *members) split(frame []byte, own map[string]any) error {
	if err := fastjson.Unmarshal(frame, ms); err != nil {
		return err
	}
	delete(*ms, "kind")
	for name, place := range own {
		if data, ok := (*ms)[name]; ok {
			delete(*ms, name)
			if err := json.Unmarshal(data, place); err != nil {
				return err
			}
		}
	}
	return nil
}

// after returns one object with the members of head, and then these. They may be megabytes long, so they are not encoded again.
func (ms members) after(head any) ([]byte, error) {
	object, err := marshal(head)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(ms)) {
		quoted, _ := json.Marshal(name) // a string
		object = slices.Concat(object[:len(object)-1], []byte(","), quoted, []byte(":"), ms[name], []byte("}"))
	}
	return object, nil
}

// marshal leaves < > and & as they are, like the rest of a frame. Escaped, they would take six times the room.
func marshal(v any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	return bytes.TrimSpace(out.Bytes()), err
}
