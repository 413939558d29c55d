package ledger

import (
	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
)

// park notes that the host has ended an idle agent. The run goes on, and the session keeps its state.
func (e *edit) park() {
	e.s.Parked = true
	e.log(notice(api.LevelDetail, api.NoticeParked, "The agent was idle, so it was parked to free its memory."))
}

// unpark replaces a parked run, and gives the new one all that was sent to it. It acted on none of that.
func (e *edit) unpark() {
	leased := e.leases()
	e.run.Ended = true
	e.tx.SaveRun(e.run)
	e.nextRun(true)
	if e.s.Pending != nil {
		e.tx.Command(e.run, &link.Configure{Settings: *e.s.Pending})
	}
	for _, p := range e.queued() {
		if p.Cancelled {
			e.settlePrompt(p, api.PromptFailed, cancelledUnread)
		}
	}
	for _, d := range leased {
		if d.Attempts--; d.Urge == store.UrgeWake {
			e.s.Member.Coming--
		}
	}
	e.lease(leased...)
	for _, p := range e.inLine() {
		if !p.Held {
			e.send(p, e.textOf(p))
		}
	}
}
