package run

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/gate"
)

type jobAsk struct {
	Ref    string      `json:"ref"`
	Answer *api.Answer `json:"answer,omitempty"`
}

// Permission is a job's request to run a command, which the gate judges as it would an agent's.
type Permission struct {
	Tool    string // names the job in the audit and on a card
	Command string
	Cwd     string // by default the top of the workspace
	// Outside is as in [JobCommand].
	Outside bool
	// Ask, if set, says on a card why a person is asked, unless a rule allows the command.
	// Without it a person has said yes already, and only a rule that denies stands in the way.
	Ask string
}

// Permit returns nil if a command may run, and whether that took a card. A job raises at most one.
func (j *Job) Permit(ctx context.Context, p Permission) (asked bool, refusal *api.Failure) {
	failure := j.Do(ctx, func(w *Worker) { asked, refusal = j.judge(w, p) })
	if failure != nil || refusal != nil || !asked {
		return false, cmp.Or(failure, refusal)
	}
	var answer api.Answer
	failure = j.Until(ctx, func(*Worker) bool {
		if given := j.record.Ask.Answer; given != nil {
			answer = *given
		}
		return answer.Decision != ""
	})
	if failure != nil {
		return true, failure
	} else if answer.Decision != api.Allow {
		return true, &api.Failure{Code: api.CodeCommandDenied, Message: strings.TrimSpace("It was not allowed. " + answer.Message)}
	}
	p.Ask = "" // a yes does not beat a rule that denies it by now
	_, refusal = j.Permit(ctx, p)
	return true, refusal
}

func (j *Job) judge(w *Worker, p Permission) (asked bool, refusal *api.Failure) {
	call := w.Place.Situate(gate.Call{Tool: p.Tool, Kind: string(api.ToolShell), Command: p.Command, Cwd: cmp.Or(p.Cwd, j.Workspace)})
	call.Sandboxed = call.Sandboxed && !p.Outside
	g := w.Place.gate()
	verdict := g.Judge(call)
	if entry := string(verdict.Action) + " " + p.Command; !slices.Contains(j.record.Judged, entry) {
		j.record.Judged = append(j.record.Judged, entry)
		w.Step.Judged(call, verdict)
	}
	switch {
	case verdict.Action == gate.Deny:
		return false, &api.Failure{Code: api.CodeCommandDenied, Message: "The policy denies `" + text.Line(p.Command, 200) + "`. " + verdict.Reason}
	case p.Ask == "":
		return false, nil
	case j.record.Ask != nil:
		return true, nil
	case verdict.Action == gate.Allow:
		return false, nil
	}
	j.record.Ask = &jobAsk{Ref: "job-" + j.Result.ID}
	ask := &api.Ask{
		ID: j.record.Ask.Ref, Kind: api.AskPermission, State: api.AskOpen, Rule: verdict.Rule, Reason: p.Ask,
		Tool: &api.Tool{Name: p.Tool, Kind: api.ToolShell, Summary: text.Line(p.Command, 120), Command: p.Command},
	}
	if verdict.Action == gate.Agent {
		ask.Similar = g.Offer(call)
	} else {
		ask.Reason = verdict.Reason + " " + p.Ask
	}
	w.Step.Event(api.Event{Kind: api.EventAsk, Ask: ask})
	return true, nil
}
