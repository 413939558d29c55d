package live

import (
	"time"

	"github.com/reins/reins/api"
)

const (
	maxDrafts     = 256 // of sessions; the one that has rested longest makes room
	maxDraftBytes = maxWaitingBytes - 4<<10
)

// EndOfBlock is the offset of a delta that only says that its block is in the log. It goes to replicas, and to no follower.
const EndOfBlock = -1

// drafts has the text so far of the block that each session's agent is writing, for whoever starts to follow in the middle.
type drafts map[string]*draft

type draft struct {
	first api.Delta // without its text
	text  []byte
	ended string // the last block in the log, whose deltas may come late
	at    time.Time
}

func (all drafts) add(session string, delta api.Delta) {
	if delta.Parent != "" {
		return
	}
	d := all[session]
	if d == nil {
		if len(all) >= maxDrafts {
			all.dropOldest()
		}
		d = new(draft)
		all[session] = d
	}
	d.at = time.Now()
	if delta.Offset == EndOfBlock {
		d.ended = delta.Block
	} else if delta.Offset == 0 && delta.Block != d.ended && delta.Block != d.first.Block {
		d.first, d.text = api.Delta{Kind: delta.Kind, Block: delta.Block}, nil
	}
	if d.first.Block == d.ended {
		d.first, d.text = api.Delta{}, nil
	} else if delta.Block == d.first.Block && delta.Offset == len(d.text) && len(d.text)+len(delta.Text) <= maxDraftBytes {
		d.text = append(d.text, delta.Text...)
	}
}

func (all drafts) dropOldest() {
	var oldest string
	for session, d := range all {
		if oldest == "" || d.at.Before(all[oldest].at) {
			oldest = session
		}
	}
	delete(all, oldest)
}

// of returns a session's text so far as one delta, or none.
func (all drafts) of(session string) []api.Delta {
	d := all[session]
	if d == nil || len(d.text) == 0 {
		return nil
	}
	whole := d.first
	whole.Text = string(d.text)
	return []api.Delta{whole}
}
