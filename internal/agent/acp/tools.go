package acp

import (
	"cmp"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/mesh"
)

// callNews is what one message says of a tool call. Members that it leaves out are as they were.
type callNews struct {
	ID                        string `json:"toolCallId"`
	Name, Title, Kind, Status string
	Locations                 []struct{ Path string }
	RawInput, RawOutput       json.RawMessage
	Content                   []struct {
		Type, Path, OldText, NewText string
		Content                      content
	}
	Meta struct {
		Gemini struct {
			MCP struct {
				Server string `json:"server_name"`
				Tool   string `json:"tool_name"`
			}
		} `json:"gemini-cli"`
	} `json:"_meta"`
}

// call is all that has been said of one.
type call struct {
	api.Tool
	Title   string   `json:"title,omitempty"`
	Paths   []string `json:"paths,omitempty"` // every one that was ever named
	Dir     string   `json:"dir,omitempty"`   // of a command
	Output  string   `json:"output,omitempty"`
	Begun   bool     `json:"begun,omitempty"` // it is no longer pending, so its input is whole
	Asked   bool     `json:"asked,omitempty"`
	Trimmed bool     `json:"trimmed,omitempty"` // its input was too long to keep

	// What only a preset knows:
	Unclear  bool `json:"unclear,omitempty"`  // the agent has left out a part of it
	Harmless bool `json:"harmless,omitempty"` // as in [rpc.Permission]
}

const longDiff = 64 << 10

var kinds = map[string]api.ToolKind{
	"execute": api.ToolShell, "read": api.ToolRead, "search": api.ToolSearch, "fetch": api.ToolFetch,
	"edit": api.ToolEdit, "delete": api.ToolEdit, "move": api.ToolEdit,
}

// pathMembers are where agents' tools take a file. The protocol leaves their input to them.
var pathMembers = strings.Fields("path filePath filepath file_path absolute_path dir_path source destination old_path new_path paths")

// commandIn returns a shell line, given as one or as words.
func commandIn(a agent.Args) string {
	words := slices.Concat(a.List("command"), a.List("cmd"), a.List("args"))
	for i, word := range words {
		var err error
		if words[i], err = syntax.Quote(word, syntax.LangBash); err != nil {
			return ""
		}
	}
	if line := a.Text("command", "cmd"); line != "" {
		words = slices.Insert(words, 0, line)
	} else if len(words) == len(a.List("args")) {
		return ""
	}
	return strings.Join(words, " ")
}

func (c *call) merge(n *callNews) {
	c.Title = cmp.Or(n.Title, c.Title)
	if kind := kinds[n.Kind]; kind != "" {
		c.Kind, c.Name = kind, n.Kind
	}
	c.Name = text.Line(cmp.Or(n.Name, c.Name, n.Title, n.Kind), 200)
	if a := agent.ArgsOf(n.RawInput); len(a) > 0 || a == nil && len(n.RawInput) > len("null") {
		c.Input, c.Trimmed = json.RawMessage(strings.ToValidUTF8(string(n.RawInput), "\uFFFD")), false
		c.Command, c.Dir = commandIn(a), a.Text("workdir", "cwd", "directory", "dir_path")
		for _, member := range pathMembers {
			c.Paths = append(append(c.Paths, a.Text(member)), a.List(member)...)
		}
	}
	var files []fileDiff
	var output []string
	for _, l := range n.Locations {
		c.Paths = append(c.Paths, l.Path)
	}
	for _, item := range n.Content {
		if item.Type == "diff" {
			c.Paths = append(c.Paths, item.Path)
			files = append(files, fileDiff{item.Path, item.Path, agent.Diff(item.OldText, item.NewText)})
		} else if s := item.Content.text(); s != "" {
			output = append(output, s)
		}
	}
	c.setDiff(files)
	c.Output = cmp.Or(strings.Join(output, "\n"), c.Output)
	seen := map[string]bool{"": true}
	c.Paths = slices.DeleteFunc(c.Paths, func(p string) bool {
		again := seen[p]
		seen[p] = true
		return again
	})
}

type fileDiff struct{ from, to, hunks string }

// setDiff names each file, unless there is only one.
func (c *call) setDiff(files []fileDiff) {
	if len(files) == 0 {
		return
	}
	var diff strings.Builder
	for _, f := range files {
		if len(files) > 1 || f.from != f.to {
			diff.WriteString("--- " + strings.ReplaceAll(f.from, "\n", `\n`) + "\n+++ " + strings.ReplaceAll(f.to, "\n", `\n`) + "\n")
		}
		diff.WriteString(f.hunks)
	}
	c.Diff, c.Path = diff.String(), files[0].from
}

// trim bounds what a checkpoint holds.
func (c *call) trim() {
	if len(c.Input) > maxKept || len(c.Diff) > maxKept {
		c.Input, c.Diff, c.Trimmed = nil, "", true
		c.Command = strings.Clone(text.Head(c.Command, maxKept))
	}
	if len(c.Title) > maxKept {
		c.Title = text.Head(c.Title, maxKept) + "[…]"
	}
	if len(c.Output) > maxKept {
		c.Output = "[…]" + text.Tail(c.Output, maxKept)
	}
}

// describe returns the call in the form that every agent shares.
func (c *call) describe(cwd string) *api.Tool {
	tool := c.Tool
	tool.Kind, tool.Name = cmp.Or(tool.Kind, api.ToolOther), cmp.Or(tool.Name, "tool")
	if tool.Kind != api.ToolShell {
		tool.Command = ""
	}
	if len(c.Paths) > 0 && (tool.Kind == api.ToolRead || tool.Kind == api.ToolEdit) {
		tool.Path = cmp.Or(tool.Path, c.Paths[0])
	}
	if len(tool.Diff) > max(len(tool.Input), longDiff) {
		// Only a long input moves a call to a blob, where a person can read all of it.
		tool.Input, _ = json.Marshal(map[string]any{"input": tool.Input, "diff": tool.Diff}) // the input was parsed
	}
	summary := cmp.Or(mesh.Summary(tool.Name, c.Input), tool.Command, strings.TrimPrefix(tool.Path, cwd+"/"),
		agent.ArgsOf(c.Input).Text("pattern", "url", "query", "description"), c.Title)
	if summary != tool.Name {
		tool.Summary = text.Line(summary, 200)
	}
	return &tool
}

// card is describe, with all else that the agent has said of the call. Its input is optional, and its title may be all there is.
func (c *call) card(cwd string) *api.Tool {
	tool := c.describe(cwd)
	input := agent.ArgsOf(tool.Input)
	if input == nil {
		input = agent.Args{}
		if tool.Input != nil {
			input["input"] = tool.Input
		}
	}
	size := len(input)
	add := func(name string, value any) {
		for input[name] != nil {
			name += "_"
		}
		input[name], _ = json.Marshal(value) // strings
	}
	if c.Title != "" && !slices.Contains([]string{tool.Name, tool.Command, tool.Path}, c.Title) {
		add("title", c.Title)
	}
	if c.Output != "" {
		add("details", c.Output)
	}
	if len(c.Paths) > 1 || len(c.Paths) == 1 && c.Paths[0] != tool.Path {
		add("locations", c.Paths)
	}
	if len(input) > size {
		tool.Input, _ = json.Marshal(input) // it was parsed
	}
	return tool
}

// forGate also reports whether the agent has said enough for a verdict to mean anything.
func (c *call) forGate(cwd string) (g gate.Call, known bool) {
	g = gate.Call{Tool: cmp.Or(c.Name, "tool"), Kind: string(cmp.Or(c.Kind, api.ToolOther)), Paths: c.Paths, Input: c.Input, Cwd: cwd}
	switch c.Kind {
	case api.ToolShell:
		g.Command, g.Paths = cmp.Or(c.Command, c.Title), nil
		if path.IsAbs(c.Dir) {
			g.Cwd = c.Dir
		} else if c.Dir != "" {
			g.Cwd = path.Join(cwd, c.Dir)
		}
		return g, c.Command != "" && !c.Trimmed
	case api.ToolRead, api.ToolEdit:
		return g, len(c.Paths) > 0 && (!c.Trimmed || c.Diff != "")
	case api.ToolSearch:
		pattern := agent.ArgsOf(c.Input).Text("pattern")
		if len(c.Paths) == 0 && pattern == "" { // of the web, perhaps
			g.Kind = string(api.ToolOther)
		} else if c.Name == "glob" || path.IsAbs(pattern) && c.Name != "grep" {
			if root := slices.Concat(c.Paths, []string{"."})[0]; !path.IsAbs(pattern) && !strings.HasPrefix(pattern, "~") {
				pattern = root + "/" + pattern
			}
			g.Paths = slices.Concat([]string{pattern}, c.Paths[min(1, len(c.Paths)):])
		}
	default:
	}
	return g, !c.Trimmed
}
