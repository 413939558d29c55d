package codex

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/rpc"
	"github.com/reins/reins/internal/base/build"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/sandbox"
)

// handshake checks that Codex can be gated, and then opens the session's thread. It is unused with a desk, which makes its own.
type handshake struct {
	Launch agent.Launch `json:"launch,omitzero"` // until the thread is open

	handshakeDeps
}

type handshakeDeps struct {
	core     *rpc.Core
	threads  *threads
	settings *settings
	coverage *coverage
}

func (h *handshake) start(launch agent.Launch, out *agent.Output) {
	h.Launch = launch
	h.core.Request(out, rpc.Sent{Method: "initialize"}, rpc.Object{
		"clientInfo":   rpc.Object{"name": "reins", "version": build.Version()},
		"capabilities": rpc.Object{"experimentalApi": true},
	})
}

// advance takes a response and makes the next request. It reports whether the thread is open by now.
func (h *handshake) advance(method string, f *rpc.Frame, out *agent.Output) (opened bool) {
	out.From(nil) // these hold the user's account and settings, which stay on the host
	next := func(method string, params rpc.Object) { h.core.Request(out, rpc.Sent{Method: method}, params) }
	if f.Error != nil && method != listFolder {
		refusedStart(method, f.Error.Message, out)
		return false
	}
	switch method {
	case "initialize":
		if decode[struct{ UserAgent string }](f.Result).UserAgent == "" {
			out.End(agent.CodeAgentProtocol, "The program `codex` on the host does not answer as Codex's app-server does. "+updateAdvice)
			return false
		}
		h.core.Notify(out, "initialized", nil)
		next("account/read", rpc.Object{})
	case "account/read":
		if a := decode[account](f.Result); a.RequiresOpenaiAuth && a.Account == nil {
			out.End(agent.CodeNotLoggedIn, "Codex is not logged in. "+loginAdvice)
			return false
		}
		next(listModels, rpc.Object{})
	case listModels:
		h.settings.Defaults.Model = h.settings.addModels(f.Result)
		if h.Launch.Probe {
			h.core.Phase = api.StateReady
			return false
		}
		next(listFeatures, rpc.Object{})
	case listFeatures:
		if checkNoTerminals(f.Result, out) {
			h.coverage.startSurvey(out)
		}
	case readConfig, listFolder, readFile, listHooks:
		if method == readConfig {
			h.onConfig(f.Result, out)
		}
		if h.coverage.survey(method, f, out) {
			method, params := h.openRequest(out)
			if h.coverage.check(out) {
				next(method, params)
			}
		}
	default:
		return h.onOpened(f.Result, out)
	}
	return false
}

// checkNoTerminals ends the run unless a list of features has terminals off.
func checkNoTerminals(features json.RawMessage, out *agent.Output) bool {
	off := slices.Contains(decode[struct{ Data []feature }](features).Data, feature{Name: terminals})
	if !off {
		out.End(agent.CodeGateNotInForce, "This Codex would let its model type commands into a terminal, past the gate: the feature "+
			terminals+" cannot be turned off. "+updateAdvice)
	}
	return off
}

// checkAlwaysAsks ends the run unless a thread with these settings asks about every command.
func checkAlwaysAsks(policy, by string, out *agent.Output) bool {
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
		out.End(agent.CodeConversationInUse,
			"Another Codex on the host has this conversation open. Quit it and send the prompt again, or fork the session.")
	case strings.Contains(why, "unknown variant"):
		out.End(agent.CodeAgentProtocol, "This Codex does not know the request "+method+" as reins makes it. "+updateAdvice)
	default:
		out.End(api.CodeAgentFailed, "Codex could not start ("+method+"): "+why)
	}
}

// onConfig notes the user's defaults, and says what Codex left out because the folder is not trusted.
func (h *handshake) onConfig(result json.RawMessage, out *agent.Output) {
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
	h.settings.Defaults = agent.Merge(h.settings.Defaults, api.Settings{Model: r.Config.Model, Effort: r.Config.Effort})
	for _, layer := range r.Layers {
		if folder := layer.Name.DotCodexFolder; folder != "" && layer.DisabledReason != "" && !sandbox.IsPlaceholder(folder) {
			out.Notice(api.LevelWarning, agent.NoticeFolderUntrusted, "The folder is not trusted, so the settings, hooks and rules in "+folder+
				" were left out. To load them, run `reins trust` in it on the host, then stop and resume the session.")
		}
	}
}

// openRequest returns the request that starts, resumes or forks the thread.
func (h *handshake) openRequest(out *agent.Output) (method string, params rpc.Object) {
	params = Asking()
	params["cwd"], params["config"] = h.core.Cwd, h.coverage.threadConfig(out)
	// With any other sandbox here, Codex marks the folder as trusted in the user's settings. Each turn sets its own.
	params["sandbox"] = "read-only"
	for name, value := range map[string]string{
		"model": h.settings.model(), "baseInstructions": h.Launch.SystemPrompt, "developerInstructions": h.Launch.AppendSystemPrompt,
	} {
		if value != "" {
			params[name] = value
		}
	}
	if h.Launch.Resume == "" {
		return "thread/start", params
	}
	params["threadId"], params["excludeTurns"] = h.Launch.Resume, true
	if h.Launch.Fork {
		params["deferGoalContinuation"] = true
		if h.Launch.ForkAt != "" {
			params["lastTurnId"] = h.Launch.ForkAt
		}
		return "thread/fork", params
	}
	return "thread/resume", params
}

// onOpened takes the response to that, and reports whether the run is ready.
func (h *handshake) onOpened(result json.RawMessage, out *agent.Output) bool {
	r := decode[struct {
		Thread                                   struct{ ID string }
		Model, ApprovalPolicy, ApprovalsReviewer string
	}](result)
	switch {
	case r.Thread.ID == "":
		out.End(agent.CodeAgentProtocol, "Codex opened a thread without an id. "+updateAdvice)
		return false
	case !checkAlwaysAsks(r.ApprovalPolicy, r.ApprovalsReviewer, out):
		return false
	case h.Launch.Resume != "": // a new thread is stored with its first turn
		h.core.Facts.Conversation = r.Thread.ID
	}
	h.threads.Main, h.Launch = r.Thread.ID, agent.Launch{}
	h.settings.noteModel(r.Model)
	if why := h.settings.wrongEffort(h.core.Settings); why != "" {
		out.End(api.CodeInvalid, why)
		return false
	}
	h.core.Move(out, api.StateReady, api.Cause{Kind: "process", Event: "process_started"})
	return true
}
