package hostlink

import (
	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/live"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
	wire "github.com/reins/reins/wire/link"
)

// textFeed passes on the text that a host's agents are writing.
type textFeed struct {
	store    store.Reader
	deltas   *live.Deltas
	host     string
	sessions map[string]string // by run
}

func (t *textFeed) publish(d *link.Deltas) {
	session, known := t.sessions[d.Run]
	if !known {
		run, err := t.store.Run(d.Run)
		if err != nil || run.Host != t.host || run.Ended {
			return
		}
		session = run.Session
		t.sessions[d.Run] = session
	}
	t.deltas.Publish(session, d.Deltas)
}

// endBlocks tells of the blocks that stored frames have completed.
func (t *textFeed) endBlocks(frames []wire.Frame) {
	for _, frame := range frames {
		output, ok := frame.Payload.(*link.Output)
		if !ok {
			continue
		}
		for _, report := range output.Reports {
			if report.Entered != "" { // the run may be another session's now
				delete(t.sessions, frame.SessionID)
			} else if ev := report.Event; ev != nil && ev.Block != "" && ev.Parent == "" {
				t.publish(&link.Deltas{Run: frame.SessionID, Deltas: []api.Delta{{Block: ev.Block, Offset: live.EndOfBlock}}})
			}
		}
	}
}
