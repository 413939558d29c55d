package hooked

import (
	"encoding/json"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/claude"
)

// Leave says that the terminal has gone to another conversation: a new one, or one that it has resumed.
func (d *Driver) Leave(isNew bool, out *agent.Output) {
	if t := d.s.Turn; t != nil {
		d.finish(out)
	}
	d.reportTip(out)
	switch {
	case d.s.Logged == "":
	case isNew:
		out.Notice(api.LevelInfo, "conversation_reset", "The conversation was cleared: the agent remembers nothing above.")
	default:
		out.Notice(api.LevelInfo, "conversation_reset", "Another conversation was resumed at the terminal: the agent there remembers that one, and not what is above.")
	}
	d.s.Logged, d.s.Barred, d.turns = "", "", claude.Turns{}
}

// Enter says that the conversation has a transcript already, and may be a session's.
func (d *Driver) Enter(conversation string, out *agent.Output) {
	out.Report(agent.Report{Entered: conversation})
	d.s.Facts.Conversation, d.s.Logged = conversation, conversation
	d.reportFacts(out)
	d.reportTip(out)
}

// Earlier takes an entry from before the place where the log follows the transcript.
func (d *Driver) Earlier(entry *claude.Entry) {
	if d.turns.Take(entry, new(agent.Output)); entry.ID != "" {
		d.s.Tip = entry.ID
	}
}

// HoldTyping says whether a prompt must wait, as it may be meant for the conversation before.
func (d *Driver) HoldTyping(hold bool) { d.holding = hold }

// DropPrompt gives up the prompt of a session that the terminal has left. The hub has settled it.
func (d *Driver) DropPrompt() {
	if t := d.s.Typing; t != nil && t.Reserved {
		t.Needless = true
	} else {
		d.s.Typing = nil
	}
}

// Bar keeps the terminal from writing to a conversation that has another writer.
func (d *Driver) Bar(why string, out *agent.Output) {
	d.s.Barred = why
	out.Notice(api.LevelWarning, agent.CodeConversationInUse, why)
}

// Barred reports whether it is kept from that.
func (d *Driver) Barred() bool { return d.s.Barred != "" }

// reportTip says how far the log has the transcript.
func (d *Driver) reportTip(out *agent.Output) {
	if d.s.Tip != "" {
		out.Report(agent.Report{Tip: d.s.Tip})
		d.s.Tip = ""
	}
}

// block is a hook's reply that refuses a prompt.
func block(reason string) json.RawMessage {
	reply, _ := json.Marshal(object{"decision": "block", "reason": reason}) // strings
	return reply
}
