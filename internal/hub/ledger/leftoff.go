package ledger

import (
	"iter"
	"slices"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
)

const (
	noticeCancelRequested = "cancel_requested"
	noticeBackgroundLost  = "background_lost"

	// maxLookBack bounds the events that are read within a write. How a turn ended is among the last few.
	maxLookBack = 2000
)

// leftOff is what the end of a session's log says of its work.
type leftOff struct {
	unfinished  bool        // the last turn failed or was cut off, and nobody has cancelled or undone it
	undelivered bool        // a prompt has failed, and no turn has finished since
	openCalls   []*api.Tool // of an unfinished turn, those without a result
	prompt      *api.Prompt // and the prompt that began it
}

func (life lifecycle) leftOff() (left leftOff) {
	returned, inTurn := map[string]bool{}, false
	for ev := range life.logBackwards() {
		move, code := ev.Transition, ""
		if ev.Notice != nil {
			code = ev.Notice.Code
		}
		switch {
		case code == noticeCancelRequested, undid(ev.Job):
			return leftOff{undelivered: left.undelivered && !left.unfinished}
		case code == noticeBackgroundLost, code == agent.CodeBudgetReached && inTurn: // such a turn ends as interrupted
			left.unfinished = true
		case code == api.NoticePromptFailed:
			left.undelivered = true
		case code == api.NoticePromptDelivered:
			left.prompt = ev.Prompt
		case ev.Kind == api.EventToolResult && ev.Tool != nil:
			returned[ev.Tool.ID] = true
		case code == agent.NoticeStopBegan: // the results since then prove nothing
			clear(returned)
		case ev.Kind == api.EventToolCall && ev.Tool != nil && !returned[ev.Tool.ID]:
			left.openCalls = slices.Insert(left.openCalls, 0, ev.Tool)
		case move != nil && move.From == api.StateWorking && move.To != api.StateWorking:
			inTurn = true
			left.unfinished = left.unfinished || move.To == api.StateErrored || move.To == api.StateEnded
		case move != nil && move.To == api.StateWorking:
			return left
		}
	}
	return left
}

// logBackwards yields the session's latest events, the newest first.
func (life lifecycle) logBackwards() iter.Seq[api.Event] {
	return func(yield func(api.Event) bool) {
		for ev, err := range backwards(life.tx.Reader, life.s) {
			if life.tx.Fail(err); err != nil || ev.Seq <= life.s.LastSeq-maxLookBack || !yield(ev) {
				return
			}
		}
	}
}
