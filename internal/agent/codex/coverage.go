package codex

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/rpc"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/mesh"
)

const (
	readConfig = "config/read"
	listFolder = "fs/readDirectory"
	readFile   = "fs/readFile"
	listHooks  = "hooks/list"
)

// coverage makes sure that the gate sees every call that a rule could apply to. It finds out what
// Codex would do without asking, makes it ask or turns the tool off, and ends the run where it can do neither.
type coverage struct {
	Unasked unasked `json:"unasked,omitzero"`

	coverageDeps
}

type coverageDeps struct {
	core   *rpc.Core
	atDesk bool
}

// silentTools never ask. Each is turned off in a session that has a rule for it.
var silentTools = map[string]struct {
	rules func(gate.Restrictions) gate.Restrictions
	off   rpc.Object
}{
	"view_image": {
		func(all gate.Restrictions) gate.Restrictions { return all.OnTool("view_image", "read").OnImages() },
		rpc.Object{"features.view_image": false, "features.image_generation": false}, // which reads images too
	},
	"web_search": {
		func(all gate.Restrictions) gate.Restrictions { return all.OnTool("web_search", "fetch") },
		rpc.Object{"web_search": "disabled"},
	},
	readResource: {
		func(all gate.Restrictions) gate.Restrictions {
			return slices.DeleteFunc(all.OnTool(mcpName("*", readResource), "mcp"), func(r api.Rule) bool { return r.Tool == "edit" })
		},
		nil, // it has no setting, so resourceHook refuses it
	},
}

func (c *coverage) startSurvey(out *agent.Output) {
	c.core.Request(out, rpc.Sent{Method: readConfig}, rpc.Object{"cwd": c.core.Cwd, "includeLayers": true})
}

// survey takes a response about Codex's own files, asks for the next, and reports whether it has them all.
func (c *coverage) survey(method string, f *rpc.Frame, out *agent.Output) (done bool) {
	out.From(nil) // the user's settings stay on the host
	u := &c.Unasked
	switch method {
	case readConfig:
		u.takeConfig(f.Result)
	case listFolder: // an error says that there is none
		for _, entry := range decode[struct{ Entries []struct{ FileName string } }](f.Result).Entries {
			if strings.HasSuffix(entry.FileName, ".rules") {
				u.Unread = append(u.Unread, path.Join(u.Unread[0], entry.FileName))
			}
		}
		u.Unread = u.Unread[1:]
	case readFile:
		u.takeRules(u.Unread[0], string(decode[struct{ DataBase64 []byte }](f.Result).DataBase64))
		u.Unread = u.Unread[1:]
	default:
		u.takeHooks(f.Result)
		return true
	}
	switch {
	case len(u.Unread) == 0:
		c.core.Request(out, rpc.Sent{Method: listHooks}, rpc.Object{"cwds": []string{c.core.Cwd}})
	case strings.HasSuffix(u.Unread[0], ".rules"):
		c.core.Request(out, rpc.Sent{Method: readFile}, rpc.Object{"path": u.Unread[0]})
	default:
		c.core.Request(out, rpc.Sent{Method: listFolder}, rpc.Object{"path": u.Unread[0]})
	}
	return false
}

// checkMark stops relying on the mark once a command comes without it, as when a hook of the user's has rewritten that.
func (c *coverage) checkMark(it *item, out *agent.Output) {
	fromModel := it.Type == "commandExecution" && it.Source != "userShell"
	if c.Unasked.Marks && fromModel && !IsMarked(it.Command) && !strings.Contains(it.Command, "End Patch\n") {
		c.Unasked.Marks = false
		c.check(out)
	}
}

// threadConfig returns the config of a thread in which every MCP tool asks, and that lacks the silent tools that a rule is for.
func (c *coverage) threadConfig(out *agent.Output) rpc.Object {
	config := rpc.Object{}
	for name, s := range c.Unasked.Servers {
		tools := rpc.Object{}
		for tool := range s.Tools {
			tools[tool] = rpc.Object{"approval_mode": "prompt"}
		}
		if name != mesh.Server { // which asks already
			config["mcp_servers."+name] = rpc.Object{"default_tools_approval_mode": "prompt", "tools": tools}
		}
	}
	closesResources := false
	c.Unasked.Tools = slices.DeleteFunc(c.Unasked.Tools, func(name string) bool {
		rules := silentTools[name].rules(c.core.Restrictions())
		if len(rules) > 0 {
			maps.Copy(config, silentTools[name].off)
			closesResources = closesResources || name == readResource
			out.Notice(api.LevelInfo, "tool_turned_off", fmt.Sprintf(
				"Codex never asks about %s, and the rule %q could apply to it. So this run does not have that tool.", name, rules[0].Name))
		}
		return len(rules) > 0
	})
	config["hooks.state"] = hookStates(c.Unasked.Marks, closesResources)
	return config
}

// check reports whether the gate is in force. It ends the run if a rule could apply to something that Codex will not ask about.
func (c *coverage) check(out *agent.Output) bool {
	why := cmp.Or(c.bypassByRules(), c.bypassByHookOrTool())
	if why != "" {
		out.End(agent.CodeGateNotInForce, why)
	}
	return why == ""
}

// bypassByRules says how an allow rule of Codex's could get a command past the policy. With the mark, none can.
func (c *coverage) bypassByRules() string {
	if c.Unasked.Marks {
		return ""
	}
	onFiles := c.core.Restrictions().OnArguments()
	for _, file := range sortedKeys(c.Unasked.Allowed) {
		for _, words := range c.Unasked.Allowed[file] {
			if len(words) == 0 {
				return "reins cannot tell which commands " + file + " lets Codex run without asking. " +
					"Write each prefix_rule out in plain lists and strings, and send the prompt again."
			}
			rule := c.overlappingRule(words)
			if rule == "" && len(onFiles) > 0 {
				rule = onFiles[0].Name
			}
			if rule != "" {
				return fmt.Sprintf("%s lets Codex run `%s` with any arguments and without asking, and the rule %q could apply to such a command. "+
					"reins cannot make it ask, as its hooks are off, one of yours rewrites commands, or a prefix_rule allows a whole shell. "+
					"Take that prefix_rule out, allow the command in reins' policy, and send the prompt again.",
					file, text.Line(strings.Join(words, " "), 200), rule)
			}
		}
	}
	return ""
}

// overlappingRule returns a rule that denies or asks about some command that starts with these words.
func (c *coverage) overlappingRule(words []string) (rule string) {
	var line strings.Builder
	for _, word := range words {
		quoted, _ := syntax.Quote(word, syntax.LangBash) // it fails on a NUL, which no command has
		line.WriteString(quoted + " ")
	}
	rests := []string{"$more"} // which, to the gate, is any words
	if gate.OpensFiles(words) {
		rests = append(rests, "x ~/.netrc")
	}
	for _, rest := range rests {
		v := c.core.Hooks.Judge(gate.Call{Tool: "Bash", Kind: string(api.ToolShell), Command: line.String() + rest, Cwd: c.core.Cwd})
		if v.Action == gate.Deny || v.Action == gate.Ask {
			return v.Rule
		}
	}
	return ""
}

// bypassByHookOrTool says how a hook of the user's or a tool that never asks could get past the policy.
func (c *coverage) bypassByHookOrTool() string {
	all := c.core.Restrictions()
	if len(all) > 0 && c.Unasked.Hook != "" {
		return fmt.Sprintf("%s has a PermissionRequest hook, which can approve a call before the gate sees it, "+
			"and so get past the rule %q. Turn that hook off, and send the prompt again.", c.Unasked.Hook, all[0].Name)
	}
	for _, name := range c.Unasked.Tools {
		if rules := silentTools[name].rules(all); len(rules) > 0 && !c.atDesk {
			return fmt.Sprintf("Codex never asks about %s, and the new rule %q could apply to it. "+
				"Send the prompt again, and it starts without that tool.", name, rules[0].Name)
		}
	}
	return ""
}
