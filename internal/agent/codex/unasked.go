package codex

import (
	"cmp"
	"encoding/json"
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

// unasked is what Codex would do without asking, going by its own files. Codex reads them out, as only it knows which it has loaded.
type unasked struct {
	Unread []string `json:"unread,omitempty"` // folders of rules and then their files; the first is being read

	Allowed map[string][][]string `json:"allowed,omitempty"` // the first words of commands, by file; none could be any
	Hook    string                `json:"hook,omitempty"`    // a file with one that may approve
	Marks   bool                  `json:"marks,omitempty"`   // markHook runs, so the allowed commands ask after all
	Tools   []string              `json:"tools,omitempty"`   // of silentTools, those that are on
	Servers map[string]server     `json:"servers,omitempty"`
}

// server has an MCP server's approval modes as the user set them.
type server struct {
	Mode  string `json:"default_tools_approval_mode,omitempty"`
	Tools map[string]struct {
		Mode string `json:"approval_mode,omitempty"`
	} `json:"tools,omitempty"`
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

// survey takes a response about Codex's own files, asks for the next, and reports whether it has them all.
func (d *Driver) survey(method string, f *rpc.Frame, out *agent.Output) (done bool) {
	out.From(nil) // the user's settings stay on the host
	u := &d.Unasked
	switch method {
	case readConfig:
		u.configured(f.Result)
	case listFolder: // an error says that there is none
		for _, entry := range decode[struct{ Entries []struct{ FileName string } }](f.Result).Entries {
			if strings.HasSuffix(entry.FileName, ".rules") {
				u.Unread = append(u.Unread, path.Join(u.Unread[0], entry.FileName))
			}
		}
		u.Unread = u.Unread[1:]
	case readFile:
		u.ruled(u.Unread[0], string(decode[struct{ DataBase64 []byte }](f.Result).DataBase64))
		u.Unread = u.Unread[1:]
	default:
		u.hooked(f.Result)
		return true
	}
	switch {
	case len(u.Unread) == 0:
		d.Request(out, rpc.Sent{Method: listHooks}, rpc.Object{"cwds": []string{d.Cwd}})
	case strings.HasSuffix(u.Unread[0], ".rules"):
		d.Request(out, rpc.Sent{Method: readFile}, rpc.Object{"path": u.Unread[0]})
	default:
		d.Request(out, rpc.Sent{Method: listFolder}, rpc.Object{"path": u.Unread[0]})
	}
	return false
}

func (u *unasked) configured(result json.RawMessage) {
	r := decode[struct {
		Config struct {
			WebSearch string            `json:"web_search"`
			Servers   map[string]server `json:"mcp_servers"`
			Features  struct {
				ViewImage *bool `json:"view_image"`
			}
		}
		Layers []struct {
			Name           struct{ Type, File, DotCodexFolder string }
			DisabledReason string
		}
	}](result)
	*u = unasked{Servers: r.Config.Servers}
	if on := r.Config.Features.ViewImage; on == nil || *on {
		u.Tools = append(u.Tools, "view_image")
	}
	if r.Config.WebSearch != "disabled" {
		u.Tools = append(u.Tools, "web_search")
	}
	for _, layer := range r.Layers {
		folder := path.Join(cmp.Or(layer.Name.DotCodexFolder, path.Dir(layer.Name.File)), "rules")
		if layer.DisabledReason == "" && slices.Contains([]string{"system", "user", "project"}, layer.Name.Type) && !slices.Contains(u.Unread, folder) {
			u.Unread = append(u.Unread, folder)
		}
	}
}

func (u *unasked) ruled(file, source string) {
	if u.Allowed == nil {
		u.Allowed = map[string][][]string{}
	}
	prefixes, ok := allowedPrefixes(source)
	if u.Allowed[file] = prefixes; !ok {
		u.Allowed[file] = [][]string{nil}
	}
}

func (u *unasked) hooked(result json.RawMessage) {
	type hook struct {
		Key, EventName, TrustStatus, SourcePath string
		Enabled                                 bool
	}
	hasOurs := false
	for _, folder := range decode[struct{ Data []struct{ Hooks []hook } }](result).Data {
		for _, h := range folder.Hooks {
			if h.EventName == "permissionRequest" && h.Enabled && h.TrustStatus != "untrusted" && h.TrustStatus != "modified" {
				u.Hook = h.SourcePath
			}
			hasOurs = hasOurs || h.Key == markHook.key() && h.Enabled && h.TrustStatus == "trusted"
		}
	}
	if !hasOurs {
		return
	}
	prefixes := u.prefixes()
	u.Marks = len(prefixes) > 0 && !slices.ContainsFunc(prefixes, allowsMarked)
	if len(u.Servers) > 0 {
		u.Tools = append(u.Tools, readResource)
	}
}

func (u *unasked) prefixes() [][]string {
	return slices.Concat(slices.Collect(maps.Values(u.Allowed))...)
}

// allows reports whether Codex's rules would have let a command run unasked, but for the mark.
func (u *unasked) allows(command string) bool {
	if !u.Marks || !systemShell.MatchString(command) || !IsMarked(command) {
		return false
	}
	whole, prefixes := fields(command), u.prefixes()
	whole[2] = strings.TrimPrefix(whole[2], mark)
	commands := plainCommands(whole[2])
	if len(commands) == 0 {
		commands = [][]string{whole}
	}
	for _, words := range commands {
		if !slices.ContainsFunc(prefixes, func(start []string) bool { return slices.Equal(start, words[:min(len(start), len(words))]) }) {
			return false
		}
	}
	return true
}

// checkMark stops relying on the mark once a command comes without it, as when a hook of the user's has rewritten that.
func (d *Driver) checkMark(it *item, out *agent.Output) {
	if d.Unasked.Marks && it.Type == "commandExecution" && it.Source != "userShell" && !IsMarked(it.Command) && !strings.Contains(it.Command, "End Patch\n") {
		d.Unasked.Marks = false
		d.holds(out)
	}
}

// closing returns the settings of a thread in which every MCP tool asks, and that lacks the silent tools that a rule is for.
func (d *Driver) closing(out *agent.Output) rpc.Object {
	config := rpc.Object{}
	for name, s := range d.Unasked.Servers {
		tools := rpc.Object{}
		for tool := range s.Tools {
			tools[tool] = rpc.Object{"approval_mode": "prompt"}
		}
		if name != mesh.Server { // which asks already
			config["mcp_servers."+name] = rpc.Object{"default_tools_approval_mode": "prompt", "tools": tools}
		}
	}
	closesResources := false
	d.Unasked.Tools = slices.DeleteFunc(d.Unasked.Tools, func(name string) bool {
		rules := silentTools[name].rules(d.Restrictions())
		if len(rules) > 0 {
			maps.Copy(config, silentTools[name].off)
			closesResources = closesResources || name == readResource
			out.Notice(api.LevelInfo, "tool_turned_off", fmt.Sprintf("Codex never asks about %s, and the rule %q could apply to it. So this run does not have that tool.", name, rules[0].Name))
		}
		return len(rules) > 0
	})
	config["hooks.state"] = hookStates(d.Unasked.Marks, closesResources)
	return config
}

// approves reports whether Codex would have made an MCP call unasked, but for reins.
func (u *unasked) approves(it *item) bool {
	s, known := u.Servers[it.Server]
	mode := cmp.Or(s.Tools[it.Tool].Mode, s.Mode)
	return known && (mode == "approve" || mode != "prompt" && it.ReadOnlyHint)
}

// holds ends the run if a rule could apply to something that Codex will not ask about.
func (d *Driver) holds(out *agent.Output) bool {
	why := cmp.Or(d.passedByRules(), d.passedByOthers())
	if why != "" {
		out.End(agent.CodeGateNotInForce, why)
	}
	return why == ""
}

// passedByRules matters only where the mark does not hold.
func (d *Driver) passedByRules() string {
	if d.Unasked.Marks {
		return ""
	}
	onFiles := d.Restrictions().OnArguments()
	for _, file := range sorted(d.Unasked.Allowed) {
		for _, words := range d.Unasked.Allowed[file] {
			if len(words) == 0 {
				return "reins cannot tell which commands " + file + " lets Codex run without asking. Write each prefix_rule out in plain lists and strings, and send the prompt again."
			}
			rule := d.overlap(words)
			if rule == "" && len(onFiles) > 0 {
				rule = onFiles[0].Name
			}
			if rule != "" {
				return fmt.Sprintf("%s lets Codex run `%s` with any arguments and without asking, and the rule %q could apply to such a command. "+
					"reins cannot make it ask, as its hooks are off, one of yours rewrites commands, or a prefix_rule allows a whole shell. "+
					"Take that prefix_rule out, allow the command in reins' policy, and send the prompt again.", file, text.Line(strings.Join(words, " "), 200), rule)
			}
		}
	}
	return ""
}

// overlap returns a rule that denies or asks about some command that starts with these words.
func (d *Driver) overlap(words []string) (rule string) {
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
		v := d.Hooks.Judge(gate.Call{Tool: "Bash", Kind: string(api.ToolShell), Command: line.String() + rest, Cwd: d.Cwd})
		if v.Action == gate.Deny || v.Action == gate.Ask {
			return v.Rule
		}
	}
	return ""
}

func (d *Driver) passedByOthers() string {
	all := d.Restrictions()
	if len(all) > 0 && d.Unasked.Hook != "" {
		return fmt.Sprintf("%s has a PermissionRequest hook, which can approve a call before the gate sees it, and so get past the rule %q. "+
			"Turn that hook off, and send the prompt again.", d.Unasked.Hook, all[0].Name)
	}
	for _, name := range d.Unasked.Tools {
		if rules := silentTools[name].rules(all); len(rules) > 0 && d.Desk == nil {
			return fmt.Sprintf("Codex never asks about %s, and the new rule %q could apply to it. Send the prompt again, and it starts without that tool.", name, rules[0].Name)
		}
	}
	return ""
}
