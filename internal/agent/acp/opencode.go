package acp

import (
	"bytes"
	"cmp"
	"crypto/rand"
	_ "embed"
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/acp/opencode"
	"github.com/reins/reins/internal/agent/rpc"
	"github.com/reins/reins/internal/base/lazy"
)

// OpenCodeName is the preset's name, and its command.
const OpenCodeName = "opencode"

const (
	envConfig  = "OPENCODE_CONFIG_CONTENT"
	modeBuild  = "build"
	envRules   = "OPENCODE_PERMISSION"
	pluginFile = "opencode.js"
	toolsFile  = "opencode-tools.json" // for the plugin
)

//go:embed opencode.js
var plugin []byte

var pure = lazy.MustCompile(`(?i)^(--pure|(--pure|OPENCODE_PURE)=(1|true))$`)

// OpenCode is the preset. A command of nil is the usual one.
func OpenCode() agent.Program {
	caps := api.Capabilities{
		Title: "OpenCode", Gate: api.GatePartial,
		GateMisses:  "What plugins and their tools do. Formatters and language servers.",
		SandboxNote: "In a sandbox, its plugins, formatters and language servers stay within the walls. Your rules still miss what they do inside.",
		Features: []api.Feature{
			api.FeatureResume, api.FeatureFork, api.FeatureImages, api.FeatureModel, api.FeatureEffort, api.FeatureTokens, api.FeatureCost,
		},
		Modes: []string{api.ModeDefault, api.ModeAcceptEdits, api.ModePlan, api.ModeBypass},
	}
	return agent.Program{
		Name: OpenCodeName, Protocol: Protocol, Command: []string{OpenCodeName},
		Install: "npm install -g opencode-ai", Tested: "1.19.5", Capabilities: caps,
		Restore: Restore,
		Survey:  surveyOpenCode,
		MayHang: true,
		Needs:   opencode.Needs, OwnFolders: opencode.Folders,
		FolderParts: []agent.FolderPart{
			// It has a second loader of plugins, which no flag or variable turns off.
			{Path: "opencode.json", What: "settings, which can name plugins", Forced: true},
			{Path: "opencode.jsonc", What: "settings, which can name plugins", Forced: true},
			{Path: ".opencode", What: "plugins and settings", Forced: true},
			{Path: "AGENTS.md", What: "instructions"},
			{Path: "CLAUDE.md", What: "instructions"},
		},
		Prepare: func(place agent.Place, launch agent.Launch) (args, env []string) {
			if !slices.Contains(place.Command, "acp") {
				args = []string{"acp"}
			}
			return append(args, "--hostname=127.0.0.1", "--mdns=false"), openCodeEnv(place, launch)
		},
		Start: func(place agent.Place, launch agent.Launch, hooks agent.Hooks, out *agent.Output) agent.Driver {
			d := start(caps, place, launch, hooks, out)
			d.peer.OpenCode, d.usage.Metered, d.settings.HomeMode = true, true, modeBuild
			d.handshake.Unproven = !launch.Probe
			for _, name := range []string{envConfig, envRules} {
				if value := agent.Getenv(place.Env, name); value != "" && agent.ArgsOf([]byte(value)) == nil {
					out.End(api.CodeInvalid, name+" on the host must be a plain JSON object, so that reins can add to it.")
				}
			}
			if slices.ContainsFunc(slices.Concat(place.Command, place.Env), pure.MatchString) {
				out.End(agent.CodeGateNotInForce,
					"With --pure or OPENCODE_PURE, OpenCode leaves out reins' plugin, and runs some shell lines unasked. Remove that on the host.")
			}
			return d
		},
	}
}

// surveyOpenCode tells the plugin which tools the policy names, since a plugin's tool never asks.
func surveyOpenCode(_ agent.Place, hooks agent.Hooks, _ *agent.Output) (agent.Findings, *api.Failure) {
	closed := []rpc.Object{}
	for _, r := range hooks.Restrictions() {
		if r.Tool == string(api.ToolMCP) { // as which such a tool is logged
			r.Tool = "*"
		}
		if r.Command+r.Path == "" {
			closed = append(closed, rpc.Object{"name": r.Name, "tool": r.Tool})
		}
	}
	tools, _ := json.Marshal(rpc.Object{ // strings and a bool
		"builtIn": slices.Sorted(maps.Keys(openCodeKinds)), "closed": closed, "sandboxed": hooks.InSandbox(),
	})
	return agent.Findings{Files: map[string][]byte{pluginFile: plugin, toolsFile: tools}}, nil
}

// openCodeEnv has rules that ask about everything, in case the plugin is not loaded. The plugin puts the user's denials back.
func openCodeEnv(place agent.Place, launch agent.Launch) []string {
	config := json.RawMessage(agent.Getenv(place.Env, envConfig))
	// The last rule that matches wins, an agent's come after the general ones, and those under "mode"
	// come last. A merge keeps a known key in its place, so these keys are spelled as nobody else would.
	for section, all := range map[string]string{"agent": "****", "mode": "*****"} {
		for _, name := range []string{modeBuild, api.ModePlan} {
			rules := rpc.Object{ // written in the order of their keys
				all:                        "ask",
				"external_directory" + all: "allow", // a second question about a call that asks anyway
				"todowrite" + all:          "allow",
			}
			if section == "mode" { // these hide the tools, and are no more than a help to the model
				rules["tas?"], rules["questio?"] = "deny", "deny" // with a *, they would match MCP tools
				if name == api.ModePlan {
					rules["edi?"] = "deny"
				}
			}
			config = change(config, []string{section, name, "permission"}, func(own json.RawMessage) any { return after(own, rules) })
			config = change(config, []string{section, name, "disable"}, func(json.RawMessage) any { return false })
		}
	}
	// A subagent's requests never reach the client, so it would either run unasked or wait for ever.
	config = change(config, []string{"subagent_depth"}, func(json.RawMessage) any { return 0 })
	// It must stop at a denial, to hear why.
	config = change(config, []string{"experimental", "continue_loop_on_deny"}, func(json.RawMessage) any { return false })
	if !launch.Probe {
		config = change(config, []string{"plugin"}, func(own json.RawMessage) any {
			var plugins []any
			rpc.Decode(own, &plugins)
			return append(plugins, filepath.Join(place.Dir, pluginFile))
		})
	}

	set := []string{
		envConfig + "=" + string(config),
		// For any other agent that a /command names.
		envRules + "=" + string(after(json.RawMessage(agent.Getenv(place.Env, envRules)), rpc.Object{"****": "ask"})),
		"OPENCODE_SERVER_PASSWORD=" + rand.Text(), // it always listens, and talks to itself that way
	}
	if place.Trust != agent.TrustAll {
		set = append(set, "OPENCODE_DISABLE_PROJECT_CONFIG=1")
	}
	if launch.Probe {
		set = append(set, "OPENCODE_DB=:memory:")
	}
	env := place.Env
	for _, entry := range set {
		name, _, _ := strings.Cut(entry, "=")
		env = agent.Without(env, name)
	}
	return append(env, set...)
}

// change replaces the member at the end of a path. What is beside that path stays as it was written.
func change(object json.RawMessage, path []string, to func(json.RawMessage) any) json.RawMessage {
	var value any
	if len(path) == 0 {
		value = to(object)
	} else {
		members := agent.Args{}
		maps.Copy(members, agent.ArgsOf(object))
		members[path[0]], value = change(members[path[0]], path[1:], to), members
	}
	changed, _ := json.Marshal(value) // made of JSON
	return changed
}

// after returns the user's rules in their order, and then ours.
func after(own json.RawMessage, ours rpc.Object) json.RawMessage {
	more, _ := json.Marshal(ours) // strings
	own = bytes.TrimSpace(own)
	if bytes.HasPrefix(own, []byte(`"`)) {
		own = slices.Concat([]byte(`{"*":`), own, []byte("}"))
	}
	if len(agent.ArgsOf(own)) == 0 {
		return more
	}
	return slices.Concat(own[:len(own)-1], []byte(","), more[1:])
}

var openCodeKinds = map[string]api.ToolKind{
	"bash": api.ToolShell, "read": api.ToolRead, "grep": api.ToolSearch, "glob": api.ToolSearch,
	"edit": api.ToolEdit, "write": api.ToolEdit, "apply_patch": api.ToolEdit, "webfetch": api.ToolFetch, "websearch": api.ToolFetch,
	"task": api.ToolAgent, "todowrite": api.ToolOther, "skill": api.ToolOther, "lsp": api.ToolOther,
	"invalid": api.ToolOther, "doom_loop": api.ToolOther,
}

// mergeOpenCode knows that a call's first title is its tool's name, and that a
// request has, in place of the input, some facts about it: none at all for a read.
func (c *call) mergeOpenCode(n *callNews, asking bool) {
	name, facts := c.Name, agent.ArgsOf(n.RawInput)
	if name == "" || !c.Begun && !asking && n.Status == "pending" {
		name = n.Title
		if n.Kind == "execute" {
			name = "bash"
		}
	}
	if asking && !c.Trimmed && (c.Begun || n.Kind == "edit") {
		n.RawInput = nil
	}
	n.Name = name
	dir := c.Dir
	c.merge(n)
	c.Kind, c.Dir, c.Harmless = cmp.Or(openCodeKinds[name], api.ToolMCP), dir, name == "skill"
	// The model can add members that the tool ignores, so only those that it reads count.
	switch {
	case asking && c.Kind == api.ToolEdit:
		c.setDiff(openCodePatches(facts))
	case asking, len(facts) == 0:
	case c.Kind == api.ToolShell:
		c.Command, c.Dir = facts.Text("command"), facts.Text("workdir")
	case c.Kind == api.ToolSearch:
		c.Paths = []string{cmp.Or(facts.Text("path"), ".")}
	case c.Kind == api.ToolRead:
		c.Path = facts.Text("filePath")
	case c.Kind == api.ToolEdit && c.Diff == "" && name != "apply_patch":
		c.Path, c.Diff = facts.Text("filePath"), agent.Diff(facts.Text("oldString"), facts.Text("newString", "content"))
	}
}

// openCodePatches reads its own account of an edit. It leaves out the protocol's diff of an indented passage.
func openCodePatches(facts agent.Args) []fileDiff {
	type patch struct{ FilePath, MovePath, Patch string }
	var patches []patch
	rpc.Decode(facts["files"], &patches)
	if len(patches) == 0 {
		patches = []patch{{FilePath: facts.Text("filepath"), Patch: facts.Text("diff")}}
	}
	var files []fileDiff
	for _, p := range patches {
		if f := (fileDiff{from: p.FilePath, to: cmp.Or(p.MovePath, p.FilePath)}); f.from != "" {
			if at := strings.Index(p.Patch, "\n@@ "); at >= 0 {
				f.hunks = p.Patch[at+1:]
			}
			files = append(files, f)
		}
	}
	return files
}
