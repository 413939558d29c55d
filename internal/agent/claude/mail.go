package claude

import (
	"slices"

	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/mesh"
)

// MeshServers is the mcpServers of a member. Its few tools are loaded at once, and not left for a search.
func MeshServers(command []string) map[string]any {
	return object{mesh.Server: object{
		"type": "stdio", "command": command[0], "args": command[1:], "alwaysLoad": true, "timeout": agent.ToolTime.Milliseconds(),
	}}
}

// mail hands peers' messages to Claude in the middle of a turn.
type mail struct {
	Carriers []string `json:"carrying,omitempty"` // the requests whose replies had messages, until Claude echoes them

	take func(carrier string) string // as [agent.Hooks.Mail]
}

// deliver answers the callback that follows a batch of tool calls, with any messages that wait.
func (m *mail) deliver(request string, out *agent.Output) {
	var messages string
	if m.take != nil {
		messages = m.take(agent.MailCarrier + request)
	}
	if messages == "" {
		respond(out, request, object{})
		return
	}
	m.Carriers = append(m.Carriers, request)
	respond(out, request, object{"hookSpecificOutput": object{"hookEventName": "PostToolBatch", "additionalContext": messages}})
}

// confirm reports on such a reply, which Claude has echoed or has stopped waiting for.
func (m *mail) confirm(request string, echoed bool, out *agent.Output) {
	i := slices.Index(m.Carriers, request)
	if i < 0 {
		return
	}
	m.Carriers = slices.Delete(m.Carriers, i, i+1)
	if echoed {
		out.DeliverPrompt(agent.MailCarrier + request)
	} else {
		out.FailPrompt(agent.MailCarrier+request, stoppedWaiting)
	}
}
