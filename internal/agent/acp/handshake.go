package acp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/rpc"
	"github.com/reins/reins/internal/base/build"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/mesh"
)

// handshake learns what the agent can do, and has it start, resume or fork a conversation.
type handshake struct {
	Fork      bool     `json:"fork,omitempty"`
	Mesh      []string `json:"mesh,omitempty"`     // the command of an MCP server to add
	OpenError string   `json:"unopened,omitempty"` // kept while the agent is asked whether it has the conversation at all
	Unproven  bool     `json:"unproven,omitempty"` // OpenCode has yet to show that it has loaded reins' plugin

	handshakeDeps
}

type handshakeDeps struct {
	core     *rpc.Core
	peer     *peer
	settings *settings
	usage    *usage
}

func (h *handshake) start(out *agent.Output) {
	// With no capabilities of ours, the agent uses its own files and terminals.
	h.core.Request(out, rpc.Sent{Method: methodInitialize}, rpc.Object{
		"protocolVersion": protocolVersion, "clientCapabilities": rpc.Object{},
		"clientInfo": rpc.Object{"name": "reins", "version": build.Version()},
	})
}

type greeting struct {
	Version json.RawMessage `json:"protocolVersion"`
	Agent   struct {
		Load    bool                             `json:"loadSession"`
		Prompt  struct{ Image bool }             `json:"promptCapabilities"`
		Session struct{ Resume, Fork *struct{} } `json:"sessionCapabilities"`
	} `json:"agentCapabilities"`
	Info struct{ Title string }               `json:"agentInfo"`
	Auth []struct{ Name, Description string } `json:"authMethods"`
}

func (h *handshake) onInitialized(f *rpc.Frame, out *agent.Output) {
	var g greeting
	rpc.Decode(f.Result, &g)
	if f.Error != nil {
		out.End(agent.CodeAgentProtocol, fmt.Sprintf("%s refused the handshake of ACP %d: %s. Check its command on the host.",
			h.peer.Caps.Title, protocolVersion, explain(f.Error)))
		return
	}
	if string(g.Version) != fmt.Sprint(protocolVersion) {
		out.End(agent.CodeAgentProtocol, fmt.Sprintf("%s speaks ACP version %s, and reins speaks version %d. Upgrade the older of the two.",
			h.peer.Caps.Title, cmp.Or(text.Line(string(g.Version), 40), "unknown"), protocolVersion))
		return
	}
	h.peer.Caps.Title = cmp.Or(text.Line(g.Info.Title, 100), h.peer.Caps.Title)
	if len(g.Auth) > 0 {
		h.peer.Login = text.Line(cmp.Or(g.Auth[0].Description, g.Auth[0].Name), 300)
	}
	h.peer.setFeature(api.FeatureImages, g.Agent.Prompt.Image)
	h.peer.setFeature(api.FeatureResume, g.Agent.Load || g.Agent.Session.Resume != nil)
	h.peer.setFeature(api.FeatureFork, g.Agent.Session.Fork != nil)

	servers := []any{}
	if h.Mesh != nil {
		servers = append(servers, rpc.Object{"name": mesh.Server, "command": h.Mesh[0], "args": h.Mesh[1:], "env": []any{}})
	}
	method, params := methodNew, rpc.Object{"cwd": h.core.Cwd, "mcpServers": servers}
	switch {
	case h.peer.Resume == "":
	case h.Fork:
		if failure := agent.Need(&h.peer.Caps, api.FeatureFork); failure != nil {
			out.End(failure.Code, failure.Message)
			return
		}
		method = "session/fork"
	case g.Agent.Session.Resume != nil:
		method = "session/resume"
	case g.Agent.Load:
		method = "session/load"
	default:
		out.Notice(api.LevelWarning, "conversation_not_resumed",
			h.peer.Caps.Title+" cannot resume a conversation, so it remembers nothing from before this line.")
	}
	if method == methodNew {
		h.usage.Cost = new(0.0)
	} else {
		params["sessionId"] = h.peer.Resume
	}
	h.core.Request(out, rpc.Sent{Method: method}, params)
}

// onOpened takes the response that gives a conversation, and goes on to the launch's settings.
func (h *handshake) onOpened(method string, f *rpc.Frame, out *agent.Output) {
	var session struct {
		offer
		ID string `json:"sessionId"`
	}
	rpc.Decode(f.Result, &session)
	if method != methodNew && !h.Fork {
		session.ID = h.peer.Resume
	}
	switch {
	case f.Error != nil && f.Error.Code == codeAuthRequired:
		h.peer.notLoggedIn(f.Error, out)
	case f.Error != nil && method != methodNew && isNotFound(f.Error):
		h.failToOpen(explain(f.Error), true, out)
	case f.Error != nil && method != methodNew && h.peer.OpenCode: // it has one error for every cause
		h.OpenError = explain(f.Error)
		h.core.Request(out, rpc.Sent{Method: methodList}, rpc.Object{"cwd": h.core.Cwd})
	case f.Error != nil:
		h.failToOpen(explain(f.Error), false, out)
	case session.ID == "" || len(session.ID) > maxName:
		out.End(agent.CodeAgentProtocol, h.peer.Caps.Title+" gave its conversation no usable id. Check its command on the host.")
	case h.Unproven:
		out.End(agent.CodeGateNotInForce, "OpenCode has not loaded reins' plugin, without which it runs some shell lines unasked. "+
			"Its log on the host may say why. Check what starts `opencode` there, and its managed settings.")
	default:
		h.peer.Session, h.core.Facts.Conversation = session.ID, session.ID
		h.settings.takeOffer(session.offer)
		h.peer.Caps.Provisional = false
		h.peer.reportCaps(out)
		launch := api.Settings{Mode: h.core.Settings.Mode}
		if agent.Chosen(h.core.Settings.Model) {
			launch.Model = h.core.Settings.Model
		}
		if agent.Chosen(h.core.Settings.Effort) {
			launch.Effort = h.core.Settings.Effort
		}
		h.settings.change(launch, out)
	}
}

func isNotFound(e *rpc.Error) bool {
	return e.Code == codeNotFound || strings.Contains(strings.ToLower(explain(e)), "not found")
}

// openCodePage is the most conversations that OpenCode lists.
const openCodePage = 100

func (h *handshake) onListed(f *rpc.Frame, out *agent.Output) {
	type listing struct{ SessionID string }
	var list struct{ Sessions []listing }
	whole := f.Error == nil && rpc.Decode(f.Result, &list) && len(list.Sessions) < openCodePage
	h.failToOpen(h.OpenError, whole && !slices.Contains(list.Sessions, listing{h.peer.Resume}), out)
}

func (h *handshake) failToOpen(why string, missing bool, out *agent.Output) {
	const apart = "A sandbox has only the conversations that began in one, as the agent stores all others together. "
	if missing && h.core.Hooks.InSandbox() && h.Fork {
		out.End(api.CodeUnsupported, h.peer.Caps.Title+" cannot fork this conversation into a sandbox. "+apart+"Start a new sandboxed session.")
	} else if missing && h.core.Hooks.InSandbox() {
		out.End(agent.CodeConversationMissing,
			h.peer.Caps.Title+" does not have the conversation in its sandbox. "+apart+"The next prompt starts a new one in this session.")
	} else if missing {
		out.End(agent.CodeConversationMissing,
			h.peer.Caps.Title+" no longer has the conversation. The next prompt starts a new one in this session.")
	} else {
		out.End(api.CodeAgentFailed,
			h.peer.Caps.Title+" could not open the conversation: "+why+". Check that it works in this folder on the host.")
	}
}
