package link_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/wire/link"
)

func session(payload string) string {
	return `{"frame":"session","sessionId":"s","seq":1,"at":"t","payload":` + payload + `}`
}

func control(payload string) string { return `{"frame":"control","at":"t","payload":` + payload + `}` }

func frameOf(p link.Payload) link.Frame {
	return link.Frame{SessionID: "s", Seq: 1, At: "t", Payload: p}
}

func compact(t *testing.T, raw []byte) string {
	t.Helper()
	var buf bytes.Buffer
	if err := json.Compact(&buf, raw); err != nil {
		t.Fatal(err)
	}
	return buf.String()
}

// wantReason wants no error when want is empty.
func wantReason(t *testing.T, err error, want link.Reason) {
	t.Helper()
	if e, ok := errors.AsType[*link.Error](err); ok && e.Reason == want || err == nil && want == "" {
		return
	}
	t.Errorf("got error %v, want %q", err, want)
}

func withSeq(seq string) string {
	return strings.Replace(session(`{"kind":"session_cancel"}`), `"seq":1`, `"seq":`+seq, 1)
}

// roundTrips pairs a frame with how it is written again, if not the same.
var roundTrips = [][2]string{
	{withSeq("1.0"), withSeq("1")},
	{withSeq("1e3"), withSeq("1000")},
	{withSeq("9007199254740991")},
	{session("{\"kind\":\"session_prompt\",\"text\":\"<a>&\u2028\u2029😀\\\\u2028\\n\\u0000\"}")},
	{session(`{"kind":"session_prompt","text":"\ud83d"}`), session("{\"kind\":\"session_prompt\",\"text\":\"\uFFFD\"}")},
	{session(`{"kind":"session_update","body":{"z":1.0,"a":"<>","update":"new"}}`)},
	{control(`{"kind":"link_welcome","protocolVersion":-1,"capabilities":[""],"cursors":[]}`)},
	{control(`{"kind":"link_ack","cursors":[{"sessionId":"a","seq":0},{"sessionId":"b","seq":1,"":[1],"Seq":2,"a/~b":{}}],"x":null}`)},
	{control(`{"kind":"link_ping","nonce":"","__proto__":{}}`), control(`{"kind":"link_ping","nonce":""}`)},
	{`{"frame":"control","at":"t","payload":{"kind":"link_bye","cause":""},"seq":"mine"}`},
	{` { "payload" : { "nonce" : "n" , "kind" : "link_pong" } , "at" : "t" , "frame" : "control" } `, control(`{"kind":"link_pong","nonce":"n"}`)},
}

func TestRoundTrip(t *testing.T) {
	for _, tc := range roundTrips {
		want := tc[1]
		if want == "" {
			want = tc[0]
		}
		f, err := link.Decode([]byte(tc[0]))
		if err != nil {
			t.Errorf("%s: %v", tc[0], err)
		} else if got, err := link.Encode(f); string(got) != want {
			t.Errorf("got %s, %v\nwant %s", got, err, want)
		}
	}
}

func TestDecodeNamesTheFault(t *testing.T) {
	for wire, want := range map[string]string{
		`{} {}`:                     "frame-not-json",
		"\"\xff\"":                  "frame-not-json: not UTF-8",
		`null`:                      "frame-malformed: not an object",
		`[]`:                        "frame-malformed: not an object",
		withSeq("1.5"):              `"/seq" is not a safe integer`,
		withSeq(`"1"`):              `"/seq" is not a safe integer`,
		withSeq("9007199254740992"): `"/seq" is not a safe integer`,
		withSeq("1e999"):            `"/seq" is not a safe integer`,
		withSeq("null"):             `"/seq" is null`,
		strings.Replace(withSeq("1"), "sessionId", "sessionID", 1): `"/sessionId" is missing`,
		session(`null`):                                                       `"/payload" is not an object`,
		session(`{"Kind":"session_cancel"}`):                                  `"/payload" is not an object with a kind`,
		session(`{"kind":"link_ping","nonce":""}`):                            "belongs in a control frame",
		control(`{"kind":"session_cancel"}`):                                  "belongs in a session frame",
		session(`{"kind":"session_prompt","Text":""}`):                        `"/payload/text" is missing`,
		session(`{"kind":"session_prompt","text":1}`):                         `"/payload/text" is not a string`,
		session(`{"kind":"session_update","body":[]}`):                        `"/payload/body" is not an object`,
		control(`{"kind":"link_ack","cursors":null}`):                         `"/payload/cursors" is null`,
		control(`{"kind":"link_ack","cursors":{}}`):                           `"/payload/cursors" is not a list`,
		control(`{"kind":"link_ack","cursors":[null]}`):                       `"/payload/cursors/0" is null`,
		control(`{"kind":"link_ack","cursors":[{"sessionId":"a","seq":-1}]}`): `"/payload/cursors/0/seq" is -1`,
	} {
		if _, err := link.Decode([]byte(wire)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", wire, err, want)
		}
	}
}

// Each bound is met exactly and passed by one, in both directions.
func TestBounds(t *testing.T) {
	// An emoji is one rune, two UTF-16 units and four bytes.
	text := func(n int) string { return strings.Repeat("😀", n/2) + strings.Repeat("é", n%2) }
	hello := func(pending []string, c link.Config) link.Payload {
		return &link.Hello{HostID: "h", PendingRestart: pending, Configuration: c, ProtocolRange: link.Range{Min: 9, Max: 9}}
	}
	listed := func(e link.WorkspaceEntry) link.Payload {
		return &link.WorkspaceListResult{RequestID: "r", Entries: []link.WorkspaceEntry{e}}
	}
	configure := func(n int, e link.ConfigEntry) link.Payload {
		return &link.HostConfigure{RequestID: "r", Entries: slices.Repeat([]link.ConfigEntry{e}, n)}
	}
	files := func(n int, name string) link.Payload {
		return &link.RepositoryListResult{RequestID: "r", Entries: slices.Repeat([]link.RepositoryEntry{{Name: name}}, n)}
	}
	for i, tc := range []struct {
		least, most int
		with        func(n int) link.Payload
	}{
		{0, 8, func(n int) link.Payload { return hello(slices.Repeat([]string{"k"}, n), link.Config{}) }},
		{1, 64, func(n int) link.Payload { return hello([]string{text(n)}, link.Config{}) }},
		{0, 1000, func(n int) link.Payload { return hello(nil, link.Config{AgentHome: new(text(n))}) }},
		{1, 200, func(n int) link.Payload { return listed(link.WorkspaceEntry{Key: text(n), Path: "p"}) }},
		{1, 1000, func(n int) link.Payload { return listed(link.WorkspaceEntry{Key: "k", Path: text(n)}) }},
		{0, 400, func(n int) link.Payload {
			return listed(link.WorkspaceEntry{Key: "k", Path: "p", Branch: new(text(n))})
		}},
		{0, 64, func(n int) link.Payload { return listed(link.WorkspaceEntry{Key: "k", Path: "p", Head: new(text(n))}) }},
		{1, 1000, func(n int) link.Payload { return &link.WorkspaceRelease{RequestID: "r", Path: new(text(n))} }},
		{1, 25, func(n int) link.Payload {
			return &link.WorkspaceReleaseBulk{RequestID: "r", Releases: make([]link.Release, n)}
		}},
		{0, 25, func(n int) link.Payload {
			return &link.WorkspaceReleaseBulkResult{RequestID: "r", Results: make([]link.ReleaseResult, n)}
		}},
		{1, 8, func(n int) link.Payload { return configure(n, link.ConfigEntry{Key: "k"}) }},
		{1, 64, func(n int) link.Payload { return configure(1, link.ConfigEntry{Key: text(n)}) }},
		{0, 1000, func(n int) link.Payload { return configure(1, link.ConfigEntry{Key: "k", Value: new(text(n))}) }},
		{0, 500, func(n int) link.Payload { return files(n, "f") }},
		{1, 255, func(n int) link.Payload { return files(1, text(n)) }},
		{0, 1000, func(n int) link.Payload { return &link.RepositoryList{RequestID: "r", Path: text(n)} }},
		{1, 49152, func(n int) link.Payload { return &link.RepositoryRead{RequestID: "r", Path: "p", MaxBytes: n} }},
		{0, 1<<53 - 1, func(n int) link.Payload { return &link.WorkspaceList{RequestID: "r", FromIndex: int64(n)} }},
	} {
		for _, n := range []int{max(tc.least-1, 0), tc.least, tc.most, tc.most + 1} {
			t.Run(fmt.Sprint(i, "/", n), func(t *testing.T) {
				var want link.Reason
				if n < tc.least || n > tc.most {
					want = link.FrameMalformed
				}
				p := tc.with(n)
				_, err := link.Encode(frameOf(p))
				wantReason(t, err, want)

				wrap := session
				if h, ok := p.(*link.Hello); ok {
					wrap, h.Capabilities, h.Cursors = control, []string{}, []link.Cursor{}
					h.PendingRestart = append([]string{}, h.PendingRestart...)
				}
				plain, _ := json.Marshal(p)
				_, err = link.Decode([]byte(wrap(`{"kind":"` + p.Kind() + `",` + string(plain[1:]))))
				wantReason(t, err, want)
			})
		}
	}
}

func TestSizeLimit(t *testing.T) {
	room := link.MaxFrameBytes - len(session(`{"kind":"session_prompt","text":""}`))
	for over, want := range []link.Reason{"", link.FrameTooLarge} {
		text := "\u2028" + strings.Repeat("<", room-len("\u2028")+over)
		_, err := link.Encode(frameOf(&link.SessionPrompt{Text: text}))
		wantReason(t, err, want)
		_, err = link.Decode([]byte(session(`{"kind":"session_prompt","text":"` + text + `"}`)))
		wantReason(t, err, want)
	}
}

func TestEncodeRefuses(t *testing.T) {
	for name, p := range map[string]link.Payload{
		"no payload":        nil,
		"nil payload":       (*link.Ping)(nil),
		"added kind":        &batch{},
		"unknown":           &link.Unknown{Name: "link_ping"},
		"no body":           &link.SessionUpdate{},
		"null body":         &link.SessionUpdate{Body: []byte("null")},
		"two bodies":        &link.SessionUpdate{Body: []byte(`{},"x":{}`)},
		"thinking":          &link.SessionConfigure{Thinking: []byte("true")},
		"reason":            &link.BulkFailed{DeliveryID: "d", Refusal: link.Refusal{Reason: "new"}},
		"nested reason":     &link.WorkspaceReleaseBulkResult{RequestID: "r", Results: []link.ReleaseResult{{Refusal: &link.Refusal{Reason: "new"}}}},
		"reason in body":    &link.SessionUpdate{Body: []byte(`{"update":"wire_refusal","refusal":{"reason":"new"}}`)},
		"shape before size": &link.SessionConfigure{Model: new(strings.Repeat("x", 70000)), PermissionMode: new("")},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := link.Encode(frameOf(p))
			wantReason(t, err, link.FrameMalformed)
		})
	}
}

func TestEncodeSpelling(t *testing.T) {
	shadowed := frameOf(&link.Ping{Nonce: "n"})
	shadowed.Extra = map[string]json.RawMessage{"/at": {'1'}, "/payload": {'1'}, "/payload/kind": {'1'}, "/gone/x": {'1'}}
	for want, f := range map[string]link.Frame{
		control(`{"kind":"link_ack","cursors":[]}`):                         frameOf(&link.Ack{}),
		control(`{"kind":"link_ping","nonce":"n"}`):                         shadowed,
		session("{\"kind\":\"session_delta\",\"body\":{\"a\":\"\uFFFD\"}}"): frameOf(&link.SessionDelta{Body: []byte(" {\"a\": \"\xff\"}\n")}),
	} {
		if got, err := link.Encode(f); string(got) != want {
			t.Errorf("got %s, %v\nwant %s", got, err, want)
		}
	}
}

func TestReasons(t *testing.T) {
	if distinct := slices.Compact(slices.Sorted(slices.Values(link.Reasons))); len(distinct) != 71 {
		t.Errorf("got %d reasons, want 71", len(distinct))
	}
}

func TestTimestamp(t *testing.T) {
	at := time.Date(2000, 1, 1, 1, 0, 0, 100_900_000, time.FixedZone("", 3600))
	if got, want := link.Timestamp(at), "2000-01-01T00:00:00.100Z"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// Whatever decodes can be written, and then survives a round trip unchanged.
func FuzzDecode(f *testing.F) {
	for _, nested := range testkit.Nested() {
		f.Add([]byte(session(`{"kind":"session_update","body":{"a":` + nested + `}}`)))
		f.Add([]byte(session(`{"kind":"batch","events":[{"a":` + nested + `}]}`)))
	}
	for _, tc := range roundTrips {
		f.Add([]byte(tc[0]))
	}
	f.Add([]byte(session(`{"kind":"batch","events":[{"a":1}]}`)))
	for _, v := range readVectors(f) {
		if len(v.Wire) < 4096 {
			f.Add([]byte(v.Wire))
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		frame, err := dialect.Decode(data)
		if err != nil {
			if e, ok := errors.AsType[*link.Error](err); !ok || !e.Reason.Known() {
				t.Fatalf("decode: %#v", err)
			}
			return
		}
		if !json.Valid(data) {
			t.Fatal("decoded what is not JSON")
		}
		first, err := dialect.Encode(frame)
		if err != nil {
			if _, unknown := frame.Payload.(*link.Unknown); !unknown && !strings.Contains(err.Error(), "is not a reason") {
				t.Fatalf("encode: %v", err)
			}
			return
		}
		again, err := dialect.Decode(first)
		if err != nil {
			t.Fatalf("decode %s: %v", first, err)
		}
		second, _ := dialect.Encode(again)
		if diff := cmp.Diff(string(first), string(second)); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestEncode_RefusesWhatIsTooDeepForDecode(t *testing.T) {
	for depth := 9995; depth < 10_000; depth++ {
		body := json.RawMessage(`{"a":` + testkit.Arrays(depth) + `}`)
		if data, err := link.Encode(link.Frame{SessionID: "s", Seq: 1, At: "x", Payload: &link.SessionUpdate{Body: body}}); err == nil {
			_, err = link.Decode(data)
			testkit.Check(t, err)
		}
	}
}
