package agent

import (
	"slices"

	"github.com/reins/reins/api"
)

// InSandbox reports whether the agent runs in one.
func (h Hooks) InSandbox() bool { return h.Sandboxed != nil && h.Sandboxed() }

// WallsSuffice reports whether a call that is not shown in full needs no person: it runs in a sandbox,
// and no rule of theirs could apply to it. A kind of "" is any.
func (h Hooks) WallsSuffice(kind api.ToolKind) bool {
	runsCommands := !slices.Contains([]api.ToolKind{api.ToolRead, api.ToolSearch, api.ToolEdit, api.ToolFetch}, kind)
	return h.InSandbox() && !slices.ContainsFunc(h.Restrictions(), func(r api.Rule) bool {
		return r.Domain == "" && r.Tool != string(api.ToolNetwork) && (r.Command == "" || runsCommands) // the proxy judges connections
	})
}
