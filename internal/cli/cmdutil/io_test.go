package cmdutil

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/reins/reins/internal/testkit"
)

func TestPrintJSON_IndentsNothingThatNestsDeeply(t *testing.T) {
	deep := testkit.Arrays(5000)
	for given, want := range map[string]string{`{"a":[1]}`: "{\n  \"a\": [\n    1\n  ]\n}\n", deep: deep + "\n"} {
		var out bytes.Buffer
		testkit.Check(t, (&IO{Out: &out}).PrintJSON(json.RawMessage(given)))
		if out.String() != want {
			t.Errorf("got %d bytes: %.100q", out.Len(), out.String())
		}
	}
}
