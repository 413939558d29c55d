package hub

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/testkit"
)

func says(text string) agent.Report {
	return agent.Report{Event: &api.Event{Kind: api.EventMessage, Text: text}}
}

// resultOf returns a session's answer, or the code of the refusal.
func (s sandboxStage) resultOf(session string) string {
	result, err := s.client.Result(s.ctx, session)
	if p, ok := errors.AsType[*api.Problem](err); ok {
		return p.Code
	}
	testkit.Check(s.t, err)
	return result.Text
}

func TestResult_IsOnlyEverOfTheLastTurn(t *testing.T) {
	t.Parallel()
	s := newSandboxStage(t, nil)
	session := s.running(s.client, api.NewSession{})
	long := strings.Repeat("long ", 100_000)
	testkit.Check(t, s.store.Write(func(tx *store.Tx) error { tx.PutBlob("b", []byte(long), "text/plain"); return nil }))
	type reports = []agent.Report
	working, idle := moveTo(api.StateWorking), moveTo(api.StateIdle)
	job := func(id string, kind api.JobKind) (both reports) {
		for _, state := range []api.JobState{api.JobRunning, api.JobSucceeded} {
			both = append(both, agent.Report{Event: &api.Event{Kind: api.EventJob, Job: &api.Job{ID: id, Kind: kind, State: state}}})
		}
		return both
	}
	block := func(id, text string) agent.Report {
		return agent.Report{Event: &api.Event{Kind: api.EventMessage, Block: id, Text: text}}
	}
	chatter := slices.Repeat(reports{{Event: &api.Event{Kind: api.EventMessage, Text: "a subagent's", Parent: "call"}}}, 150)
	testkit.Same(t, "before any turn", s.resultOf(session.ID), api.CodeNoResult)
	for _, step := range []struct {
		name    string
		reports reports
		want    string
	}{
		{"in a turn", reports{working, says("Let me see.")}, api.CodeSessionBusy},
		{"after it", slices.Concat(reports{{Event: &api.Event{Kind: api.EventToolCall}}, says("The answer.")}, chatter, reports{idle}), "The answer."},
		{"undone", job("1", api.JobUndo), api.CodeNoResult},
		{"undone twice and redone once", slices.Concat(job("2", api.JobUndo), job("3", api.JobRedo)), api.CodeNoResult},
		{"redone", job("4", api.JobRedo), "The answer."},
		{"a compaction", reports{working, {Event: &api.Event{Kind: api.EventNotice, Notice: &api.Notice{Code: agent.NoticeCompacted}}}, idle}, "The answer."},
		{"a reply in parts", reports{working, block("m:0", "It is "), block("m:1", "so."), block("n:0", "Bye."), idle}, "It is so.\n\nBye."},
		{"a silent turn", reports{working, idle}, ""},
		{"a cancelled one", reports{working, says("The ans"), moveTo(api.StateInterrupted)}, api.CodeNoResult},
		{"a long one", reports{working, {Event: &api.Event{Kind: api.EventMessage, Text: "long", Blob: &api.Blob{ID: "b", Size: int64(len(long))}}}, idle}, long},
		{"a failed check", reports{working, says("Mended."), idle, {Failure: &api.Failure{Code: api.CodeCheckFailed}}}, "Mended."},
		{"a failed turn", reports{working, says("Next,"), {Failure: &api.Failure{Code: agent.CodeTurnFailed}}, moveTo(api.StateErrored)}, api.CodeNoResult},
		{"one that its end cut short", reports{working, says("Then,"), {End: &agent.End{Taken: 1}}}, api.CodeNoResult},
	} {
		s.tell(session.Run, step.reports...)
		testkit.Same(t, step.name, s.resultOf(session.ID), step.want)
	}
}

func TestResult_WithASchemaIsValidatedWhateverTheHostSays(t *testing.T) {
	t.Parallel()
	s := newSandboxStage(t, nil)
	const schema = `{"type":"object","required":["n"]}`
	contains(t, refusedWith[api.Session](t, api.CodeInvalid)(s.client.CreateSession(s.ctx, api.NewSession{Schema: `{"type":"object","$ref":"#"}`})), "back to itself")
	session := s.running(s.client, api.NewSession{Schema: schema})
	s.tell(session.Run, moveTo(api.StateWorking), says(`{"m":1}`), moveTo(api.StateIdle))
	testkit.Same(t, "a misfit", s.resultOf(session.ID), api.CodeSchemaMismatch)
	s.tell(session.Run, moveTo(api.StateWorking), says(`{"n":1}`), moveTo(api.StateIdle))
	testkit.Same(t, "a fit", testkit.Must(s.client.Result(s.ctx, session.ID)).Validated, true)
	testkit.Same(t, "a fork's schema", s.launchOf(testkit.Must(s.client.Fork(s.ctx, session.ID, api.Fork{})).ID).Schema, schema)

	s.features = nil
	s.describe(nil)
	contains(t, refusedWith[api.Session](t, api.CodeUnsupported)(s.client.CreateSession(s.ctx, api.NewSession{Schema: schema})), "too old")
}
