package codex

import (
	"cmp"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
)

const (
	keptOfBlock = 256 << 10
	paragraph   = "\n\n"
)

// blocks are the messages and thoughts that the model is still writing.
type blocks struct {
	Streaming map[string]*block `json:"blocks"` // by item

	threads *threads
}

type block struct {
	Thread string        `json:"thread"`
	Kind   api.EventKind `json:"kind"`
	Size   int           `json:"size"`
	Start  []byte        `json:"start"` // for the log, if it never completes
}

// extend streams more of an item's text.
func (bs *blocks) extend(n *notification, kind api.EventKind, more string, out *agent.Output) {
	t := bs.threads.get(n.ThreadID)
	if t.Aside {
		return
	}
	b := bs.Streaming[n.ItemID]
	if b == nil {
		b = &block{Thread: n.ThreadID, Kind: kind}
		bs.Streaming[n.ItemID] = b
	}
	out.Deltas = append(out.Deltas, api.Delta{Kind: kind, Block: n.ItemID, Offset: b.Size, Text: more, Parent: t.Parent})
	b.Size += len(more)
	if b.Size <= keptOfBlock {
		b.Start = append(b.Start, more...)
	}
}

// complete ends an item's block, and returns the event that takes its place.
func (bs *blocks) complete(n *notification) api.Event {
	it := &n.Item
	delete(bs.Streaming, it.ID)
	ev := api.Event{Kind: api.EventMessage, Text: it.Text, Block: it.ID, Parent: bs.threads.get(n.ThreadID).Parent}
	if it.Type == "reasoning" {
		ev.Kind = api.EventThinking
		ev.Text = cmp.Or(strings.Join(decode[[]string](it.Summary), paragraph), strings.Join(decode[[]string](it.Content), paragraph))
	}
	return ev
}

// logUnfinished logs what a steer or an interrupt broke off, which Codex never completes.
func (bs *blocks) logUnfinished(threadID string, out *agent.Output) {
	for _, id := range sortedKeys(bs.Streaming) {
		if b := bs.Streaming[id]; b.Thread == threadID {
			delete(bs.Streaming, id)
			out.Event(api.Event{Kind: b.Kind, Text: string(b.Start), Block: id, Parent: bs.threads.get(threadID).Parent})
		}
	}
}
