package codex

import (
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

const (
	listCommands = "thread/backgroundTerminals/list"
	endCommands  = "thread/backgroundTerminals/clean"
)

type turn struct {
	ID, Status string
	Error      turnError
}

type turnError struct {
	Message        string
	CodexErrorInfo json.RawMessage
}

func (d *Driver) turnStarted(n *notification, out *agent.Output) {
	t := d.thread(n.ThreadID)
	t.Turn, t.Prompted = n.Turn.ID, false
	if d.Cancelling {
		d.send(out, "turn/interrupt", n.ThreadID, rpc.Object{"turnId": n.Turn.ID})
	}
	if n.ThreadID == d.Main && d.Ready() {
		d.began(out)
	}
}

func (d *Driver) began(out *agent.Output) {
	why := "Codex went on by itself."
	if d.Desk != nil {
		why = atTheDesk
	}
	d.dropPlans(why, out)
	d.logsTurn(d.thread(d.Main).Turn, out)
	d.Facts.Model = d.model()
	d.Move(out, api.StateWorking, api.Cause{Kind: "control", Event: "prompt_submitted"})
}

func (d *Driver) turnCompleted(n *notification, out *agent.Output) {
	d.thread(n.ThreadID).Turn = ""
	interrupted := n.Turn.Status == "interrupted"
	d.cutBlocks(n.ThreadID, out)
	d.leftBehind(n.ThreadID, interrupted && d.Desk == nil || d.Cancelling, out) // Escape at a terminal leaves them
	if n.ThreadID != d.Main || !d.Ready() {
		return
	}
	d.reportUsage(out)
	state := api.StateIdle
	switch {
	case interrupted:
		state, d.Goal = api.StateInterrupted, false
		d.lose(func(in *input) bool { return in.Turn == n.Turn.ID }, "The turn was cancelled before the agent read it.", out)
	case n.Turn.Status == "failed":
		state, d.Goal = api.StateErrored, false
		failure := d.failure(n.Turn.Error)
		if failure.Code == agent.CodeNotLoggedIn { // a key is read at start, so only a new process can use a mended one
			out.End(failure.Code, failure.Message)
			return
		}
		out.Report(agent.Report{Failure: failure})
	case d.Plan != "" && !d.Cancelling:
		d.Open(out, &rpc.Held{Kind: api.AskPlan}, api.Ask{Plan: d.Plan})
	}
	d.Ended, d.Plan, d.Cancelling = n.Turn.ID, "", false
	if d.submitHeld(out); d.Goal || len(d.Inputs) > 0 {
		d.WindUntil = out.Now.Add(windTime)
	}
	d.takeStock()
	d.Move(out, state, api.Cause{Kind: "sdk-message", Event: "result", Detail: n.Turn.Status})
}

// leftBehind deals with the calls of a thread that has no turn. Commands can outlive one, even when it is interrupted.
func (d *Driver) leftBehind(threadID string, kill bool, out *agent.Output) {
	commands := false
	for _, id := range sorted(d.Items) {
		switch c := d.Items[id]; {
		case c.Thread != threadID:
		case c.Command:
			commands, c.Alive, c.Loose = true, false, true
		default:
			d.cutCall(id, out)
		}
	}
	if commands {
		d.WindUntil = out.Now.Add(windTime)
	}
	if kill {
		d.send(out, endCommands, threadID, rpc.Object{})
	} else if commands {
		d.send(out, listCommands, threadID, rpc.Object{})
	}
}

func (d *Driver) cutCall(id string, out *agent.Output) {
	d.closeCall(id, true, api.Event{Text: "The turn ended before this did."}, out)
}

func (d *Driver) commandsListed(result json.RawMessage) {
	for _, running := range decode[struct{ Data []struct{ ItemID string } }](result).Data {
		if c := d.Items[running.ItemID]; c != nil {
			c.Alive, c.Loose = true, false
		}
	}
}

// Cancel interrupts the turn and the subagents, and ends every command that they left running.
func (d *Driver) Cancel(out *agent.Output) {
	d.Cancelling = d.inTurn() || slices.ContainsFunc(d.Inputs, func(in *input) bool { return !in.Held })
	d.Backlog = nil
	d.closePlanAtDesk(out)
	d.dropPlans("The turn was cancelled.", out)
	for _, id := range sorted(d.Threads) {
		if turn := d.Threads[id].Turn; turn != "" {
			d.send(out, "turn/interrupt", id, rpc.Object{"turnId": turn})
		} else if d.hasCalls(id) {
			d.leftBehind(id, true, out)
		}
	}
	d.Abandon(out)
	d.report(out)
}

func (d *Driver) hasCalls(threadID string) bool {
	for _, c := range d.Items {
		if c.Thread == threadID {
			return true
		}
	}
	return false
}

// Due returns when [Driver.Tick] next has work, or the zero time.
func (d *Driver) Due() time.Time {
	if d.Desk != nil && !d.Ready() {
		return d.Desk.CallAt
	}
	return d.WindUntil
}

// Tick gives up on what Codex has not accounted for.
func (d *Driver) Tick(out *agent.Output) {
	if d.Desk != nil {
		d.tickAtDesk(out)
	}
	if d.WindUntil.IsZero() || out.Now.Before(d.WindUntil) {
		return
	}
	d.WindUntil = time.Time{}
	for _, id := range sorted(d.Items) {
		if d.Items[id].Loose {
			d.cutCall(id, out)
		}
	}
	if !d.inTurn() {
		const why = "Codex ended its turn without reading a message. One of its hooks may have blocked it."
		unread := func(in *input) bool { return in.Turn != "" && in.Turn == d.Ended }
		if slices.ContainsFunc(d.Inputs, unread) {
			out.Fail(api.NoticePromptFailed, why)
		}
		d.lose(unread, why, out)
		d.submitHeld(out)
	}
	d.report(out)
}

// takeStock works out whether anything is left that keeps the session from being done.
func (d *Driver) takeStock() {
	background, loose := 0, false
	for _, c := range d.Items {
		if loose = loose || c.Loose; c.Alive {
			background++
		}
	}
	for id, t := range d.Threads {
		if id != d.Main && t.Turn != "" && !t.Aside {
			background++
		}
	}
	d.Facts.Background = background
	d.Facts.Winding = !d.inTurn() && (loose || len(d.Inputs) > 0 || d.Goal && !d.WindUntil.IsZero())
}

func (d *Driver) report(out *agent.Output) {
	d.takeStock()
	d.ReportFacts(out)
}

var (
	refusedLogin = lazy.MustCompile(`^"unauthorized"$|"httpStatusCode":401\b`)
	rateLimit    = lazy.MustCompile(`^"(usage|rate|\w+Spend)LimitExceeded"$|"httpStatusCode":429\b`)
)

func (d *Driver) failure(e turnError) *api.Failure {
	why := text.Head(e.Message, 4<<10)
	switch {
	case refusedLogin().Match(e.CodexErrorInfo):
		return &api.Failure{Code: agent.CodeNotLoggedIn, Message: "Codex's login was refused (" + why + "). " + loginAdvice}
	case rateLimit().Match(e.CodexErrorInfo):
		return agent.RateLimited(why, d.ResetsAt)
	}
	return &api.Failure{Code: agent.CodeTurnFailed, Message: "The turn failed: " + why}
}
