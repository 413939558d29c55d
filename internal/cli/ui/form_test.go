package ui

import (
	"encoding/json"
	"testing"

	"github.com/reins/reins/api"
)

func question(id string, kind api.QuestionKind, labels ...string) api.Question {
	q := api.Question{ID: id, Kind: kind, AllowText: kind != api.QuestionConfirm}
	for _, label := range labels {
		q.Options = append(q.Options, api.Option{Label: label})
	}
	return q
}

func TestForm(t *testing.T) {
	const up, down, esc = "\x1b[A", "\x1b[B", "\x1b\x1b[Z" // the Esc key, ended by one that means nothing
	asking := func(qs ...api.Question) api.Ask { return api.Ask{Kind: api.AskQuestion, Questions: qs} }
	permission, plan := api.Ask{Kind: api.AskPermission}, api.Ask{Kind: api.AskPlan}
	offered := api.Ask{Kind: api.AskPermission, Similar: &api.Offer{Repo: "/r"}}
	colour, langs := question("q1", api.QuestionSingle, "Red", "Blue"), question("q2", api.QuestionMulti, "Go", "C", "Zig")
	async := api.Ask{Kind: api.AskQuestion, Async: true, Questions: []api.Question{colour}}
	for _, tc := range []struct {
		ask        api.Ask
		keys, want string
	}{
		{permission, "y\r", `{"decision":"allow"}`},
		{permission, down + "\r", `{"decision":"allow"}`},
		{permission, "NO\r", `{"decision":"deny"}`},
		{permission, "w\ruse makx\x7fe\r", `{"decision":"deny","message":"use make"}`},
		{permission, "\r\r \r\x04\r", "null"},
		{permission, "y", "null"},
		{permission, "okay\ryes please\r", "null"},
		{permission, down + "and then\r\r", "null"},
		{permission, pasteStart + "y\r" + pasteEnd, "null"},
		{permission, "s\rt\r", "null"},
		{offered, "r\r", `{"decision":"allow","similar":"repo"}`},
		{offered, down + "\r", `{"decision":"allow"}`},
		{plan, "a\r", `{"decision":"allow","mode":"acceptEdits"}`},
		{plan, "n\r\r", `{"decision":"deny"}`},
		{plan, "n\r" + esc + "y\r", `{"decision":"allow","mode":"default"}`},
		{async, "\r\r", "null"},
		{async, "2\r\r", `{"delivery":"steer","answers":{"q1":["Blue"]}}`},
		{async, "2\r" + esc + "1\rq\r", `{"delivery":"queue","answers":{"q1":["Red"]}}`},
		{async, up + "\r", `{"decision":"deny"}`},
		{asking(colour), "\r", "null"},
		{asking(colour), "2\r", `{"answers":{"q1":["Blue"]}}`},
		{asking(colour), "grün\r", `{"answers":{"q1":["grün"]}}`},
		{asking(colour), up + "\r", `{"decision":"deny"}`},
		{asking(langs), "3, 1\r", `{"answers":{"q2":["Go","Zig"]}}`},
		{asking(langs), down + " " + down + " " + down + "Ada 95\r", `{"answers":{"q2":["Go","C","Ada 95"]}}`},
		{asking(question("q1", api.QuestionSingle, "2", "4")), "2\r", `{"answers":{"q1":["2"]}}`},
		{asking(question("q1", api.QuestionConfirm, "Yes", "No")), "maybe\r", "null"},
		{
			asking(colour, langs, question("q3", api.QuestionText)), "1\r" + esc + "blue\r2\r1\r",
			`{"answers":{"q1":["Blue"],"q2":["C"],"q3":["1"]}}`,
		},
	} {
		form := NewForm(tc.ask)
		var answer *api.Answer
		for rest := []byte(tc.keys); len(rest) > 0 && answer == nil; {
			key, n := parseKey(rest, true)
			answer, rest = form.Press(key), rest[n:]
			if rows := form.View(Style{Width: 80}, 5); len(rows) > 5 {
				t.Errorf("%q: too high: %q", tc.keys, rows)
			}
		}
		if got, _ := json.Marshal(answer); string(got) != tc.want {
			t.Errorf("%s, keys %q: got %s, want %s", tc.ask.Kind, tc.keys, got, tc.want)
		}
	}
}

func TestParseKey_WaitsForTheRest(t *testing.T) {
	for _, start := range []string{"\x1b", "\x1b[", "\x1b[1;", "\xe6\x97", pasteStart + "y\r"} {
		if key, n := parseKey([]byte(start), false); n != 0 {
			t.Errorf("%q gave %v", start, key)
		}
	}
}
