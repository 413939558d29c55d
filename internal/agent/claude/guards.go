package claude

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/lazy"
	"github.com/reins/reins/internal/gate"
)

// guards are the settings of Claude's own that stop what it does without calling a hook.
//
// The shell lines of skills are off, except while every skill that is being loaded has been
// read and judged. And Claude has a rule to ask about each file that is closed to reading:
// without one it reads a workflow's script, and quotes it in an error, before the gate sees the call.
// The same files are excluded from what a CLAUDE.md may import.
type guards struct {
	guardState `json:"guards,omitzero"`
	guardsDeps
}

type guardsDeps struct {
	control *control
	closed  func() []string // as [agent.Hooks.Closed]
}

type guardState struct {
	Loading map[string]bool `json:"loading,omitempty"` // by the id of a call or a subagent, or typedCommand: whether its lines may run
	Imports []string        `json:"imports,omitempty"` // that were excluded at the start
	Told    string          `json:"told,omitempty"`    // a digest of the settings as Claude was last told them
}

// typedCommand is the id of a person's /command, of which a turn has one.
const typedCommand = "command"

// load notes that a skill is about to be loaded.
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
	rules, excluded := make([]string, len(closed)), slices.Clone(g.Imports)
	for i, pattern := range closed {
		rules[i] = "Read(/" + pattern + ")" // two slashes start at the root
		excluded = append(excluded, asExclusion(pattern))
	}
	return object{"disableSkillShellExecution": stopShell, "permissions": object{"ask": rules}, "claudeMdExcludes": excluded}
}

// The patterns of claudeMdExcludes mind case and have no escapes, so a ? has to stand for each special character.
var (
	special     = lazy.MustCompile(`[][\\*?{}()!+@|]`)
	patternPart = lazy.MustCompile(`\\.|\[[^]]*]|[{}()!+@|]|\pL`)
)

// asExclusion returns a pattern of the gate's as one of those.
func asExclusion(pattern string) string {
	return patternPart().ReplaceAllStringFunc(pattern, func(part string) string {
		switch upper := strings.ToUpper(part); {
		case len(part) > 2 && part[0] == '[':
			return part
		case special.MatchString(part):
			return "?"
		case upper != part:
			return "[" + part + upper + "]"
		}
		return part
	})
}

// StartTool names the call that stands for the start of Claude Code, when it loads the instructions of its folder.
const StartTool = "SessionStart"

// closedImports finds what those instructions would import, and the gate would not let a tool read.
func closedImports(place agent.Place, hooks agent.Hooks, out *agent.Output) (found agent.Findings, _ *api.Failure) {
	for _, call := range hooks.Inline(gate.Call{Tool: StartTool, Cwd: place.Cwd}).Calls {
		for _, path := range call.Paths {
			one := call
			one.Paths = []string{path}
			if verdict := hooks.Judge(one); verdict.Holds() {
				out.Judged(one, verdict)
				out.Notice(api.LevelWarning, "mention_not_read", "An import of a CLAUDE.md was left out. "+verdict.Reason)
				found.Excluded = append(found.Excluded, special.ReplaceAllString(path, "?"))
			}
		}
	}
	return found, nil
}

// hookReply answers a callback.
type hookReply struct {
	Request  string `json:"request"`
	Response object `json:"response"`
}

// send does nothing for nil.
func (r *hookReply) send(out *agent.Output) {
	if r != nil {
		respond(out, r.Request, r.Response)
	}
}

// sync tells Claude if its guards have to change. It gives a reply, if there is one, once they are in force.
func (g *guards) sync(reply *hookReply, out *agent.Output) {
	if g.closed != nil {
		settings := g.settings(g.closed())
		digest := fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, settings)))
		// A reply could overtake a change that Claude has yet to confirm.
		changing := reply != nil && slices.ContainsFunc(slices.Collect(maps.Values(g.control.Requests)), func(r request) bool { return r.Guards })
		if digest != g.Told || changing {
			g.Told = digest
			g.control.send(out, request{Subtype: "apply_flag_settings", Guards: true, Then: reply}, object{"settings": settings})
			return
		}
	}
	reply.send(out)
}

// loaded notes that a skill's shell lines are over.
func (g *guards) loaded(id string, out *agent.Output) {
	if _, was := g.Loading[id]; was {
		delete(g.Loading, id)
		g.sync(nil, out)
	}
}

// afterTurn stops the shell lines again, unless a subagent in the background may still be loading a skill.
func (g *guards) afterTurn(hasBackground bool, out *agent.Output) {
	g.loaded(typedCommand, out)
	if !hasBackground { // a subagent that is interrupted calls no hook
		clear(g.Loading)
		g.sync(nil, out)
	}
}
