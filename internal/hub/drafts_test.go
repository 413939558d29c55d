package hub

import (
	"strconv"
	"strings"
	"testing"

	"github.com/reins/reins/api"
)

func TestDrafts(t *testing.T) {
	all := drafts{}
	for i, step := range []struct {
		delta api.Delta
		want  string
	}{
		{api.Delta{Block: "a", Text: "on"}, "on"},
		{api.Delta{Block: "a", Text: "on"}, "on"},
		{api.Delta{Block: "a", Offset: 2, Text: "e"}, "one"},
		{api.Delta{Block: "a", Offset: 9, Text: "after a hole"}, "one"},
		{api.Delta{Block: "a", Offset: 3, Text: strings.Repeat("x", maxDraftBytes)}, "one"},
		{api.Delta{Block: "s", Parent: "call", Text: "a subagent's"}, "one"},
		{api.Delta{Block: "b", Text: "two"}, "two"},
		{api.Delta{Block: "a", Offset: endOfBlock}, "two"},
		{api.Delta{Block: "b", Offset: endOfBlock}, ""},
		{api.Delta{Block: "b", Text: "late"}, ""},
	} {
		all.add("s", step.delta)
		var got string
		if soFar := all.of("s"); soFar != nil {
			got = soFar[0].Text
		}
		if got != step.want {
			t.Errorf("after step %d: got %.20q, want %q", i, got, step.want)
		}
	}
	for i := range 2 * maxDrafts {
		all.add(strconv.Itoa(i), api.Delta{Block: "a", Text: "x"})
	}
	if len(all) != maxDrafts {
		t.Errorf("%d are kept", len(all))
	}
}
