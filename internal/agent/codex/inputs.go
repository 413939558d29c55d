package codex

import (
	"encoding/base64"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/rpc"
	"github.com/reins/reins/internal/base/text"
)

const (
	startTurn = "turn/start"
	// ourPrefix starts the id of every message that is not the desk's.
	ourPrefix = "reins-"
)

// inputs sends messages to the session's thread, and follows each until Codex has read it.
type inputs struct {
	LastInput int      `json:"last_input"`
	Unread    []*input `json:"inputs,omitempty"`
	Schema    string   `json:"schema,omitempty"` // Codex keeps it for one turn only

	inputsDeps
}

type inputsDeps struct {
	core     *rpc.Core
	threads  *threads
	settings *settings
}

// input is a prompt, or the answer to an ask that Codex does not wait for.
type input struct {
	ID     string `json:"id"` // Codex repeats it when it reads the message
	Prompt string `json:"prompt,omitempty"`
	Ask    string `json:"ask,omitempty"`
	Text   string `json:"text,omitempty"`
	Held   bool   `json:"held,omitempty"` // it is not sent until the next turn
	Turn   string `json:"turn,omitempty"` // the one that took it
}

func textInput(s string) rpc.Object { return rpc.Object{"type": "text", "text": s} }

func (is *inputs) sendPrompt(p agent.Prompt, out *agent.Output) {
	var parts []rpc.Object
	for _, file := range p.Files {
		if strings.HasPrefix(file.MediaType, "image/") {
			url := "data:" + file.MediaType + ";base64," + base64.StdEncoding.EncodeToString(file.Data)
			parts = append(parts, rpc.Object{"type": "image", "url": url})
		} else {
			parts = append(parts, textInput(file.Quoted()))
		}
	}
	if strings.TrimSpace(p.Text) != "" {
		parts = append(parts, textInput(p.Text))
	}
	in := &input{Prompt: p.ID}
	is.add(in)
	is.submit(in, parts, out)
}

func (is *inputs) sendAnswer(in *input, out *agent.Output) {
	is.add(in)
	if !in.Held {
		is.submit(in, []rpc.Object{textInput(in.Text)}, out)
	}
}

func (is *inputs) add(in *input) {
	is.LastInput++
	in.ID = ourPrefix + strconv.Itoa(is.LastInput)
	is.Unread = append(is.Unread, in)
}

// submit starts a turn, or joins the one that runs. Unlike turn/steer, this cannot miss a turn that has just ended.
func (is *inputs) submit(in *input, parts []rpc.Object, out *agent.Output) {
	params := is.settings.turnParams()
	params["input"], params["clientUserMessageId"] = parts, in.ID
	if is.Schema != "" {
		params["outputSchema"] = json.RawMessage(is.Schema)
	}
	in.Held, in.Text = false, ""
	is.core.Request(out, rpc.Sent{Method: startTurn, Prompt: in.ID}, params)
}

// turnExpected reports whether a turn runs, or a message is on its way that will start one.
func (is *inputs) turnExpected() bool {
	return is.threads.inTurn() || slices.ContainsFunc(is.Unread, func(in *input) bool { return !in.Held })
}

// submitHeld starts a turn with the answers that waited for one.
func (is *inputs) submitHeld(out *agent.Output) {
	if is.turnExpected() {
		return
	}
	is.threads.Cancelling = false
	for _, in := range is.Unread {
		is.submit(in, []rpc.Object{textInput(in.Text)}, out)
	}
}

// onSubmitted takes the response to [inputs.submit].
func (is *inputs) onSubmitted(id string, f *rpc.Frame, out *agent.Output) {
	hasID := func(in *input) bool { return in.ID == id }
	if f.Error != nil {
		why := "Codex refused the message: " + text.Line(f.Error.Message, 2000)
		if !is.threads.inTurn() {
			out.Fail(api.NoticePromptFailed, why)
		}
		is.fail(hasID, why, out)
		is.submitHeld(out)
	} else if i := slices.IndexFunc(is.Unread, hasID); i >= 0 {
		is.Unread[i].Turn = decode[struct{ Turn turn }](f.Result).Turn.ID
	}
}

// onRead takes Codex's word that a message has reached the conversation.
func (is *inputs) onRead(id string, out *agent.Output) {
	for _, in := range is.remove(func(in *input) bool { return in.ID == id }) {
		is.core.Facts.Conversation = is.threads.Main
		if in.Prompt != "" {
			out.DeliverPrompt(in.Prompt)
		}
		is.core.Close(out, in.Ask, api.AskDelivered, "")
	}
}

// fail reports that the messages that match will never be read.
func (is *inputs) fail(match func(*input) bool, why string, out *agent.Output) {
	for _, in := range is.remove(match) {
		if in.Prompt != "" {
			out.FailPrompt(in.Prompt, why)
		}
		is.core.Close(out, in.Ask, api.AskWithdrawn, why)
	}
}

func (is *inputs) remove(match func(*input) bool) (removed []*input) {
	is.Unread = slices.DeleteFunc(is.Unread, func(in *input) bool {
		if match(in) {
			removed = append(removed, in)
		}
		return match(in)
	})
	return removed
}
