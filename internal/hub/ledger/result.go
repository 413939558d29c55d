package ledger

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/schema"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
)

func checkSchema(text string) error {
	if text == "" {
		return nil
	}
	if _, err := schema.Compile([]byte(text)); err != nil {
		return problem.New(api.CodeInvalid, "The schema cannot be used: %v.", err)
	}
	return nil
}

// ResultOf returns a session's last answer. It never takes that of an earlier turn, or the start of one that was cut short.
func ResultOf(db store.Reader, s *store.Session) (api.Result, error) {
	result := api.Result{Session: s.ID}
	switch {
	case s.Status == api.StatusStarting || s.Status == api.StatusWorking || s.State == api.StateWorking:
		return result, problem.New(api.CodeSessionBusy, "Session %s has not finished. `reins wait %[1]s` waits for it.", s.ID)
	case s.Failure != nil && s.Failure.Code != api.CodeCheckFailed: // a check follows a turn that has finished
		return result, noResult(s, "it did not finish ("+s.Failure.Code+")")
	}
	reply, replyErr := lastReply(db, s)
	instructions, err := db.Instructions(s.ID)
	if err = cmp.Or(err, replyErr); err != nil {
		return result, err
	}
	if instructions.Schema != "" { // the JSON is a message of its own
		reply = reply[max(len(reply)-1, 0):]
	}
	if result.Text, err = textOf(db, reply); len(reply) > 0 {
		result.Seq = reply[len(reply)-1].Seq
	}
	if err != nil || instructions.Schema == "" {
		return result, err
	}
	// The host has done so too. But a turn in a terminal has no schema, a cancel clears a failure, and masking changes the text.
	compiled, err := schema.Compile([]byte(instructions.Schema))
	if err == nil {
		err = compiled.Validate([]byte(result.Text))
	}
	if err != nil {
		return result, problem.Of(agent.SchemaMismatch(err.Error()))
	}
	result.Validated = true
	return result, nil
}

func noResult(s *store.Session, why string) error {
	return problem.New(api.CodeNoResult, "Session %s has no answer: %s. `reins logs %[1]s` shows what happened.", s.ID, why)
}

// textOf joins messages. The blocks of one of Claude's may part in the middle of a sentence, as at a citation.
func textOf(db store.Reader, reply []api.Event) (string, error) {
	var whole strings.Builder
	for i, ev := range reply {
		if id, _, ofBlocks := strings.Cut(ev.Block, ":"); i > 0 && (!ofBlocks || !strings.HasPrefix(reply[i-1].Block, id+":")) {
			whole.WriteString("\n\n")
		}
		if ev.Blob == nil {
			whole.WriteString(ev.Text)
		} else if err := db.CopyBlob(&whole, *ev.Blob); err != nil {
			return "", err
		}
	}
	return whole.String(), nil
}

// lastReply returns the messages that end the last turn, with nothing of the agent's between them. A silent turn has none.
func lastReply(db store.Reader, s *store.Session) (reply []api.Event, _ error) {
	redone, compacted := 0, false // the undos further back that a redo has made up for, and whether this turn may be a /compact
	for ev, err := range backwards(db, s) {
		switch own := ev.Parent == ""; {
		case err != nil:
			return nil, err
		case ev.Kind == api.EventMessage && own && ev.Cut:
			return nil, noResult(s, "it was too long to be kept whole")
		case ev.Kind == api.EventMessage && own:
			reply = slices.Insert(reply, 0, ev)
		case reply != nil && own && ev.Kind != api.EventUsage && ev.Kind != api.EventRaw:
			return reply, nil
		case ev.Notice != nil && ev.Notice.Code == agent.NoticeCompacted:
			compacted = true
		case ev.Kind == api.EventToolCall:
			compacted = false
		case beginsTurn(ev) && !compacted:
			return nil, nil
		case beginsTurn(ev):
			compacted = false
		case cutsTurnShort(ev):
			return nil, noResult(s, "its last turn did not finish")
		case succeeded(ev.Job, api.JobRedo):
			redone++
		case succeeded(ev.Job, api.JobUndo):
			if redone--; redone < 0 {
				return nil, noResult(s, "its last turn was undone")
			}
		}
	}
	if reply == nil {
		return nil, noResult(s, "it has had no turn")
	}
	return reply, nil
}

// backwards yields a session's events, the newest first.
func backwards(db store.Reader, s *store.Session) iter.Seq2[api.Event, error] {
	return func(yield func(api.Event, error) bool) {
		for before := s.LastSeq + 1; before > 1; {
			page, err := db.EventsBefore(s.ID, before, 100, false)
			if err != nil {
				yield(api.Event{}, err)
			}
			if len(page) == 0 || err != nil {
				return
			}
			for _, stored := range page {
				if before = stored.Seq; !yield(stored.Decode()) {
					return
				}
			}
		}
	}
}

// beginsTurn goes by the prompt for a turn that was imported, as that has no changes of state.
func beginsTurn(ev api.Event) bool {
	return ev.Transition != nil && ev.Transition.To == api.StateWorking || ev.Kind == api.EventPrompt && ev.Prompt != nil && ev.Prompt.By == importedBy
}

func cutsTurnShort(ev api.Event) bool {
	t := ev.Transition
	return t != nil && t.From == api.StateWorking && slices.Contains([]api.State{api.StateInterrupted, api.StateErrored, api.StateEnded}, t.To)
}

func succeeded(job *api.Job, kind api.JobKind) bool {
	return job != nil && job.Kind == kind && job.State == api.JobSucceeded
}
