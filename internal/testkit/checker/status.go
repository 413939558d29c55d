package checker

import (
	"slices"
	"strings"
)

// LastWords ends the last message of each turn that the real Claude Code is given.
const LastWords = ".end"

// carryOn begins the prompt that a resume sends for a turn that did not finish.
const carryOn = "Your last turn did not finish"

// status judges each time that the session was shown as done. Nobody cancels a turn in these runs.
func (j *judge) status() {
	var (
		waiting = map[string]string{} // the texts of prompts, by id
		work    string                // the last prompt of a person's that was delivered
		last    Subject               // the last prompt that was settled
		carried bool                  // that one was a resume's
	)
	for _, ev := range j.Events {
		if text, ok := waiting[ev.Prompt.ID]; ok {
			delete(waiting, ev.Prompt.ID)
			if last, carried = ev.Prompt, strings.HasPrefix(text, carryOn); !carried && last.State == "delivered" {
				work = text
			}
		} else if ev.Kind == "prompt" {
			waiting[ev.Prompt.ID] = ev.Text
		}
		switch {
		case !slices.Contains(j.Done, ev.Seq):
		case len(waiting) > 0:
			j.breach(Status, "done at event %d, while %d prompts wait", ev.Seq, len(waiting))
		case last.State == "failed":
			j.breach(Status, "done at event %d, though its last prompt has failed: %q", ev.Seq, j.before(ev.Seq))
		case last.ID != "" && !j.finished(work, carried):
			j.breach(Status, "done at event %d, though the agent never finished %q", ev.Seq, work)
		}
	}
}

// finished reports whether the agent got to the end of a prompt's turn, or of one that carried it on.
func (j *judge) finished(work string, carried bool) bool {
	start := slices.IndexFunc(j.Notes, func(n Note) bool { return n.What == "prompt" && n.Text == work })
	for _, n := range j.Notes[start+1:] {
		switch {
		case carried && n.What == "carried on", !carried && n.What == "end":
			return true
		case !carried && n.What == "prompt":
			return false
		}
	}
	return false
}

// before words the events that led up to one.
func (j *judge) before(seq int64) (events []string) {
	for _, ev := range j.Events {
		if seq-15 < ev.Seq && ev.Seq <= seq {
			events = append(events, ev.Kind+" "+ev.Text)
		}
	}
	return events
}
