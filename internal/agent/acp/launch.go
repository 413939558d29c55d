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

const (
	protocolVersion = 1

	methodInitialize = "initialize"
	methodNew        = "session/new"
	methodList       = "session/list"
	methodPrompt     = "session/prompt"

	codeAuthRequired = -32000
	codeNotFound     = -32002
)

// Program is an agent of which nothing is known but its command.
func Program(name string, command []string) agent.Program {
	caps := api.Capabilities{
		Title: name, Provisional: true, Gate: api.GatePartial,
		GateMisses: "Every call that the agent does not ask about. ACP cannot make it ask: its own settings decide.",
		Features:   []api.Feature{api.FeatureResume, api.FeatureFork, api.FeatureImages, api.FeatureModel, api.FeatureEffort},
		Modes:      []string{api.ModeDefault, api.ModeAcceptEdits, api.ModeBypass},
	}
	return agent.Program{
		Name: name, Protocol: Protocol, Command: command, Capabilities: caps, Restore: Restore,
		Prepare: func(place agent.Place, _ agent.Launch) (args, env []string) { return nil, place.Env },
		Start: func(place agent.Place, launch agent.Launch, hooks agent.Hooks, out *agent.Output) agent.Driver {
			return start(caps, place, launch, hooks, out)
		},
	}
}

func start(caps api.Capabilities, place agent.Place, launch agent.Launch, hooks agent.Hooks, out *agent.Output) *Driver {
	d := &Driver{
		Core: rpc.NewCore(place.Cwd, launch.Settings), Version: stateVersion, Started: out.Now.UnixMilli(),
		Caps: caps, Resume: launch.Resume, Fork: launch.Fork, Mesh: place.Mesh, Choices: map[string]*choice{},
	}
	d.Hooks, d.Reply = hooks, d.reply
	// With no capabilities of ours, the agent uses its own files and terminals.
	d.Request(out, rpc.Sent{Method: methodInitialize}, rpc.Object{
		"protocolVersion": protocolVersion, "clientCapabilities": rpc.Object{},
		"clientInfo": rpc.Object{"name": "reins", "version": build.Version()},
	})
	return d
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

func (d *Driver) initialized(f *rpc.Frame, out *agent.Output) {
	var g greeting
	rpc.Decode(f.Result, &g)
	if f.Error != nil {
		out.End(agent.CodeAgentProtocol, fmt.Sprintf("%s refused the handshake of ACP %d: %s. Check its command on the host.", d.Caps.Title, protocolVersion, explain(f.Error)))
		return
	}
	if string(g.Version) != fmt.Sprint(protocolVersion) {
		out.End(agent.CodeAgentProtocol, fmt.Sprintf("%s speaks ACP version %s, and reins speaks version %d. Upgrade the older of the two.",
			d.Caps.Title, cmp.Or(text.Line(string(g.Version), 40), "unknown"), protocolVersion))
		return
	}
	d.Caps.Title = cmp.Or(text.Line(g.Info.Title, 100), d.Caps.Title)
	if len(g.Auth) > 0 {
		d.Login = text.Line(cmp.Or(g.Auth[0].Description, g.Auth[0].Name), 300)
	}
	d.can(api.FeatureImages, g.Agent.Prompt.Image)
	d.can(api.FeatureResume, g.Agent.Load || g.Agent.Session.Resume != nil)
	d.can(api.FeatureFork, g.Agent.Session.Fork != nil)

	servers := []any{}
	if d.Mesh != nil {
		servers = append(servers, rpc.Object{"name": mesh.Server, "command": d.Mesh[0], "args": d.Mesh[1:], "env": []any{}})
	}
	method, params := methodNew, rpc.Object{"cwd": d.Cwd, "mcpServers": servers}
	switch {
	case d.Resume == "":
	case d.Fork:
		if failure := agent.Need(&d.Caps, api.FeatureFork); failure != nil {
			out.End(failure.Code, failure.Message)
			return
		}
		method = "session/fork"
	case g.Agent.Session.Resume != nil:
		method = "session/resume"
	case g.Agent.Load:
		method = "session/load"
	default:
		out.Notice(api.LevelWarning, "conversation_not_resumed", d.Caps.Title+" cannot resume a conversation, so it remembers nothing from before this line.")
	}
	if method == methodNew {
		d.Cost = new(0.0)
	} else {
		params["sessionId"] = d.Resume
	}
	d.Request(out, rpc.Sent{Method: method}, params)
}

// opened takes the response that gives a conversation, and goes on to the launch's settings.
func (d *Driver) opened(method string, f *rpc.Frame, out *agent.Output) {
	var session struct {
		offer
		ID string `json:"sessionId"`
	}
	rpc.Decode(f.Result, &session)
	if method != methodNew && !d.Fork {
		session.ID = d.Resume
	}
	switch {
	case f.Error != nil && f.Error.Code == codeAuthRequired:
		d.notLoggedIn(f.Error, out)
	case f.Error != nil && method != methodNew && (f.Error.Code == codeNotFound || strings.Contains(strings.ToLower(explain(f.Error)), "not found")):
		d.unopened(explain(f.Error), true, out)
	case f.Error != nil && method != methodNew && d.OpenCode: // it has one error for every cause
		d.Unopened = explain(f.Error)
		d.Request(out, rpc.Sent{Method: methodList}, rpc.Object{"cwd": d.Cwd})
	case f.Error != nil:
		d.unopened(explain(f.Error), false, out)
	case session.ID == "" || len(session.ID) > maxName:
		out.End(agent.CodeAgentProtocol, d.Caps.Title+" gave its conversation no usable id. Check its command on the host.")
	default:
		d.Session, d.Facts.Conversation = session.ID, session.ID
		d.learn(session.offer)
		d.Caps.Provisional = false
		d.reportCaps(out)
		launch := api.Settings{Mode: d.Settings.Mode}
		if agent.Chosen(d.Settings.Model) {
			launch.Model = d.Settings.Model
		}
		if agent.Chosen(d.Settings.Effort) {
			launch.Effort = d.Settings.Effort
		}
		d.Configure(launch, out)
	}
}

// openCodePage is the most conversations that OpenCode lists.
const openCodePage = 100

func (d *Driver) listed(f *rpc.Frame, out *agent.Output) {
	type listing struct{ SessionID string }
	var list struct{ Sessions []listing }
	whole := f.Error == nil && rpc.Decode(f.Result, &list) && len(list.Sessions) < openCodePage
	d.unopened(d.Unopened, whole && !slices.Contains(list.Sessions, listing{d.Resume}), out)
}

func (d *Driver) unopened(why string, missing bool, out *agent.Output) {
	if missing {
		out.End(agent.CodeConversationMissing, d.Caps.Title+" no longer has the conversation. The next prompt starts a new one in this session.")
	} else {
		out.End(api.CodeAgentFailed, d.Caps.Title+" could not open the conversation: "+why+". Check that it works in this folder on the host.")
	}
}

// notLoggedIn ends the run, as only a new process is sure to see a new login.
func (d *Driver) notLoggedIn(e *rpc.Error, out *agent.Output) {
	advice := "Log in to it on the host"
	if d.Login != "" {
		advice += " (it says: " + d.Login + ")"
	}
	out.End(agent.CodeNotLoggedIn, d.Caps.Title+" is not logged in: "+explain(e)+". "+advice+", then send the prompt again.")
}

// explain includes the data, where agents put the cause of an "Internal error".
func explain(e *rpc.Error) string {
	why := strings.TrimSuffix(cmp.Or(e.Message, fmt.Sprint("error ", e.Code)), ".")
	if len(e.Data) > len("null") {
		why += " " + string(e.Data)
	}
	return text.Line(why, 2000)
}
