package search_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/search"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/pg"
)

type world struct {
	t testing.TB
	*store.Store
	index *search.Index
}

func newWorld(t testing.TB) world {
	db := testkit.Must(store.Open(pg.Location(t)))
	t.Cleanup(func() { testkit.Must(0, db.Close()) })
	w := world{t, db, search.New(db)}
	w.write(func(tx *store.Tx) {
		tx.AddHost(&store.Host{Host: api.Host{ID: "h"}}, "secret")
		for _, id := range []string{"a", "b"} {
			tx.AddSession(&store.Session{Session: api.Session{ID: id, Host: "h"}}, store.Instructions{})
		}
	})
	return w
}

func (w world) write(fn func(*store.Tx)) {
	testkit.Must(0, w.Write(func(tx *store.Tx) error { fn(tx); return nil }))
}

func (w world) log(session, title string, events ...api.Event) {
	w.write(func(tx *store.Tx) {
		s := testkit.Must(tx.Session(session))
		for _, ev := range events {
			s.LastSeq++
			ev.Session, ev.Seq = session, s.LastSeq
			tx.AddEvent(ev)
		}
		s.Title = title
		tx.SaveSession(s)
	})
}

// find returns the snippets of all pages, with the matches in brackets.
func (w world) find(query string) (snippets []string) {
	for before := int64(math.MaxInt64); ; {
		page := testkit.Must(w.index.Search(w.t.Context(), query, "", before, 7))
		for _, hit := range page.Items {
			var line strings.Builder
			for _, span := range hit.Snippet {
				fmt.Fprintf(&line, map[bool]string{true: "[%s]", false: "%s"}[span.Match], span.Text)
			}
			snippets = append(snippets, line.String())
		}
		if page.Next == "" {
			return snippets
		}
		before = testkit.Must(strconv.ParseInt(page.Next, 10, 64))
	}
}

func (w world) expect(query string, want ...string) {
	w.t.Helper()
	if diff := cmp.Diff(want, w.find(query)); diff != "" {
		w.t.Errorf("%q (-want +got):\n%s", query, diff)
	}
}

func said(text string) api.Event {
	return api.Event{Kind: api.EventMessage, Text: text, At: time.Now()}
}

func TestSearch_Words(t *testing.T) {
	w := newWorld(t)
	w.log("a", "", said("Fix the\n\tflaky test in main.go"), said("Cafe\u0301 STRAßE Łódź ΟΔΌΣ"), said("日本語のテストをgo言語で、パス"),
		said("\x1b[31mFAIL\x1b[0m\x00NOT near"), said("한국어를 ＦＵＬＬ"))
	w.expect("TEST fla", "Fix the [flaky] [test] in main.go")
	w.expect(`"the flaky" main.g`, "Fix [the flaky] test in [main.go]")
	w.expect("“the flaky”", "Fix [the flaky] test in main.go")
	w.expect(`"fla`, "Fix the [flaky] test in main.go")
	w.expect("café strasse lodz οδος", "[Cafe\u0301] [STRAßE] [Łódź] [ΟΔΌΣ]")
	w.expect("本語 ﾃｽﾄ go", "日[本語]の[テスト]を[go]言語で、パス")
	w.expect("ﾊﾟｽ", "日本語のテストをgo言語で、[パス]")
	w.expect("한국 full", "[한국어를] [ＦＵＬＬ]")
	w.expect("fail NOT NEAR(", "[FAIL] [NOT] [near]")
	for _, none := range []string{`"the fla"`, "“flaky the”", "laky", "fix absent", "fix OR absent", "words:fix", "語本", "バス", "ハ", "*", `""`, "\x00\xff"} {
		w.expect(none)
	}
}

func TestSearch_AnyTextFindsItself(t *testing.T) {
	w, random := newWorld(t), rand.New(rand.NewPCG(1, 2))
	pieces := []string{" ", " ", "\n", "*", "^", "(", "'", ":", "-", "\x00", "\u0301", "\u3099", "é", "ß", "½", "㍿", "ﬁ", "語", "か", "한", "😀", "AND", "x", strings.Repeat("long", 30)}
	for i := range 200 {
		var start strings.Builder
		for range random.IntN(20) {
			start.WriteString(pieces[random.IntN(len(pieces))])
		}
		text := start.String() + " n" + strconv.Itoa(i) + "n"
		w.log("a", "", said(text))
		for _, query := range []string{text, `"` + text + `"`} {
			if got := w.find(query); len(got) != 1 || !utf8.ValidString(got[0]) || !strings.Contains(got[0], "[") {
				t.Fatalf("%q found %q", query, got)
			}
		}
	}
}

func TestSearch_FollowsTheStore(t *testing.T) {
	w := newWorld(t)
	var (
		logs [2][]api.Event
		want []string
	)
	for i := range 500 {
		ev := said("tick " + strconv.Itoa(i))
		ev.At = time.UnixMilli(int64(1e12 + i/250 + i/50*10))
		logs[i/50%2], want = append(logs[i/50%2], ev), append([]string{"[tick] " + strconv.Itoa(i)}, want...)
	}
	w.log("a", "old name", logs[0]...)
	w.log("b", "", logs[1]...)
	w.expect("tick", want...)
	w.expect("name", "old [name]")
	w.log("a", "new name")
	w.expect("name", "new [name]")

	w.write(func(tx *store.Tx) { tx.RemoveSession("a") })
	if left := testkit.Must(w.Search([]store.Phrase{{Words: []string{"tick"}}}, "", math.MaxInt64, 1000)); len(left) != 250 {
		t.Errorf("%d entries are left, want b's 250", len(left))
	}
	w.log("b", "takes the id of the other's title")
	w.expect("name")
}

func TestSearch_ReadsTheStartOfBlobs(t *testing.T) {
	w := newWorld(t)
	body := strings.Repeat("\n", 100<<10) + "early" + strings.Repeat("\n", 500<<10) + "late"
	blob := func(data string) *api.Blob {
		return new(testkit.Must(w.AddBlob(strings.NewReader(data), "text/plain", func(*store.Tx, api.Blob) error { return nil })))
	}
	w.log("a", "",
		api.Event{Kind: api.EventToolCall, Tool: &api.Tool{Name: "Write", InputBlob: blob(`{"content": ` + string(testkit.Must(json.Marshal(body))) + "}")}},
		api.Event{Kind: api.EventToolResult, Blob: blob(body)},
		api.Event{Kind: api.EventToolResult, Text: "preview", Blob: &api.Blob{ID: "never uploaded", Size: 1}},
	)
	w.expect("early", "[early]", "… [early]")
	w.expect("preview", "[preview]")
	w.expect("late")
	w.expect("content")
}

func TestSearch_AsksAnswersAndNames(t *testing.T) {
	w := newWorld(t)
	questions := []api.Question{{ID: "q1", Prompt: "Which database?", Options: []api.Option{{Label: "Postgres", Description: "a server"}}}}
	answered := func(answer api.Answer) api.Event {
		return api.Event{Kind: api.EventAnswer, Text: "cut short", Ask: &api.Ask{Questions: questions, Answer: &answer}}
	}
	w.log("a", "",
		api.Event{Kind: api.EventPrompt, Text: "read", Prompt: &api.Prompt{Attachments: []api.Attachment{{Name: "quarterly.pdf"}}}},
		api.Event{Kind: api.EventAsk, Ask: &api.Ask{Questions: questions}},
		api.Event{Kind: api.EventAsk, Ask: &api.Ask{Plan: "migrate first"}},
		answered(api.Answer{Answers: map[string][]string{"q1": {"cockroach"}}}),
		answered(api.Answer{Decision: api.Deny, Message: "not on Friday"}),
		api.Event{Kind: api.EventToolCall, Tool: &api.Tool{Name: "execute", Command: "make deploy"}},
	)
	w.expect("quarterly", "read [quarterly].pdf")
	w.expect("database server", "Which [database]? Postgres a [server]")
	w.expect("migrate", "[migrate] first")
	w.expect("cockroach", "[cockroach]")
	w.expect("friday", "not on [Friday]")
	w.expect("deploy", "execute make [deploy]")
}

func BenchmarkIndex(b *testing.B) {
	w := newWorld(b)
	var events []api.Event
	for i := range 1000 {
		events = append(events, said(fmt.Sprintf("message %d says that the test in file%d.go fails for some reason or other", i, i%50)))
	}
	for b.Loop() {
		w.log("a", "", events...)
		w.find("absent")
	}
}
