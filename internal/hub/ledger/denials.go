package ledger

import (
	"fmt"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/hub/store"
)

// An agent that was denied every call still finishes its turn. So that such work does not
// pass for complete, the session counts its denied calls until new work begins.

// denies reports whether an event tells of a call that the gate or the agent's own settings refused.
func denies(ev *api.Event) bool {
	return ev.Notice != nil && (ev.Notice.Code == agent.NoticeGateDenied || ev.Notice.Code == agent.NoticeAgentDenied)
}

// countDenial counts an ask that a person or a time-out has denied, if it was about a call.
func (list askList) countDenial(ask *store.Ask) {
	if ask.Kind == api.AskPermission && !ask.OverBudget() {
		list.s.DeniedCalls++
	}
}

// finishedText is the start of the alert for finished work.
func finishedText(denied int) string {
	switch denied {
	case 0:
		return "Finished"
	case 1:
		return "Finished, with 1 tool call denied"
	}
	return fmt.Sprintf("Finished, with %d tool calls denied", denied)
}
