package claude

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/google/uuid"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
)

// A callback waits for a person, or for a host that is down. On a time-out
// Claude would skip the call or drop the prompt.
const callbackTimeoutSeconds = 365 * 24 * 60 * 60

// handshake registers the callbacks, checks that Claude will honour them, and has it store a fork.
type handshake struct {
	Copying bool   `json:"copying,omitempty"` // a fork that Claude has not stored yet
	Note    string `json:"note,omitempty"`    // the uuid of the message that makes it do so

	HasSchema bool `json:"has_schema,omitempty"`

	handshakeDeps
}

type handshakeDeps struct {
	status   *status
	control  *control
	settings *settings
	billing  *billing
	guards   *guards
}

func (h *handshake) start(launch agent.Launch, server []string, out *agent.Output) {
	h.Copying = launch.Fork && !launch.NoForkNote
	callback := func(id string, seconds int64) []object {
		return []object{{"hookCallbackIds": []string{id}, "timeout": cmp.Or(seconds, callbackTimeoutSeconds), "onFailure": "block"}}
	}
	x := cmp.Or(launch.Extras, &agent.Extras{})
	// System prompts and servers go here and not on the command line, which is limited in size and public.
	hooks := object{"PreToolUse": callback("gate", x.GateSeconds), "UserPromptSubmit": callback("prompt", 0)}
	hooks["UserPromptExpansion"] = callback("command", 0)
	hooks["SubagentStart"], hooks["SubagentStop"] = callback("subagent", 0), callback("subagent-end", 0)
	moved := callback("moved", 0)
	moved[0]["matcher"] = movingTools
	hooks["PostToolUse"] = moved
	members := object{"hooks": hooks}
	if server != nil {
		members["mcpServers"] = MeshServers(server)
	}
	if server != nil || launch.Sandboxed {
		hooks["PostToolBatch"] = callback("mail", 0)
	}
	if len(x.MCPServers) > 0 {
		members["mcpServers"] = x.MCPServers
	}
	if launch.SystemPrompt != "" {
		members["systemPrompt"] = []string{launch.SystemPrompt}
	}
	if launch.AppendSystemPrompt != "" {
		members["appendSystemPrompt"] = launch.AppendSystemPrompt
	}
	if h.HasSchema = launch.Schema != ""; h.HasSchema {
		members["jsonSchema"] = schemaFor(launch.Schema)
	}
	h.control.send(out, request{Subtype: "initialize"}, members)
}

func (h *handshake) onInitialized(r *response, out *agent.Output) {
	var reply struct {
		Version      string  `json:"claude_code_version"`
		HooksApplied bool    `json:"hooks_applied"`
		FailsClosed  bool    `json:"hook_on_failure_supported"`
		Models       []model `json:"models"`
		Mode         string  `json:"current_permission_mode"`
		Account      struct {
			Provider string `json:"apiProvider"`
			Token    string `json:"tokenSource"`
			Key      string `json:"apiKeySource"`
		} `json:"account"`
	}
	_ = json.Unmarshal(r.Response, &reply) // what cannot be read stays false
	switch {
	case r.Subtype != "success":
		out.End(api.CodeAgentFailed, "Claude Code refused to start: "+r.Error)
	case !reply.HooksApplied || !reply.FailsClosed:
		out.End(agent.CodeGateNotInForce,
			"This Claude Code ("+reply.Version+") cannot block a tool call when the gate fails. Update it with `claude update`.")
	default:
		h.settings.Catalogue = reply.Models
		h.settings.NoLogin = reply.Account.Provider == "firstParty" && reply.Account.Token == "none" && reply.Account.Key == ""
		if asked := h.settings.Current.Mode; reply.Mode != "" && asked != "" && reply.Mode != asked {
			out.Notice(api.LevelWarning, "mode_unavailable",
				"Claude Code did not start in the mode "+asked+". Its settings or its model may rule that out.")
			h.settings.adopt(api.Settings{Mode: reply.Mode}, out)
		}
		h.guards.sync(nil, out)
		// Bare mode accepts the callbacks and never calls them. Only this listing admits it.
		h.control.send(out, request{Subtype: "get_hooks_listing"}, object{})
	}
}

const bareAdvice = "Claude Code runs without hooks here, so reins could not check its tool calls. " +
	"Remove --bare or CLAUDE_CODE_SIMPLE from whatever starts `claude` on the host."

func (h *handshake) onHooksListed(r *response, out *agent.Output) {
	var reply struct {
		Bare any `json:"bareMode"`
	}
	_ = json.Unmarshal(r.Response, &reply) // without a listing, the first prompt's callback is the proof
	if reply.Bare != nil {
		out.End(agent.CodeGateNotInForce, bareAdvice)
		return
	}
	if !h.Copying {
		h.finish(out)
		return
	}
	// Claude skips a uuid that it has, and a fork of a fork has an earlier note.
	h.Note = uuid.NewSHA1(uuid.NameSpaceOID, []byte(out.Now.String())).String()
	write(out, object{
		"type": "user", "uuid": h.Note, "parent_tool_use_id": nil, "shouldQuery": false,
		"message": object{"role": "user", "content": forkNote},
	})
}

// Claude stores a fork only with its first message. Without one, a resume would
// copy the parent again, as it is by then. This one goes to no model by itself.
const forkNote = "(This conversation was forked here.)"

// onLifecycle waits for Claude to be done with that note.
func (h *handshake) onLifecycle(f *frame, out *agent.Output) {
	if h.Copying && f.CommandUUID == h.Note && f.State != "queued" && f.State != "started" {
		h.finish(out)
	}
}

// onResult takes a result that comes before any prompt.
func (h *handshake) onResult(f *frame, out *agent.Output) {
	switch why := f.explanation(); {
	case h.Copying && !f.IsError: // of the fork's note
	case !f.IsError && why == "": // of the empty turn in which a resumed Claude notes the tasks that a stop has cut short
	case strings.HasPrefix(why, "No conversation found"):
		out.End(agent.CodeConversationMissing, why+". Claude Code no longer has it; the next prompt starts a new conversation in this session.")
	default:
		out.End(api.CodeAgentFailed, "Claude Code could not start: "+why)
	}
}

func (h *handshake) finish(out *agent.Output) {
	h.Copying = false
	if h.billing.Resumed {
		h.billing.askPrice(out, startingTotals)
	}
	h.status.move(out, api.StateReady, api.Cause{Kind: "process", Event: "process_started"})
	h.settings.checkThinking(out)
}
