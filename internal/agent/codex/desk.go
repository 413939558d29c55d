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
	answeredAtDesk = "It was answered at the terminal."
	deskOnly       = "desk_only" // why an ask is manual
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

// desk shares asks with the person at Codex's own terminal.
type desk struct {
	CallAt   time.Time        `json:"call_at,omitzero"`  // when to say that it has no thread
	Unjudged []rpc.Permission `json:"fresh,omitempty"`   // until the next tick, as the next lines may say that the desk has answered
	Opening  bool             `json:"opening,omitempty"` // the bridge has asked for the threads' config

	core *rpc.Core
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
	s := newState(rpc.NewCore(cwd, api.Settings{}))
	s.Version, s.Desk = stateVersion, &desk{CallAt: out.Now.Add(openTime)}
	can := Program().Capabilities
	can.GateMisses += " At the terminal: what you run with !, and what you approve for good. " +
		"While the host is down it asks there about every command and patch."
	out.Report(agent.Report{Capabilities: &can})
	return newDriver(s, hooks)
}

// show puts an ask on the terminal's screen too.
func (k *desk) show(h *rpc.Held, ask *api.Ask, out *agent.Output) {
	ask.Dialog = cmp.Or(ask.Dialog, &api.Dialog{})
	if h.Request != nil {
		k.core.Notify(out, ShowAtDesk, rpc.Object{"requestId": h.Request})
	}
}

// callPerson raises an ask that only the terminal can answer.
func (k *desk) callPerson(request json.RawMessage, manual, why string, out *agent.Output) {
	k.core.Open(out, &rpc.Held{Request: request, Kind: api.AskPermission}, api.Ask{
		Reason: why, Dialog: &api.Dialog{Manual: manual},
		Tool: &api.Tool{Name: "terminal", Kind: api.ToolOther, Summary: "Look at the terminal"},
	})
}

// tick runs once all that Codex has said is read.
func (k *desk) tick(out *agent.Output) {
	unjudged := k.Unjudged
	k.Unjudged = nil
	for _, p := range unjudged {
		k.core.Seek(p, out)
	}
	if !k.CallAt.IsZero() && !out.Now.Before(k.CallAt) {
		k.CallAt = time.Time{}
		const why = "Codex has no conversation open yet. It may be asking about a login, about trusting the folder, or which one to resume."
		k.callPerson(nil, deskOnly, why, out)
	}
}

// dropUnjudged drops a request that was resolved before the gate saw it.
func (k *desk) dropUnjudged(n *notification, out *agent.Output) {
	k.Unjudged = slices.DeleteFunc(k.Unjudged, func(p rpc.Permission) bool {
		resolved := bytes.Equal(p.Request, n.RequestID)
		if resolved && n.By == ByDesk {
			out.Notice(api.LevelInfo, "answered_at_terminal",
				"While the host was away, the terminal answered for "+cmp.Or(p.Tool.Summary, p.Tool.Name)+".")
		}
		return resolved
	})
}
