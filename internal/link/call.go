package link

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"

	"github.com/reins/reins/api"
)

// Request is a question for a host, whose answer is an A. It is neither stored nor replayed.
// Its JSON lies in a [Call] beside "id", "kind" and "method", so it may use none of those names.
type Request[A any] interface {
	Method() Method[A]
}

// Method names a kind of request on the link, and says where a [Reply] holds its answer.
type Method[A any] struct {
	Name     string
	answerAt []string // a path of members; with none, A is a struct whose members are the reply's own
}

func method[A any](name string, answerAt ...string) Method[A] { return Method[A]{name, answerAt} }

// Call is the frame that carries a [Request].
type Call struct {
	ID     string
	Method string
	params json.RawMessage
}

// NewCall returns the frame of a request. The sender gives it an id.
func NewCall[A any](request Request[A]) (*Call, error) {
	params, err := json.Marshal(request)
	return &Call{Method: request.Method().Name, params: params}, err
}

// Kind implements wire.Payload.
func (*Call) Kind() string { return "reins_call" }

// Read fills in the request that the call carries.
func (c *Call) Read(request any) error { return json.Unmarshal(joinObjects(c.params, nil), request) }

type callHead struct {
	ID     string `json:"id"`
	Method string `json:"method"`
}

// MarshalJSON implements json.Marshaler.
func (c *Call) MarshalJSON() ([]byte, error) {
	head, err := json.Marshal(callHead{c.ID, c.Method})
	return joinObjects(head, c.params), err
}

// UnmarshalJSON keeps the members that it does not know, so that a replica can pass on a newer one's call under a new id.
func (c *Call) UnmarshalJSON(data []byte) (err error) {
	var (
		head    callHead
		members map[string]json.RawMessage
	)
	if err := json.Unmarshal(data, &head); err != nil {
		return err
	}
	if err := json.Unmarshal(data, &members); err != nil {
		return err
	}
	for _, name := range []string{"id", "kind", "method"} {
		delete(members, name)
	}
	c.ID, c.Method = head.ID, head.Method
	c.params, err = json.Marshal(members)
	return err
}

// Reply is the frame that answers a [Call], or refuses it with a Failure.
type Reply struct {
	ID      string
	Failure *api.Failure
	object  json.RawMessage // with the answer in it
}

// Kind implements wire.Payload.
func (*Reply) Kind() string { return "reins_reply" }

type replyHead struct {
	ID      string       `json:"id"`
	Failure *api.Failure `json:"failure,omitempty"`
}

// MarshalJSON implements json.Marshaler.
func (r *Reply) MarshalJSON() ([]byte, error) {
	head, err := json.Marshal(replyHead{r.ID, r.Failure})
	return joinObjects(head, r.object), err
}

// UnmarshalJSON leaves the answer unread, as only the caller knows its type.
func (r *Reply) UnmarshalJSON(data []byte) error {
	var head replyHead
	err := json.Unmarshal(data, &head)
	r.ID, r.Failure, r.object = head.ID, head.Failure, bytes.Clone(data)
	return err
}

// Reply returns the frame of an answer. The sender gives it the call's id.
func (m Method[A]) Reply(answer A) (*Reply, error) {
	object, place := m.emptyReply()
	*place = answer
	data, err := json.Marshal(object)
	return &Reply{object: data}, err
}

// Answer reads the answer in a reply. One that is missing is the zero A.
func (m Method[A]) Answer(reply *Reply) (A, error) {
	object, place := m.emptyReply()
	err := json.Unmarshal(joinObjects(reply.object, nil), object)
	return *place, err
}

// emptyReply returns a struct of the reply's shape, and the place of the answer in it.
// An answer may be megabytes long, and this spares a pass over it for each member of the path.
func (m Method[A]) emptyReply() (object any, place *A) {
	shape := reflect.TypeFor[A]()
	for _, name := range slices.Backward(m.answerAt) {
		shape = reflect.StructOf([]reflect.StructField{{Name: "Member", Type: shape, Tag: reflect.StructTag(`json:"` + name + `,omitzero"`)}})
	}
	outer := reflect.New(shape)
	inner := outer.Elem()
	for range m.answerAt {
		inner = inner.Field(0)
	}
	return outer.Interface(), inner.Addr().Interface().(*A)
}

// joinObjects returns one JSON object with the members of both. Either may be nil.
func joinObjects(a, b []byte) []byte {
	isEmpty := func(object []byte) bool { return len(bytes.Trim(object, "{} \t\r\n")) == 0 }
	switch {
	case isEmpty(a) && isEmpty(b):
		return []byte("{}")
	case isEmpty(a):
		return b
	case isEmpty(b):
		return a
	}
	return slices.Concat(a[:len(a)-1], []byte(","), b[1:])
}
