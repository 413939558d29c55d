package ledger

import (
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
)

const (
	// byReins is who a prompt is by that carries a turn on.
	byReins = "reins"

	carryOnText = "Your last turn did not finish: it failed or was cut off. Carry on with the task from where you stopped."

	maxNamedCalls = 10
)

// Resume carries on whatever did not finish: it starts the agent if that has ended, asks it to go on
// with a turn that failed or was cut off, and lets held prompts follow. Repeating it adds nothing.
func (l Sessions) Resume(c Caller, id string) (string, error) {
	return changeSession(l.Store, request{Caller: c, operation: "resume", target: id}, func(e *Edit) error {
		if err := e.steeredBy(c); err != nil {
			return err
		}
		e.s.Archived = false
		e.renew()
		switch {
		case e.s.Waiting != nil:
		case e.run.OnlyJob && !e.run.Ended:
			e.run.Again = true
		case e.run.Stopping && !e.run.Ended:
			e.run.Again, e.s.Winding = true, true
		case e.busy() && e.s.Failure == nil && e.dialect().Abilities().CountsCommands:
			// The run may be gone already, as after a restart of its machine. Its end says which
			// commands it took, so one that changes nothing shows whether it was there to be resumed.
			e.run.ResumedAt = e.tx.Command(e.run, &link.Configure{})
		default:
			return e.life.resume(e.life.startIfRoom)
		}
		return nil
	})
}

// renew comes before a person's prompt or resume. It gives back the tries, and a time limit that is used up.
func (rw *rows) renew() {
	rw.giveUpRetry()
	if rw.s.Retries = 0; rw.s.WorkedMS >= rw.s.TimeLimitMS {
		rw.s.WorkedMS = 0
	}
}

// resume carries on a session whose run is live or has ended. start makes the next run.
func (life lifecycle) resume(start func()) error {
	var left leftOff
	failure := life.s.Failure
	if failure != nil {
		left = life.leftOff()
	}
	checksAgain := life.run.Ended && life.s.CheckOwed
	if life.run.Ended {
		start()
	}
	asked := slices.ContainsFunc(life.prompts.Queued(), func(p *store.Prompt) bool { return p.CarriesOn })
	switch {
	case left.unfinished && !asked:
		if err := life.carryOn(left); err != nil {
			return err
		}
	case left.undelivered && life.s.QueuedPrompts == 0 && life.s.Failure == nil:
		life.s.Failure = &api.Failure{
			Code:    api.NoticePromptFailed,
			Message: "The last prompt never reached the agent, so there is nothing to carry on. Send it again.",
		}
	case checksAgain:
	case failure != nil && slices.Contains(checkFailures, failure.Code) && life.s.Job != nil && life.s.Job.Kind == api.JobCheck:
		life.s.Failure = failure // nothing has changed since
	}
	if life.s.QueuedPrompts > 0 {
		life.s.Failure = nil
	}
	life.mail.heardPerson()
	life.prompts.releaseHeld()
	return nil
}

// carryOn sends the prompt that has the agent finish its turn.
func (life lifecycle) carryOn(left leftOff) error {
	words := []string{carryOnText}
	req := api.NewPrompt{Literal: life.dialect().Abilities().LiteralPrompts}
	if req.Literal { // else an @path in a call would act
		words = append(words, life.nameOpenCalls(left.openCalls)...)
	}
	remembers := life.s.AgentSession != "" && life.s.Capabilities.Can(api.FeatureResume) || life.run.Ready && !life.run.Ended
	if !remembers && left.prompt != nil {
		words = append(words, "The conversation was not kept. The task was:", life.prompts.TextOf(&store.Prompt{Prompt: *left.prompt}))
		req.Attachments = left.prompt.Attachments
	}
	req.Text = strings.Join(words, "\n")
	if err := checkTyping(life.s, req); err != nil {
		return err
	}
	p := life.prompts.accept(byReins, req)
	p.CarriesOn = true
	life.prompts.send(p, req.Text)
	return nil
}

func (life lifecycle) nameOpenCalls(calls []*api.Tool) (words []string) {
	var unknown, unapproved []string
	for _, call := range calls[:min(len(calls), maxNamedCalls)] {
		if line := "- " + text.Line(call.Name+": "+call.Summary, 300); slices.Contains(life.s.Unapproved, call.ID) {
			unapproved = append(unapproved, line)
		} else {
			unknown = append(unknown, line)
		}
	}
	if unknown != nil {
		words = append(words, "The outcome of these tool calls is unknown. "+
			"Each may have run in full, in part or not at all, so check before you repeat one:")
		words = append(words, unknown...)
	}
	if unapproved != nil {
		words = append(words, "These tool calls were waiting for a person, and did not run. Make each again, and the person is asked again:")
		words = append(words, unapproved...)
	}
	return words
}

// cancelUnfinished leaves a resume nothing to carry on.
func (life lifecycle) cancelUnfinished(c Caller) {
	held := life.prompts.held()
	for _, p := range held {
		life.prompts.Settle(p, api.PromptFailed, cancelledUnread)
	}
	if len(held) > 0 || life.leftOff().unfinished {
		life.log(notice(api.LevelInfo, noticeCancelRequested, c.Name()+" cancelled the work that did not finish."))
		// The failure's own words would advise a resume, which now does nothing.
		life.s.Failure = &api.Failure{
			Code: life.s.Failure.Code, ResetsAt: life.s.Failure.ResetsAt,
			Message: "The last turn did not finish, and what was left has been cancelled. Send a prompt to go on.",
		}
	}
}
