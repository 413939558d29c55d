package policy

import (
	"strings"

	"github.com/reins/reins/api"
)

// toolbox has an agent's own names for its tools, by kind.
type toolbox struct {
	usual  map[api.ToolKind]string // that a check of the kind is taken to mean
	rare   map[api.ToolKind]string
	others string // of no kind
}

var toolboxes = map[string]toolbox{
	"claude": {
		usual: map[api.ToolKind]string{"shell": "Bash", "read": "Read", "edit": "Edit Write", "search": "Grep", "fetch": "WebFetch"},
		rare:  map[api.ToolKind]string{"shell": "Monitor PowerShell", "edit": "NotebookEdit MultiEdit", "search": "Glob", "fetch": "WebSearch"},
		others: "Agent Task Skill Workflow AskUserQuestion EnterPlanMode ExitPlanMode EnterWorktree ExitWorktree CronCreate CronDelete CronList " +
			"ScheduleWakeup SendMessage ListAgents ReportFindings ToolSearch TodoWrite TaskCreate TaskGet TaskList TaskUpdate TaskOutput TaskStop LSP",
	},
	"codex": {
		usual:  map[api.ToolKind]string{"shell": "Bash", "read": "view_image", "edit": "apply_patch", "fetch": "web_search"},
		others: "spawnAgent subagent",
	},
	"opencode": {
		usual:  map[api.ToolKind]string{"shell": "bash", "read": "read", "edit": "edit write apply_patch", "search": "grep", "fetch": "webfetch"},
		rare:   map[api.ToolKind]string{"search": "glob list", "fetch": "websearch"},
		others: "skill task todowrite",
	},
	"gemini": {
		usual:  map[api.ToolKind]string{"shell": "run_shell_command", "read": "read_file", "edit": "replace write_file", "search": "grep_search", "fetch": "web_fetch"},
		rare:   map[api.ToolKind]string{"read": "list_directory glob read_many_files", "fetch": "google_web_search"},
		others: "activate_skill",
	},
	// Any other ACP agent's tools go by the protocol's kinds.
	"": {
		usual: map[api.ToolKind]string{"shell": "execute", "read": "read", "edit": "edit", "search": "search", "fetch": "fetch"},
		rare:  map[api.ToolKind]string{"edit": "delete move"},
	},
}

// kinds are the names in a rule or a check that stand for a family of tools.
var kinds = []api.ToolKind{api.ToolShell, api.ToolRead, api.ToolEdit, api.ToolSearch, api.ToolFetch, api.ToolMCP, api.ToolNetwork}

// find returns a tool's name as the agent spells it, and its kind. Rules match names in any case.
func (b toolbox) find(name string) (spelled string, kind api.ToolKind) {
	for _, kind := range append(kinds[:len(kinds):len(kinds)], api.ToolOther) {
		names := b.usual[kind] + " " + b.rare[kind]
		if kind == api.ToolOther {
			names = b.others
		}
		for known := range strings.FieldsSeq(names) {
			if strings.EqualFold(known, name) {
				return known, kind
			}
		}
	}
	return "", ""
}

func (b toolbox) names() (all []string) {
	for _, kind := range kinds {
		all = append(all, strings.Fields(b.usual[kind]+" "+b.rare[kind])...)
	}
	return append(all, strings.Fields(b.others)...)
}
