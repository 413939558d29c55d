package jsonlimit_test

import (
	"bytes"
	"encoding/json"
	"io"
	"testing"
	"testing/iotest"

	"github.com/reins/reins/internal/base/jsonlimit"
	"github.com/reins/reins/internal/testkit"
)

func TestCheck_CountsValuesOutsideStrings(t *testing.T) {
	limit := jsonlimit.Limit{Depth: 9, Values: 3}
	for doc, past := range map[string]bool{`[1,2,3]`: false, `[1,2,3,4]`: true, `{"a":",,,\",,,"}`: false, `["\\",[],[]]`: true} {
		testkit.Same(t, doc, limit.Check([]byte(doc)) != nil, past)
	}
}

// The depth is that which encoding/json finds, however the input is split.
func FuzzDepth(f *testing.F) {
	for _, seed := range append(testkit.Nested(), `[[["]]]\"[[["]]]`, `{"a":{"b":[{"\\":[]}]}}`) {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		limit := jsonlimit.Limit{Depth: 3, Values: len(data)}
		past := limit.Check(data) != nil
		_, err := io.Copy(io.Discard, limit.Reader(iotest.OneByteReader(bytes.NewReader(data))))
		testkit.Same(t, "the reader fails", err != nil, past)
		if !json.Valid(data) {
			return
		}
		depth, deepest, tokens := 0, 0, json.NewDecoder(bytes.NewReader(data))
		tokens.UseNumber()
		for token, err := tokens.Token(); err == nil; token, err = tokens.Token() {
			switch token {
			case json.Delim('['), json.Delim('{'):
				depth++
			case json.Delim(']'), json.Delim('}'):
				depth--
			}
			deepest = max(deepest, depth)
		}
		testkit.Same(t, "past the limit", past, deepest > limit.Depth)
	})
}
