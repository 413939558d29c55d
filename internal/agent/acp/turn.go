package acp

import (
	"cmp"
	"strings"
	"time"
	"unicode"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/rpc"
	"github.com/reins/reins/internal/base/text"
)

const (
	// A cancel has no response, and OpenCode loses one that comes before it has begun. So it is repeated.
	cancelEvery = time.Second
	maxCancels  = 15

	maxFollowUps = 20 // in a turn, so that an agent that only ever asks again comes to rest
)

// turn lasts from a person's prompt to the agent's rest.
type turn struct {
	Prompt    string    `json:"prompt,omitempty"`  // its id, until the agent shows that it has it
	Denied    bool      `json:"denied,omitempty"`  // the agent has not gone on since a denial
	Command   bool      `json:"command,omitempty"` // the prompt starts with a slash
	FollowUps int       `json:"follow_ups,omitempty"`
	Cancels   int       `json:"cancels,omitempty"`
	CancelAt  time.Time `json:"cancel_at,omitzero"` // the next
	Usage     api.Usage `json:"usage,omitzero"`
}

// Prompt starts a turn.
func (d *Driver) Prompt(p agent.Prompt, out *agent.Output) {
	if !d.holds(out) {
		return
	}
	var blocks []rpc.Object
	var refusal *api.Failure
	if d.Working() {
		refusal = agent.Need(&d.Caps, api.FeatureSteer)
	}
	// Files go first, so that none becomes the arguments of a /command.
	for _, file := range p.Files {
		refusal = cmp.Or(refusal, agent.Takes(&d.Caps, file.MediaType))
		if strings.HasPrefix(file.MediaType, "image/") {
			blocks = append(blocks, rpc.Object{"type": "image", "mimeType": file.MediaType, "data": file.Data})
		} else {
			blocks = append(blocks, textBlock(file.Quoted()))
		}
	}
	if refusal != nil {
		if !d.Working() {
			out.Report(agent.Report{Failure: refusal})
		}
		out.FailPrompt(p.ID, refusal.Message)
		return
	}
	// Gemini's commands install extensions and restore files, and ask about none of it.
	start := strings.TrimLeftFunc(p.Text, func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' })
	if (p.Literal || d.Gemini) && strings.HasPrefix(start, "/") || d.Gemini && strings.HasPrefix(start, "$") { // the protocol has no other way to say so
		p.Text = "This is text, not a command:\n" + p.Text
	}
	line := strings.TrimSpace(p.Text)
	if len(d.Reasons) > 0 && !strings.HasPrefix(line, "/") {
		blocks = append(blocks, d.takeReasons())
	}
	if line != "" {
		blocks = append(blocks, textBlock(p.Text))
	}
	d.Turn = turn{Prompt: p.ID, Command: strings.HasPrefix(line, "/") && strings.Fields(line)[0] != "/compact"}
	d.Request(out, rpc.Sent{Method: methodPrompt}, rpc.Object{"sessionId": d.Session, "prompt": blocks})
	d.Move(out, api.StateWorking, api.Cause{Kind: "control", Event: "prompt_submitted"})
}

func textBlock(s string) rpc.Object { return rpc.Object{"type": "text", "text": s} }

func (d *Driver) takeReasons() rpc.Object {
	reasons := textBlock(strings.Join(d.Reasons, "\n") + "\n")
	d.Reasons = nil
	return reasons
}

// heard takes a sign that the agent works on the prompt. The protocol has no receipt.
func (d *Driver) heard(out *agent.Output) {
	if d.Turn.Prompt != "" {
		out.DeliverPrompt(d.Turn.Prompt)
		d.Turn.Prompt = ""
	}
}

// wentOn notes that the agent has not stopped at a denial. OpenCode always does, once the model's reply is whole.
// Gemini CLI goes on, but its model knows only that the call was cancelled, and would leave the task there.
func (d *Driver) wentOn() { d.Turn.Denied = d.Turn.Denied && d.preset() }

// Cancel interrupts the turn, if there is one.
func (d *Driver) Cancel(out *agent.Output) {
	if d.Working() {
		d.Turn.Cancels = 0
		d.sendCancel(out)
		d.abandon(out)
	}
}

// Halt refuses the calls that are deferred, and interrupts the turn.
func (d *Driver) Halt(_ string, out *agent.Output) {
	d.Cancel(out)
	d.abandon(out)
}

func (d *Driver) sendCancel(out *agent.Output) {
	if d.Turn.Cancels == maxCancels {
		d.Turn.CancelAt = time.Time{}
		out.Notice(api.LevelWarning, "cancel_refused", d.Caps.Title+" has not ended its turn. `reins stop` ends it for certain.")
		return
	}
	d.Turn.Cancels++
	d.Turn.CancelAt = out.Now.Add(cancelEvery)
	d.Notify(out, "session/cancel", rpc.Object{"sessionId": d.Session})
}

// stopped takes the response to a prompt.
func (d *Driver) stopped(f *rpc.Frame, out *agent.Output) {
	var result struct {
		StopReason string
		Usage      struct{ InputTokens, OutputTokens, ThoughtTokens, CachedReadTokens, CachedWriteTokens uint32 }
	}
	rpc.Decode(f.Result, &result)
	u := result.Usage
	d.spend(api.Usage{
		InputTokens: int64(u.InputTokens), OutputTokens: int64(u.OutputTokens) + int64(u.ThoughtTokens),
		CacheReadTokens: int64(u.CachedReadTokens), CacheWriteTokens: int64(u.CachedWriteTokens),
	}, out)
	d.flush(out)
	if f.Error != nil && f.Error.Code == codeAuthRequired {
		d.notLoggedIn(f.Error, out)
		return
	}
	if d.OpenCode && d.Turn.Command && d.Turn.Prompt != "" && result.StopReason == "end_turn" && u.InputTokens == 0 {
		const why = "OpenCode took the prompt for a /command that it does not have, and dropped it. Start it with another word."
		out.Fail(api.NoticePromptFailed, why)
		out.FailPrompt(d.Turn.Prompt, why)
		d.Turn.Prompt = ""
	}
	d.heard(out)
	cancelled := d.Turn.Cancels > 0 || result.StopReason == "cancelled"
	d.confirm(out, func(*rpc.Leave) bool { return true })
	for _, ref := range d.Refs(func(*rpc.Held) bool { return !cancelled }) {
		d.withdraw(ref, "The turn ended.", out)
	}
	d.abandon(out)
	for len(d.Tools) > 0 {
		d.end(d.Tools[0], cancelled || f.Error != nil, nil, out)
	}

	// An answer cannot carry a reason. An agent that stops at a denial is told it, and so goes on as the others do.
	if !cancelled && result.StopReason == "end_turn" && d.Turn.Denied && len(d.Reasons) > 0 && d.Turn.FollowUps < maxFollowUps {
		d.Turn.Denied = false
		d.Turn.FollowUps++
		d.Request(out, rpc.Sent{Method: methodPrompt}, rpc.Object{"sessionId": d.Session, "prompt": []rpc.Object{d.takeReasons()}})
		return
	}
	d.closeAccount(out)
	d.Turn = turn{}
	to, why := api.StateIdle, failedStops[result.StopReason]
	if f.Error != nil {
		why = explain(f.Error)
	}
	if cancelled {
		to = api.StateInterrupted
	} else if why != "" {
		to = api.StateErrored
		out.Fail(agent.CodeTurnFailed, "The turn failed: "+why+". "+agent.ResumeAdvice)
	}
	d.Move(out, to, api.Cause{Kind: "sdk-message", Event: "result", Detail: text.Line(result.StopReason, 100)})
}

var failedStops = map[string]string{
	"max_tokens":        "the model reached its limit of tokens",
	"max_turn_requests": "the agent reached its limit of requests in one turn",
	"refusal":           "the model refused to go on",
}

func (d *Driver) spend(usage api.Usage, out *agent.Output) {
	if d.Metered {
		return
	}
	if d.Turn.Usage.CostUSD == nil { // an agent that knows the price says so before it responds
		usage.UnpricedTokens = usage.Tokens()
	}
	d.Turn.Usage, out.Spent = d.Turn.Usage.Plus(usage), out.Spent.Plus(usage)
	// OpenCode counts only the last reply of a turn, which no budget can rest on.
	if usage.Tokens() > 0 && !d.OpenCode && d.can(api.FeatureTokens, true) {
		d.reportCaps(out)
	}
}

// priced takes the cost of the whole conversation. After a resume, the first is only the base for the next.
func (d *Driver) priced(total float64, out *agent.Output) {
	if d.Cost != nil && total > *d.Cost && d.Ready() {
		d.spend(api.Usage{CostUSD: new(total - *d.Cost)}, out)
		if d.can(api.FeatureCost, true) {
			d.reportCaps(out)
		}
	}
	d.Cost = &total
}

func (d *Driver) closeAccount(out *agent.Output) {
	if usage := d.Turn.Usage; usage != (api.Usage{}) {
		d.Turn.Usage = api.Usage{}
		out.Event(api.Event{Kind: api.EventUsage, Usage: &usage})
	}
}
