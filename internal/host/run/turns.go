package run

import (
	"encoding/json"
	"slices"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/host/rules"
	"github.com/reins/reins/internal/link"
)

// Turns decides what the agent is given next: settings, a prompt, peers' messages or an answer.
type Turns struct {
	*queueState
	turnHooks
	cp          *Checkpoint
	step        *Step
	agent       *Agent
	kept        keptCommands
	budget      *Budget
	mail        *Mailbox
	attachments *attachments
	promptGoes  func(link.Prompt) // is called before each prompt is handed over
	powers      rules.Powers
	askers      []asker
}

// asker is a feature that raises asks of its own, and leaves the turn alone while they wait.
type asker interface {
	owns(ref string) bool
	answer(ref string, answer api.Answer)
	// waits reports whether the end of the agent would cut something of the feature's short.
	waits() bool
}

// isOwnAsk reports whether an open ask is the host's, and not the agent's.
func (t *Turns) isOwnAsk(ref string) bool {
	return t.budget.BudgetAsk != nil && t.budget.BudgetAsk.Ref == ref || slices.ContainsFunc(t.askers, func(a asker) bool { return a.owns(ref) })
}

// Enqueue takes the prompt of a command.
func (t *Turns) Enqueue(seq int64, p *link.Prompt) error {
	t.Rounds = t.Rounds || p.Round != 0
	if t.heldByHub(p) {
		return nil
	}
	payload, err := json.Marshal(p)
	if err != nil {
		return err
	}
	t.step.keep = map[int64][]byte{seq: payload}
	if p.Delivery == api.DeliveryInterrupt {
		t.Cancel()
	}
	t.add(queued{
		Seq: seq, ID: p.ID, Round: p.Round, Fetching: len(p.Attachments) > 0,
		Steer: p.Delivery == api.DeliverySteer, Jumps: p.Delivery == api.DeliveryInterrupt || p.CarriesOn,
	})
	return nil
}

// Configure takes a change of settings, less a mode that the host does not allow.
func (t *Turns) Configure(change api.Settings) {
	if failure := t.powers.Permit(agent.Launch{Settings: change}); failure != nil {
		t.step.RefuseSettings(api.Settings{Mode: change.Mode}, failure.Message)
		change.Mode = ""
	}
	t.Settings = agent.Merge(t.Settings, change)
}

// Cancel interrupts the turn. While the agent starts, or a prompt waits on a budget or its attachments, that is the first in the queue.
func (t *Turns) Cancel() {
	fetching := len(t.Queue) > 0 && t.Queue[0].Fetching
	waiting := (t.budget.BudgetAsk != nil || fetching) && t.step.WasReady && !t.agent.Busy() && !t.agent.deferred()
	if t.step.WasReady && !waiting {
		t.agent.Cancel(&t.step.Output)
	} else if len(t.Queue) > 0 {
		t.failFirst(agent.CancelledUnread)
	}
}

// CancelQueue fails every prompt that waits.
func (t *Turns) CancelQueue() { t.failAll(agent.CancelledUnread) }

// Stop ends the run, once the agent has stored what it would lose by that.
func (t *Turns) Stop() {
	if t.agent.prepareToStop(&t.step.Output) {
		t.cp.enter(Stopping)
	} else {
		t.cp.End(nil)
	}
}

// Answer passes an answer to the ask's owner, and reports whether it was still wanted.
func (t *Turns) Answer(ref string, answer api.Answer) bool {
	if i := slices.IndexFunc(t.askers, func(a asker) bool { return a.owns(ref) }); i >= 0 {
		t.askers[i].answer(ref, answer)
		return true
	}
	ask, out := t.budget.BudgetAsk, &t.step.Output
	if ask == nil || ask.Ref != ref {
		return t.agent.started() && t.agent.Answer(ref, answer, out)
	}
	t.budget.BudgetAsk = nil
	if answer.Decision == api.Allow {
		t.budget.renew(ask.Rule)
		return true
	}
	why := ask.How + " Going on was not allowed."
	out.Fail(agent.CodeBudgetReached, why+" Resume the session to be asked again.")
	t.agent.Halt(why, out)
	t.tellWatchers()
	t.failAll(why) // those that no hub will hold would only ask again
	t.mail.refuse(why)
	return true
}

// Forget drops all that waits, without a word. The hub has settled it.
func (t *Turns) Forget() {
	for _, q := range t.Queue {
		t.step.Drop(q.Seq)
	}
	t.Queue, t.mail.Mail = nil, nil
}

// refuseNext fails whatever was to start the next turn.
func (t *Turns) refuseNext(code, why string) {
	t.mail.refuse(why)
	if len(t.Queue) > 0 {
		t.step.Fail(code, why)
		t.failFirst(why)
		t.tellWatchers()
	}
}

func (t *Turns) failFirst(why string) {
	t.step.FailPrompt(t.Queue[0].ID, why)
	t.step.Drop(t.Queue[0].Seq)
	t.Queue = t.Queue[1:]
}

func (t *Turns) failAll(why string) {
	for len(t.Queue) > 0 {
		t.failFirst(why)
	}
}

func (t *Turns) tellWatchers() { t.tell(t.step) }

// nothingWaits reports whether the end of the agent would lose nothing that has been sent to it.
func (t *Turns) nothingWaits() bool {
	return len(t.Queue)+len(t.mail.Mail) == 0 && t.Settings == api.Settings{} && t.budget.BudgetAsk == nil && !t.cp.AwaitsRepair &&
		!slices.ContainsFunc(t.askers, asker.waits)
}

// advance hands the agent what it can have now.
func (t *Turns) advance() error {
	t.budget.review()
	switch {
	case !t.agent.ready() || t.cp.IsEnding() || t.step.Abort != nil:
	case t.cp.Phase() == Stopping:
		if !t.agent.hushing() {
			t.cp.End(nil)
		}
	default:
		if err := t.handOverAll(); err != nil {
			return err
		}
	}
	if !t.agent.deferred() && len(t.Queue) == 0 && !t.mail.wakes(t.cp.firstQueued()) {
		t.budget.closeAsk("Nothing waits for it any more.")
	}
	return nil
}

// handOverAll hands over the settings, the next prompt if no turn runs, and every prompt that steers.
// If no prompt can go, peers' messages may start a turn.
func (t *Turns) handOverAll() error {
	if t.Settings != (api.Settings{}) {
		t.agent.Configure(t.Settings, &t.step.Output)
		t.Settings = api.Settings{}
	}
	for {
		t.tellWatchers()
		i := slices.IndexFunc(t.Queue, func(q queued) bool { return q.Steer || !t.agent.Busy() })
		if i < 0 || t.Queue[i].Fetching { // no prompt overtakes one that waits only for its attachments
			if i >= 0 && !t.budget.MayStart() { // its person can be asked meanwhile
				return nil
			}
			if before := t.cp.firstQueued(); !t.agent.Busy() && t.mail.wakes(before) && t.mayStart() {
				t.mail.wakeAgent(before)
			}
			return nil
		}
		if !t.mayStart() {
			return nil
		}
		q := t.Queue[i]
		t.Queue = slices.Delete(t.Queue, i, i+1)
		if err := t.handOver(q); err != nil {
			return err
		}
	}
}

func (t *Turns) handOver(q queued) error {
	var p link.Prompt
	if err := t.kept.load(q.Seq, &p); err != nil {
		return err
	}
	t.step.Drop(q.Seq)
	t.step.Sync() // or after a loss of power the prompt would look unread, and be sent again
	files, err := t.attachments.load(p.Attachments)
	if err != nil {
		t.step.Fail(api.NoticePromptFailed, err.Error())
		t.step.FailPrompt(p.ID, err.Error())
		return nil
	}
	t.promptGoes(p)
	prompt := agent.Prompt{ID: p.ID, Text: p.Text, Steer: q.Steer, Literal: p.Literal, Files: files}
	t.agent.Prompt(t.mail.attach(prompt, q.Seq), &t.step.Output)
	return nil
}
