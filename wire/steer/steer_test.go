package steer_test

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/wire/steer"
)

const vectorFile = "../../../shared/vectors/steer.json"

type vector struct {
	Name, Chunk string
	Structured  bool
	Frame       steer.Frame
	RoundTrips  bool `json:"round_trips"`
	Codes       []steer.Code
}

func readVectors(tb testing.TB) []vector {
	tb.Helper()
	data, err := os.ReadFile(vectorFile)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	var file struct{ Valid, Legacy, Malformed []vector }
	if err = errors.Join(err, json.Unmarshal(data, &file)); err != nil {
		tb.Fatal(err)
	}
	if len(file.Valid) == 0 || len(file.Legacy) == 0 || len(file.Malformed) == 0 {
		tb.Fatal("a group of cases is missing from " + vectorFile)
	}
	return slices.Concat(file.Valid, file.Legacy, file.Malformed)
}

func codesOf(err error) []steer.Code {
	if refusal, ok := errors.AsType[*steer.Error](err); ok {
		return refusal.Codes
	}
	return nil
}

func TestVectors(t *testing.T) {
	vectors := readVectors(t)
	if vectors == nil {
		t.Skip("the vectors are not in " + vectorFile)
	}
	for _, v := range vectors {
		t.Run(v.Name, func(t *testing.T) {
			frame, structured, err := steer.Decode([]byte(v.Chunk))
			if !slices.Equal(codesOf(err), v.Codes) {
				t.Fatalf("got %v, want the codes %v", err, v.Codes)
			}
			if diff := cmp.Diff(v.Frame, frame); diff != "" || err == nil && structured != v.Structured {
				t.Errorf("structured is %v; frame (-want +got):\n%s", structured, diff)
			}
			if chunk, err := steer.Encode(v.Frame); v.RoundTrips && string(chunk) != v.Chunk {
				t.Errorf("encoded as %q, %v; want %q", chunk, err, v.Chunk)
			}
		})
	}
}

func roundTrip(t *testing.T, frame steer.Frame) {
	t.Helper()
	chunk, err := steer.Encode(frame)
	if err != nil {
		t.Fatalf("encode %+v: %v", frame, err)
	}
	for _, ending := range []string{"", "\n", "\r\n"} {
		got, structured, err := steer.Decode(append(chunk, ending...))
		if err != nil || !structured || !cmp.Equal(frame, got) {
			t.Fatalf("%q came back as %+v, %v, %v", chunk, got, structured, err)
		}
	}
}

func TestRoundTrip(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 1))
	pieces := []string{`"`, `\`, `\u0041`, "\u2028", "\ufeff", "\ufffd", "😀", "é", `{"nanoControlFrame":1,"kind":"cancel"}`}
	text := func() (s string) {
		for range r.IntN(12) {
			s += []string{pieces[r.IntN(len(pieces))], string(rune(r.IntN(0x80)))}[r.IntN(2)]
		}
		return s
	}
	roundTrip(t, steer.Frame{Kind: steer.Cancel})
	for range 500 {
		roundTrip(t, steer.Frame{Kind: steer.Prompt, Text: text()})
		roundTrip(t, steer.Frame{Kind: steer.Cancel, Reason: new(text())})
		roundTrip(t, steer.Frame{Kind: steer.Permission, RequestID: text() + " ", Outcome: []steer.Outcome{steer.Granted, steer.Denied}[r.IntN(2)]})
	}
}

func TestEncodeRefuses(t *testing.T) {
	for _, c := range []struct {
		frame steer.Frame
		want  []steer.Code
	}{
		{steer.Frame{}, []steer.Code{steer.BadKind}},
		{steer.Frame{Kind: steer.Prompt, Text: "\xff"}, []steer.Code{steer.BadPromptText}},
		{steer.Frame{Kind: steer.Cancel, Reason: new("\xff")}, []steer.Code{steer.BadCancelReason}},
		{steer.Frame{Kind: steer.Permission}, []steer.Code{steer.BadPermissionRequestID, steer.BadPermissionOutcome}},
	} {
		if chunk, err := steer.Encode(c.frame); chunk != nil || !slices.Equal(codesOf(err), c.want) {
			t.Errorf("%+v: got %q, %v; want %v", c.frame, chunk, err, c.want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, nested := range testkit.Nested() {
		f.Add([]byte(`{"nanoControlFrame":1,"kind":"prompt","text":"x","a":` + nested + `}`))
	}
	f.Add([]byte(`{"nanoControlFrame":1,"kind":"prompt","text":"\ud800"}`))
	for _, v := range readVectors(f) {
		f.Add([]byte(v.Chunk))
	}
	f.Fuzz(func(t *testing.T, chunk []byte) {
		frame, structured, err := steer.Decode(chunk)
		switch {
		case err != nil:
			if len(codesOf(err)) == 0 || frame != (steer.Frame{}) {
				t.Fatalf("an error with no code, or with a frame: %+v, %v", frame, err)
			}
		case structured:
			roundTrip(t, frame)
		case frame != (steer.Frame{Kind: steer.Prompt, Text: string(chunk)}):
			t.Fatalf("bare text came back as %+v", frame)
		}
	})
}
