package mask

import (
	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/secret"
)

// maxStreams bounds the blocks that are followed at once, as one that is cut short has no last event.
const maxStreams = 256

// Deltas masks text as it is written, where a secret comes in many pieces.
type Deltas map[string]*stream // by block

type stream struct {
	taken, given int    // bytes
	held         string // which may be the start of a secret
}

// Mask returns the deltas that can be shown. Those of a block whose start it has not seen are dropped, as any delta may be.
func (d Deltas) Mask(secrets *secret.Set, out *agent.Output) (shown []api.Delta) {
	if secrets == nil {
		return out.Deltas
	}
	for _, delta := range out.Deltas {
		if delta.Offset == 0 {
			if len(d) >= maxStreams {
				clear(d)
			}
			d[delta.Block] = new(stream)
		}
		s := d[delta.Block]
		if s == nil || s.taken != delta.Offset {
			continue
		}
		s.taken, s.held = s.taken+len(delta.Text), s.held+delta.Text
		settled := secrets.Settled(s.held)
		delta.Offset, delta.Text, s.held = s.given, secrets.Mask(s.held[:settled]), s.held[settled:]
		s.given += len(delta.Text)
		if delta.Text != "" {
			shown = append(shown, delta)
		}
	}
	for _, report := range out.Reports {
		if report.Event != nil {
			delete(d, report.Event.Block)
		}
	}
	return shown
}
