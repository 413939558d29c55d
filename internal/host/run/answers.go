package run

import (
	"cmp"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/schema"
)

type answerState struct {
	Schema string `json:"schema,omitempty"`
	Fits   bool   `json:"fits,omitempty"`   // the turn's last message does
	Misfit string `json:"misfit,omitempty"` // or why not
	Due    bool   `json:"due,omitempty"`    // the turn has finished, and its answer is yet to be judged
}

// answers fails a session whose last answer does not fit its schema. Both agents are given
// the schema, but neither vouches for the outcome: Codex leaves that to the model's API.
type answers struct {
	*answerState
	step       *Step
	background *Background
	compiled   *schema.Schema
}

// closeStep waits until the agent has no more to do, since work in the background brings another turn, and with it the real answer.
func (a *answers) closeStep() {
	if a.Schema == "" {
		return
	}
	for _, report := range a.step.Reports {
		a.follow(report)
	}
	if _, winding := a.background.work(); !a.Due || winding || a.background.agentWorks() {
		return
	}
	if a.Due = false; !a.Fits {
		a.step.Report(agent.Report{Failure: agent.SchemaMismatch(cmp.Or(a.Misfit, "the agent gave none"))})
	}
}

func (a *answers) follow(report agent.Report) {
	switch ev := report.Event; {
	case report.Failure != nil || report.End != nil:
		a.Due = false
	case ev == nil:
	case ev.Kind == api.EventMessage && ev.Parent == "":
		a.Fits, a.Misfit = true, ""
		if err := a.validate(ev); err != nil {
			a.Fits, a.Misfit = false, err.Error()
		}
	case ev.Notice != nil && ev.Notice.Code == agent.NoticeCompacted: // /compact has no answer, and any later message is judged
		a.Fits = a.Fits || a.Misfit == ""
	case ev.Transition == nil || ev.Transition.From == ev.Transition.To:
	case ev.Transition.To == api.StateWorking:
		a.Fits, a.Misfit, a.Due = false, "", false
	case ev.Transition.From == api.StateWorking:
		a.Due = ev.Transition.To == api.StateIdle
	}
}

func (a *answers) validate(message *api.Event) (err error) {
	if a.compiled == nil {
		if a.compiled, err = schema.Compile([]byte(a.Schema)); err != nil {
			return err
		}
	}
	if message.Blob != nil {
		return a.compiled.Validate(a.step.Blobs[message.Blob.ID])
	}
	return a.compiled.Validate([]byte(message.Text))
}
