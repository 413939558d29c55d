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

// prompts writes prompts, and follows each until Claude has taken it.
type prompts struct {
	Unread      map[string]string `json:"prompts"`           // Claude's uuid to our id
	Started     []string          `json:"started,omitempty"` // the uuids among those that only the user's hooks can still block
	SentCommand bool              `json:"slashed,omitempty"` // one was a /command, which may fire no callback

	promptsDeps
}

type promptsDeps struct {
	gate *gatekeeper
	turn *turn
}

func (ps *prompts) send(p agent.Prompt, out *agent.Output) {
	id := uuid.NewSHA1(uuid.NameSpaceOID, []byte(p.ID)).String()
	ps.Unread[id] = p.ID
	ps.SentCommand = ps.SentCommand || !p.Literal && strings.HasPrefix(strings.TrimSpace(p.Text), "/")

	// Claude expands @path and /command in the last text block only, so files go first.
	blocks := make([]object, 0, len(p.Files)+1)
	for _, file := range p.Files {
		blocks = append(blocks, attachment(file))
	}
	if strings.TrimSpace(p.Text) != "" {
		blocks = append(blocks, object{"type": "text", "text": p.Text})
	}
	frame := object{"type": "user", "uuid": id, "parent_tool_use_id": nil, "message": object{"role": "user", "content": blocks}}
	if p.Literal || len(blocks) == len(p.Files) || ps.gate.mentionsGuarded(p.Text, out) {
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

func (ps *prompts) onLifecycle(f *frame, out *agent.Output) {
	id, waiting := ps.Unread[f.CommandUUID]
	if !waiting {
		return
	}
	switch f.State {
	case "started":
		ps.turn.begin(out, api.Cause{Kind: "control", Event: "prompt_submitted"})
		ps.Started = append(ps.Started, f.CommandUUID)
	case "completed": // at once: Claude already had it
		delete(ps.Unread, f.CommandUUID)
		out.DeliverPrompt(id)
	case "cancelled":
		ps.failCancelled(f.CommandUUID, out)
	case "discarded", "refused":
		why := "Claude Code " + f.State + " the prompt. Send it again."
		delete(ps.Unread, f.CommandUUID)
		out.Fail(api.NoticePromptFailed, why)
		out.FailPrompt(id, why)
	}
}

// settleStarted takes a frame that may show what the user's hooks have made of the prompts that have started.
func (ps *prompts) settleStarted(f *frame, out *agent.Output) {
	switch {
	case len(ps.Started) == 0 || f.Parent != "":
	case f.Subtype == "informational" && f.PreventContinuation:
		ps.failStarted(BlockedPrompt(cmp.Or(f.SubmitOutcome.Reason, f.Text)), out)
	case f.Type == "user", f.Type == "assistant", f.Type == "result", f.Subtype == "status" && f.Status != "":
		for _, id := range ps.takeStarted() {
			out.DeliverPrompt(id)
		}
	}
}

// BlockedPrompt words what Claude Code says of a prompt that one of the user's hooks has stopped.
func BlockedPrompt(why string) string {
	return "A hook blocked the prompt: " + text.Line(why, 2000)
}

// failStarted fails the prompts that have started.
func (ps *prompts) failStarted(why string, out *agent.Output) {
	out.Fail(api.NoticePromptFailed, why)
	for _, id := range ps.takeStarted() {
		out.FailPrompt(id, why)
	}
}

func (ps *prompts) takeStarted() (ids []string) {
	for _, commandUUID := range ps.Started {
		if id, waiting := ps.Unread[commandUUID]; waiting {
			ids = append(ids, id)
			delete(ps.Unread, commandUUID)
		}
	}
	ps.Started = nil
	return ids
}

func (ps *prompts) failCancelled(commandUUID string, out *agent.Output) {
	if id, waiting := ps.Unread[commandUUID]; waiting {
		delete(ps.Unread, commandUUID)
		out.FailPrompt(id, "The turn was cancelled before the agent read it.")
	}
}

// onInterrupted takes the response to an interrupt, which names the prompts that it has dropped.
func (ps *prompts) onInterrupted(r *response, out *agent.Output) {
	if r.Subtype != "success" {
		out.Notice(api.LevelWarning, "cancel_refused", "Claude Code did not interrupt the turn: "+r.Error+". `reins stop` ends it for certain.")
		return
	}
	var reply struct {
		Cancelled []string `json:"cancelled"`
	}
	_ = json.Unmarshal(r.Response, &reply) // each also gets a lifecycle frame
	for _, id := range reply.Cancelled {
		ps.failCancelled(id, out)
	}
}
