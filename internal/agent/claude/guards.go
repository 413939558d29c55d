package claude

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/reins/reins/internal/agent"
)

// guards are the settings of Claude's own that stop what it does without calling a hook.
//
// The shell lines of skills are off, except while every skill that is being loaded has been
// read and judged. And Claude has a rule to ask about each file that is closed to reading:
// without one it reads a workflow's script, and quotes it in an error, before the gate sees the call.
type guards struct {
	Loading map[string]bool `json:"loading,omitempty"` // by the id of a call or a subagent, or typedCommand: whether its lines may run
	Told    string          `json:"told,omitempty"`    // a digest of the settings as Claude was last told them
}

// typedCommand is the id of a person's /command, of which a turn has one.
const typedCommand = "command"

func (g *guards) load(id string, mayRun bool) {
	if g.Loading == nil {
		g.Loading = map[string]bool{}
	}
	g.Loading[id] = mayRun
}

func (g *guards) settings(closed []string) object {
	var stopShell any = true
	if len(g.Loading) > 0 && !slices.Contains(slices.Collect(maps.Values(g.Loading)), false) {
		stopShell = nil // not false, which would overrule a user who has turned them off
	}
	rules := make([]string, len(closed))
	for i, pattern := range closed {
		rules[i] = "Read(/" + pattern + ")" // two slashes start at the root
	}
	return object{"disableSkillShellExecution": stopShell, "permissions": object{"ask": rules}}
}

// hookReply answers a callback.
type hookReply struct {
	Request  string `json:"request"`
	Response object `json:"response"`
}

// guard tells Claude if its guards have to change. It gives a reply, if there is one, once they are in force.
func (d *Driver) guard(reply *hookReply, out *agent.Output) {
	if d.hooks.Closed != nil {
		settings := d.s.Guards.settings(d.hooks.Closed())
		digest := fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, settings)))
		// A reply could overtake a change that Claude has yet to confirm.
		changing := reply != nil && slices.ContainsFunc(slices.Collect(maps.Values(d.s.Requests)), func(r request) bool { return r.Guards })
		if digest != d.s.Guards.Told || changing {
			d.s.Guards.Told = digest
			d.request(out, request{Subtype: "apply_flag_settings", Guards: true, Then: reply}, object{"settings": settings})
			return
		}
	}
	if reply != nil {
		respond(out, reply.Request, reply.Response)
	}
}

func (d *Driver) guarded(asked request, r *response, out *agent.Output) {
	if r.Subtype != "success" {
		d.abort(out, agent.CodeGateNotInForce, "Claude Code refused the settings that the gate needs: "+r.Error+". Update it with `claude update`.")
	} else if asked.Then != nil {
		respond(out, asked.Then.Request, asked.Then.Response)
	}
}

// loaded notes that a skill's shell lines are over.
func (d *Driver) loaded(id string, out *agent.Output) {
	if _, was := d.s.Guards.Loading[id]; was {
		delete(d.s.Guards.Loading, id)
		d.guard(nil, out)
	}
}
