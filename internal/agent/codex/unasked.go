package codex

import (
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"
)

// unasked is what Codex would do without asking, going by its own files.
// Codex reads them out, as only it knows which it has loaded.
type unasked struct {
	Unread []string `json:"unread,omitempty"` // folders of rules and then their files; the first is being read

	Allowed map[string][][]string `json:"allowed,omitempty"` // the first words of commands, by file; no words stand for any command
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

func (u *unasked) takeConfig(result json.RawMessage) {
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
		loaded := layer.DisabledReason == "" && slices.Contains([]string{"system", "user", "project"}, layer.Name.Type)
		if loaded && !slices.Contains(u.Unread, folder) {
			u.Unread = append(u.Unread, folder)
		}
	}
}

func (u *unasked) takeRules(file, source string) {
	if u.Allowed == nil {
		u.Allowed = map[string][][]string{}
	}
	prefixes, ok := allowedPrefixes(source)
	if !ok {
		prefixes = [][]string{nil} // it may allow anything
	}
	u.Allowed[file] = prefixes
}

func (u *unasked) takeHooks(result json.RawMessage) {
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

// allowsCommand reports whether Codex's rules would have let a command run unasked, but for the mark.
func (u *unasked) allowsCommand(command string) bool {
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

// approvesMCP reports whether Codex would have made an MCP call unasked, but for reins.
func (u *unasked) approvesMCP(it *item) bool {
	s, known := u.Servers[it.Server]
	mode := cmp.Or(s.Tools[it.Tool].Mode, s.Mode)
	return known && (mode == "approve" || mode != "prompt" && it.ReadOnlyHint)
}
