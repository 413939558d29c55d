package claude

import (
	"slices"

	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/mesh"
)

// MeshServers is the mcpServers of a member. Its few tools are loaded at once, and not left for a search.
func MeshServers(command []string) map[string]any {
	return object{mesh.Server: object{"type": "stdio", "command": command[0], "args": command[1:], "alwaysLoad": true}}
}

// betweenCalls answers the callback that follows a batch of tool calls, with any messages from peers.
func (d *Driver) betweenCalls(request string, subagent bool, out *agent.Output) {
	var block string
	if d.hooks.Mail != nil && !subagent && !d.s.Interrupted {
		block = d.hooks.Mail(agent.MailCarrier + request)
	}
	if block == "" {
		respond(out, request, object{})
		return
	}
	d.s.Carrying = append(d.s.Carrying, request)
	respond(out, request, object{"hookSpecificOutput": object{"hookEventName": "PostToolBatch", "additionalContext": block}})
}

// carried reports on such a reply, which Claude has echoed or has stopped waiting for.
func (d *Driver) carried(request string, taken bool, out *agent.Output) {
	i := slices.Index(d.s.Carrying, request)
	if i < 0 {
		return
	}
	if d.s.Carrying = slices.Delete(d.s.Carrying, i, i+1); taken {
		out.DeliverPrompt(agent.MailCarrier + request)
	} else {
		out.FailPrompt(agent.MailCarrier+request, "The agent stopped waiting for it.")
	}
}
