package claude

import (
	"cmp"
	"encoding/json"
	"errors"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
)

// Program is Claude Code.
func Program() agent.Program {
	return agent.Program{
		Name: Name, Protocol: Name, Command: []string{Name}, Install: "npm install -g @anthropic-ai/claude-code", Tested: "2.1.358",
		Capabilities: api.Capabilities{
			Title: "Claude Code", Gate: api.GateFull,
			GateMisses: "What hooks, plugins and MCP servers do by themselves. " +
				"The git commands that Claude Code runs for itself. What it asks of another Claude Code.",
			Features: []api.Feature{
				api.FeatureSteer, api.FeatureResume, api.FeatureFork, api.FeatureQuestions, api.FeatureImages, api.FeaturePDFs,
				api.FeatureModel, api.FeatureEffort, api.FeatureThinking, api.FeatureSystemPrompt, api.FeatureTokens, api.FeatureCost,
			},
			Modes:   []string{api.ModeDefault, api.ModeAcceptEdits, api.ModePlan, api.ModeBypass, "dontAsk", "auto"},
			Efforts: []string{"low", "medium", "high", "xhigh", "max"}, // Claude only warns about a wrong one
		},
		FolderParts: []agent.FolderPart{
			{Path: ".claude/settings.json", What: "hooks and settings"},
			{Path: ".claude/settings.local.json", What: "hooks and settings"},
			{Path: ".mcp.json", What: "MCP servers"},
			{Path: ".claude/skills", What: "skills"},
			{Path: ".claude/commands", What: "commands"},
			{Path: ".claude/agents", What: "subagents"},
			{Path: "CLAUDE.local.md", What: "instructions"},
			{Path: "CLAUDE.md", What: "instructions", Partial: true},
			{Path: ".claude/CLAUDE.md", What: "instructions", Partial: true},
			{Path: ".claude/rules", What: "instructions", Partial: true},
		},
		Survey: closedImports,
		Prepare: func(place agent.Place, launch agent.Launch) (args, env []string) {
			return Args(launch, place), Env(place.Env, place.Trust)
		},
		Start:   Start,
		Restore: Restore,
	}
}

// overrides beat the user's settings. CLAUDE_CODE_SIMPLE silences the gate's
// callback, and plan mode would leave shell commands to a classifier, not a person.
func overrides(excluded []string) string {
	settings := object{"env": object{"CLAUDE_CODE_SIMPLE": "0"}, "useAutoModeDuringPlan": false}
	if excluded != nil {
		settings["claudeMdExcludes"] = excluded
	}
	data, _ := json.Marshal(settings) // plain values
	return string(data)
}

// Args returns the command line for a launch. Values are joined to their flags
// so that none can be read as another flag.
func Args(launch agent.Launch, place agent.Place) []string {
	args := []string{
		"--output-format", "stream-json", "--verbose", "--input-format", "stream-json",
		"--permission-prompt-tool", "stdio", "--await-initialize",
		"--include-partial-messages", "--replay-user-messages",
		"--thinking-display", "summarized", "--settings", overrides(place.Findings.Excluded),
		"--permission-mode=" + cmp.Or(launch.Mode, api.ModeDefault), // left out, it may be auto; a resume does not restore it
	}
	chosen := choicesOf(launch, place.Trust)
	if chosen.subagentText {
		args = append(args, "--forward-subagent-text")
	}
	args = append(args, chosen.settingArgs...)
	if launch.Model != "" {
		args = append(args, "--model="+launch.Model)
	}
	if agent.Chosen(launch.Effort) {
		args = append(args, "--effort="+launch.Effort)
	}
	if chosen.thinkingTokens > 0 {
		args = append(args, "--max-thinking-tokens="+strconv.FormatInt(chosen.thinkingTokens, 10))
	} else if agent.Chosen(launch.Thinking) {
		args = append(args, "--thinking="+map[string]string{"on": "adaptive", "off": "disabled"}[launch.Thinking])
	}
	if launch.Resume != "" {
		args = append(args, "--resume="+launch.Resume)
		if chosen.newSystemPrompt {
			args = append(args, "--system-prompt-snapshot=off")
		}
		if launch.Fork {
			args = append(args, "--fork-session")
		}
	}
	return args
}

// choices are the parts of a launch that reins decides itself, unless the launch has [agent.Extras] to say them.
type choices struct {
	subagentText    bool
	settingArgs     []string // which settings, servers and plugins load
	thinkingTokens  int64
	newSystemPrompt bool // a resume takes the launch's, where Claude would keep the conversation's first
	notesFork       bool // a fork starts with a note; a controller of protocol 9 would take that note's result for a turn's
}

func choicesOf(launch agent.Launch, trust agent.Trust) choices {
	if x := launch.Extras; x != nil {
		return choices{
			subagentText: x.SubagentText, settingArgs: extraArgs(x), thinkingTokens: x.ThinkingTokens,
			newSystemPrompt: launch.SystemPrompt+launch.AppendSystemPrompt != "",
		}
	}
	own := choices{subagentText: true, settingArgs: []string{"--setting-sources=user"}, notesFork: true}
	switch trust {
	case agent.TrustAll:
		own.settingArgs = []string{"--setting-sources=user,project,local"}
	case agent.TrustInstructions:
		own.settingArgs = append(own.settingArgs, "--add-dir=.")
	}
	return own
}

func extraArgs(x *agent.Extras) []string {
	args := []string{"--setting-sources=" + strings.Join(x.SettingSources, ",")}
	if !x.LooseMCP {
		args = append(args, "--strict-mcp-config")
	}
	for _, p := range x.Plugins {
		if p.SkipMCPDiscovery != nil && *p.SkipMCPDiscovery {
			args = append(args, "--plugin-dir-no-mcp="+p.Path)
		} else {
			args = append(args, "--plugin-dir="+p.Path)
		}
	}
	return args
}

// dropped are the switches that would lose the gate or rerun a turn.
var dropped = []string{"CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_RESUME_INTERRUPTED_TURN"}

// Env returns the environment for Claude, given the one it would inherit.
func Env(inherited []string, trust agent.Trust) []string {
	env := agent.Without(inherited, dropped...)
	if trust == agent.TrustInstructions {
		env = append(env, "CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD=1")
	}
	return append(env, "CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS=1")
}

// A callback waits for a person, or for a host that is down. On a time-out
// Claude would skip the call or drop the prompt.
const callbackTimeoutSeconds = 365 * 24 * 60 * 60

func (d *Driver) handshake(launch agent.Launch, server []string, out *agent.Output) {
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
		hooks["PostToolBatch"], members["mcpServers"] = callback("mail", 0), MeshServers(server)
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
	d.request(out, request{Subtype: "initialize"}, members)
}

// model is one entry of Claude's catalogue.
type model struct {
	Value        string   `json:"value"`
	Resolved     string   `json:"resolvedModel"`
	DisplayName  string   `json:"displayName"`
	Description  string   `json:"description"`
	Efforts      []string `json:"supportedEffortLevels"`
	Adaptive     bool     `json:"supportsAdaptiveThinking,omitempty"`
	CanSkipThink *bool    `json:"supportsThinkingOff,omitempty"`
}

// Models returns the catalogue that Claude gave in the handshake.
func (d *Driver) Models() ([]api.Model, error) {
	if d.s.NoLogin { // its list would not be the user's
		return nil, errors.New("it is not logged in. " + loginAdvice)
	}
	models := []api.Model{}
	for _, m := range d.s.Models {
		models = append(models, api.Model{ID: m.Value, Name: m.DisplayName, Description: m.Description, Efforts: append([]string{}, m.Efforts...)})
	}
	return models, nil
}

func (d *Driver) initialized(r *response, out *agent.Output) {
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
		out.End(agent.CodeGateNotInForce, "This Claude Code ("+reply.Version+") cannot block a tool call when the gate fails. Update it with `claude update`.")
	default:
		d.s.Models = reply.Models
		d.s.NoLogin = reply.Account.Provider == "firstParty" && reply.Account.Token == "none" && reply.Account.Key == ""
		if asked := d.s.Settings.Mode; reply.Mode != "" && asked != "" && reply.Mode != asked {
			out.Notice(api.LevelWarning, "mode_unavailable", "Claude Code did not start in the mode "+asked+". Its settings or its model may rule that out.")
			d.adopt(api.Settings{Mode: reply.Mode}, out)
		}
		d.guard(nil, out)
		// Bare mode accepts the callbacks and never calls them. Only this listing admits it.
		d.request(out, request{Subtype: "get_hooks_listing"}, object{})
	}
}

const bareAdvice = "Claude Code runs without hooks here, so reins could not check its tool calls. " +
	"Remove --bare or CLAUDE_CODE_SIMPLE from whatever starts `claude` on the host."

func (d *Driver) hooksListed(r *response, out *agent.Output) {
	var reply struct {
		Bare any `json:"bareMode"`
	}
	_ = json.Unmarshal(r.Response, &reply) // without a listing, the first prompt's callback is the proof
	if reply.Bare != nil {
		out.End(agent.CodeGateNotInForce, bareAdvice)
		return
	}
	if !d.s.Copying {
		d.ready(out)
		return
	}
	// Claude skips a uuid that it has, and a fork of a fork has an earlier note.
	d.s.Note = uuid.NewSHA1(uuid.NameSpaceOID, []byte(out.Now.String())).String()
	write(out, object{
		"type": "user", "uuid": d.s.Note, "parent_tool_use_id": nil, "shouldQuery": false,
		"message": object{"role": "user", "content": forkNote},
	})
}

// Claude stores a fork only with its first message. Without one, a resume would
// copy the parent again, as it is by then. This one goes to no model by itself.
const forkNote = "(This conversation was forked here.)"

func (d *Driver) ready(out *agent.Output) {
	d.s.Copying = false
	if d.s.Resumed {
		d.askPrice(out, -1)
	}
	d.move(out, api.StateReady, api.Cause{Kind: "process", Event: "process_started"})
	d.checkThinking(out)
}
