package codex

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/rpc"
)

// What the bridge to Codex's own terminal adds to the protocol. Bridges outlive upgrades, so only add to it.
const (
	DeskOpened   = "reins/opened"    // the terminal has a thread: an [Opened]
	DeskOpening  = "reins/opening"   // it wants its first, which waits a moment for OpenWith
	OpenWith     = "reins/openWith"  // from the driver: every thread is to have this config
	DeskPrompted = "reins/prompted"  // it starts a turn in threadId
	DeskLeft     = "reins/left"      // it hears no more of threadId, and so nor does the driver
	ShowAtDesk   = "reins/show"      // from the driver: requestId is for a person
	ClosePlan    = "reins/closePlan" // from the driver: the terminal's own dialog about a plan is out of date

	// Who answered, in the member "by" of serverRequest/resolved.
	ByReins = "reins"
	ByDesk  = "desk"
)

const (
	atTheDesk = "It was answered at the terminal."
	deskOnly  = "desk_only" // why an ask is manual
	// openTime is how long a terminal may go without a thread before its person is called.
	openTime = 10 * time.Second
)

// Opened is the result of a request that starts, resumes or forks a thread.
type Opened struct {
	Thread struct {
		ID, ParentThreadID string
		Ephemeral          bool
	}
	threadSettings
	ReasoningEffort string
	Stored          bool
}

type threadSettings struct {
	Model, Effort, ApprovalPolicy, ApprovalsReviewer string
	CollaborationMode                                struct{ Mode string }
}

// desk is the state that a driver adds when it shares its Codex with a terminal.
type desk struct {
	CallAt  time.Time   `json:"call_at,omitzero"`  // when to say that it has no thread
	Fresh   []rpc.Leave `json:"fresh,omitempty"`   // not judged yet, as the next lines may say that the desk has answered
	Opening bool        `json:"opening,omitempty"` // the bridge has asked for the threads' config
}

// Asking returns the parameters of a thread or a turn under which every command asks.
func Asking() rpc.Object {
	return rpc.Object{"approvalPolicy": askAlways, "approvalsReviewer": reviewer}
}

// GateFlags returns those under which no command gets a terminal, and no allow rule of Codex's skips the gate.
func GateFlags() []string { return append(hookFlags(), "-c", "features."+terminals+"=false") }

// Heeds reports whether a notification could matter to a driver.
func Heeds(method string) bool {
	topic, _, _ := strings.Cut(method, "/")
	return !strings.HasSuffix(method, "/outputDelta") && !slices.Contains([]string{"fuzzyFileSearch", "fs", "process"}, topic)
}

// Attach returns the driver of a Codex whose terminal makes the handshake and chooses the threads.
func Attach(cwd string, hooks agent.Hooks, out *agent.Output) agent.Driver {
	d := newDriver(rpc.NewCore(cwd, api.Settings{}), hooks)
	d.Version, d.Desk = stateVersion, &desk{CallAt: out.Now.Add(openTime)}
	can := Program().Capabilities
	can.GateMisses += " At the terminal: what you run with !, and what you approve for good. While the host is down it asks there about every command and patch."
	out.Report(agent.Report{Capabilities: &can})
	return d
}

// shown puts an ask on the terminal's screen too.
func (d *Driver) shown(h *rpc.Held, ask *api.Ask, out *agent.Output) {
	if d.Desk == nil {
		return
	}
	if ask.Dialog = cmp.Or(ask.Dialog, &api.Dialog{}); h.Request != nil {
		d.Notify(out, ShowAtDesk, rpc.Object{"requestId": h.Request})
	}
}

func (d *Driver) closePlanAtDesk(out *agent.Output) {
	if d.Desk != nil && len(d.openPlans()) > 0 {
		d.Notify(out, ClosePlan, rpc.Object{})
	}
}

// callToDesk raises an ask that only the terminal can answer.
func (d *Driver) callToDesk(request json.RawMessage, manual, why string, out *agent.Output) {
	d.Open(out, &rpc.Held{Request: request, Kind: api.AskPermission}, api.Ask{
		Reason: why, Dialog: &api.Dialog{Manual: manual},
		Tool: &api.Tool{Name: "terminal", Kind: api.ToolOther, Summary: "Look at the terminal"},
	})
}

// tickAtDesk runs once all that Codex has said is read.
func (d *Driver) tickAtDesk(out *agent.Output) {
	fresh := d.Desk.Fresh
	d.Desk.Fresh = nil
	for _, l := range fresh {
		d.Seek(l, out)
	}
	if at := d.Desk.CallAt; !at.IsZero() && !out.Now.Before(at) {
		d.Desk.CallAt = time.Time{}
		d.callToDesk(nil, deskOnly, "Codex has no conversation open yet. It may be asking about a login, about trusting the folder, or which one to resume.", out)
	}
}

// passedOver drops a request that was settled before the gate saw it.
func (d *Driver) passedOver(n *notification, out *agent.Output) {
	d.Desk.Fresh = slices.DeleteFunc(d.Desk.Fresh, func(l rpc.Leave) bool {
		settled := bytes.Equal(l.Request, n.RequestID)
		if settled && n.By == ByDesk {
			out.Notice(api.LevelInfo, "answered_at_terminal", "While the host was away, the terminal answered for "+cmp.Or(l.Tool.Summary, l.Tool.Name)+".")
		}
		return settled
	})
}

// fromDesk takes the notifications that matter only with a terminal.
func (d *Driver) fromDesk(f *rpc.Frame, n *notification, out *agent.Output) bool {
	switch f.Method {
	case DeskOpening:
		if !d.Desk.Opening {
			d.Desk.Opening = true
			d.Request(out, rpc.Sent{Method: readConfig}, rpc.Object{"cwd": d.Cwd, "includeLayers": true})
		}
	case DeskOpened:
		d.deskOpened(decode[Opened](f.Params), out)
	case DeskPrompted: // its list of agents moves between threads without a word
		if t := d.Threads[n.ThreadID]; t != nil && t.Own && n.ThreadID != d.Main {
			d.follow(n.ThreadID, out)
		}
		d.holds(out)
	case DeskLeft, "thread/closed":
		d.forget(n.ThreadID, out)
	case "thread/settings/updated":
		if s := decode[struct{ ThreadSettings threadSettings }](f.Params).ThreadSettings; n.ThreadID == d.Main {
			d.adopt(s, out)
		}
	default:
		return false
	}
	return true
}

func (d *Driver) deskOpened(o Opened, out *agent.Output) {
	if o.Thread.ParentThreadID != "" { // a look at a subagent
		return
	}
	t := d.thread(o.Thread.ID)
	if t.Aside = true; o.Thread.Ephemeral { // for a title, or /side
		return
	}
	t.Own, t.Stored, o.Effort = true, t.Stored || o.Stored, o.ReasoningEffort
	if o.Thread.ID != d.Main {
		d.follow(o.Thread.ID, out)
	}
	d.adopt(o.threadSettings, out)
}

// follow makes a thread the session's.
func (d *Driver) follow(id string, out *agent.Output) {
	const why = "The terminal has moved to another conversation."
	for _, ref := range d.Refs(func(h *rpc.Held) bool { return h.Request == nil && !h.Answered }) {
		d.Close(out, ref, api.AskWithdrawn, map[bool]string{true: why, false: atTheDesk}[d.Ready()])
	}
	d.lose(func(in *input) bool { return in.Held }, why, out)
	if before := d.Threads[d.Main]; before != nil {
		d.cutBlocks(d.Main, out)
		before.Aside = true
	}
	t := d.thread(id)
	t.First, d.Backlog = "", nil
	if d.Main, t.Aside, d.Plan, d.Goal, d.Cancelling = id, false, "", false, false; t.Stored {
		d.Facts.Conversation = id
	}
	if d.Ready() {
		out.Notice(api.LevelInfo, "conversation_changed", why)
	} else {
		d.Desk.CallAt = time.Time{}
		d.Move(out, api.StateReady, api.Cause{Kind: "process", Event: "process_started"})
		d.Request(out, rpc.Sent{Method: "model/list"}, rpc.Object{})
		d.Request(out, rpc.Sent{Method: listFeatures}, rpc.Object{})
	}
	if d.inTurn() {
		d.began(out)
	} else if d.Working() {
		d.Move(out, api.StateIdle, api.Cause{Kind: "sdk-message", Event: "result"})
	}
}

// forget closes what is open of a thread that nothing more will be heard of.
func (d *Driver) forget(threadID string, out *agent.Output) {
	for _, ref := range d.Refs(func(h *rpc.Held) bool {
		form := h.Form
		if h.Leave != nil {
			form = h.Leave.Form
		}
		return h.Request != nil && decode[origin](form).Thread == threadID
	}) {
		d.Close(out, ref, api.AskWithdrawn, "The terminal has left that conversation.")
	}
	for _, id := range sorted(d.Items) {
		if d.Items[id].Thread == threadID {
			d.closeCall(id, true, api.Event{Text: "The terminal left the conversation before this ended."}, out)
		}
	}
	if d.cutBlocks(threadID, out); threadID != d.Main {
		delete(d.Threads, threadID)
	}
}

// adopt takes on the settings that the session's thread has by now, whoever chose them.
func (d *Driver) adopt(s threadSettings, out *agent.Output) {
	if !asks(s.ApprovalPolicy, s.ApprovalsReviewer, out) {
		return
	}
	var change api.Settings
	if d.Facts.Model, d.Defaults.Model = s.Model, cmp.Or(d.Defaults.Model, s.Model); s.Model != d.model() || d.Settings.Model == "" {
		change.Model = s.Model
	}
	if s.Effort != chosen(d.Settings.Effort, "") {
		change.Effort = cmp.Or(s.Effort, "default")
	}
	if planning := s.CollaborationMode.Mode == "plan"; planning != (d.Settings.Mode == api.ModePlan) {
		change.Mode = map[bool]string{true: api.ModePlan, false: api.ModeDefault}[planning]
	}
	if change != (api.Settings{}) {
		d.Configured(out, change)
	}
}

// heard takes a message in the session's thread, and logs it if it is from the terminal.
func (d *Driver) heard(it *item, out *agent.Output) {
	t, delivery := d.thread(d.Main), api.DeliveryQueue
	if t.Prompted {
		delivery = api.DeliverySteer
	}
	if t.Prompted, t.Stored, d.Facts.Conversation = true, true, d.Main; strings.HasPrefix(it.ClientID, ours) {
		return
	}
	said := it.said()
	if replies := readReplies(said); replies != nil {
		said = d.repliedAtDesk(replies, out)
	}
	out.Event(api.Event{Kind: api.EventPrompt, Text: said, Prompt: &api.Prompt{Delivery: delivery}})
}
