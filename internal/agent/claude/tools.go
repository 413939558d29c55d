package claude

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/mesh"
)

// KindOf sorts one of Claude's tools into its family.
func KindOf(name string) api.ToolKind {
	switch name {
	case "Bash", "PowerShell", "Monitor":
		return api.ToolShell
	case "Read", "NotebookRead":
		return api.ToolRead
	case "Write", "Edit", "MultiEdit", "NotebookEdit":
		return api.ToolEdit
	case "Grep", "Glob":
		return api.ToolSearch
	case "WebFetch", "WebSearch":
		return api.ToolFetch
	case "Agent", "Task":
		return api.ToolAgent
	}
	if strings.HasPrefix(name, "mcp__") {
		return api.ToolMCP
	}
	return api.ToolOther
}

// kindOfCall is [KindOf] for a tool whose input decides: a monitor runs a command, or else listens to a socket.
func kindOfCall(name string, a agent.Args) api.ToolKind {
	if name == "Monitor" && a["ws"] != nil && a.Text("command") == "" {
		return api.ToolFetch
	}
	return KindOf(name)
}

func pathIn(a agent.Args) string { return a.Text("file_path", "notebook_path", "path") }

// describe turns a call into the form that every agent shares.
func describe(id, name string, input json.RawMessage, cwd string) *api.Tool {
	a := agent.ArgsOf(input)
	tool := &api.Tool{ID: id, Name: text.Head(name, 500), Kind: kindOfCall(name, a)}
	tool.Input = json.RawMessage(strings.ToValidUTF8(string(input), "\uFFFD"))
	switch tool.Kind {
	case api.ToolShell:
		tool.Command = a.Text("command")
	case api.ToolRead:
		tool.Path = pathIn(a)
	case api.ToolEdit:
		tool.Path = pathIn(a)
		tool.Diff = agent.Diff(a.Text("old_string"), a.Text("new_string", "content", "new_source"))
	default:
	}
	summary := cmp.Or(mesh.Summary(name, input), tool.Command, strings.TrimPrefix(tool.Path, cwd+"/"),
		a.Text("pattern", "url", "query", "description", "skill"))
	tool.Summary = text.Line(summary, 200)
	return tool
}

func gateCall(name string, input json.RawMessage, cwd string) gate.Call {
	a := agent.ArgsOf(input)
	kind := kindOfCall(name, a)
	c := gate.Call{Tool: name, Kind: string(kind), Input: input, Cwd: cwd}
	switch kind {
	case api.ToolShell:
		c.Command = a.Text("command")
	case api.ToolRead, api.ToolEdit:
		for _, member := range []string{"file_path", "notebook_path", "path"} {
			if path := a.Text(member); path != "" {
				c.Paths = append(c.Paths, path)
			}
		}
	case api.ToolSearch:
		root := cmp.Or(pathIn(a), ".")
		c.Paths = []string{root}
		if pattern := a.Text("pattern"); name == "Glob" {
			if !filepath.IsAbs(pattern) && !strings.HasPrefix(pattern, "~") {
				pattern = root + "/" + pattern
			}
			c.Paths = []string{pattern}
		}
	case api.ToolAgent:
		c.Kind, c.Input = string(api.ToolOther), nil // its prompt is prose, and its own calls are judged
		if subagent := a.Text("subagent_type"); subagent != "" {
			c.Input, _ = json.Marshal(object{"subagent_type": subagent}) // a string
		}
	default:
		if name == "EnterWorktree" && pathIn(a) != "" { // that folder becomes the workspace, where edits raise no ask
			c.Kind, c.Paths = string(api.ToolEdit), []string{pathIn(a)}
		}
		if name == "AskUserQuestion" || name == "TodoWrite" || name == answerTool {
			c.Input = nil // words for a person, which may well name a path
		}
	}
	return c
}
