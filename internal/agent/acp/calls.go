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
	maxCalls   = 256 // that are followed at once, and of failed ones that are remembered
	maxReasons = 20
	inputTime  = 5 * time.Second // that a request waits for its call's input
)

// request is one for permission.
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

// follow returns the call that news is about, with the news in it.
func (d *Driver) follow(news *callNews, asking bool, out *agent.Output) *call {
	c := d.find(news.ID)
	if c == nil {
		if len(d.Tools) == maxCalls {
			d.end(d.Tools[0], false, nil, out)
		}
		c = &call{Tool: api.Tool{ID: news.ID}}
		d.Tools = append(d.Tools, c)
	}
	switch {
	case d.OpenCode:
		c.mergeOpenCode(news, asking)
	case d.Gemini:
		c.mergeGemini(news)
	default:
		c.merge(news)
	}
	return c
}

func (d *Driver) find(id string) *call {
	if i := slices.IndexFunc(d.Tools, func(c *call) bool { return c.ID == id }); i >= 0 {
		return d.Tools[i]
	}
	return nil
}

func (d *Driver) toolUpdate(news *callNews, fresh bool, out *agent.Output) {
	news.ID = text.Head(news.ID, maxName)
	if fresh {
		d.wentOn()
		d.Failed = slices.DeleteFunc(d.Failed, func(id string) bool { return id == news.ID })
	} else if slices.Contains(d.Failed, news.ID) && d.find(news.ID) == nil {
		return
	}
	if d.find(news.ID) == nil {
		d.flush(out)
	}
	c := d.follow(news, false, out)
	c.Begun = c.Begun || news.Status != "" && news.Status != "pending"
	d.confirm(out, func(l *rpc.Leave) bool { return l.Tool.ID == c.ID })
	if news.Status == "completed" || news.Status == "failed" {
		if news.Status == "completed" && !c.Asked {
			d.unasked(c, out)
		}
		d.end(c, news.Status == "failed", news, out)
		return
	}
	// A call is often announced before the model has written its input.
	if c.Begun || !d.preset() && (c.Input != nil || c.Diff != "") {
		d.log(c, out)
		d.seekEarly(out, func(r request) bool { return r.Call == c.ID })
	}
	if !slices.ContainsFunc(d.Early, func(r request) bool { return r.Call == c.ID }) {
		c.trim()
	}
}

func (d *Driver) log(c *call, out *agent.Output) {
	if !d.InCall(c.ID) {
		d.flush(out)
		d.Called(out, api.Event{Tool: c.describe(d.Cwd)})
	}
}

// unasked says so when a call has run that the gate would have stopped.
func (d *Driver) unasked(c *call, out *agent.Output) {
	if call, known := c.forGate(d.Cwd); (known || call.Command != "") && !d.writesPlan(c) && c.Kind != api.ToolOther && c.Kind != "" {
		if verdict := d.Hooks.Judge(call); verdict.Action == gate.Deny || verdict.Action == gate.Ask {
			d.log(c, out)
			out.Notice(api.LevelWarning, "gate_missed", d.Caps.Title+" ran "+text.Line(cmp.Or(call.Command, call.Tool), 200)+" without asking, so the gate could not stop it. "+verdict.Reason)
		}
	}
}

// end logs a call's result, and takes back what still waits for leave to make it. Last may be nil.
func (d *Driver) end(c *call, failed bool, last *callNews, out *agent.Output) {
	d.log(c, out)
	for _, ref := range d.Refs(func(h *rpc.Held) bool { return h.Leave.Tool.ID == c.ID && !h.Answered }) {
		d.withdraw(ref, "The agent stopped waiting.", out)
	}
	d.Early = slices.DeleteFunc(d.Early, func(r request) bool { return r.Call == c.ID && d.dismiss(r.ID, out) })
	d.Waiting = slices.DeleteFunc(d.Waiting, func(l rpc.Leave) bool { return l.Tool.ID == c.ID && d.dismiss(l.Request, out) })

	result := api.Event{Text: c.Output}
	if last != nil {
		for _, item := range last.Content {
			result.Images = append(result.Images, item.Content.image(out)...)
		}
		if result.Text == "" && result.Images == nil && json.Unmarshal(last.RawOutput, &result.Text) != nil {
			result.Text = cmp.Or(agent.ArgsOf(last.RawOutput).Text("output", "error"), string(last.RawOutput))
		}
	}
	d.Returned(out, c.ID, failed, result)
	d.Tools = slices.DeleteFunc(d.Tools, func(other *call) bool { return other == c })
	if failed {
		d.Failed = append(d.Failed[max(0, len(d.Failed)+1-maxCalls):], c.ID)
	}
}

func (d *Driver) permission(f *rpc.Frame, out *agent.Output) {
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
		d.Refuse(out, f.ID, rpc.CodeInvalidParams, "a request for permission needs a toolCallId and an option that allows")
		out.Event(api.Event{Kind: api.EventRaw, Text: string(d.line)})
		return
	// OpenCode sends its requests one by one, even those whose calls a denial or a cancel has ended since.
	case !d.Ready(), d.Turn.Cancels > 0, d.OpenCode && (slices.Contains(d.Failed, r.Call) || !d.Working()):
		d.dismiss(f.ID, out)
		return
	}
	d.heard(out)
	d.flush(out)
	c := d.follow(&p.ToolCall, true, out)
	if c.Asked = true; d.OpenCode && !c.Begun {
		r.Until = out.Now.Add(inputTime)
		d.Early = append(d.Early, r)
		return
	}
	d.seek(r, out)
}

func (d *Driver) seekEarly(out *agent.Output, due func(request) bool) {
	d.Early = slices.DeleteFunc(d.Early, func(r request) bool {
		if !due(r) {
			return false
		}
		d.seek(r, out)
		return true
	})
}

func (d *Driver) seek(r request, out *agent.Output) {
	c := d.find(r.Call)
	d.log(c, out)
	call, known := c.forGate(d.Cwd)
	leave := rpc.Leave{Request: r.ID, Tool: c.describe(d.Cwd), Call: call, Harmless: c.Harmless}
	if !d.preset() { // which knows what belongs on a card
		leave.Tool = c.card(d.Cwd)
	}
	leave.Form, _ = json.Marshal(r.Form) // strings and a bool
	switch {
	case !known || c.Unclear || d.OpenCode && !c.Begun:
		leave.Personal, leave.Reason = true, "The agent does not show all that this would do, so no rule or mode can allow it."
	case r.Form.Forever:
		leave.Personal, leave.Reason = true, "The agent offers only to allow this for good. It may not ask again, and the gate would not see those calls."
	case call.Cwd != d.Cwd:
		leave.Reason = "It runs in " + text.Line(call.Cwd, 1000) + "."
	}
	d.Seek(leave, out)
	c.trim()
}

// Answer writes the one answer to an ask, and reports false if none is wanted any more.
func (d *Driver) Answer(ref string, answer api.Answer, out *agent.Output) bool {
	return d.Permit(ref, answer, out)
}

func (d *Driver) reply(l rpc.Leave, r rpc.Reply, out *agent.Output) {
	var f form
	rpc.Decode(l.Form, &f)
	option := f.Allow
	if !r.Allow {
		option = f.Reject
	}
	if r.Cancel || option == nil {
		d.dismiss(l.Request, out)
	} else {
		d.Respond(out, l.Request, rpc.Object{"outcome": rpc.Object{"outcome": "selected", "optionId": *option}})
	}
	if !r.Allow && !r.Cancel && (r.Why != "" || d.OpenCode) {
		d.Turn.Denied = true
		// Nothing of the call is quoted: the agent's own words must not come back as the user's.
		reason := "A tool call of yours was denied. " + cmp.Or(text.Head(r.Why, 8<<10), "The user gave no reason. Do not try it in another way.")
		d.Reasons = append(d.Reasons[max(0, len(d.Reasons)+1-maxReasons):], reason)
	}
}

// dismiss answers a request with neither yes nor no. It returns true, for filters.
func (d *Driver) dismiss(id json.RawMessage, out *agent.Output) bool {
	d.Respond(out, id, rpc.Object{"outcome": rpc.Object{"outcome": "cancelled"}})
	return true
}

func (d *Driver) withdraw(ref, why string, out *agent.Output) {
	d.dismiss(d.Asks[ref].Request, out)
	d.Close(out, ref, api.AskWithdrawn, why)
}

func (d *Driver) abandon(out *agent.Output) {
	d.Early = slices.DeleteFunc(d.Early, func(r request) bool { return d.dismiss(r.ID, out) })
	d.Abandon(out)
}

// confirm closes answered asks once the agent has moved on from them. The protocol has no receipt.
func (d *Driver) confirm(out *agent.Output, fits func(*rpc.Leave) bool) {
	for _, ref := range d.Refs(func(h *rpc.Held) bool { return h.Answered && fits(h.Leave) }) {
		d.Close(out, ref, api.AskDelivered, "")
	}
}
