package workspace

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reins/reins/internal/base/text"
)

// An undo changes no conversation. It leaves a [Rewind], by which the agent's next process starts on a copy that ends
// before the undone turns. So the whole conversation is still there for a redo, and neither needs the agent to be running.

// Rewind says that a start which would resume a conversation is to go on from a mark instead.
type Rewind struct {
	Of   string `json:"of"`
	To   Mark   `json:"to"`
	Note string `json:"note,omitempty"` // of a fork: what the agent is told if that cannot be done
}

// RewindOf returns where a conversation is to go on from, if an undo or a redo has left it behind.
func (h *History) RewindOf(conversation string) (to Mark, ok bool) {
	if h.Rewind == nil || conversation == "" || conversation != h.Rewind.Of {
		return Mark{}, false
	}
	return h.Rewind.To, true
}

// Place returns where the conversation stands, given where the agent's own record does.
func (h *History) Place(now Mark) Mark {
	if to, ok := h.RewindOf(now.Conversation); ok {
		return to
	}
	return now
}

// rewind has the conversation, whose record stands at now, go on from a mark.
func (h *History) rewind(now, to Mark) {
	h.Rewind = &Rewind{Of: now.Conversation, To: to}
	if now == to {
		h.Rewind = nil
	}
}

// ForgetMarks records that a conversation can no longer be cut at any place that it has had so far.
func (h *History) ForgetMarks(conversation string) error {
	if len(h.Turns) == 0 {
		return nil
	}
	for _, t := range h.Turns {
		for _, mark := range []*Mark{&t.Before, &t.After} {
			if mark.Conversation == conversation {
				mark.Tip = ""
			}
		}
	}
	return h.save()
}

// GiveUpRewind has the agent keep its whole conversation, and be told of the undone turns instead.
func (h *History) GiveUpRewind() error {
	h.giveUpRewind()
	return h.save()
}

func (h *History) giveUpRewind() {
	if h.Rewind != nil {
		h.Note, h.Rewind = h.Note+h.Rewind.Note, nil
	}
	for _, undo := range h.Undos {
		undo.Result.Rewound = false
	}
}

// takeNote returns what an agent whose turn begins at a mark does not know of its files, or "".
func (h *History) takeNote(at Mark) string {
	if h.Place(at) != at { // as when it has begun the turn by itself
		h.giveUpRewind()
	}
	note := h.untold()
	h.Note = ""
	return note
}

// KeepNote takes back a note that has not reached the agent, for its next turn.
func (h *History) KeepNote(note string) error {
	h.Note = note
	return h.save()
}

func (h *History) untold() string {
	var undone []string
	for _, t := range h.Turns {
		remembers := func(undo *restoring) bool {
			return !undo.Result.Rewound && slices.Contains(undo.Result.Turns, t.Number)
		}
		if slices.ContainsFunc(h.Undos, remembers) {
			undone = append(undone, describeTurn(t))
		}
	}
	if len(undone) == 0 {
		return h.Note
	}
	return h.Note + "A person has undone " + strings.Join(undone, ", and ") + ". " + filesAreBack
}

const filesAreBack = "The files and the branch's commits are as they were before that, whatever this conversation says of them. " +
	"Read a file again before you edit it, and do that work again only if you are asked to. "

func describeTurn(t *keptTurn) string {
	if t.Prompt == "" {
		return "a turn that you began by yourself"
	}
	return fmt.Sprintf("the turn that began with %q", text.Line(t.Prompt, 80))
}
