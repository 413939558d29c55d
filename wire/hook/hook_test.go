package hook_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/wire/hook"
)

func secret(string) string { return "T" }

var lines = map[string]error{
	`{"token":"T","event":{"hook_event_name":"Stop"},"handoff":true}`: nil,
	`{"token":"T","op":"shutdown"}` + "\r\n":                          nil,
	`{"token":"T","op":5,"event":[1],"handoff":"true"}`:               nil,
	`{"token":"t"}`:   hook.ErrToken,
	`{"Token":"T"}`:   hook.ErrToken,
	`{"token":["T"]}`: hook.ErrToken,
	`{}`:              hook.ErrToken,
	`["T"]`:           hook.ErrMalformed,
	`null`:            hook.ErrMalformed,
	`{"token":"T"`:    hook.ErrMalformed,
	``:                hook.ErrMalformed,
}

func TestDecode(t *testing.T) {
	for line, want := range lines {
		if r, err := hook.Decode([]byte(line), secret); !errors.Is(err, want) || err != nil && r.Event != nil {
			t.Errorf("%s gave %+v, %v; want %v", line, r, err, want)
		}
	}
	if r, _ := hook.Decode([]byte(`{"token":"T","op":5,"event":[1],"handoff":"true"}`), secret); r.Op != "" || r.Handoff || string(r.Event) != "{}" {
		t.Errorf("members of wrong types gave %+v", r)
	}
	if _, err := hook.Decode([]byte(`{"token":""}`), func(string) string { return "" }); !errors.Is(err, hook.ErrToken) {
		t.Errorf("with no token to expect: %v", err)
	}
}

func TestTheLimit(t *testing.T) {
	const frame = len(`{"token":"T","event":{"a":""}}`)
	for over, want := range []error{nil, hook.ErrTooLarge} {
		event := `{"a":"` + strings.Repeat("<", hook.MaxRequestBytes-frame+over) + `"}`
		_, encoding := hook.Encode(hook.Request{Token: "T", Event: []byte(event)})
		_, decoding := hook.Decode([]byte(`{"token":"T","event":`+event+"}\n"), secret)
		if !errors.Is(encoding, want) || !errors.Is(decoding, want) {
			t.Errorf("%d bytes over the limit: %v and %v", over, encoding, decoding)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, nested := range testkit.Nested() {
		f.Add(`{"token":"T","event":{"a":` + nested + `}}`)
	}
	for line := range lines {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		r, err := hook.Decode([]byte(line), secret)
		if err != nil {
			return
		}
		again, err := hook.Encode(r)
		if r.Token != "T" || err != nil || strings.Count(string(again), "\n") != 1 {
			t.Fatalf("%+v was let in, and encodes as %q, %v", r, again, err)
		}
		if back, err := hook.Decode(again, secret); err != nil || back.Op != r.Op || back.Handoff != r.Handoff {
			t.Fatalf("%+v came back as %+v, %v", r, back, err)
		}
	})
}
