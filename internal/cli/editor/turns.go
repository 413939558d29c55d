package editor

import (
	"cmp"
	"slices"

	"github.com/reins/reins/api"
)

const (
	stopEndTurn   = "end_turn"
	stopCancelled = "cancelled"
)

// turn is a prompt of the editor's that has no response yet.
type turn struct {
	prompt              string
	seq                 int64 // of the prompt
	reply               replier
	delivered           bool
	cancelled           bool
	interruptOnDelivery bool // the cancel hit an earlier turn, so this one must be interrupted when it starts
}

func (t *thread) prompt(p params, reply replier) error {
	req, err := t.compose(p.Prompt)
	if err != nil {
		return err
	}
	prompt, err := retryWhileAway(t.ctx, t.s, func(key api.WriteOption) (api.Prompt, error) { return t.s.hub.Send(t.ctx, t.id, req, key) })
	if err != nil {
		return err
	}
	t.turns = append(t.turns, &turn{prompt: prompt.ID, seq: prompt.Seq, reply: reply})
	return nil
}

func (t *thread) interrupt() (api.Session, error) {
	session, err := retryWhileAway(t.ctx, t.s, func(key api.WriteOption) (api.Session, error) { return t.s.hub.Cancel(t.ctx, t.id, key) })
	if err != nil {
		t.out.note("The turn could not be cancelled, and may still be running: " + err.Error())
	}
	return session, err
}

// cancel ends the editor's prompts when the agent has stopped, or at once if that cannot be waited for.
func (t *thread) cancel(_ params, reply replier) error {
	session, err := t.interrupt()
	for i, turn := range t.turns {
		turn.cancelled, turn.interruptOnDelivery = true, !turn.delivered && (i > 0 || t.session.State == api.StateWorking)
	}
	if err != nil || !session.HostOnline {
		t.endTurns(func(*turn) bool { return true }, stopCancelled, nil)
	}
	reply(object{}, nil)
	return nil
}

// turnOf returns the editor's turn for a prompt, or nil if that was sent from elsewhere.
func (t *thread) turnOf(p *api.Prompt) *turn {
	for _, turn := range t.turns {
		if p != nil && turn.prompt == p.ID {
			return turn
		}
	}
	return nil
}

func (t *thread) promptSettled(e api.Event) {
	mine := t.turnOf(e.Prompt)
	switch {
	case e.Prompt.State == api.PromptDelivered:
		t.failure = nil
		if mine != nil {
			mine.delivered = true
			if mine.interruptOnDelivery {
				_, _ = t.interrupt() // it reports its own failure to the editor
			}
		}
	case mine != nil:
		t.endTurns(func(turn *turn) bool { return turn == mine }, "", failure(e))
	default:
		t.out.note(e.Text)
	}
}

func failure(e api.Event) error {
	return &rpcError{Code: codeInternal, Message: e.Text, Data: object{"code": e.Notice.Code}}
}

// endDeliveredTurns ends the turns whose prompts the agent has, if the state says that it has stopped working.
func (t *thread) endDeliveredTurns(state api.State) {
	taken := func(turn *turn) bool { return turn.delivered }
	switch state {
	case api.StateIdle, api.StateReady:
		t.endTurns(taken, stopEndTurn, nil)
	case api.StateInterrupted:
		t.endTurns(taken, stopCancelled, nil)
	case api.StateErrored:
		t.endTurns(taken, "", cmp.Or(t.failure, rpcErrorf(codeInternal, "The turn failed.")))
	case api.StateEnded:
		t.endTurns(taken, stopCancelled, t.failure)
	default:
	}
}

// endHeld responds to the prompts that are held. The editor could not send the next one while it waits.
func (t *thread) endHeld(now api.Session) {
	held := func(turn *turn) bool { return !turn.delivered && turn.seq <= now.LastSeq }
	const why = "The turn before this prompt did not finish. The prompt is held, and goes to the agent ahead of your next one."
	t.endTurns(held, "", &rpcError{Code: codeInternal, Message: why, Data: object{"code": api.NoticeQueueHeld}})
}

// endTurns responds to prompts. ACP wants "cancelled" after a cancel, whatever else happened.
func (t *thread) endTurns(which func(*turn) bool, reason string, err error) {
	t.turns = slices.DeleteFunc(t.turns, func(turn *turn) bool {
		switch {
		case !which(turn):
			return false
		case turn.cancelled:
			turn.reply(object{"stopReason": stopCancelled}, nil)
		default:
			turn.reply(object{"stopReason": reason}, err)
		}
		return true
	})
}
