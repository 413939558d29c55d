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
	if out.Now.Before(w.next) || len(d.asks.Held) > 0 || d.view.status.State == "waiting" || !d.terminal.Hooked {
		return true
	}
	w.tries, w.next = w.tries+1, out.Now.Add(wakeTime)
	switch {
	case w.tries > wakeTries:
		*w = waking{}
		return false
	case w.tries == 1 || d.terminal.NoKeys != "":
		d.effects.add(Effect{Ref: postRef, Hint: mesh.Hint})
	default:
		d.Prompt(agent.Prompt{ID: hintID, Text: mesh.Hint}, out)
	}
	return true
}

// replyWithMail returns a hook's reply, with the messages that wait. They are tied to that hook's process.
func (d *Driver) replyWithMail(relay string, e Event) json.RawMessage {
	if d.hooks.Mail == nil || e.Subagent != "" {
		return nothing
	}
	mail := d.hooks.Mail(agent.MailCarrier + relay)
	if mail == "" {
		return nothing
	}
	if t := d.prompts.Typing; t != nil && t.ID == hintID { // it would start a turn for nothing
		t.Needless = true
		if t.waiting() {
			d.prompts.Typing = nil
		}
	}
	d.waking = waking{}
	return output(e.Name, object{"additionalContext": mail})
}

// confirmMail reports what became of a hook's reply, for any messages that it had.
func (d *Driver) confirmMail(relay string, printed bool, out *agent.Output) {
	if d.hooks.Mail == nil {
		return
	}
	if id := agent.MailCarrier + relay; printed {
		out.DeliverPrompt(id)
	} else {
		out.FailPrompt(id, "The hook sent no receipt.")
	}
}
