package ui

import (
	"reflect"
	"strings"
	"testing"

	"github.com/reins/reins/api"
)

func TestSplitDiff(t *testing.T) {
	for diff, want := range map[string][]fileDiff{
		"@@ -1 +1 @@\n-a\n+b\n@@ -9 +9 @@\n-c\n+d\n": {{"", []string{"-a", "+b", hunkGap, "-c", "+d"}}},
		"--- /dev/null\n+++ a\n@@ -0,0 +1 @@\n+x\n--- b\n+++ c\n--- d\n+++ /dev/null\n@@ -1 +0,0 @@\n-y\n": {
			{"a (new)", []string{"+x"}}, {"b → c", nil}, {"d (deleted)", []string{"-y"}},
		},
		// The file had "-- harmless", and gets "++ harmless".
		"--- a\n+++ a\n@@ -1,2 +1,2 @@\n same\n--- harmless\n+++ harmless\n@@ -9 +9 @@\n-c\n+d\n": {
			{"a", []string{" same", "--- harmless", "+++ harmless", hunkGap, "-c", "+d"}},
		},
	} {
		if got := splitDiff(diff); !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %q, want %q", diff, got, want)
		}
	}
}

func TestDiff_ALongFileHidesNoOther(t *testing.T) {
	tool := api.Tool{
		ID: "1", Name: "patch", Kind: api.ToolEdit, Path: "long.txt",
		Diff: "--- long.txt\n+++ long.txt\n@@ -0,0 +1,99 @@\n" + strings.Repeat("+x\n", 99) + "--- short.txt\n+++ short.txt\n@@ -1 +1 @@\n-old\n+new\n",
	}
	transcript := NewTranscript(&Style{})
	transcript.Event(api.Event{Kind: api.EventToolCall, Tool: &tool})
	for where, rows := range map[string][]string{
		"transcript": transcript.Event(api.Event{Kind: api.EventToolResult, Tool: &tool}),
		"card":       Style{}.Ask(api.Ask{Tool: &tool}),
	} {
		shown := strings.Join(rows, "\n")
		if strings.Count(shown, "long.txt") != 1 || strings.Count(shown, "short.txt") != 1 || !strings.Contains(shown, "+new") {
			t.Errorf("the %s:\n%s", where, shown)
		}
	}
}
