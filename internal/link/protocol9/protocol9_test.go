package protocol9

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/testkit"
	wire "github.com/reins/reins/wire/link"
)

func roundTrip(t *testing.T, payload wire.Payload) wire.Payload {
	t.Helper()
	data, err := Encode(strings.Repeat("k", MaxKeyBytes), 1, payload)
	if err != nil {
		t.Fatal(err)
	}
	frame, err := wire.Decode(data)
	if err != nil {
		t.Fatal(err)
	}
	return frame.Payload
}

func TestEncode_CutsAnyMessageToFit(t *testing.T) {
	var members []string
	for i := range 6000 {
		members = append(members, fmt.Sprintf(`"member%d":1`, i))
	}
	for name, bulk := range map[string]string{
		"a text":        `"` + strings.Repeat("é", 1<<17) + `"`,
		"escapes":       `"` + strings.Repeat(`\u0001`, 30_000) + `"`,
		"many texts":    `[` + strings.Repeat(`"`+strings.Repeat("x", 3000)+`",`, 100) + `""]`,
		"a long list":   `[` + strings.Repeat(`12345678901234567890,`, 10_000) + `0]`,
		"many members":  `{` + strings.Join(members, ",") + `}`,
		"a huge number": strings.Repeat("9", 70_000),
	} {
		t.Run(name, func(t *testing.T) {
			line := `{"type":"assistant","bulk":` + bulk + `}`
			var body struct {
				Message struct {
					Type string
					Cut  struct{ Bytes int } `json:"reins_cut"`
				}
			}
			update, _ := roundTrip(t, &wire.SessionUpdate{Body: Body{Message: []byte(line)}.raw()}).(*wire.SessionUpdate)
			if err := json.Unmarshal(update.Body, &body); err != nil || body.Message.Type != "assistant" || body.Message.Cut.Bytes != len(line) {
				t.Errorf("got %+v, %v; want the type, and a mark of %d bytes", body, err, len(line))
			}
		})
	}
}

func TestEncode_LeavesTheRestOfAPageForTheNext(t *testing.T) {
	page := &wire.TranscriptListResult{RequestID: "r", TotalCount: 200} // the second, and last
	for i := range 100 {
		page.Entries = append(page.Entries, wire.TranscriptEntry{ProjectSlug: "p", SessionID: fmt.Sprint(100 + i), Cwd: new(strings.Repeat("x", 2000))})
	}
	got, _ := roundTrip(t, page).(*wire.TranscriptListResult)
	if n := len(got.Entries); n == 0 || n == 100 || Value(got.NextIndex) != int64(100+n) {
		t.Errorf("%d entries, and the next page starts at %d", n, Value(got.NextIndex))
	}
}

// The hub may send the next prompt at a Stop, so the last turn's result can come in the middle of the next.
func TestFollower_EndsEachTurnOnce(t *testing.T) {
	for name, c := range map[string]struct{ told, want string }{
		"a late result": {
			"spawning/create_requested PROMPT spawning/prompt_submitted working/UserPromptSubmit ready/system/init idle/Stop " +
				"PROMPT working/prompt_submitted idle/result working/UserPromptSubmit idle/Stop idle/result", "ready working idle working idle",
		},
		"results alone": {"spawning/create_requested PROMPT ready/system/init idle/result PROMPT working/prompt_submitted errored/result", "ready working idle working errored"},
		"an interrupt":  {"spawning/create_requested PROMPT working/UserPromptSubmit interrupted/interrupt_requested working/PostToolUseFailure errored/result", "ready working interrupted"},
		"backgrounding": {"spawning/create_requested PROMPT working/UserPromptSubmit idle/system/task_updated", "ready working"},
		"while in the background": {
			"spawning/create_requested PROMPT working/UserPromptSubmit idle/system/task_updated idle/CwdChanged idle/system/task_notification idle/system/compact_boundary", "ready working",
		},
		"an entry closes late": {"spawning/create_requested PROMPT working/UserPromptSubmit idle/Stop idle/result working/SubagentStop working/CwdChanged working/PostToolBatch", "ready working idle"},
		"no word of the start": {"spawning/create_requested PROMPT spawning/prompt_submitted errored/result", "ready working errored"},
		"with no prompt":       {"spawning/create_requested ready/system/init", "ready"},
	} {
		var (
			f   Follower
			out agent.Output
			got []string
		)
		for word := range strings.FieldsSeq(c.told) {
			to, event, _ := strings.Cut(word, "/")
			if word == "PROMPT" {
				f.Prompt = "p"
			} else if _, err := f.Take([]json.RawMessage{Body{Update: UpdateTransition, Transition: &Transition{To: api.State(to), Cause: Cause{Event: event}}}.raw()}, &out); err != nil {
				t.Fatal(err)
			}
		}
		for _, r := range out.Reports {
			if r.Event != nil && (got == nil || got[len(got)-1] != string(r.Event.Transition.To)) {
				got = append(got, string(r.Event.Transition.To))
			}
		}
		if diff := cmp.Diff(strings.Fields(c.want), got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestEncode_CutsAMessageThatNestsTooDeeply(t *testing.T) {
	for _, depth := range []int{2000, 9997} {
		body := `{"update":"agent_message","message":{"type":"assistant","a":` + testkit.Arrays(depth) + `}}`
		got := string(roundTrip(t, &wire.SessionUpdate{Body: []byte(body)}).(*wire.SessionUpdate).Body)
		if strings.Count(got, "[") > 100 || !strings.Contains(got, "reins_cut") || !strings.Contains(got, `"assistant"`) {
			t.Errorf("at %d: got %.300s", depth, got)
		}
	}
}

func TestThinkingOf_TakesAnyWholeNumber(t *testing.T) {
	for budget, want := range map[string]bool{"2048": true, "2048.0": true, "2.048e3": true, "2048.5": false, "-1": false, "1e30": false} {
		_, tokens, ok := ThinkingOf([]byte(`{"type":"enabled","budgetTokens":` + budget + `}`))
		if ok != want || ok && tokens != 2048 {
			t.Errorf("a budget of %s gives %d, %t", budget, tokens, ok)
		}
	}
}
