package codex

import (
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/rpc"
)

// follower keeps the session in step with the desk, which opens threads, moves between them and prompts them.
type follower struct {
	core      *rpc.Core
	desk      *desk
	threads   *threads
	settings  *settings
	coverage  *coverage
	catchUp   *catchUp
	blocks    *blocks
	calls     *calls
	inputs    *inputs
	turns     *turns
	questions *questions
}

// onNotification takes those that matter only with a desk, and reports whether this was one.
func (fl *follower) onNotification(f *rpc.Frame, n *notification, out *agent.Output) bool {
	switch f.Method {
	case DeskOpening:
		if !fl.desk.Opening {
			fl.desk.Opening = true
			fl.coverage.startSurvey(out)
		}
	case DeskOpened:
		fl.onOpened(decode[Opened](f.Params), out)
	case DeskPrompted: // its list of agents moves between threads without a word
		if t := fl.threads.ByID[n.ThreadID]; t != nil && t.Own && n.ThreadID != fl.threads.Main {
			fl.switchTo(n.ThreadID, out)
		}
		fl.coverage.check(out)
	case DeskLeft, "thread/closed":
		fl.closeThread(n.ThreadID, out)
	case "thread/settings/updated":
		if n.ThreadID == fl.threads.Main {
			fl.settings.adopt(decode[struct{ ThreadSettings threadSettings }](f.Params).ThreadSettings, out)
		}
	default:
		return false
	}
	return true
}

func (fl *follower) onOpened(o Opened, out *agent.Output) {
	if o.Thread.ParentThreadID != "" { // a look at a subagent
		return
	}
	t := fl.threads.get(o.Thread.ID)
	t.Aside = true
	if o.Thread.Ephemeral { // for a title, or /side
		return
	}
	t.Own, t.Stored, o.Effort = true, t.Stored || o.Stored, o.ReasoningEffort
	if o.Thread.ID != fl.threads.Main {
		fl.switchTo(o.Thread.ID, out)
	}
	fl.settings.adopt(o.threadSettings, out)
}

const movedAway = "The terminal has moved to another conversation."

// switchTo makes a thread the session's.
func (fl *follower) switchTo(id string, out *agent.Output) {
	core := fl.core
	fl.releaseMain(out)
	t := fl.threads.get(id)
	fl.threads.Main, t.Aside, t.FirstTurn = id, false, ""
	if t.Stored {
		core.Facts.Conversation = id
	}
	if core.Ready() {
		out.Notice(api.LevelInfo, "conversation_changed", movedAway)
	} else {
		fl.desk.CallAt = time.Time{}
		core.Move(out, api.StateReady, api.Cause{Kind: "process", Event: "process_started"})
		core.Request(out, rpc.Sent{Method: listModels}, rpc.Object{})
		core.Request(out, rpc.Sent{Method: listFeatures}, rpc.Object{})
	}
	if fl.threads.inTurn() {
		fl.turns.begin(out)
	} else if core.Working() {
		core.Move(out, api.StateIdle, api.Cause{Kind: "sdk-message", Event: "result"})
	}
}

// releaseMain ends what was meant for the session's thread so far.
func (fl *follower) releaseMain(out *agent.Output) {
	why := movedAway
	if !fl.core.Ready() { // the only ask is the one that called a person to the desk
		why = answeredAtDesk
	}
	for _, ref := range fl.core.Refs(func(h *rpc.Held) bool { return h.Request == nil && !h.Answered }) {
		fl.core.Close(out, ref, api.AskWithdrawn, why)
	}
	fl.inputs.fail(func(in *input) bool { return in.Held }, movedAway, out)
	if t := fl.threads.ByID[fl.threads.Main]; t != nil {
		fl.blocks.logUnfinished(fl.threads.Main, out)
		t.Aside = true
	}
	fl.catchUp.abandon()
	fl.turns.forget()
}

// closeThread closes what is open of a thread that nothing more will be heard of.
func (fl *follower) closeThread(id string, out *agent.Output) {
	blocksThread := func(h *rpc.Held) bool {
		form := h.Form
		if h.Permission != nil {
			form = h.Permission.Form
		}
		return h.Request != nil && decode[origin](form).Thread == id
	}
	for _, ref := range fl.core.Refs(blocksThread) {
		fl.core.Close(out, ref, api.AskWithdrawn, "The terminal has left that conversation.")
	}
	fl.calls.fail(func(c *call) bool { return c.Thread == id }, "The terminal left the conversation before this ended.", out)
	fl.blocks.logUnfinished(id, out)
	if id != fl.threads.Main {
		delete(fl.threads.ByID, id)
	}
}

// onUserMessage takes a message in the session's thread, and logs it if it is from the desk.
func (fl *follower) onUserMessage(it *item, out *agent.Output) {
	t, delivery := fl.threads.main(), api.DeliveryQueue
	if t.Prompted {
		delivery = api.DeliverySteer
	}
	t.Prompted, t.Stored, fl.core.Facts.Conversation = true, true, fl.threads.Main
	if strings.HasPrefix(it.ClientID, ourPrefix) {
		return
	}
	message := it.userText()
	if replies := readReplies(message); replies != nil {
		message = fl.questions.onDeskReplies(replies, out)
	}
	out.Event(api.Event{Kind: api.EventPrompt, Text: message, Prompt: &api.Prompt{Delivery: delivery}})
}
