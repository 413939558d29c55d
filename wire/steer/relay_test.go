package steer_test

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"testing"

	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/wire/steer"
)

func TestMessageVectors(t *testing.T) {
	data, err := os.ReadFile(vectorFile)
	if errors.Is(err, os.ErrNotExist) {
		t.Skip("the vectors are not in " + vectorFile)
	}
	var file struct {
		Frames []struct {
			Name, Hex string
			Payload   steer.Message
		} `json:"relay_frames"`
	}
	if err := errors.Join(err, json.Unmarshal(data, &file)); err != nil || len(file.Frames) == 0 {
		t.Fatalf("no relay frames in %s: %v", vectorFile, err)
	}
	for _, f := range file.Frames {
		const header = 13 // bytes of a binary frame, which reins does not use
		payload, _ := hex.DecodeString(f.Hex[2*header:])
		if m, err := steer.DecodeMessage(payload); err != nil || m != f.Payload {
			t.Errorf("%s: read as %+v, %v", f.Name, m, err)
		}
		if got, err := steer.EncodeMessage(f.Payload); string(got) != string(payload) {
			t.Errorf("%s: written as %s, %v; want %s", f.Name, got, err, payload)
		}
	}
}

var messages = map[string][]steer.Code{
	`{"op":"subscribe","stream":"s"}`:                           nil,
	`{"op":"credit","credit":1e3,"more":1}`:                     nil,
	`{"op":"refused","code":"x"}`:                               nil,
	`null`:                                                      {steer.BadOp},
	`{"op":null,"stream":"s","offset":0,"chunk":""}`:            {steer.BadOp},
	`{"op":"unsubscribe"}`:                                      {steer.BadOp},
	`{"Stream":"s","offset":-1,"chunk":null}`:                   {steer.BadStream, steer.BadOffset, steer.BadChunk},
	`{"op":"produce","stream":"","incarnation":1.5,"chunk":""}`: {steer.BadStream, steer.BadIncarnation},
	`{"op":"subscribe","stream":"s","from":"1","credit":null}`:  {steer.BadFrom, steer.BadCredit},
	`{"op":"credit","credit":9007199254740992}`:                 {steer.BadCredit},
	`{"op":"subscribed","stream":"s","gap":null}`:               {steer.BadGap, steer.BadNextOffset},
}

func TestDecodeMessage(t *testing.T) {
	for payload, want := range messages {
		if _, err := steer.DecodeMessage([]byte(payload)); !slices.Equal(codesOf(err), want) {
			t.Errorf("%s: got %v, want %v", payload, err, want)
		}
	}
	if _, err := steer.EncodeMessage(steer.Message{Offset: -1, Chunk: "\xff"}); len(codesOf(err)) != 3 {
		t.Errorf("writing a bad message: %v", err)
	}
}

func FuzzDecodeMessage(f *testing.F) {
	for _, nested := range testkit.Nested() {
		f.Add([]byte(`{"op":"credit","a":` + nested + `}`))
	}
	for payload := range messages {
		f.Add([]byte(payload))
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		m, err := steer.DecodeMessage(payload)
		if err != nil {
			return
		}
		written, _ := steer.EncodeMessage(m)
		if again, err := steer.DecodeMessage(written); err != nil || again != m {
			t.Fatalf("%+v came back as %+v, %v", m, again, err)
		}
	})
}
