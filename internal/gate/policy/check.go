package policy

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/gate/domain"
)

// CallsFor returns the calls that a person may mean by a check, as the agent would really
// make them. A kind such as edit stands for each of the agent's usual tools of that kind.
func CallsFor(check api.Check) (calls []gate.Call) {
	box, known := toolboxes[check.Agent]
	if !known {
		box = toolboxes[""]
	}
	kind, names := api.ToolKind(check.Tool), []string{check.Tool}
	if slices.Contains(kinds, kind) {
		names = strings.Fields(cmp.Or(box.usual[kind], check.Tool))
	} else if spelled, found := box.find(check.Tool); spelled != "" {
		kind, names = found, []string{spelled}
	} else if kind = claude.KindOf(check.Tool); kind == api.ToolAgent {
		kind = api.ToolOther
	}
	for _, name := range names {
		call := callOf(name, kind, check.Input)
		if check.Agent == claude.Name && name != string(api.ToolMCP) && kind != api.ToolNetwork {
			call, _ = claude.AskAbout("", name, claudeInput(name, kind, check.Input), "")
		}
		call.Cwd, call.Agent, call.Session, call.Confinement = check.Cwd, check.Agent, check.Session, check.Confinement
		calls = append(calls, call)
	}
	return calls
}

func callOf(name string, kind api.ToolKind, input string) gate.Call {
	c := gate.Call{Tool: name, Kind: string(kind)}
	switch kind {
	case api.ToolShell:
		c.Command = input
	case api.ToolRead, api.ToolEdit, api.ToolSearch:
		c.Paths = []string{input}
	case api.ToolNetwork:
		c.Domain = domain.WithPort(strings.TrimSpace(input), "443")
	default:
		c.Input = asInput("", input)
	}
	return c
}

func claudeInput(name string, kind api.ToolKind, input string) json.RawMessage {
	member := map[api.ToolKind]string{api.ToolShell: "command", api.ToolRead: "file_path", api.ToolEdit: "file_path", api.ToolSearch: "path", api.ToolFetch: "url"}[kind]
	return asInput(cmp.Or(map[string]string{"Glob": "pattern", claude.SkillTool: "skill"}[name], member), input)
}

// asInput takes a JSON object as it is, and any other text for the value of member, if there is one.
func asInput(member, input string) (data json.RawMessage) {
	switch {
	case strings.HasPrefix(input, "{") && json.Valid([]byte(input)):
		data = json.RawMessage(input)
	case member != "":
		data, _ = json.Marshal(map[string]string{member: input}) // a string always can be
	default:
		data, _ = json.Marshal(input)
	}
	return data
}

// Combine returns the strictest of the verdicts on the calls of one check, and says where they differ.
func Combine(calls []gate.Call, verdicts []api.Verdict) api.Verdict {
	order := []api.Action{api.ActionDeny, api.ActionAsk, api.ActionAgent, api.ActionAllow}
	worst := 0
	for i, v := range verdicts {
		if slices.Index(order, v.Action) < slices.Index(order, verdicts[worst].Action) {
			worst = i
		}
	}
	combined := verdicts[worst]
	for i, v := range verdicts {
		if v.Action != combined.Action {
			combined.Reason += fmt.Sprintf(" That is for %s: for %s the verdict is %s.", calls[worst].Tool, calls[i].Tool, v.Action)
		}
	}
	return combined
}
