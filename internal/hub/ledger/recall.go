package ledger

import (
	"cmp"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/hub/store"
)

// Turns that a conversation had without reins come from an import, or from a terminal that has opened it.

// recall logs what happened before reins was there. It asks nothing, costs nothing and tells nobody.
func (rr reportReader) recall(entry Entry) {
	for _, blob := range entry.Blobs {
		rr.tx.UseBlob(rr.s.ID, blob)
	}
	for _, ev := range entry.Events {
		ev.At = orNow(ev.At)
		if p := ev.Prompt; p != nil {
			p.ID, p.Session, p.Seq, p.State, p.By = ids.New(), rr.s.ID, rr.s.LastSeq+1, api.PromptDelivered, importedBy
			rr.tx.SavePrompt(&store.Prompt{Prompt: *p})
			rr.log(ev)
		} else {
			rr.event(ev)
		}
	}
}

// recalled logs an event of a turn that the conversation had without reins.
func (rr reportReader) recalled(ev api.Event) {
	switch ev.Kind {
	case api.EventPrompt:
		reported := cmp.Or(ev.Prompt, new(api.Prompt))
		ev.Prompt = &api.Prompt{Delivery: cmp.Or(reported.Delivery, api.DeliveryQueue), Attachments: reported.Attachments}
	case api.EventMessage, api.EventThinking, api.EventToolCall, api.EventToolResult, api.EventNotice:
		ev.Prompt = nil
	default:
		return
	}
	ev.Ask, ev.Message, ev.Transition = nil, nil, nil
	rr.recall(Entry{Events: []api.Event{ev}})
}

// unrecalled marks the hole, if a terminal has found the conversation further on than the log had it.
func (rr reportReader) unrecalled(last string) {
	if tip := rr.s.Import.Entered; tip != "" && tip != last {
		rr.log(notice(api.LevelWarning, "turns_missing",
			"The log lacks turns that the conversation had without reins before this terminal, which left it while the hub was away. "+
				"The agent remembers them."))
	}
}
