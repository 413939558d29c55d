// Package inline finds what Claude Code does by itself, with no tool call for the gate to see.
//
// A skill or a command is a template: Claude runs its !`shell lines` and reads its
// @files before the model gets it. A subagent may have skills loaded at its start, and
// a CLAUDE.md imports files when Claude first reads something beside it. This
// package reads those files first, so that the gate can judge all of that as calls.
//
// Where several files could be the one that Claude takes, all of them count.
package inline

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/workspace"
)

// maxFileBytes is the most that is read of one file. A longer one is in doubt.
const maxFileBytes = 1 << 20

// Places are where one Claude Code looks for its files.
type Places struct {
	UserHome string
	Settings string   // its own folder, ~/.claude
	Project  string   // the folder that the session works in
	Others   []string // further folders of the project: the one that it started in, and its repository
	Plugins  []string // that were named on its command line
}

// Of returns what would follow from a call of Claude's.
func (p Places) Of(call gate.Call) agent.Inline {
	var in struct {
		Skill    string `json:"skill"`
		Args     string `json:"args"`
		Subagent string `json:"subagent_type"`
	}
	switch kind := api.ToolKind(call.Kind); {
	case kind == api.ToolRead, kind == api.ToolEdit, call.Tool == claude.StartTool:
		return agent.Inline{Calls: reads(call, "CLAUDE.md", p.imports(call))}
	case json.Unmarshal(call.Input, &in) != nil:
		return agent.Inline{}
	case call.Tool == claude.SkillTool:
		return p.skill(call, strings.TrimPrefix(strings.TrimSpace(in.Skill), "/"), in.Args)
	case claude.KindOf(call.Tool) == api.ToolAgent && in.Subagent != "":
		return p.subagent(call, in.Subagent)
	}
	return agent.Inline{}
}

func (p Places) skill(call gate.Call, name, args string) agent.Inline {
	files, whole := p.find(call.Cwd, name, skillFolders)
	found := agent.Inline{Read: len(files) > 0 && whole}
	mentioning := []string{args} // some releases read the @files of the arguments too
	for _, f := range files {
		prompt, doubt := f.render(args, p.Project)
		found.Doubt = cmp.Or(found.Doubt, doubt)
		mentioning = append(mentioning, prompt)
		for _, line := range shellLines(prompt) {
			found.Calls = appendNew(found.Calls, gate.Call{Tool: "Bash", Kind: string(api.ToolShell), Command: line, Cwd: call.Cwd, Via: via(name)})
		}
	}
	paths, all := claude.Mentions(strings.Join(mentioning, "\n"))
	if !all {
		found.Doubt = cmp.Or(found.Doubt, "it has too many @files to check")
	}
	found.Calls = append(found.Calls, reads(call, via(name), paths)...)
	if call.Cwd != p.Project { // after a cd, Claude may look in either folder
		found.Calls = append(found.Calls, reads(gate.Call{Cwd: p.Project}, via(name), paths)...)
	}
	return found
}

// subagent returns the shell lines of the skills that its definition loads. Claude reads no @file of those.
func (p Places) subagent(call gate.Call, name string) (found agent.Inline) {
	definitions, whole := p.find(call.Cwd, name, subagentFolders)
	var skills []string
	for _, definition := range definitions {
		skills = append(skills, definition.list("skills")...)
	}
	found.Read = len(skills) > 0 && whole
	for _, skill := range slices.Compact(slices.Sorted(slices.Values(skills[:min(len(skills), maxPreloads)]))) {
		one := p.skill(call, skill, "")
		found.Read, found.Doubt = found.Read && one.Read, cmp.Or(found.Doubt, one.Doubt)
		for _, c := range one.Calls {
			if c.Command != "" {
				found.Calls = appendNew(found.Calls, c)
			}
		}
	}
	if len(skills) > maxPreloads {
		found.Doubt = cmp.Or(found.Doubt, "it loads too many skills to check")
	}
	return found
}

const maxPreloads = 64

func via(skill string) string { return "/" + text.Line(skill, 100) }

func reads(call gate.Call, via string, paths []string) []gate.Call {
	if len(paths) == 0 {
		return nil
	}
	return []gate.Call{{Tool: "Read", Kind: string(api.ToolRead), Paths: slices.Compact(slices.Sorted(slices.Values(paths))), Cwd: call.Cwd, Via: via}}
}

func appendNew(calls []gate.Call, c gate.Call) []gate.Call {
	if len(calls) > agent.MaxInlineCalls || slices.ContainsFunc(calls, func(known gate.Call) bool { return known.Command == c.Command }) {
		return calls
	}
	return append(calls, c)
}

// read returns a file's text as Claude takes it, and whether that is all of it.
func read(path string) (content string, whole bool, err error) {
	data, err := workspace.ReadStart(path, maxFileBytes+1)
	return strings.ReplaceAll(strings.TrimPrefix(string(data), "\ufeff"), "\r\n", "\n"), len(data) <= maxFileBytes, err
}
