package claude

import (
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
)

const (
	hushTime    = 2 * time.Second // that a stop waits for an interrupted reply
	keptOfBlock = 256 << 10
)

// Hush readies Claude to be stopped. If it is writing a reply, that is interrupted: only then does it
// store and price what it has so far. The turn still counts as cut off, and not as cancelled.
func (d *Driver) Hush(out *agent.Output) {
	if b := d.s.Blocks[""]; d.s.Turn && b != nil && len(b.Start) > 0 {
		d.s.Doomed, d.s.HushUntil = true, out.Now.Add(hushTime)
		d.request(out, request{Subtype: "interrupt"}, object{"cancel_queued": true})
	}
}

// Hushing reports whether a stop should still wait for that.
func (d *Driver) Hushing() bool { return !d.s.HushUntil.IsZero() }

// cutBlock logs the text so far of a reply that Claude will never complete.
func (d *Driver) cutBlock(out *agent.Output) {
	if b := d.s.Blocks[""]; b != nil && len(b.Start) > 0 {
		out.Event(api.Event{Kind: b.Kind, Text: string(b.Start), Block: b.id()})
	}
	delete(d.s.Blocks, "")
}
