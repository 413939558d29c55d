package hooked

import (
	"encoding/json"
	"time"

	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/mesh"
)

const (
	wakeTime  = 10 * time.Second // for a turn to start
	wakeTries = 3
	hintID    = agent.MailCarrier + "hint"
	postRef   = "hint-post"
)

// waking is the work of starting a turn for peers' messages. It is not stored: a hint too many does no harm.
type waking struct {
	tries int
	next  time.Time
}

// Wake hints to an idle agent that there are messages, which that turn's hook then brings. It
// tries Claude's own inbox first and the keys last, and reports false once it has given up.
func (d *Driver) Wake(out *agent.Output) bool {
	w := &d.waking
	if out.Now.Before(w.next) || len(d.s.Asks) > 0 || d.status.State == "waiting" || !d.s.Hooked {
		return true
	}
	w.tries, w.next = w.tries+1, out.Now.Add(wakeTime)
	switch {
	case w.tries > wakeTries:
		*w = waking{}
		return false
	case w.tries == 1 || d.s.NoKeys != "":
		d.effects = append(d.effects, Effect{Ref: postRef, Hint: mesh.Hint})
	default:
		d.Prompt(agent.Prompt{ID: hintID, Text: mesh.Hint}, out)
	}
	return true
}

// mail returns a hook's reply, with the messages that wait. They are tied to that hook's process.
func (d *Driver) mail(relay string, e Event) json.RawMessage {
	if d.hooks.Mail == nil || e.Subagent != "" {
		return nothing
	}
	mail := d.hooks.Mail(agent.MailCarrier + relay)
	if mail == "" {
		return nothing
	}
	if t := d.s.Typing; t != nil && t.ID == hintID { // it would start a turn for nothing
		if t.Needless = true; t.waiting() {
			d.s.Typing = nil
		}
	}
	d.waking = waking{}
	return output(e.Name, object{"additionalContext": mail})
}

// carried reports what became of a hook's reply, for any messages that it had.
func (d *Driver) carried(relay string, printed bool, out *agent.Output) {
	if d.hooks.Mail == nil {
		return
	}
	if id := agent.MailCarrier + relay; printed {
		out.DeliverPrompt(id)
	} else {
		out.FailPrompt(id, "The hook sent no receipt.")
	}
}
