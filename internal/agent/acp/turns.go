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

	maxReasons   = 20
	maxFollowUps = 20 // in a turn, so that an agent that only ever asks again comes to rest
)

// turns starts, cancels and ends turns, and tells the agent why its calls were denied.
type turns struct {
	Current turn     `json:"turn,omitzero"`
	Reasons []string `json:"reasons,omitempty"` // for denials, which the agent has yet to hear

	turnsDeps
}

type turnsDeps struct {
	core *rpc.Core
	peer *peer
}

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

func (ts *turns) start(p agent.Prompt, out *agent.Output) {
	var blocks []rpc.Object
	var refusal *api.Failure
	if ts.core.Working() {
		refusal = agent.Need(&ts.peer.Caps, api.FeatureSteer)
	}
	// Files go first, so that none becomes the arguments of a /command.
	for _, file := range p.Files {
		refusal = cmp.Or(refusal, agent.Takes(&ts.peer.Caps, file.MediaType))
		if strings.HasPrefix(file.MediaType, "image/") {
			blocks = append(blocks, rpc.Object{"type": "image", "mimeType": file.MediaType, "data": file.Data})
		} else {
			blocks = append(blocks, textBlock(file.Quoted()))
		}
	}
	if refusal != nil {
		if !ts.core.Working() {
			out.Report(agent.Report{Failure: refusal})
		}
		out.FailPrompt(p.ID, refusal.Message)
		return
	}
	// Gemini's commands install extensions and restore files, and ask about none of it.
	start := strings.TrimLeftFunc(p.Text, func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' })
	if (p.Literal || ts.peer.Gemini) && strings.HasPrefix(start, "/") || ts.peer.Gemini && strings.HasPrefix(start, "$") {
		p.Text = "This is text, not a command:\n" + p.Text // the protocol has no other way to say so
	}
	line := strings.TrimSpace(p.Text)
	if len(ts.Reasons) > 0 && !strings.HasPrefix(line, "/") {
		blocks = append(blocks, ts.takeReasons())
	}
	if line != "" {
		blocks = append(blocks, textBlock(p.Text))
	}
	ts.Current = turn{Prompt: p.ID, Command: strings.HasPrefix(line, "/") && strings.Fields(line)[0] != "/compact"}
	ts.core.Request(out, rpc.Sent{Method: methodPrompt}, rpc.Object{"sessionId": ts.peer.Session, "prompt": blocks})
	ts.core.Move(out, api.StateWorking, api.Cause{Kind: "control", Event: "prompt_submitted"})
}

func textBlock(s string) rpc.Object { return rpc.Object{"type": "text", "text": s} }

func (ts *turns) takeReasons() rpc.Object {
	reasons := textBlock(strings.Join(ts.Reasons, "\n") + "\n")
	ts.Reasons = nil
	return reasons
}

// confirmPrompt takes a sign that the agent works on the prompt. The protocol has no receipt.
func (ts *turns) confirmPrompt(out *agent.Output) {
	if ts.Current.Prompt != "" {
		out.DeliverPrompt(ts.Current.Prompt)
		ts.Current.Prompt = ""
	}
}

// noteProgress notes that the agent has not stopped at a denial. OpenCode always does, once the model's reply is whole.
// Gemini CLI goes on, but its model knows only that the call was cancelled, and would leave the task there.
func (ts *turns) noteProgress() { ts.Current.Denied = ts.Current.Denied && ts.peer.preset() }

// noteDenial keeps the reason for a denial, which an answer cannot carry.
func (ts *turns) noteDenial(why string) {
	ts.Current.Denied = true
	// Nothing of the call is quoted: the agent's own words must not come back as the user's.
	reason := "A tool call of yours was denied. " + cmp.Or(text.Head(why, 8<<10), "The user gave no reason. Do not try it in another way.")
	ts.Reasons = append(ts.Reasons[max(0, len(ts.Reasons)+1-maxReasons):], reason)
}

// followUp tells an agent that has stopped at a denial the reason, so that it goes on as the others do. It reports whether it did.
func (ts *turns) followUp(out *agent.Output) bool {
	t := &ts.Current
	if !t.Denied || len(ts.Reasons) == 0 || t.FollowUps >= maxFollowUps {
		return false
	}
	t.Denied = false
	t.FollowUps++
	ts.core.Request(out, rpc.Sent{Method: methodPrompt}, rpc.Object{"sessionId": ts.peer.Session, "prompt": []rpc.Object{ts.takeReasons()}})
	return true
}

func (ts *turns) cancel(out *agent.Output) {
	ts.Current.Cancels = 0
	ts.sendCancel(out)
}

func (ts *turns) cancelling() bool { return ts.Current.Cancels > 0 }

// tick repeats a cancel when that is due.
func (ts *turns) tick(out *agent.Output) {
	if at := ts.Current.CancelAt; !at.IsZero() && !out.Now.Before(at) {
		ts.sendCancel(out)
	}
}

func (ts *turns) sendCancel(out *agent.Output) {
	if ts.Current.Cancels == maxCancels {
		ts.Current.CancelAt = time.Time{}
		out.Notice(api.LevelWarning, "cancel_refused", ts.peer.Caps.Title+" has not ended its turn. `reins stop` ends it for certain.")
		return
	}
	ts.Current.Cancels++
	ts.Current.CancelAt = out.Now.Add(cancelEvery)
	ts.core.Notify(out, "session/cancel", rpc.Object{"sessionId": ts.peer.Session})
}

// failDroppedCommand takes a turn that has ended without calling the model.
func (ts *turns) failDroppedCommand(out *agent.Output) {
	if t := &ts.Current; ts.peer.OpenCode && t.Command && t.Prompt != "" {
		const why = "OpenCode took the prompt for a /command that it does not have, and dropped it. Start it with another word."
		out.Fail(api.NoticePromptFailed, why)
		out.FailPrompt(t.Prompt, why)
		t.Prompt = ""
	}
}

// finish ends the turn. The refusal is nil unless the prompt's response was an error.
func (ts *turns) finish(stopReason string, cancelled bool, refusal *rpc.Error, out *agent.Output) {
	ts.Current = turn{}
	to, why := api.StateIdle, failedStops[stopReason]
	if refusal != nil {
		why = explain(refusal)
	}
	if cancelled {
		to = api.StateInterrupted
	} else if why != "" {
		to = api.StateErrored
		out.Fail(agent.CodeTurnFailed, "The turn failed: "+why+". "+agent.ResumeAdvice)
	}
	ts.core.Move(out, to, api.Cause{Kind: "sdk-message", Event: "result", Detail: text.Line(stopReason, 100)})
}

var failedStops = map[string]string{
	"max_tokens":        "the model reached its limit of tokens",
	"max_turn_requests": "the agent reached its limit of requests in one turn",
	"refusal":           "the model refused to go on",
}
