package claude

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/google/uuid"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/text"
)

// Prompt hands p to Claude. Unless p steers, the caller waits until the driver
// is not [Driver.Busy]: Claude would merge prompts that wait together.
func (d *Driver) Prompt(p agent.Prompt, out *agent.Output) {
	id := uuid.NewSHA1(uuid.NameSpaceOID, []byte(p.ID)).String()
	d.s.Prompts[id] = p.ID
	d.s.Slashed = d.s.Slashed || !p.Literal && strings.HasPrefix(strings.TrimSpace(p.Text), "/")

	// Claude expands @path and /command in the last text block only, so files go first.
	blocks := make([]object, 0, len(p.Files)+1)
	for _, file := range p.Files {
		blocks = append(blocks, attachment(file))
	}
	if strings.TrimSpace(p.Text) != "" {
		blocks = append(blocks, object{"type": "text", "text": p.Text})
	}
	frame := object{"type": "user", "uuid": id, "parent_tool_use_id": nil, "message": object{"role": "user", "content": blocks}}
	if p.Literal || len(blocks) == len(p.Files) || d.mentionsGuarded(p.Text, out) {
		frame["client_composed"] = true // nothing is expanded
	}
	if !p.Steer {
		frame["priority"] = "later" // never join a turn that Claude has just started by itself
	}
	write(out, frame)
}

func attachment(file agent.File) object {
	source := object{"type": "base64", "media_type": file.MediaType, "data": file.Data}
	switch {
	case strings.HasPrefix(file.MediaType, "image/"):
		return object{"type": "image", "source": source}
	case file.MediaType == "application/pdf":
		return object{"type": "document", "title": file.Name, "source": source}
	default:
		return object{"type": "text", "text": file.Quoted()}
	}
}

func (d *Driver) lifecycle(f *frame, out *agent.Output) {
	if d.s.Copying && f.CommandUUID == d.s.Note && f.State != "queued" && f.State != "started" {
		d.ready(out)
	}
	id, waiting := d.s.Prompts[f.CommandUUID]
	if !waiting {
		return
	}
	switch f.State {
	case "started":
		d.begin(out, api.Cause{Kind: "control", Event: "prompt_submitted"})
		d.s.Started = append(d.s.Started, f.CommandUUID)
	case "completed": // at once: Claude already had it
		delete(d.s.Prompts, f.CommandUUID)
		out.DeliverPrompt(id)
	case "cancelled":
		d.dropPrompt(f.CommandUUID, out)
	case "discarded", "refused":
		why := "Claude Code " + f.State + " the prompt. Send it again."
		delete(d.s.Prompts, f.CommandUUID)
		out.Fail(api.NoticePromptFailed, why)
		out.FailPrompt(id, why)
	}
}

// settleStarted takes a frame that may show what the user's hooks have made of the prompts that have started.
func (d *Driver) settleStarted(f *frame, out *agent.Output) {
	switch {
	case len(d.s.Started) == 0 || f.Parent != "":
	case f.Subtype == "informational" && f.PreventContinuation:
		d.blockStarted(BlockedPrompt(cmp.Or(f.SubmitOutcome.Reason, f.Text)), out)
	case f.Type == "user", f.Type == "assistant", f.Type == "result", f.Subtype == "status" && f.Status != "":
		for _, id := range d.takeStarted() {
			out.DeliverPrompt(id)
		}
	}
}

// BlockedPrompt words what Claude Code says of a prompt that one of the user's hooks has stopped.
func BlockedPrompt(why string) string {
	return "A hook blocked the prompt: " + text.Line(why, 2000)
}

// blockStarted fails the prompts that have started.
func (d *Driver) blockStarted(why string, out *agent.Output) {
	out.Fail(api.NoticePromptFailed, why)
	for _, id := range d.takeStarted() {
		out.FailPrompt(id, why)
	}
}

func (d *Driver) takeStarted() (ids []string) {
	for _, commandUUID := range d.s.Started {
		if id, waiting := d.s.Prompts[commandUUID]; waiting {
			ids = append(ids, id)
			delete(d.s.Prompts, commandUUID)
		}
	}
	d.s.Started = nil
	return ids
}

func (d *Driver) dropPrompt(commandUUID string, out *agent.Output) {
	if id, waiting := d.s.Prompts[commandUUID]; waiting {
		delete(d.s.Prompts, commandUUID)
		out.FailPrompt(id, "The turn was cancelled before the agent read it.")
	}
}

// Cancel interrupts the turn, with any prompt that was written for it and not
// yet read: left alone, Claude would run that one next.
func (d *Driver) Cancel(out *agent.Output) {
	d.s.Interrupted = d.s.Turn
	if d.s.Shells {
		out.Notice(api.LevelInfo, "background_goes_on", "Commands in the background keep running. `reins stop` ends them.")
	}
	d.request(out, request{Subtype: "interrupt"}, object{"cancel_queued": true})
}

func (d *Driver) interrupted(r *response, out *agent.Output) {
	if r.Subtype != "success" {
		out.Notice(api.LevelWarning, "cancel_refused", "Claude Code did not interrupt the turn: "+r.Error+". `reins stop` ends it for certain.")
		return
	}
	var reply struct {
		Cancelled []string `json:"cancelled"`
	}
	_ = json.Unmarshal(r.Response, &reply) // each also gets a lifecycle frame
	for _, id := range reply.Cancelled {
		d.dropPrompt(id, out)
	}
}
