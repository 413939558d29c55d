package codex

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
	"github.com/reins/reins/internal/workspace"
)

const (
	// terminals lets a command keep a terminal, and what the model types there is never asked about.
	terminals = "unified_exec_tty"
	// askAlways is the one approval policy under which every command asks.
	askAlways = "untrusted"
	reviewer  = "user" // and not a model of Codex's

	listFeatures = "experimentalFeature/list"

	loginAdvice  = "Run `codex login` on the host, then send the prompt again."
	updateAdvice = "Update it with `npm install -g @openai/codex`."
)

// Program is Codex.
func Program() agent.Program {
	return agent.Program{
		Name: Name, Protocol: Name, Command: []string{Name}, Install: "npm install -g @openai/codex", Tested: "0.177.3",
		Capabilities: api.Capabilities{
			Title: "Codex", Gate: api.GatePartial,
			GateMisses: "Calls that its own hooks approve. Viewing images and web search. The resources of MCP servers. " +
				"Tools of its apps and plugins that it does not ask about. What its hooks run.",
			Features: []api.Feature{
				api.FeatureSteer, api.FeatureResume, api.FeatureFork, api.FeatureQuestions, api.FeatureImages,
				api.FeatureModel, api.FeatureEffort, api.FeatureSystemPrompt, api.FeatureTokens,
			},
			Modes: []string{api.ModeDefault, api.ModeAcceptEdits, api.ModePlan, api.ModeBypass},
		},
		Prepare: prepare,
		Start:   start,
		Restore: Restore,
		Home:    &home,
		Defuse:  mesh.NoSkills,
	}
}

// prepare uses flags, which hold for resumed threads and subagents too, as a thread's own config does not.
func prepare(place agent.Place, _ agent.Launch) (args, env []string) {
	args = append([]string{"app-server"}, GateFlags()...)
	if place.Trust == agent.TrustAll {
		var folders []string // of which Codex reads only those inside the repository
		for dir := range workspace.Upward(place.Cwd, "/") {
			quoted, _ := json.Marshal(dir) // a string of JSON is one of TOML
			folders = append(folders, string(quoted)+`={trust_level="trusted"}`)
		}
		args = append(args, "-c", "projects={"+strings.Join(folders, ",")+"}")
	}
	if place.Mesh != nil {
		args = append(args, MeshFlags(place.Mesh)...)
	}
	return args, place.Env
}

// MeshFlags returns those that give Codex the mesh's MCP server. It asks about each call, so that the gate sees them.
func MeshFlags(server []string) []string {
	command, _ := json.Marshal(server[0])
	rest, _ := json.Marshal(server[1:])
	return []string{"-c", fmt.Sprintf(`mcp_servers.%s={command=%s,args=%s,default_tools_approval_mode="prompt"}`, mesh.Server, command, rest)}
}

func start(place agent.Place, launch agent.Launch, hooks agent.Hooks, out *agent.Output) agent.Driver {
	d := newDriver(rpc.NewCore(place.Cwd, launch.Settings), hooks)
	d.Version, d.Launch = stateVersion, launch
	d.Request(out, rpc.Sent{Method: "initialize"}, rpc.Object{
		"clientInfo":   rpc.Object{"name": "reins", "version": build.Version()},
		"capabilities": rpc.Object{"experimentalApi": true},
	})
	return d
}

// shake takes a response of the handshake, and makes the next request.
func (d *Driver) shake(method string, f *rpc.Frame, out *agent.Output) {
	out.From(nil) // these hold the user's account and settings, which stay on the host
	next := func(method string, params rpc.Object) { d.Request(out, rpc.Sent{Method: method}, params) }
	if f.Error != nil && method != listFolder {
		refusedStart(method, f.Error.Message, out)
		return
	}
	switch method {
	case "initialize":
		if decode[struct{ UserAgent string }](f.Result).UserAgent == "" {
			out.End(agent.CodeAgentProtocol, "The program `codex` on the host does not answer as Codex's app-server does. "+updateAdvice)
			return
		}
		d.Notify(out, "initialized", nil)
		next("account/read", rpc.Object{})
	case "account/read":
		if a := decode[account](f.Result); a.RequiresOpenaiAuth && a.Account == nil {
			out.End(agent.CodeNotLoggedIn, "Codex is not logged in. "+loginAdvice)
			return
		}
		next("model/list", rpc.Object{})
	case "model/list":
		if d.listed(f.Result); d.Launch.Probe {
			d.Phase = api.StateReady
			return
		}
		next(listFeatures, rpc.Object{})
	case listFeatures:
		if lacksTerminals(f.Result, out) {
			next(readConfig, rpc.Object{"cwd": d.Cwd, "includeLayers": true})
		}
	case readConfig, listFolder, readFile, listHooks:
		if method == readConfig {
			d.configRead(f.Result, out)
		}
		if d.survey(method, f, out) {
			if method, params := d.opening(out); d.holds(out) {
				next(method, params)
			}
		}
	default:
		d.opened(f.Result, out)
	}
}

// lacksTerminals ends the run unless a list of features has them off.
func lacksTerminals(features json.RawMessage, out *agent.Output) bool {
	off := slices.Contains(decode[struct{ Data []feature }](features).Data, feature{Name: terminals})
	if !off {
		out.End(agent.CodeGateNotInForce, "This Codex would let its model type commands into a terminal, past the gate: the feature "+
			terminals+" cannot be turned off. "+updateAdvice)
	}
	return off
}

// asks ends the run unless a thread with these settings asks about every command.
func asks(policy, by string, out *agent.Output) bool {
	always := policy == askAlways && by == reviewer
	if !always {
		out.End(agent.CodeGateNotInForce, "Codex would not ask reins about every command. Its managed settings must allow the approval policy "+
			askAlways+" and the reviewer "+reviewer+".")
	}
	return always
}

type account struct {
	Account            *struct{}
	RequiresOpenaiAuth bool
}

type feature struct {
	Name    string
	Enabled bool
}

func refusedStart(method, why string, out *agent.Output) {
	why = text.Line(why, 2000)
	switch {
	case strings.Contains(why, "no rollout found"):
		out.End(agent.CodeConversationMissing, "Codex no longer has this conversation. The next prompt starts a new one in this session.")
	case strings.Contains(why, "already has an active writer"):
		out.End(agent.CodeConversationInUse, "Another Codex on the host has this conversation open. Quit it and send the prompt again, or fork the session.")
	case strings.Contains(why, "unknown variant"):
		out.End(agent.CodeAgentProtocol, "This Codex does not know the request "+method+" as reins makes it. "+updateAdvice)
	default:
		out.End(api.CodeAgentFailed, "Codex could not start ("+method+"): "+why)
	}
}

// configRead notes the user's defaults, and says what Codex left out for want of trust.
func (d *Driver) configRead(result json.RawMessage, out *agent.Output) {
	r := decode[struct {
		Config struct {
			Model  string
			Effort string `json:"model_reasoning_effort"`
		}
		Layers []struct {
			Name           struct{ DotCodexFolder string }
			DisabledReason string
		}
	}](result)
	d.Defaults = agent.Merge(d.Defaults, api.Settings{Model: r.Config.Model, Effort: r.Config.Effort})
	for _, layer := range r.Layers {
		if folder := layer.Name.DotCodexFolder; folder != "" && layer.DisabledReason != "" {
			out.Notice(api.LevelWarning, agent.NoticeFolderUntrusted, "The folder is not trusted, so the settings, hooks and rules in "+folder+
				" were left out. To load them, run `reins trust` in it on the host, then stop and resume the session.")
		}
	}
}

// opening returns the request that starts, resumes or forks the thread.
func (d *Driver) opening(out *agent.Output) (string, rpc.Object) {
	// With any other sandbox here, Codex marks the folder as trusted in the user's settings. Each turn sets its own.
	params := rpc.Object{"cwd": d.Cwd, "approvalPolicy": askAlways, "approvalsReviewer": reviewer, "sandbox": "read-only", "config": d.closing(out)}
	for name, value := range map[string]string{"model": d.model(), "baseInstructions": d.Launch.SystemPrompt, "developerInstructions": d.Launch.AppendSystemPrompt} {
		if value != "" {
			params[name] = value
		}
	}
	if d.Launch.Resume == "" {
		return "thread/start", params
	}
	params["threadId"], params["excludeTurns"] = d.Launch.Resume, true
	if d.Launch.Fork {
		params["deferGoalContinuation"] = true
		return "thread/fork", params
	}
	return "thread/resume", params
}

func (d *Driver) opened(result json.RawMessage, out *agent.Output) {
	r := decode[struct {
		Thread                                   struct{ ID string }
		Model, ApprovalPolicy, ApprovalsReviewer string
	}](result)
	switch {
	case r.Thread.ID == "":
		out.End(agent.CodeAgentProtocol, "Codex opened a thread without an id. "+updateAdvice)
		return
	case !asks(r.ApprovalPolicy, r.ApprovalsReviewer, out):
		return
	case d.Launch.Resume != "": // a new thread is stored with its first turn
		d.Facts.Conversation = r.Thread.ID
	}
	d.Main, d.Launch, d.Facts.Model = r.Thread.ID, agent.Launch{}, r.Model
	d.Defaults.Model = cmp.Or(d.Defaults.Model, r.Model)
	if why := d.wrongEffort(d.Settings); why != "" {
		out.End(api.CodeInvalid, why)
		return
	}
	d.Move(out, api.StateReady, api.Cause{Kind: "process", Event: "process_started"})
	if d.countTurns(out); d.inTurn() { // for a goal of the resumed thread
		d.began(out)
	}
}
