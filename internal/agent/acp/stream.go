package acp

import (
	"fmt"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
)

// stream joins the chunks of a message or a thought, and logs it when something else follows.
type stream struct {
	Block   block `json:"block,omitzero"`
	Blocks  int   `json:"blocks,omitempty"` // how many this run has had
	Started int64 `json:"started"`          // when the run did, in milliseconds

	line []byte // being read
}

type block struct {
	Kind    api.EventKind `json:"kind"`
	Message string        `json:"message,omitempty"`
	Text    []byte        `json:"text"`
}

// add takes a chunk of text. Outside a turn nothing would end its block, so it is logged at once.
func (s *stream) add(kind api.EventKind, message, more string, inTurn bool, out *agent.Output) {
	if s.Block.Kind != kind || s.Block.Message != message {
		s.flush(out)
		s.Blocks++
		s.Block = block{Kind: kind, Message: message}
	}
	offset := len(s.Block.Text)
	s.Block.Text = append(s.Block.Text, more...)
	if len(s.Block.Text) > maxKept || !inTurn {
		s.flush(out)
	} else {
		out.Deltas = append(out.Deltas, api.Delta{Kind: kind, Block: s.blockID(), Offset: offset, Text: more})
	}
}

// blockID is unique in the session, though the count starts again with each run.
func (s *stream) blockID() string { return fmt.Sprintf("%x:%d", s.Started, s.Blocks) }

// flush logs the block. No one line made it, so the line that is being read is kept for the next event.
func (s *stream) flush(out *agent.Output) {
	if len(s.Block.Text) > 0 {
		out.From(nil)
		out.Event(api.Event{Kind: s.Block.Kind, Text: string(s.Block.Text), Block: s.blockID()})
		out.From(s.line)
	}
	s.Block = block{}
}
