package codex

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/rpc"
	"github.com/reins/reins/internal/base/lazy"
	"github.com/reins/reins/internal/base/text"
)

// windTime is how long, after a turn, Codex has to account for what it left: a
// command, an unread message or an unmet goal. The session is not done meanwhile.
const windTime = 5 * time.Second

// turns takes the start and the end of turns, and works out when the session is done.
type turns struct {
	LastEnded string    `json:"ended,omitempty"`     // the id of a turn
	Goal      bool      `json:"goal,omitempty"`      // Codex starts turns by itself until it is met
	WindUntil time.Time `json:"wind_until,omitzero"` // when windTime is up

	turnsDeps
}

type turnsDeps struct {
	core     *rpc.Core
	threads  *threads
	settings *settings
	usage    *usage
	blocks   *blocks
	calls    *calls
	inputs   *inputs
	plans    *plans
	atDesk   bool
}

type turn struct {
	ID, Status string
	Error      turnError
}

type turnError struct {
	Message        string
	CodexErrorInfo json.RawMessage
}

func (ts *turns) onStarted(n *notification, out *agent.Output) {
	t := ts.threads.get(n.ThreadID)
	t.Turn, t.Prompted = n.Turn.ID, false
	if ts.threads.Cancelling {
		ts.interrupt(n.ThreadID, n.Turn.ID, out)
	}
	if n.ThreadID == ts.threads.Main && ts.core.Ready() {
		ts.begin(out)
	}
}

// begin logs that the session's thread is in a turn.
func (ts *turns) begin(out *agent.Output) {
	why := "Codex went on by itself."
	if ts.atDesk {
		why = answeredAtDesk
	}
	ts.plans.withdraw(why, out)
	t := ts.threads.main()
	t.FirstTurn = cmp.Or(t.FirstTurn, t.Turn)
	out.Report(agent.Report{Tip: t.Turn})
	ts.core.Facts.Model = ts.settings.model()
	ts.core.Move(out, api.StateWorking, api.Cause{Kind: "control", Event: "prompt_submitted"})
}

func (ts *turns) onCompleted(n *notification, out *agent.Output) {
	ts.threads.get(n.ThreadID).Turn = ""
	interrupted := n.Turn.Status == "interrupted"
	ts.blocks.logUnfinished(n.ThreadID, out)
	kill := interrupted && !ts.atDesk || ts.threads.Cancelling // Escape at the desk lets commands run on
	ts.windDownCalls(n.ThreadID, kill, out)
	if n.ThreadID != ts.threads.Main || !ts.core.Ready() {
		return
	}
	ts.usage.report(out)
	state := api.StateIdle
	switch {
	case interrupted:
		state, ts.Goal = api.StateInterrupted, false
		ts.inputs.fail(func(in *input) bool { return in.Turn == n.Turn.ID }, "The turn was cancelled before the agent read it.", out)
	case n.Turn.Status == "failed":
		state, ts.Goal = api.StateErrored, false
		failure := n.Turn.Error.failure(ts.usage.ResetsAt)
		if failure.Code == agent.CodeNotLoggedIn { // a key is read at start, so only a new process can use a mended one
			out.End(failure.Code, failure.Message)
			return
		}
		out.Report(agent.Report{Failure: failure})
	case !ts.threads.Cancelling:
		ts.plans.ask(out)
	}
	ts.LastEnded, ts.plans.Proposed, ts.threads.Cancelling = n.Turn.ID, "", false
	ts.inputs.submitHeld(out)
	if ts.Goal || len(ts.inputs.Unread) > 0 {
		ts.WindUntil = out.Now.Add(windTime)
	}
	ts.updateFacts()
	ts.core.Move(out, state, api.Cause{Kind: "sdk-message", Event: "result", Detail: n.Turn.Status})
}

// windDownCalls ends the calls of a thread that has no turn, and gives Codex time to account for its commands.
func (ts *turns) windDownCalls(threadID string, kill bool, out *agent.Output) {
	if ts.calls.afterTurn(threadID, kill, out) {
		ts.WindUntil = out.Now.Add(windTime)
	}
}

// cancel interrupts every thread, and kills the commands of those that have no turn.
func (ts *turns) cancel(out *agent.Output) {
	ts.threads.Cancelling = ts.inputs.turnExpected()
	ts.plans.closeAtDesk(out)
	ts.plans.withdraw("The turn was cancelled.", out)
	for _, id := range sortedKeys(ts.threads.ByID) {
		if turnID := ts.threads.ByID[id].Turn; turnID != "" {
			ts.interrupt(id, turnID, out)
		} else if ts.calls.count(func(c *call) bool { return c.Thread == id }) > 0 {
			ts.windDownCalls(id, true, out)
		}
	}
	ts.core.Abandon(out)
	ts.reportFacts(out)
}

func (ts *turns) interrupt(threadID, turnID string, out *agent.Output) {
	requestAbout(&ts.core.Conn, threadID, "turn/interrupt", rpc.Object{"turnId": turnID}, out)
}

// forget drops the plan, the goal and the cancel of a thread that is no longer the session's.
func (ts *turns) forget() { ts.plans.Proposed, ts.Goal, ts.threads.Cancelling = "", false, false }

// tick gives up on what Codex has not accounted for in time.
func (ts *turns) tick(out *agent.Output) {
	if ts.WindUntil.IsZero() || out.Now.Before(ts.WindUntil) {
		return
	}
	ts.WindUntil = time.Time{}
	ts.calls.fail(func(c *call) bool { return c.Unaccounted }, turnEndedFirst, out)
	if !ts.threads.inTurn() {
		const why = "Codex ended its turn without reading a message. One of its hooks may have blocked it."
		skipped := func(in *input) bool { return in.Turn != "" && in.Turn == ts.LastEnded }
		if slices.ContainsFunc(ts.inputs.Unread, skipped) {
			out.Fail(api.NoticePromptFailed, why)
		}
		ts.inputs.fail(skipped, why, out)
		ts.inputs.submitHeld(out)
	}
	ts.reportFacts(out)
}

// updateFacts works out whether anything is left that keeps the session from being done.
func (ts *turns) updateFacts() {
	unaccounted := ts.calls.count(func(c *call) bool { return c.Unaccounted }) > 0
	ts.core.Facts.Background = ts.calls.count(func(c *call) bool { return c.Background }) + ts.threads.busySubagents()
	ts.core.Facts.Winding = !ts.threads.inTurn() && (unaccounted || len(ts.inputs.Unread) > 0 || ts.Goal && !ts.WindUntil.IsZero())
}

func (ts *turns) reportFacts(out *agent.Output) {
	ts.updateFacts()
	ts.core.ReportFacts(out)
}

var (
	refusedLogin = lazy.MustCompile(`^"unauthorized"$|"httpStatusCode":401\b`)
	rateLimit    = lazy.MustCompile(`^"(usage|rate|\w+Spend)LimitExceeded"$|"httpStatusCode":429\b`)
)

func (e turnError) failure(limitResetsAt *time.Time) *api.Failure {
	why := text.Head(e.Message, 4<<10)
	switch {
	case refusedLogin().Match(e.CodexErrorInfo):
		return &api.Failure{Code: agent.CodeNotLoggedIn, Message: "Codex's login was refused (" + why + "). " + loginAdvice}
	case rateLimit().Match(e.CodexErrorInfo):
		return agent.RateLimited(why, limitResetsAt)
	}
	return &api.Failure{Code: agent.CodeTurnFailed, Message: "The turn failed: " + why}
}
