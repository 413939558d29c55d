package claude

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
)

// Program is Claude Code.
func Program() agent.Program {
	return agent.Program{
		Name: Name, Protocol: Name, Command: []string{Name}, Install: "npm install -g @anthropic-ai/claude-code", Tested: "2.1.358",
		ForksAt: true,
		Capabilities: api.Capabilities{
			Title: "Claude Code", Gate: api.GateFull,
			GateMisses: "What hooks, plugins and MCP servers do by themselves. " +
				"The git commands that Claude Code runs for itself. What it asks of another Claude Code.",
			SandboxNote: "In a sandbox, its hooks, plugins, MCP servers and git commands stay within the walls, and it reaches no Claude Code outside. " +
				"Your rules still miss what those do inside.",
			Features: []api.Feature{
				api.FeatureSteer, api.FeatureResume, api.FeatureFork, api.FeatureQuestions, api.FeatureImages, api.FeaturePDFs,
				api.FeatureModel, api.FeatureEffort, api.FeatureThinking, api.FeatureSystemPrompt, api.FeatureSchema, api.FeatureTokens, api.FeatureCost,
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
func overrides(excluded []string, c api.Confinement) string {
	settings := object{"env": object{"CLAUDE_CODE_SIMPLE": "0"}, "useAutoModeDuringPlan": false}
	if excluded != nil {
		settings["claudeMdExcludes"] = excluded
	}
	if c.AddDirs != nil { // with --add-dir it would load their skills and plugins, trusted or not
		settings["permissions"] = object{"additionalDirectories": c.AddDirs}
	}
	if c.Sandboxed { // its own sandbox cannot be made inside ours
		settings["sandbox"] = object{"enabled": false}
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
		"--thinking-display", "summarized", "--settings", overrides(place.Findings.Excluded, launch.Confinement),
		"--permission-mode=" + cmp.Or(launch.Mode, api.ModeDefault), // left out, it may be auto; a resume does not restore it
	}
	extras := cmp.Or(launch.Extras, &agent.Extras{})
	if !launch.SubagentTextOptIn || extras.SubagentText {
		args = append(args, "--forward-subagent-text")
	}
	switch {
	case launch.OnlyNamedSettings:
		args = append(args, namedSettingArgs(extras)...)
	case place.Trust == agent.TrustAll:
		args = append(args, "--setting-sources=user,project,local")
	case place.Trust == agent.TrustInstructions:
		args = append(args, "--setting-sources=user", "--add-dir=.")
	default:
		args = append(args, "--setting-sources=user")
	}
	if launch.Model != "" {
		args = append(args, "--model="+launch.Model)
	}
	if agent.Chosen(launch.Effort) {
		args = append(args, "--effort="+launch.Effort)
	}
	if extras.ThinkingTokens > 0 {
		args = append(args, "--max-thinking-tokens="+strconv.FormatInt(extras.ThinkingTokens, 10))
	} else if agent.Chosen(launch.Thinking) {
		args = append(args, "--thinking="+map[string]string{"on": "adaptive", "off": "disabled"}[launch.Thinking])
	}
	if launch.Resume != "" {
		args = append(args, "--resume="+launch.Resume)
		if launch.RenewSystemPrompt && launch.SystemPrompt+launch.AppendSystemPrompt != "" {
			args = append(args, "--system-prompt-snapshot=off")
		}
		if launch.Fork {
			args = append(args, "--fork-session")
		}
		if launch.Fork && launch.ForkAt != "" {
			args = append(args, "--resume-session-at="+launch.ForkAt)
		}
	}
	return args
}

func namedSettingArgs(x *agent.Extras) []string {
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
