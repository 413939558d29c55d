package ledger

import (
	"slices"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
)

// park notes that the host has ended an idle agent. The run goes on, and the session keeps its state.
func (life lifecycle) park() {
	life.s.Parked, life.s.Stays = true, ""
	life.tx.ParkRun(life.run)
	life.s.Background, life.s.BackgroundTasks = nil, 0 // an agent that is replaced after an undo may have had some
	life.log(notice(api.LevelDetail, api.NoticeParked, "The agent was idle, so it was parked to free its memory."))
}

// unpark replaces a parked run, and gives the new one all that was sent to it. It acted on none of that.
func (life lifecycle) unpark() {
	leased := life.mail.leases()
	life.run.Ended = true
	life.tx.SaveRun(life.run)
	if life.mustWait() {
		life.wakeLater(leased)
		return
	}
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

// wakeLater is the rest of unpark where other work has taken the session's place. It queues only for what needs an agent.
func (life lifecycle) wakeLater(leased []*store.Delivery) {
	s := life.s
	if s.Pending != nil {
		life.settings.Settle(agent.SettingsChange{Settings: *s.Pending})
	}
	for _, p := range life.prompts.Queued() {
		if p.Command = 0; p.Cancelled {
			life.prompts.Settle(p, api.PromptFailed, cancelledUnread)
		} else {
			life.tx.SavePrompt(p)
		}
	}
	for _, d := range leased {
		d.Attempts--
		life.mail.giveBack(d, "Its recipient waits for room on its host.", false)
	}
	for _, job := range s.Jobs {
		job.Sent = false
	}
	s.Stopped = true
	life.move(api.StateEnded, api.Cause{Kind: "control", Event: "stop_requested", Detail: api.CodeHostFull})
	if s.QueuedPrompts > s.HeldPrompts || slices.ContainsFunc(leased, func(d *store.Delivery) bool { return d.Urge == store.UrgeWake }) {
		life.wait()
	}
	life.dispatchAll()
}
