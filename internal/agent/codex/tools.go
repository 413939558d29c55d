package codex

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/rpc"
	"github.com/reins/reins/internal/base/lazy"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/mesh"
)

// describeTool returns an item as a card and the gate see it, or nil if it is no tool call.
// Tools have the names that Codex's hooks give them.
func describeTool(it *item, cwd string) *rpc.Permission {
	tool, call := &api.Tool{ID: it.ID, Name: it.Type, Kind: api.ToolOther}, gate.Call{Cwd: cwd}
	var input any = rpc.Object{}
	switch it.Type {
	case "commandExecution":
		call.Command, call.Cwd = unwrap(it.Command), cmp.Or(it.Cwd, cwd)
		tool.Name, tool.Kind, tool.Command = "Bash", api.ToolShell, call.Command
		if call.Cwd != cwd { // where it runs is part of what a person allows
			tool.Command = "cd " + text.ShellQuote(call.Cwd) + "\n" + call.Command
		}
		input, tool.Summary = rpc.Object{"command": call.Command, "cwd": call.Cwd}, call.Command
	case "fileChange":
		tool.Name, tool.Kind, input = "apply_patch", api.ToolEdit, rpc.Object{"changes": it.Changes}
		call.Paths = describePatch(decode[[]change](it.Changes), cwd, tool)
	case "mcpToolCall":
		tool.Name, tool.Kind, input = mcpName(it.Server, it.Tool), api.ToolMCP, it.Arguments
		tool.Summary = mesh.Summary(tool.Name, it.Arguments)
	case "imageView":
		tool.Name, tool.Kind, tool.Path, tool.Summary = "view_image", api.ToolRead, it.Path, relative(cwd, it.Path)
		input, call.Paths = rpc.Object{"path": it.Path}, []string{it.Path}
	case "webSearch":
		tool.Name, tool.Kind, tool.Summary, input = "web_search", api.ToolFetch, it.Query, rpc.Object{"query": it.Query}
	case "collabAgentToolCall":
		tool.Name, tool.Kind, tool.Summary, input = it.Tool, api.ToolAgent, it.Prompt, rpc.Object{"prompt": it.Prompt}
	case "subAgentActivity":
		tool.Name, tool.Kind, tool.Summary = "subagent", api.ToolAgent, it.AgentPath+" "+it.Kind
	case "sleep", "imageGeneration":
	default:
		return nil
	}
	tool.Name, tool.Summary = text.Head(tool.Name, 500), text.Line(tool.Summary, 200)
	tool.Input, _ = json.Marshal(input) // it came as JSON
	call.Tool, call.Kind, call.Input = tool.Name, string(tool.Kind), tool.Input
	if tool.Kind == api.ToolAgent {
		call.Kind, call.Input = string(api.ToolOther), nil // its prompt is prose, and its own calls are judged
	}
	return &rpc.Permission{Tool: tool, Call: call}
}

func mcpName(server, tool string) string { return "mcp__" + server + "__" + tool }

func relative(cwd, file string) string { return strings.TrimPrefix(file, cwd+"/") }

var systemShell = lazy.MustCompile(`^(/usr|/usr/local|/opt/homebrew|/run/current-system/sw)?/bin/(ba|z)?sh -l?c `)

// unwrap returns the line that the model wrote, if Codex hands just that to a shell of the system.
func unwrap(command string) string {
	if systemShell.MatchString(command) {
		if words := fields(command); len(words) == 3 {
			return strings.TrimPrefix(words[2], mark)
		}
	}
	return command
}

// change is one file of a patch. The diff of a file that is added or deleted is its content.
type change struct {
	Path, Diff string
	Kind       struct {
		Type string
		To   string `json:"move_path"`
	}
}

// describePatch fills in the card, and returns every path that changes.
func describePatch(changes []change, cwd string, tool *api.Tool) (paths []string) {
	var (
		diff  strings.Builder
		names []string
	)
	for _, c := range changes {
		paths, names = append(paths, c.Path), append(names, relative(cwd, c.Path))
		from, to, hunks := relative(cwd, c.Path), relative(cwd, c.Path), c.Diff
		switch {
		case c.Kind.Type == "add":
			from, hunks = "/dev/null", agent.Diff("", c.Diff)
		case c.Kind.Type == "delete":
			to, hunks = "/dev/null", agent.Diff(c.Diff, "")
		case c.Kind.To != "":
			paths = append(paths, c.Kind.To)
			to, hunks = relative(cwd, c.Kind.To), strings.TrimSuffix(c.Diff, "\n\nMoved to: "+c.Kind.To)
		}
		// Without the names, a deletion or a move would look like any edit.
		if len(changes) > 1 || c.Kind.Type == "delete" || c.Kind.To != "" {
			fmt.Fprintf(&diff, "--- %s\n+++ %s\n", oneLine(from), oneLine(to))
		}
		diff.WriteString(hunks)
		if hunks != "" && !strings.HasSuffix(hunks, "\n") {
			diff.WriteByte('\n')
		}
	}
	if len(paths) > 0 {
		tool.Path = path.Clean(paths[0])
	}
	tool.Diff, tool.Summary = diff.String(), strings.Join(names, ", ")
	return paths
}

func oneLine(name string) string {
	if strings.ContainsAny(name, "\r\n") {
		return strconv.Quote(name)
	}
	return name
}

// toolResult returns the text and the images that a call ended with.
func toolResult(it *item, out *agent.Output) (ev api.Event) {
	parts := []string{it.AggregatedOutput, it.Error.Message}
	type content struct {
		Type, Text, MimeType string
		Data                 []byte
	}
	for _, c := range decode[struct{ Content []content }](it.Result).Content {
		parts = append(parts, c.Text)
		if c.Type == "image" && len(c.Data) > 0 {
			ev.Images = append(ev.Images, *out.Blob(c.Data, c.MimeType))
		}
	}
	for _, id := range sortedKeys(it.AgentsStates) {
		parts = append(parts, it.AgentsStates[id].Message)
	}
	if it.Status == "declined" {
		parts = []string{"It was not allowed."}
	} else if it.ExitCode > 0 {
		parts = append(parts, "Exit code "+strconv.Itoa(it.ExitCode))
	}
	var all strings.Builder
	for _, part := range parts {
		if part != "" && all.Len() > 0 && !strings.HasSuffix(all.String(), "\n") {
			all.WriteByte('\n')
		}
		all.WriteString(part)
	}
	ev.Text = all.String()
	return ev
}
