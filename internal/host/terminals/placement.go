package terminals

import (
	"context"
	"fmt"
	"slices"

	"github.com/reins/reins/internal/host/run"
	"github.com/reins/reins/internal/link"
)

// placement moves a terminal's run to the session whose conversation it has opened.
//
// The host first ends any idle run that has the conversation. The hub then says which session
// that is, and until it has, no prompt is handed over: it may be meant for the conversation before.
type placement struct{ w *run.Worker }

// claim makes the terminal the writer of a conversation, unless it returns the run that still is.
func (p placement) claim(ctx context.Context, conversation string) (holder *run.Run) {
	w, t := p.w, p.w.State.Terminal
	leaving, holder := run.Writers{Runs: w.Runs}.MakeWay(ctx, conversation, w.Run)
	if holder != nil {
		return holder
	}
	t.After = slices.DeleteFunc(t.After, func(id string) bool { return w.Runs.Get(id) == nil })
	for _, other := range leaving {
		t.After = append(t.After, other.ID)
	}
	w.State.Conversation, t.Used = conversation, w.Budget.Used()
	if p.hubWillAnswer() {
		t.Unplaced = conversation
	}
	return nil
}

// hubWillAnswer hopes for the best of a hub that is away.
func (p placement) hubWillAnswer() bool {
	l := p.w.Runs.Link()
	return l == nil || l.PlacesTerminals()
}

// waiting reports whether the hub has yet to say whose conversation the terminal has entered.
func (p placement) waiting() bool {
	t := p.w.State.Terminal
	if !p.hubWillAnswer() {
		t.Unplaced = ""
	}
	return t.Unplaced != ""
}

// MayStart implements [run.TurnGuard].
func (p placement) MayStart() bool { return !p.waiting() }

// take acts on the hub's word. It reports whether the run has moved to another session, and whether this is the word that was awaited.
func (p placement) take(placed *link.Placed) (moved, awaited bool) {
	w, cp, t := p.w, p.w.State, p.w.State.Terminal
	moved, awaited = placed.Session != cp.Session, placed.Conversation == t.Unplaced
	if moved {
		w.Turns.Forget() // the hub has settled what waited for the other session
		w.Sandbox.AskAnew()
		cp.Session, cp.Member = placed.Session, placed.Member
		t.Used = w.Budget.ChangeAccount(placed.Account, t.Used)
	}
	if awaited {
		t.Unplaced = ""
	}
	return moved, awaited
}

// inTheWay tells the person at a terminal why they cannot have a run's conversation.
func inTheWay(holder *run.Run) string {
	session := holder.Standing().Session
	if holder.Terminal() != nil {
		return fmt.Sprintf("Session %[1]s has this conversation open in another terminal. "+
			"Go there with `reins attach %[1]s`, or quit that one and resume it again.", session)
	}
	return fmt.Sprintf("Session %[1]s is at work in this conversation. Wait for it or run `reins stop %[1]s`, and then resume it again.", session)
}
