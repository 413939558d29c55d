package mask

import (
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/secret"
	"github.com/reins/reins/internal/testkit"
)

const testKey = `k3jx9qzl"m2vb8rt&5yw1hn7`

func TestReports_LeavesTheDriversOwnAlone(t *testing.T) {
	secrets := secret.FromEnv([]string{"KEY=" + testKey})
	tool := &api.Tool{Command: "use " + testKey, Input: testkit.Must(json.Marshal([]string{testKey}))}
	ask := &api.Ask{Tool: tool, Similar: &api.Offer{Covers: []api.Match{{Command: tool.Command}}}}
	var out agent.Output
	out.From(testkit.Must(json.Marshal(map[string]string{"line": testKey})))
	out.Event(api.Event{Ask: ask, Images: []api.Blob{*out.Blob([]byte(testKey), "image/png")}})
	Reports(secrets, &out, new(Labels))

	ev := out.Reports[0].Event
	testkit.Same(t, "what the hub gets", []string{ev.Ask.Tool.Command, string(ev.Ask.Tool.Input), ev.Native},
		[]string{"use ‹masked KEY›", `["‹masked KEY›"]`, `{"line":"‹masked KEY›"}`})
	testkit.Same(t, "an offer that would cover nothing", ev.Ask.Similar, nil)
	testkit.Same(t, "what stays as it was", []string{ask.Tool.Command, ask.Similar.Covers[0].Command, string(out.Blobs[ev.Images[0].ID])},
		[]string{"use " + testKey, "use " + testKey, testKey})
}

func TestLabels_GiveBackOnlyWhatTheAgentOffered(t *testing.T) {
	secrets := secret.FromEnv([]string{"KEY=" + testKey, "REINS_TOKEN=only-the-host-has-this-one"})
	offered := []string{"use " + testKey, "a piece, " + testKey[:18], "‹masked REINS_TOKEN›"}
	question := api.Question{ID: "q1"}
	for _, label := range offered {
		question.Options = append(question.Options, api.Option{Label: label})
	}
	var (
		out    agent.Output
		labels Labels
		chosen []string
	)
	out.Event(api.Event{Ask: &api.Ask{Questions: []api.Question{question}}})
	Reports(secrets, &out, &labels)
	for _, option := range out.Reports[0].Event.Ask.Questions[0].Options {
		chosen = append(chosen, option.Label)
	}
	testkit.Same(t, "what is shown", chosen, []string{"use ‹masked KEY›", "a piece, ‹masked KEY›", "‹masked REINS_TOKEN›"})
	testkit.Same(t, "what the agent gets", labels.Restore(api.Answer{Answers: map[string][]string{"q1": chosen}}).Answers["q1"], offered)
}

func TestTranscript_KeepsItsLength(t *testing.T) {
	line := string(testkit.Must(json.Marshal([]string{strings.Repeat("x", 4090) + testKey})))
	file := line + "\r\n\n" + line
	masked := Transcript(secret.FromEnv([]string{"KEY=" + testKey}), strings.NewReader(file))
	got := string(testkit.Must(io.ReadAll(masked)))
	testkit.Same(t, "its length, marks and leaks", []int{len(got), strings.Count(got, secret.Mark), strings.Count(got, "k3jx")}, []int{len(file), 2, 0})
}
