package transcript

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	wire "github.com/reins/reins/wire/link"

	"github.com/reins/reins/internal/testkit"
)

func put(t *testing.T, h Home, name, content string, second int) {
	t.Helper()
	path := filepath.Join(h.root(), name)
	testkit.Check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	testkit.Check(t, os.WriteFile(path, []byte(content), 0o600))
	testkit.Check(t, os.Chtimes(path, time.Time{}, time.Unix(int64(second), 999_999)))
}

func TestListing(t *testing.T) {
	h := Home(t.TempDir())
	if page, err := h.List(0); err != nil || page.TotalCount != 0 || page.NextIndex != nil {
		t.Fatalf("a missing folder lists %+v, %v", page, err)
	}
	put(t, h, "p/old.jsonl", "not json\n{\"cwd\":\"\",\"in\":{\"cwd\":\"/no\"}}\n{\"cwd\":\"/first\"}\n{\"cwd\":\"/second\"}\n", 1)
	put(t, h, "q/new.jsonl", `{"content":"`+strings.Repeat("x", HeadBytes)+"\"}\n{\"cwd\":\"/late\"}\n", 2)
	for _, other := range []string{"p/old/subagents/agent-1.jsonl", "top.jsonl", "p/notes.txt", "p/a b.jsonl", "p/..jsonl"} {
		put(t, h, other, "{}", 3)
	}
	page, err := h.List(0)
	testkit.Check(t, err)
	if e := page.Entries; len(e) != 2 || e[0].SessionID != "new" || e[0].Cwd != nil || e[0].MtimeMs != 2000 || e[1].ProjectSlug != "p" || *e[1].Cwd != "/first" {
		t.Fatalf("got %+v", e)
	}
}

func TestEveryPageFitsAFrame(t *testing.T) {
	for cwd, first := range map[string]int{"/short": 100, "/" + strings.Repeat("é", 2000): 14} {
		h := Home(t.TempDir())
		for i := range 130 {
			put(t, h, fmt.Sprintf("p/s%d.jsonl", i), `{"cwd":"`+cwd+`"}`, i/2)
		}
		var ids []string
		for next := new(int64(0)); next != nil; {
			page, err := h.List(*next)
			testkit.Check(t, err)
			page.RequestID = "r"
			_, err = wire.Encode(wire.Frame{SessionID: "k", Seq: 1, At: "now", Payload: page})
			testkit.Check(t, err)
			if *next == 0 && len(page.Entries) != first {
				t.Errorf("the first page has %d entries, not %d", len(page.Entries), first)
			}
			for _, e := range page.Entries {
				ids = append(ids, e.SessionID)
			}
			next = page.NextIndex
		}
		if slices.Sort(ids); len(ids) != 130 || len(slices.Compact(ids)) != 130 {
			t.Errorf("the pages hold %v", ids)
		}
	}
}

func TestTail(t *testing.T) {
	h := Home(t.TempDir())
	head := `{"type":"user","message":{"content":"  fix\n the   bug"}}` + "\n"
	rest := `{"type":"assistant","message":{"content":[{"type":"text","text":"user"}]}}
{"type":"user","message":{"content":[{"type":"tool_result","content":"result"},{"type":"text","text":" "}]}}
`
	last := strings.Repeat("x", MaxLineBytes+1) + "\n" + `{"type":"user","message":{"content":[{"type":"text","text":"two"},{"type":"text","text":"blocks"}]}}`
	put(t, h, "p/s.jsonl", head+rest, 1)
	put(t, h, "p/long.jsonl", last, 1)
	for _, c := range []struct {
		id     string
		from   int
		needle string
		found  bool
	}{
		{"s", 0, "", true},
		{"s", 0, "fix the bug", true},
		{"s", 0, "result", false},
		{"s", 1, "", false},
		{"s", len(head), "", false},
		{"s", len(head + rest), "", false},
		{"s", len(head+rest) + 1, "bug", true},
		{"long", 0, "two blocks", true},
	} {
		got, err := h.Tail(t.Context(), "p", c.id, int64(c.from), c.needle)
		if err != nil || got.Found != c.found || got.Absent || c.id == "s" && got.NewOffset != int64(len(head+rest)) {
			t.Errorf("%+v gives %+v, %v", c, got, err)
		}
	}
	if got, err := h.Tail(t.Context(), "p", "gone", 5, ""); err != nil || *got != (wire.TranscriptTailResult{Absent: true}) {
		t.Errorf("a missing file gives %+v, %v", got, err)
	}
}

func TestNothingOutsideIsOpened(t *testing.T) {
	h := Home(t.TempDir())
	put(t, h, "../secret.jsonl", "{}", 1)
	put(t, h, "p/s.jsonl", "{}", 1)
	testkit.Check(t, os.Symlink(filepath.Join(string(h), "secret.jsonl"), filepath.Join(h.root(), "p", "link.jsonl")))
	testkit.Check(t, os.Symlink("..", filepath.Join(h.root(), "up")))
	for _, c := range [][2]string{{"..", "secret"}, {"p", "../../secret"}, {".", "s"}, {"p", ""}, {"p", "s\n"}, {"p", "link"}, {"up", "secret"}} {
		if _, _, err := h.Open(c[0], c[1]); !errors.Is(err, ErrEscape) {
			t.Errorf("%q gives %v", c, err)
		}
	}
	if page, err := h.List(0); err != nil || page.TotalCount != 1 {
		t.Errorf("got %+v, %v", page, err)
	}
}
