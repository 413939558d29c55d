package run

import (
	"fmt"
	"slices"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/host/launch"
)

// clockStep is how often the time at work is stored.
const clockStep = 30 * time.Second

type timeLimitState struct {
	Limit  time.Duration `json:"limit,omitempty"`
	Worked time.Duration `json:"worked,omitempty"` // by all of the session's runs, until Since
	Since  time.Time     `json:"since,omitzero"`   // zero while it is not at work
}

// timeLimit ends a run whose session has been at work for too long. An ask would not do, as with a
// budget: only the end of the run stops a command that hangs, work in the background, and a check.
type timeLimit struct {
	*timeLimitState
	keeper     launch.Keeper
	cp         *Checkpoint
	step       *Step
	agent      *Agent
	background *Background
}

func (t *timeLimit) atWork() bool {
	goesOn, winding := t.background.work()
	ownJob := slices.ContainsFunc(t.cp.Jobs, func(j *jobRecord) bool { return j.By == "" })
	return !t.cp.IsEnding() && (ownJob || t.agent.ready() && (t.agent.Busy() || goesOn || winding))
}

// closeStep moves the clock, and tells the hub whenever it stops, for the session's next run.
func (t *timeLimit) closeStep() {
	if t.Limit == 0 {
		return
	}
	now, atWork := t.step.Now, t.atWork()
	if t.Since.IsZero() {
		if atWork {
			t.Since = now
			t.step.Sync()
		}
		return
	}
	if atWork && now.Before(t.due()) {
		return
	}
	gap := max(now.Sub(t.Since), 0)
	if gap > 2*clockStep && !t.keeper.Alive() { // the machine was off. If only its host was down, the agent has worked on
		gap = clockStep
	}
	t.Worked, t.Since = t.Worked+gap, now
	t.step.Sync()
	if atWork && t.Worked >= t.Limit && !t.personsJobRuns() {
		t.cp.End(&api.Failure{
			Code:    api.CodeTimeLimitReached,
			Message: fmt.Sprintf("The session has reached its time limit of %s. Resume it to give it as long again.", t.Limit),
		})
		atWork = false
	}
	if !atWork {
		t.Since = time.Time{}
		at := len(t.step.Reports)
		if at > 0 && t.step.Reports[at-1].End != nil { // which must stay the last
			at--
		}
		t.step.Reports = slices.Insert(t.step.Reports, at, agent.Report{WorkedMS: max(t.Worked.Milliseconds(), 1)})
	}
}

// personsJobRuns reports whether the end of the run would cut an undo or a landing short.
func (t *timeLimit) personsJobRuns() bool {
	return slices.ContainsFunc(t.cp.Jobs, func(j *jobRecord) bool { return j.By != "" && j.Started })
}

func (t *timeLimit) due() time.Time {
	if t.Since.IsZero() {
		return time.Time{}
	}
	return t.Since.Add(min(max(t.Limit-t.Worked, time.Second), clockStep))
}
