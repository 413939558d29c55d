package ledger

import (
	"fmt"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/text"
)

// A session's row is in every list and goes to all who watch, so what an agent can put there is short.
const (
	maxFailureBytes = 16 << 10
	maxFactBytes    = 4 << 10 // a name, an id or a path

	maxOpenAsks = 1000 // of one session; the frame with one more is refused
)

var errTooManyAsks = fmt.Errorf("the agent has more than %d asks open", maxOpenAsks)

// shorten cuts those texts of a report that end up in its session's row.
func shorten(r agent.Report) {
	cut := func(limit int, texts ...*string) {
		for _, s := range texts {
			*s = text.Head(*s, limit)
		}
	}
	var failure *api.Failure
	switch {
	case r.Failure != nil:
		failure = r.Failure
	case r.End != nil:
		failure = r.End.Failure
	case r.Event != nil && r.Event.Job != nil:
		failure = r.Event.Job.Failure
		boundLanding(r.Event.Job.Landing)
		if c := r.Event.Job.Check; c != nil {
			cut(maxFactBytes, &c.Command, &c.Tree)
		}
	case r.Facts != nil:
		cut(maxFactBytes, &r.Facts.Conversation, &r.Facts.Model)
	case r.Moved != nil:
		cut(maxFactBytes, &r.Moved.Where.Cwd, &r.Moved.Where.Branch, &r.Moved.Key, &r.Moved.Of)
	case r.Event != nil && r.Event.Transition != nil:
		if a := r.Event.Transition.Activity; a != nil {
			cut(maxFactBytes, &a.Kind, &a.Name)
		}
		if w := r.Event.Transition.Where; w != nil {
			cut(maxFactBytes, &w.Cwd, &w.Branch)
		}
	}
	if failure != nil && len(failure.Message) > maxFailureBytes {
		failure.Message = text.Head(failure.Message, maxFailureBytes) + "…"
	}
}
