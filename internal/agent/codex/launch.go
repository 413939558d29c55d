package codex

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/rpc"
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
		ForksAt: true,
		Capabilities: api.Capabilities{
			Title: "Codex", Gate: api.GatePartial,
			GateMisses: "Calls that its own hooks approve. Viewing images and web search. The resources of MCP servers. " +
				"Tools of its apps and plugins that it does not ask about. What its hooks run.",
			SandboxNote: "In a sandbox, its hooks, its MCP servers and the calls that it does not ask about stay within the walls, and its apps and " +
				"plugins are off. Your rules still miss those calls, and its web search runs at the model's provider.",
			Features: []api.Feature{
				api.FeatureSteer, api.FeatureResume, api.FeatureFork, api.FeatureQuestions, api.FeatureImages,
				api.FeatureModel, api.FeatureEffort, api.FeatureSystemPrompt, api.FeatureSchema, api.FeatureTokens,
			},
			Modes: []string{api.ModeDefault, api.ModeAcceptEdits, api.ModePlan, api.ModeBypass},
		},
		Prepare: prepare,
		Start:   start,
		Restore: Restore,
		Home:    &home,
		Needs:   needs, OwnFolders: ownFolders,
		Defuse: mesh.NoSkills,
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
	return []string{"-c", fmt.Sprintf(`mcp_servers.%s={command=%s,args=%s,default_tools_approval_mode="prompt",tool_timeout_sec=%d}`,
		mesh.Server, command, rest, int(agent.ToolTime.Seconds()))}
}

func start(place agent.Place, launch agent.Launch, hooks agent.Hooks, out *agent.Output) agent.Driver {
	s := newState(rpc.NewCore(place.Cwd, launch.Settings))
	s.Version, s.Schema = stateVersion, launch.Schema
	d := newDriver(s, hooks)
	d.handshake.start(launch, out)
	return d
}
