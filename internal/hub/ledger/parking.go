package ledger

import (
	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
)

// park notes that the host has ended an idle agent. The run goes on, and the session keeps its state.
func (life lifecycle) park() {
	life.s.Parked = true
	life.s.Background, life.s.BackgroundTasks = nil, 0 // an agent that is replaced after an undo may have had some
	life.log(notice(api.LevelDetail, api.NoticeParked, "The agent was idle, so it was parked to free its memory."))
}

// unpark replaces a parked run, and gives the new one all that was sent to it. It acted on none of that.
func (life lifecycle) unpark() {
	leased := life.mail.leases()
	life.run.Ended = true
	life.tx.SaveRun(life.run)
	life.nextRun(true, nil)
	life.dispatchAll()
	if life.s.Pending != nil {
		life.tx.Command(life.run, &link.Configure{Settings: *life.s.Pending})
	}
	for _, p := range life.prompts.Queued() {
		if p.Cancelled {
			life.prompts.Settle(p, api.PromptFailed, cancelledUnread)
		}
	}
	for _, d := range leased {
		d.Attempts--
		if d.Urge == store.UrgeWake {
			life.s.Member.Coming--
		}
	}
	life.mail.lease(leased...)
	for _, p := range life.prompts.inLine() {
		if !p.Held {
			life.prompts.send(p, life.prompts.TextOf(p))
		}
	}
}
