package codex

import (
	"encoding/base64"
	"slices"
	"strconv"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/rpc"
	"github.com/reins/reins/internal/base/text"
)

// input is a message that Codex has not read yet: a prompt, or the answer to an ask that it does not wait for.
type input struct {
	ID     string `json:"id"` // which Codex repeats when it does
	Prompt string `json:"prompt,omitempty"`
	Ask    string `json:"ask,omitempty"`
	Text   string `json:"text,omitempty"`
	Held   bool   `json:"held,omitempty"` // for the next turn
	Turn   string `json:"turn,omitempty"` // the one that took it
}

// ours starts the id of every message that is not the terminal's.
const ours = "reins-"

func textInput(s string) rpc.Object { return rpc.Object{"type": "text", "text": s} }

// Busy reports whether a turn runs or is about to. An open plan holds the queue, as it does with Claude Code.
func (d *Driver) Busy() bool {
	return d.inTurn() || d.Backlog != nil || len(d.Inputs) > 0 || len(d.openPlans()) > 0
}

// Prompt hands p to Codex.
func (d *Driver) Prompt(p agent.Prompt, out *agent.Output) {
	if !d.holds(out) { // the policy may have changed
		return
	}
	d.closePlanAtDesk(out)
	d.dropPlans("A prompt was sent instead.", out)
	var parts []rpc.Object
	for _, file := range p.Files {
		if strings.HasPrefix(file.MediaType, "image/") {
			parts = append(parts, rpc.Object{"type": "image", "url": "data:" + file.MediaType + ";base64," + base64.StdEncoding.EncodeToString(file.Data)})
		} else {
			parts = append(parts, textInput(file.Quoted()))
		}
	}
	if strings.TrimSpace(p.Text) != "" {
		parts = append(parts, textInput(p.Text))
	}
	d.submit(d.expect(&input{Prompt: p.ID}), parts, out)
}

func (d *Driver) tell(in *input, out *agent.Output) {
	if d.expect(in); !in.Held {
		d.submit(in, []rpc.Object{textInput(in.Text)}, out)
	}
	d.report(out)
}

func (d *Driver) expect(in *input) *input {
	d.LastInput++
	in.ID = ours + strconv.Itoa(d.LastInput)
	d.Inputs = append(d.Inputs, in)
	return in
}

// submit starts a turn, or joins the one that runs. Unlike turn/steer, this cannot miss a turn that has just ended.
func (d *Driver) submit(in *input, parts []rpc.Object, out *agent.Output) {
	params := d.turnParams()
	params["input"], params["clientUserMessageId"] = parts, in.ID
	in.Held, in.Text = false, ""
	d.Request(out, rpc.Sent{Method: "turn/start", Prompt: in.ID}, params)
}

// submitHeld starts a turn with the answers that waited for one.
func (d *Driver) submitHeld(out *agent.Output) {
	if d.inTurn() || slices.ContainsFunc(d.Inputs, func(in *input) bool { return !in.Held }) {
		return
	}
	d.Cancelling = false
	for _, in := range d.Inputs {
		d.submit(in, []rpc.Object{textInput(in.Text)}, out)
	}
}

func (d *Driver) submitted(id string, f *rpc.Frame, out *agent.Output) {
	is := func(in *input) bool { return in.ID == id }
	if f.Error != nil {
		why := "Codex refused the message: " + text.Line(f.Error.Message, 2000)
		if !d.inTurn() {
			out.Fail(api.NoticePromptFailed, why)
		}
		d.lose(is, why, out)
		d.submitHeld(out)
	} else if i := slices.IndexFunc(d.Inputs, is); i >= 0 {
		d.Inputs[i].Turn = decode[struct{ Turn turn }](f.Result).Turn.ID
	}
}

// read takes Codex's word that a message has reached the conversation.
func (d *Driver) read(id string, out *agent.Output) {
	for _, in := range d.settle(func(in *input) bool { return in.ID == id }) {
		if d.Facts.Conversation = d.Main; in.Prompt != "" {
			out.DeliverPrompt(in.Prompt)
		}
		d.Close(out, in.Ask, api.AskDelivered, "")
	}
}

// lose reports that some messages will never be read.
func (d *Driver) lose(fits func(*input) bool, why string, out *agent.Output) {
	for _, in := range d.settle(fits) {
		if in.Prompt != "" {
			out.FailPrompt(in.Prompt, why)
		}
		d.Close(out, in.Ask, api.AskWithdrawn, why)
	}
}

func (d *Driver) settle(fits func(*input) bool) (settled []*input) {
	d.Inputs = slices.DeleteFunc(d.Inputs, func(in *input) bool {
		if fits(in) {
			settled = append(settled, in)
		}
		return fits(in)
	})
	return settled
}
