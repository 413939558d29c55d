package acp

import (
	"cmp"
	"crypto/rand"
	_ "embed"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/rpc"
	"github.com/reins/reins/internal/lazy"
)

// OpenCodeName is the preset's name, and its command.
const OpenCodeName = "opencode"

const (
	envConfig  = "OPENCODE_CONFIG_CONTENT"
	modeBuild  = "build"
	pluginFile = "opencode.js"
)

//go:embed opencode.js
var plugin []byte

var pure = lazy.MustCompile(`(?i)^(--pure|(--pure|OPENCODE_PURE)=(1|true))$`)

// OpenCode is the preset. A command of nil is the usual one.
func OpenCode(command []string) agent.Program {
	if command == nil {
		command = []string{OpenCodeName}
	}
	caps := api.Capabilities{
		Title: "OpenCode", Gate: api.GatePartial,
		GateMisses: "Tools from plugins, formatters, language servers, and what your own /commands run.",
		Features:   []api.Feature{api.FeatureResume, api.FeatureFork, api.FeatureImages, api.FeatureModel, api.FeatureEffort, api.FeatureCost},
		Modes:      []string{api.ModeDefault, api.ModeAcceptEdits, api.ModePlan, api.ModeBypass},
	}
	return agent.Program{
		Name: OpenCodeName, Protocol: Protocol, Command: command, Install: "npm install -g opencode-ai", Tested: "1.19.5", Capabilities: caps,
		Files:   map[string][]byte{pluginFile: plugin},
		MayHang: true,
		FolderParts: []agent.FolderPart{
			// It has a second loader of plugins, which no flag or variable turns off.
			{Path: "opencode.json", What: "settings, which can name plugins", Forced: true},
			{Path: "opencode.jsonc", What: "settings, which can name plugins", Forced: true},
			{Path: ".opencode", What: "plugins and settings", Forced: true},
			{Path: "AGENTS.md", What: "instructions"},
			{Path: "CLAUDE.md", What: "instructions"},
		},
		Prepare: func(place agent.Place, launch agent.Launch) (args, env []string) {
			if !slices.Contains(command, "acp") {
				args = []string{"acp"}
			}
			return append(args, "--hostname=127.0.0.1", "--mdns=false"), openCodeEnv(place, launch)
		},
		Start: func(place agent.Place, launch agent.Launch, hooks agent.Hooks, out *agent.Output) agent.Driver {
			d := start(caps, place, launch, hooks, out)
			d.OpenCode, d.HomeMode = true, modeBuild
			if _, err := inlineConfig(place.Env); err != nil {
				out.End(api.CodeInvalid, envConfig+" on the host must be a plain JSON object, so that reins can add to it: "+err.Error())
			}
			if slices.ContainsFunc(slices.Concat(command, place.Env), pure.MatchString) {
				out.End(agent.CodeGateNotInForce, "With --pure or OPENCODE_PURE, OpenCode leaves out reins' plugin, and runs some shell lines unasked. Remove that on the host.")
			}
			return d
		},
	}
}

func openCodeEnv(place agent.Place, launch agent.Launch) []string {
	config, _ := inlineConfig(place.Env) // Start ends the run
	// The last rule that matches wins, an agent's come after the general ones, and those under "mode"
	// come last. A merge keeps a known key in its place, so these keys are spelled as nobody else would.
	for section, all := range map[string]string{"agent": "**", "mode": "***"} {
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
			member(member(config, section), name)["permission"] = rules
			member(member(config, section), name)["disable"] = false
		}
	}
	// A subagent's requests never reach the client, so it would either run unasked or wait for ever.
	config["subagent_depth"] = 0
	member(config, "experimental")["continue_loop_on_deny"] = false // it must stop to hear why
	if !launch.Probe {
		plugins, _ := config["plugin"].([]any)
		config["plugin"] = append(plugins, filepath.Join(place.Dir, pluginFile))
	}
	inline, _ := json.Marshal(config) // made of JSON

	set := []string{
		envConfig + "=" + string(inline),
		`OPENCODE_PERMISSION={"**":"ask"}`,        // for any other agent that a /command names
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

// inlineConfig returns the settings that the user gives in the environment. It is never nil.
func inlineConfig(env []string) (config rpc.Object, err error) {
	for _, entry := range env {
		if value, ok := strings.CutPrefix(entry, envConfig+"="); ok && value != "" {
			err = json.Unmarshal([]byte(value), &config)
		}
	}
	if config == nil {
		config = rpc.Object{}
	}
	return config, err
}

func member(o rpc.Object, name string) rpc.Object {
	inner, ok := o[name].(rpc.Object)
	if !ok {
		inner = rpc.Object{}
		o[name] = inner
	}
	return inner
}

var openCodeKinds = map[string]api.ToolKind{
	"bash": api.ToolShell, "read": api.ToolRead, "grep": api.ToolSearch, "glob": api.ToolSearch,
	"edit": api.ToolEdit, "write": api.ToolEdit, "apply_patch": api.ToolEdit, "webfetch": api.ToolFetch, "websearch": api.ToolFetch,
	"task": api.ToolAgent, "todowrite": api.ToolOther, "skill": api.ToolOther, "lsp": api.ToolOther, "invalid": api.ToolOther, "doom_loop": api.ToolOther,
}

// mergeOpenCode knows that a call's first title is its tool's name, and that a
// request has, in place of the input, some facts about it: none at all for a read.
func (c *call) mergeOpenCode(n *callNews, asking bool) {
	name, facts := c.Name, agent.ArgsOf(n.RawInput)
	if name == "" || !c.Begun && !asking && n.Status == "pending" {
		if name = n.Title; n.Kind == "execute" {
			name = "bash"
		}
	}
	if asking && !c.Trimmed && (c.Begun || n.Kind == "edit") {
		n.RawInput = nil
	}
	n.Name = name
	dir := c.Dir
	c.merge(n)
	c.Kind, c.Dir = cmp.Or(openCodeKinds[name], api.ToolMCP), dir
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
	if rpc.Decode(facts["files"], &patches); len(patches) == 0 {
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
