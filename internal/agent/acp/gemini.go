package acp

import (
	"cmp"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/acp/gemini"
	"github.com/reins/reins/internal/agent/rpc"
	"github.com/reins/reins/internal/base/lazy"
	"github.com/reins/reins/internal/base/text"
)

// GeminiName is the preset's name, and its command.
const GeminiName = "gemini"

// Gemini is the preset for Gemini CLI. A command of nil is the usual one.
func Gemini() agent.Program {
	caps := api.Capabilities{
		Title: "Gemini CLI", Gate: api.GatePartial,
		GateMisses: "Tools of MCP servers that its settings trust. What its hooks and extensions run. Subfolders of a listing.",
		SandboxNote: "In a sandbox, its hooks, extensions and MCP servers stay within the walls, and a listing shows nothing that is hidden. " +
			"Your rules still miss what those do inside.",
		Features: []api.Feature{api.FeatureResume, api.FeatureImages, api.FeatureModel, api.FeatureTokens},
		Modes:    []string{api.ModeDefault, api.ModeAcceptEdits, api.ModePlan, api.ModeBypass},
	}
	return agent.Program{
		Name: GeminiName, Protocol: Protocol, Command: []string{GeminiName},
		Install: "npm install -g @google/gemini-cli", Tested: "0.72.0", Capabilities: caps,
		Restore: Restore,
		Needs:   gemini.Needs, OwnFolders: gemini.Folders,
		Survey: func(place agent.Place, hooks agent.Hooks, out *agent.Output) (agent.Findings, *api.Failure) {
			return gemini.Survey(place, hooks.InSandbox(), out)
		},
		Prepare: func(place agent.Place, launch agent.Launch) (args, env []string) {
			if !slices.Contains(place.Command, "--acp") && !slices.Contains(place.Command, "--experimental-acp") {
				args = []string{"--acp"}
			}
			if place.Trust == agent.TrustAll || place.Findings.Trusted {
				args = append(args, "--skip-trust")
			}
			for _, dir := range launch.AddDirs {
				args = append(args, "--include-directories="+dir)
			}
			return append(args, "--admin-policy", place.Dir), place.Env
		},
		Start: func(place agent.Place, launch agent.Launch, hooks agent.Hooks, out *agent.Output) agent.Driver {
			if launch.Sandboxed { // its settings there have the server
				place.Mesh = nil
			}
			d := start(caps, place, launch, hooks, out)
			if slices.ContainsFunc(launch.AddDirs, func(dir string) bool { return strings.Contains(dir, ",") }) {
				out.End(api.CodeUnsupported, "Gemini CLI cannot be given a folder with a comma in its path.")
			}
			d.peer.Gemini, d.settings.HomeMode, d.peer.Unasked = true, api.ModeDefault, place.Findings.Unasked
			d.peer.checkCoverage(d.core.Restrictions, out)
			for _, arg := range place.Command {
				flag, _, _ := strings.Cut(arg, "=")
				if slices.Contains([]string{"--policy", "--admin-policy", "--allowed-tools", "--sandbox", "-s"}, flag) {
					out.End(agent.CodeGateNotInForce, "reins cannot make Gemini CLI ask with "+flag+" in its command. "+
						"Remove that on the host; its rules can go in ~/.gemini/policies.")
				}
			}
			return d
		},
	}
}

// isGeminiPlan reports whether a call edits only Gemini's own plan, which is outside the workspace.
func (c *call) isGeminiPlan() bool {
	return c.Kind == api.ToolEdit && !slices.ContainsFunc(c.Paths, func(p string) bool { return !geminiPlan.MatchString(p) })
}

// geminiHarmless are the tools that it would use unasked. It keeps those that read to its own folders.
var geminiHarmless = strings.Fields(`read_file read_many_files list_directory glob grep_search google_web_search get_internal_docs
	list_mcp_resources read_mcp_resource list_background_processes read_background_output update_topic write_todos complete_task
	tracker_create_task tracker_update_task tracker_get_task tracker_list_tasks tracker_add_dependency tracker_visualize`)

var (
	geminiMode = lazy.MustCompile(`^\[MODE_UPDATE\] (\w+)$`)
	geminiPlan = lazy.MustCompile(`/\.gemini/tmp/([\w-]+/){1,2}plans/[\w-]+\.md$`)
	// The folder may hold anything, so it is certain only if it is the one way to read the text.
	geminiFolder    = lazy.MustCompile(`(?s)^\[in (.*?)\]( \(.*\))?( \[background\])?$`)
	geminiWithin    = lazy.MustCompile(` within ([^'"{}()\[\]\\*?|!]+)$`)
	geminiParameter = lazy.MustCompile(`(^|, )[\w.-]+: `)
)

// mergeGemini works out a call that Gemini CLI shows only in words. Its id starts with its tool's name.
func (c *call) mergeGemini(n *callNews) {
	if n.Status == "completed" || n.Status == "failed" {
		c.Output = ""
		c.merge(&callNews{Content: n.Content})
		return
	}
	n.Name, _, _ = strings.Cut(c.ID, "__")
	c.Output = ""
	c.merge(n)
	title, details := n.Title, c.Output
	c.Output, c.Trimmed, c.Unclear, c.Harmless = "", false, false, slices.Contains(geminiHarmless, c.Name)
	input := rpc.Object{"title": title}
	switch server := n.Meta.Gemini.MCP; {
	case c.Name == "run_shell_command":
		c.Command, input = title, rpc.Object{"command": title}
		c.readFolder(details)
	case server.Server != "" || strings.HasPrefix(c.Name, "mcp_") || strings.HasPrefix(c.Name, "discovered_tool_"):
		c.Kind = api.ToolMCP
		if server.Server != "" {
			c.Name = text.Head("mcp__"+server.Server+"__"+server.Tool, maxName)
		}
		input = geminiArguments(title, cmp.Or(server.Tool, c.Name))
		c.Unclear = strings.HasPrefix(details, "[Payload omitted") || len(details) > 500
	case c.Name == "google_web_search":
		c.Kind = api.ToolFetch
	case c.Name == "web_fetch":
		c.Kind, c.Unclear = api.ToolFetch, strings.HasSuffix(title, `..."`)
	case c.Name == "list_directory":
		c.Kind, c.Paths = api.ToolRead, []string{unshortened(title)}
	case c.Name == "glob": // which gives away no more than a listing
		c.Kind, c.Paths = api.ToolRead, []string{searchRoot(title)}
	case c.Kind == api.ToolSearch && c.Name == "grep_search":
		c.Paths = []string{searchRoot(title)}
	case c.Kind == api.ToolEdit || c.Name == "read_file":
		input = rpc.Object{}
	case c.Harmless && c.Name != "read_many_files":
		c.Kind = api.ToolOther
	}
	if details != "" && !strings.HasPrefix(details, "[current working directory ") || strings.Contains(details, "] ") {
		input["details"] = details
	}
	c.Input, _ = json.Marshal(input) // of strings
}

// readFolder takes a command's from "[in FOLDER] (DESCRIPTION)".
func (c *call) readFolder(details string) {
	if strings.HasPrefix(details, "[current working directory ") {
		return
	}
	m := geminiFolder.FindStringSubmatch(details)
	c.Unclear = m == nil || strings.Contains(m[2], "] (")
	if m != nil {
		c.Dir = m[1]
	}
}

// geminiArguments reads the title of a server's tool: TOOL(NAME: VALUE, ...), or else its argument "command".
func geminiArguments(title, tool string) rpc.Object {
	list, listed := strings.CutPrefix(title, tool+"(")
	switch {
	case listed && strings.HasSuffix(list, ")"):
		values := geminiParameter().Split(strings.TrimSuffix(list, ")"), -1)
		return rpc.Object{"title": title, "values": values[1:]}
	case strings.HasPrefix(title, tool+" (") && strings.HasSuffix(title, " MCP Server)"): // it has none
		return rpc.Object{}
	}
	return rpc.Object{"command": title}
}

// searchRoot returns the folder that a title ends with. Where the pattern could have forged that, it is the whole workspace.
func searchRoot(title string) string {
	m := geminiWithin.FindStringSubmatch(title)
	if m == nil || strings.Count(title, " within ") > 1 {
		return "."
	}
	return unshortened(m[1])
}

// unshortened returns a folder above a path whose middle was left out.
func unshortened(shown string) string {
	if start, _, cut := strings.Cut(shown, "..."); cut {
		return path.Dir(start + "x")
	}
	return cmp.Or(shown, ".")
}
