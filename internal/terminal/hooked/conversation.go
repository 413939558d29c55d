package hooked

import (
	"encoding/json"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/claude"
)

// conversation is the one that the terminal has open.
type conversation struct {
	Logged    string    `json:"logged,omitempty"` // the id of the one that the log ends with
	Barred    string    `json:"barred,omitempty"` // why no prompt may reach it
	ResumedAt time.Time `json:"resumed,omitzero"` // a fork writes its copy of what came before only with its first prompt

	rewinds claude.Turns // not stored: the host reads the transcript again after a restart
}

// Leave says that the terminal has gone to another conversation: a new one, or one that it has resumed.
func (d *Driver) Leave(isNew bool, out *agent.Output) {
	if d.turns.Current != nil {
		d.turns.finish(out)
	}
	d.turns.reportTip(out)
	switch {
	case d.conversation.Logged == "":
	case isNew:
		out.Notice(api.LevelInfo, "conversation_reset", "The conversation was cleared: the agent remembers nothing above.")
	default:
		out.Notice(api.LevelInfo, "conversation_reset",
			"Another conversation was resumed at the terminal: the agent there remembers that one, and not what is above.")
	}
	d.conversation.Logged, d.conversation.Barred, d.conversation.rewinds = "", "", claude.Turns{}
}

// Enter says that the conversation has a transcript already, and may be a session's.
func (d *Driver) Enter(conversation string, out *agent.Output) {
	out.Report(agent.Report{Entered: conversation})
	d.turns.Facts.Conversation, d.conversation.Logged = conversation, conversation
	d.turns.reportFacts(out)
	d.turns.reportTip(out)
}

// Earlier takes an entry from before the place where the log follows the transcript.
func (d *Driver) Earlier(entry *claude.Entry) {
	d.conversation.rewinds.Take(entry, new(agent.Output))
	if entry.ID != "" {
		d.turns.Tip = entry.ID
	}
}

// HoldTyping says whether a prompt must wait, as it may be meant for the conversation before.
func (d *Driver) HoldTyping(hold bool) { d.prompts.holding = hold }

// DropPrompt gives up the prompt of a session that the terminal has left. The hub has settled it.
func (d *Driver) DropPrompt() {
	if t := d.prompts.Typing; t != nil && t.Reserved {
		t.Needless = true
	} else {
		d.prompts.Typing = nil
	}
}

// Bar keeps the terminal from writing to a conversation that it may not have, as one with another writer.
func (d *Driver) Bar(code, why string, out *agent.Output) {
	d.conversation.Barred = why
	out.Notice(api.LevelWarning, code, why)
}

// Barred reports whether it is kept from that.
func (d *Driver) Barred() bool { return d.conversation.Barred != "" }

// block is a hook's reply that refuses a prompt.
func block(reason string) json.RawMessage {
	reply, _ := json.Marshal(object{"decision": "block", "reason": reason}) // strings
	return reply
}
