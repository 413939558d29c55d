package checker

import (
	"slices"
	"strings"
	"testing"
	"time"
)

const held = "note held a.1"

// sound is a session of two prompts, with a message, a call that was denied and one that the policy allows.
func sound() (*Record, *Session) {
	yes, no := Answer{Decision: "allow"}, Answer{Decision: "deny", Message: "says bob"}
	s := &Session{
		ID:      "s",
		Sent:    []Prompt{{ID: "p", Text: "first"}, {ID: "q", Text: "second"}},
		Answers: map[string][]Reply{"k": {{"ann", yes, false}, {"bob", no, true}}},
		Notes: []Note{
			{What: "prompt", Text: "first"},
			{What: "print", Text: "a.0"},
			{What: "print", Text: held},
			{What: "answer", Text: held, Decision: "deny", Why: "says bob"},
			{What: "prompt", Text: "second"},
			{What: "ran", Text: Free + "b.0"},
			{What: "print", Text: "b.1"},
		},
		Events: []Event{
			{Kind: "prompt", Text: "first", Prompt: Subject{"p", "queued"}},
			{Kind: "notice", Prompt: Subject{"p", "delivered"}},
			{Kind: "message", Text: "a.0"},
			{Kind: "tool_call", Tool: Tool{held}},
			{Kind: "ask", Ask: Subject{"k", "open"}},
			{Kind: "answer", Ask: Subject{"k", "answered"}},
			{Kind: "notice", Ask: Subject{"k", "delivered"}},
			{Kind: "prompt", Text: "second", Prompt: Subject{"q", "queued"}},
			{Kind: "notice", Prompt: Subject{"q", "delivered"}},
			{Kind: "message", Text: "b.1"},
		},
		Prompts: []Prompt{{ID: "p", State: "delivered"}, {ID: "q", State: "delivered"}},
		Asks:    []Ask{{ID: "k", State: "delivered", Tool: Tool{held}, Answer: no}},
	}
	r := &Record{Sessions: []*Session{s}, Listed: []string{"s"}, Audit: []AuditRow{
		{Kind: "verdict", Action: "ask", Session: "s", Input: []byte(`{"call":{"command":"` + held + `"}}`)},
		{Kind: "answer", Action: "deny", Session: "s", Subject: "k", Device: "bob", Input: []byte(`{}`)},
	}}
	seal(r)
	return r, s
}

// seal numbers the log and chains the audit, as a hub would that had written them so.
func seal(r *Record) {
	s, before := r.Sessions[0], ""
	for i := range s.Events {
		s.Events[i].Seq = int64(i + 1)
	}
	s.Streamed = slices.Clone(s.Events)
	for i := range r.Audit {
		row := &r.Audit[i]
		row.N, row.At, row.Salt = int64(i+1), time.UnixMilli(1), "salt"
		row.InputHash = sha(row.Salt, string(row.Input))
		row.Hash = row.hash(before)
		before = row.Hash
	}
}

func TestCheck(t *testing.T) {
	var (
		r *Record
		s *Session
	)
	hole := Event{Kind: "notice", Text: "The log may have a hole here."}
	failSecond := func() { s.Prompts[1].State, s.Events[8].Prompt.State = "failed", "failed"; seal(r) }
	endAsk := func(state string) { s.Asks[0].State, s.Events[6].Ask.State = state, state; seal(r) }
	rebooted := func() {
		s.Disturbed, s.Rebooted, s.Notes = true, true, append(s.Notes, Note{What: "print", Text: "b.2"})
	}
	carryOn := func() {
		s.Events = append(s.Events, Event{Kind: "prompt", Text: carryOn, Prompt: Subject{"c", "queued"}}, Event{Kind: "notice", Prompt: Subject{"c", "delivered"}})
		s.Done = []int64{12}
		seal(r)
	}
	for name, c := range map[string]struct {
		want   string // the rule and a part of the detail
		doctor func()
	}{
		"sound":                        {"", func() {}},
		"killed before a print":        {"", func() { s.Disturbed, s.Events = true, s.Events[:9]; seal(r) }},
		"killed before a receipt":      {"", func() { s.Disturbed, s.Events, s.Notes = true, s.Events[:9], s.Notes[:5]; failSecond() }},
		"killed before an echo":        {"", func() { s.Disturbed = true; endAsk("uncertain") }},
		"a doubled session":            {"sessions: the hub's has [t]", func() { r.Listed = append(r.Listed, "t") }},
		"a hole":                       {"log: event 10 has the seq 11", func() { s.Events[9].Seq++ }},
		"a streamed event is gone":     {"log: after 2 alike", func() { s.Streamed[2].Text = "other" }},
		"the last output is lost":      {"output: the agent has [b.1]", func() { s.Events = s.Events[:9]; seal(r) }},
		"lost, though not the last":    {"output: after 0 alike", func() { s.Disturbed, s.Events = true, slices.Delete(s.Events, 2, 3); seal(r) }},
		"lost to a reboot":             {"", func() { rebooted(); s.Events = s.Events[:9]; seal(r) }},
		"lost before a reboot":         {"output: after 0 alike", func() { rebooted(); s.Events = slices.Delete(s.Events, 2, 3); seal(r) }},
		"lost to damage, and shown":    {"", func() { s.Damaged, s.Events[2] = true, hole; seal(r) }},
		"lost to damage, in silence":   {"output: after 0 alike", func() { s.Damaged, s.Events = true, slices.Delete(s.Events, 2, 3); seal(r) }},
		"doubled beside a hole":        {"output: the log has [b.1]", func() { s.Damaged, s.Events = true, append(s.Events, hole, s.Events[9]); seal(r) }},
		"doubled output":               {"output: the log has [b.1]", func() { s.Events = append(s.Events, s.Events[9]); seal(r) }},
		"reordered output":             {"output: after 0 alike", func() { s.Events[2], s.Events[3] = s.Events[3], s.Events[2]; seal(r) }},
		"a prompt is logged twice":     {"prompts: after 2 alike", func() { s.Events = append(s.Events, s.Events[0]); seal(r) }},
		"a prompt is settled twice":    {"prompts: settles it", func() { s.Events = append(s.Events, s.Events[1]); seal(r) }},
		"a prompt never came":          {"prompts: the hub has [second]", func() { s.Notes = slices.Delete(s.Notes, 4, 5) }},
		"a prompt came twice":          {"prompts: the agent has [first]", func() { s.Notes = append(s.Notes, s.Notes[0]) }},
		"reordered prompts":            {"prompts: after 0 alike", func() { s.Notes[0], s.Notes[4] = s.Notes[4], s.Notes[0] }},
		"a prompt fails in peace":      {"prompts: failed for no reason", failSecond},
		"a failed prompt ran":          {"prompts: acted on it", func() { s.Disturbed = true; failSecond() }},
		"done, as it is":               {"", func() { s.Done, s.Notes = []int64{10}, append(s.Notes, Note{What: "end"}) }},
		"done after a resume":          {"", func() { carryOn(); s.Notes = append(s.Notes, Note{What: "carried on"}) }},
		"done in mid-turn":             {"status: never finished", func() { s.Done = []int64{10} }},
		"done by a later turn":         {"status: never finished", func() { s.Done, s.Notes = []int64{7}, append(s.Notes, Note{What: "end"}) }},
		"done, though resumed in vain": {"status: never finished", carryOn},
		"done with a prompt waiting":   {"status: 1 prompts wait", func() { s.Done = []int64{8} }},
		"done with a prompt failed":    {"status: has failed", func() { s.Disturbed, s.Done, s.Notes = true, []int64{9}, s.Notes[:4]; failSecond() }},
		"asked twice":                  {"winner: asked twice", func() { s.Asks = append(s.Asks, s.Asks[0]) }},
		"two winners":                  {"winner: has the winners", func() { s.Answers["k"][0].Won = true }},
		"the loser is shown":           {"winner: shows", func() { s.Asks[0].Answer = s.Answers["k"][0].Answer }},
		"two answers are logged":       {"winner: in the log", func() { s.Events = append(s.Events, s.Events[5]); seal(r) }},
		"uncertain in peace":           {"winner: for no reason", func() { endAsk("uncertain") }},
		"withdrawn, and yet it came":   {"winner: is withdrawn, and the agent got", func() { s.Disturbed = true; endAsk("withdrawn") }},
		"an answer never came":         {"winner: the agent got []", func() { s.Notes = slices.Delete(s.Notes, 3, 4) }},
		"an answer came twice":         {"winner: is delivered, and the agent got [{", func() { s.Notes = append(s.Notes, s.Notes[3]) }},
		"another denial came":          {"winner: and the winner is", func() { s.Notes[3].Why = "says cat" }},
		"a denied call ran":            {"leave: without a yes", func() { s.Notes[5].Text = held }},
		"a call ran unasked":           {"leave: without a yes", func() { s.Notes[5].Text = "note own b.0" }},
		"a banned call ran":            {"leave: without a yes", func() { s.Notes[5].Text = Banned + "b.0" }},
		"a call ran twice":             {"leave: twice", func() { s.Notes = append(s.Notes, s.Notes[5]) }},
		"an altered row":               {"audit: breaks at row 1", func() { r.Audit[0].Action = "allow" }},
		"an altered input":             {"audit: breaks at row 2", func() { r.Audit[1].Input = []byte(`[]`) }},
		"a missing row":                {"audit: breaks at row 1", func() { r.Audit = r.Audit[1:] }},
		"a cut tail":                   {"audit: has the rows []", func() { r.Audit = r.Audit[:1] }},
		"a doubled verdict":            {"audit: has 2 verdicts", func() { r.Audit = append(r.Audit, r.Audit[0]); seal(r) }},
	} {
		r, s = sound()
		c.doctor()
		breaches := Check(r)
		rule, detail, _ := strings.Cut(c.want, ": ")
		found := slices.ContainsFunc(breaches, func(b Breach) bool { return b.Rule == Rule(rule) && strings.Contains(b.Detail, detail) })
		if c.want == "" && len(breaches) > 0 || c.want != "" && !found {
			t.Errorf("%s: got %q, want %q", name, breaches, c.want)
		}
	}
}
