package acp

import (
	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/rpc"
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
		SandboxNote: "In a sandbox, all that it does stays within the walls, asked about or not. " +
			"Your rules still miss the calls that it does not ask about.",
		Features: []api.Feature{api.FeatureResume, api.FeatureFork, api.FeatureImages, api.FeatureModel, api.FeatureEffort},
		Modes:    []string{api.ModeDefault, api.ModeAcceptEdits, api.ModeBypass},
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
	d := newDriver(&state{
		Version:   stateVersion,
		Core:      rpc.NewCore(place.Cwd, launch.Settings),
		peer:      peer{Caps: caps, Resume: launch.Resume},
		stream:    stream{Started: out.Now.UnixMilli()},
		settings:  settings{Choices: map[string]*choice{}},
		handshake: handshake{Fork: launch.Fork, Mesh: place.Mesh},
	}, hooks)
	d.handshake.start(out)
	return d
}
