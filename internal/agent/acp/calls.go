package acp

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/rpc"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/gate"
)

const (
	maxCalls  = 256             // that are followed at once, and of failed ones that are remembered
	inputTime = 5 * time.Second // that a request waits for its call's input
)

// calls follows tool calls from their first mention to their results, and takes their requests for permission to the gate.
type calls struct {
	Open   []*call   `json:"tools,omitempty"`
	Failed []string  `json:"failed,omitempty"` // the ids of the last calls that did
	Early  []request `json:"early,omitempty"`  // those that came before their call's input

	callsDeps
}

type callsDeps struct {
	core   *rpc.Core
	peer   *peer
	stream *stream
	turns  *turns
}

// request is the agent's request for permission.
type request struct {
	ID    json.RawMessage `json:"id"`
	Call  string          `json:"call"`
	Form  form            `json:"form"`
	Until time.Time       `json:"until,omitzero"`
}

// form has the ids of the options that reins may choose.
type form struct {
	Allow   *string `json:"allow,omitempty"`
	Reject  *string `json:"reject,omitempty"`
	Forever bool    `json:"forever,omitempty"` // the agent offers no yes for this call alone
}

// merge returns the call that news is about, with the news in it.
func (cs *calls) merge(news *callNews, asking bool, out *agent.Output) *call {
	c := cs.find(news.ID)
	if c == nil {
		if len(cs.Open) == maxCalls {
			cs.end(cs.Open[0], false, nil, out)
		}
		c = &call{Tool: api.Tool{ID: news.ID}}
		cs.Open = append(cs.Open, c)
	}
	switch {
	case cs.peer.OpenCode:
		c.mergeOpenCode(news, asking)
	case cs.peer.Gemini:
		c.mergeGemini(news)
	default:
		c.merge(news)
	}
	return c
}

func (cs *calls) find(id string) *call {
	if i := slices.IndexFunc(cs.Open, func(c *call) bool { return c.ID == id }); i >= 0 {
		return cs.Open[i]
	}
	return nil
}

func (cs *calls) onUpdate(news *callNews, isNew bool, out *agent.Output) {
	news.ID = text.Head(news.ID, maxName)
	if isNew {
		cs.turns.noteProgress()
		cs.Failed = slices.DeleteFunc(cs.Failed, func(id string) bool { return id == news.ID })
	} else if slices.Contains(cs.Failed, news.ID) && cs.find(news.ID) == nil {
		return
	}
	if cs.find(news.ID) == nil {
		cs.stream.flush(out)
	}
	c := cs.merge(news, false, out)
	c.Begun = c.Begun || news.Status != "" && news.Status != "pending"
	cs.confirmAnswers(out, func(p *rpc.Permission) bool { return p.Tool.ID == c.ID })
	if news.Status == "completed" || news.Status == "failed" {
		if news.Status == "completed" && !c.Asked {
			cs.warnUnasked(c, out)
		}
		cs.end(c, news.Status == "failed", news, out)
		return
	}
	// A call is often announced before the model has written its input.
	if c.Begun || !cs.peer.preset() && (c.Input != nil || c.Diff != "") {
		cs.log(c, out)
		cs.judgeEarly(out, func(r request) bool { return r.Call == c.ID })
	}
	if !slices.ContainsFunc(cs.Early, func(r request) bool { return r.Call == c.ID }) {
		c.trim()
	}
}

func (cs *calls) log(c *call, out *agent.Output) {
	if !cs.core.InCall(c.ID) {
		cs.stream.flush(out)
		cs.core.Called(out, api.Event{Tool: c.describe(cs.core.Cwd)})
	}
}

// warnUnasked says so when a call has run that the gate would have stopped.
func (cs *calls) warnUnasked(c *call, out *agent.Output) {
	call, known := c.forGate(cs.core.Cwd)
	ownPlan := cs.peer.Gemini && cs.core.Settings.Mode == api.ModePlan && c.isGeminiPlan()
	if !known && call.Command == "" || ownPlan || c.Kind == api.ToolOther || c.Kind == "" {
		return
	}
	if verdict := cs.core.Hooks.Judge(call); verdict.Action == gate.Deny || verdict.Action == gate.Ask {
		cs.log(c, out)
		out.Notice(api.LevelWarning, "gate_missed", cs.peer.Caps.Title+" ran "+text.Line(cmp.Or(call.Command, call.Tool), 200)+
			" without asking, so the gate could not stop it. "+verdict.Reason)
	}
}

// end logs a call's result, and takes back the requests to make it that still wait. last may be nil.
func (cs *calls) end(c *call, failed bool, last *callNews, out *agent.Output) {
	cs.log(c, out)
	for _, ref := range cs.core.Refs(func(h *rpc.Held) bool { return h.Permission.Tool.ID == c.ID && !h.Answered }) {
		cs.withdraw(ref, "The agent stopped waiting.", out)
	}
	cs.Early = slices.DeleteFunc(cs.Early, func(r request) bool { return r.Call == c.ID && cs.dismiss(r.ID, out) })
	cs.core.Waiting = slices.DeleteFunc(cs.core.Waiting, func(p rpc.Permission) bool { return p.Tool.ID == c.ID && cs.dismiss(p.Request, out) })

	result := api.Event{Text: c.Output}
	if last != nil {
		for _, item := range last.Content {
			result.Images = append(result.Images, item.Content.image(out)...)
		}
		if result.Text == "" && result.Images == nil && json.Unmarshal(last.RawOutput, &result.Text) != nil {
			result.Text = cmp.Or(agent.ArgsOf(last.RawOutput).Text("output", "error"), string(last.RawOutput))
		}
	}
	cs.core.Returned(out, c.ID, failed, result)
	cs.Open = slices.DeleteFunc(cs.Open, func(other *call) bool { return other == c })
	if failed {
		cs.Failed = append(cs.Failed[max(0, len(cs.Failed)+1-maxCalls):], c.ID)
	}
}

func (cs *calls) onPermissionRequest(f *rpc.Frame, out *agent.Output) {
	var p struct {
		ToolCall callNews
		Options  []struct{ OptionID, Kind string }
	}
	rpc.Decode(f.Params, &p)
	options := map[string]*string{}
	for _, o := range slices.Backward(p.Options) {
		options[o.Kind] = &o.OptionID
	}
	p.ToolCall.ID = text.Head(p.ToolCall.ID, maxName)
	r := request{ID: f.ID, Call: p.ToolCall.ID, Form: form{
		Allow: cmp.Or(options["allow_once"], options["allow_always"]), Reject: options["reject_once"], Forever: options["allow_once"] == nil,
	}}
	switch {
	case r.Call == "" || r.Form.Allow == nil:
		cs.core.Refuse(out, f.ID, rpc.CodeInvalidParams, "a request for permission needs a toolCallId and an option that allows")
		out.Event(api.Event{Kind: api.EventRaw, Text: string(cs.stream.line)})
		return
	// OpenCode sends its requests one by one, even those whose calls a denial or a cancel has ended since.
	case !cs.core.Ready(), cs.turns.cancelling(), cs.peer.OpenCode && (slices.Contains(cs.Failed, r.Call) || !cs.core.Working()):
		cs.dismiss(f.ID, out)
		return
	}
	cs.turns.confirmPrompt(out)
	cs.stream.flush(out)
	c := cs.merge(&p.ToolCall, true, out)
	c.Asked = true
	if cs.peer.OpenCode && !c.Begun {
		r.Until = out.Now.Add(inputTime)
		cs.Early = append(cs.Early, r)
		return
	}
	cs.toGate(r, out)
}

// judgeEarly takes the early requests that are due to the gate.
func (cs *calls) judgeEarly(out *agent.Output, due func(request) bool) {
	cs.Early = slices.DeleteFunc(cs.Early, func(r request) bool {
		if !due(r) {
			return false
		}
		cs.toGate(r, out)
		return true
	})
}

func (cs *calls) toGate(r request, out *agent.Output) {
	c := cs.find(r.Call)
	cs.log(c, out)
	call, known := c.forGate(cs.core.Cwd)
	p := rpc.Permission{Request: r.ID, Tool: c.describe(cs.core.Cwd), Call: call, Harmless: c.Harmless}
	if !cs.peer.preset() { // which knows what belongs on a card
		p.Tool = c.card(cs.core.Cwd)
	}
	p.Form, _ = json.Marshal(r.Form) // strings and a bool
	p.Lasting = r.Form.Forever
	switch {
	case !known || c.Unclear || cs.peer.OpenCode && !c.Begun:
		p.Personal, p.Reason = true, "The agent does not show all that this would do, so no rule or mode can allow it."
	case r.Form.Forever:
		p.Personal = true
		p.Reason = "The agent offers only to allow this for good. It may not ask again, and the gate would not see those calls."
	case call.Cwd != cs.core.Cwd:
		p.Reason = "It runs in " + text.Line(call.Cwd, 1000) + "."
	}
	cs.core.Seek(p, out)
	c.trim()
}

func (cs *calls) reply(p rpc.Permission, r rpc.Reply, out *agent.Output) {
	var f form
	rpc.Decode(p.Form, &f)
	option := f.Allow
	if !r.Allow {
		option = f.Reject
	}
	if r.Cancel || option == nil {
		cs.dismiss(p.Request, out)
	} else {
		cs.core.Respond(out, p.Request, rpc.Object{"outcome": rpc.Object{"outcome": "selected", "optionId": *option}})
	}
	if !r.Allow && !r.Cancel && (r.Why != "" || cs.peer.OpenCode) {
		cs.turns.noteDenial(r.Why)
	}
}

// dismiss answers a request with neither yes nor no. It returns true, for filters.
func (cs *calls) dismiss(id json.RawMessage, out *agent.Output) bool {
	cs.core.Respond(out, id, rpc.Object{"outcome": rpc.Object{"outcome": "cancelled"}})
	return true
}

func (cs *calls) withdraw(ref, why string, out *agent.Output) {
	cs.dismiss(cs.core.Asks[ref].Request, out)
	cs.core.Close(out, ref, api.AskWithdrawn, why)
}

// dismissAll dismisses every request that waits, as the turn is ending.
func (cs *calls) dismissAll(out *agent.Output) {
	cs.Early = slices.DeleteFunc(cs.Early, func(r request) bool { return cs.dismiss(r.ID, out) })
	cs.core.Abandon(out)
}

// confirmAnswers closes answered asks once the agent has moved on from them. The protocol has no receipt.
func (cs *calls) confirmAnswers(out *agent.Output, match func(*rpc.Permission) bool) {
	for _, ref := range cs.core.Refs(func(h *rpc.Held) bool { return h.Answered && match(h.Permission) }) {
		cs.core.Close(out, ref, api.AskDelivered, "")
	}
}

// afterStop closes every ask and call that is still open when the agent stops.
func (cs *calls) afterStop(cancelled, failed bool, out *agent.Output) {
	cs.confirmAnswers(out, func(*rpc.Permission) bool { return true })
	if !cancelled {
		for _, ref := range cs.core.Refs(func(*rpc.Held) bool { return true }) {
			cs.withdraw(ref, "The turn ended.", out)
		}
	}
	cs.dismissAll(out)
	for len(cs.Open) > 0 {
		cs.end(cs.Open[0], cancelled || failed, nil, out)
	}
}
