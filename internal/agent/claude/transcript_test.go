package claude

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/testkit"
)

const ourPrompt = "a579b814-12a0-50bd-a84a-1aa6c59e12b7"

// entries reads words such as "user:b<a", which is the prompt b with the parent a.
func entries(words string) (all []*Entry) {
	for word := range strings.FieldsSeq(strings.NewReplacer("OURS", ourPrompt, "NEXT", "b"+ourPrompt[1:]).Replace(words)) {
		kind, rest, _ := strings.Cut(word, ":")
		id, parent, _ := strings.Cut(rest, "<")
		members := map[string]string{
			"user": `"type":"user"`, "meta": `"type":"user","isMeta":true`, "reply": `"type":"assistant"`, "compact": `"type":"system","subtype":"compact_boundary"`,
		}[kind]
		parent = map[bool]string{true: "null", false: `"` + parent + `"`}[parent == ""]
		all = append(all, testkit.Must(ReadEntry(fmt.Appendf(nil, `{%s,"uuid":%q,"parentUuid":%s,"message":{"content":%[2]q}}`, members, id, parent))))
	}
	return all
}

func TestTurns_MarksWhatIsUndone(t *testing.T) {
	const two = "user:a reply:b<a user:c<b reply:d<c "
	for words, want := range map[string]string{
		two + "user:e<d":                     "",
		two + "compact:e user:f<e":           "",
		two + "user:c<b":                     "",
		two + "user:e<b":                     "the last turn, from “c”.",
		two + "meta:e<b user:f<e":            "the last turn, from “c”.",
		two + "user:e":                       "the last 2 turns, from “a”.",
		two + "user:e<b reply:f<e user:g<b ": "the last turn, from “c”.the last turn, from “e”.",
	} {
		var (
			turns Turns
			out   agent.Output
			got   []string
		)
		for _, e := range entries(words) {
			turns.Take(e, &out)
		}
		for _, report := range out.Reports {
			_, which, _ := strings.Cut(report.Event.Text, "remembers ")
			got = append(got, which)
		}
		if strings.Join(got, "") != want {
			t.Errorf("%s: got %q, want %q", words, got, want)
		}
	}
}

func TestSplit(t *testing.T) {
	const start = "user:OURS reply:a<OURS "
	for words, want := range map[string]string{
		start + "reply:tip<a user:c<tip":                                 "",
		start + "reply:tip<a meta:b<tip user:c<b":                        "",
		start + "user:c<a reply:tip<c":                                   "", // a terminal of the session's
		start + "reply:tip<a compact:b user:c<b":                         "",
		start + "user:c<a reply:d<c reply:tip<a":                         "c",
		start + "reply:tip<a reply:b<a user:c<b":                         "c",
		start + "user:c<a reply:d<a user:NEXT<d reply:tip<NEXT user:e<c": "e",
		start + "user:c<a user:NEXT<c reply:tip<NEXT user:e<c":           "",
		start + "reply:tip<a user:c<a":                                   "c",
		"user:a reply:b<a user:OURS<b reply:tip<OURS user:c<b":           "", // a rewind
	} {
		s := Split{Tip: "tip"}
		for _, e := range entries(words) {
			s.Take(e)
		}
		if s.Prompt() != want {
			t.Errorf("%s: got %q, want %q", words, s.Prompt(), want)
		}
	}
}

func TestBacklog(t *testing.T) {
	for words, want := range map[string]string{
		"user:a reply:b":                                  "", // nothing says what the log has
		"user:OURS reply:b":                               "",
		"user:OURS reply:tip reply:b":                     "",
		"user:a reply:tip user:b user:OURS reply:c":       "",
		"user:OURS reply:b user:c reply:d":                "2 entries of 1 turns from c",
		"user:OURS user:a reply:tip reply:b user:c":       "2 entries of 1 turns from b",
		"user:a reply:tip user:OURS meta:b user:c user:d": "2 entries of 2 turns from c",
	} {
		all, b, got := entries(words), Backlog{Tip: "tip"}, ""
		for i, e := range all {
			b.Take(e, int64(i))
		}
		if b.Entries > 0 {
			got = fmt.Sprintf("%d entries of %d turns from %s", b.Entries, b.Turns, all[b.From].ID)
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", words, got, want)
		}
	}
}
