package gate

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/gate/domain"
)

const maxPatternBytes = 4096

// kinds are the names in a rule that stand for a family of tools.
const kinds = "shell read edit search fetch mcp network"

// liftable are the built-in rules that a host's own file may set aside.
var liftable = []string{RuleCredentials, RuleSettings, RuleHome, RuleOwner, RuleOutside, RulePush, RuleRemote, RuleBranchDelete, RuleResetHard, RuleMerge}

// CheckRule returns the key at fault, and why, for a rule that could not do what it seems to say.
func CheckRule(r api.Rule) (key string, err error) {
	kind := listed(kinds, r.Tool)
	switch {
	case r.Tool == "":
		return "tool", errors.New("tool is missing: give shell, read, edit, fetch, mcp, network, or an agent's own tool name")
	case strings.ContainsAny(r.Tool, " ,|()"):
		return "tool", errors.New("tool takes one name; write a rule for each, and put a command or a path under its own key")
	case isNetwork(r.Tool) || r.Domain != "":
		return checkNetworkRule(r)
	case !kind && listed("shell mcp fetch", strings.ToLower(r.Tool)):
		return "tool", fmt.Errorf("tool is %q in lower case", strings.ToLower(r.Tool))
	case r.Command != "" && r.Path != "":
		return "path", errors.New("a rule has a command or a path, not both")
	case r.Command != "" && kind && r.Tool != "shell":
		return "command", fmt.Errorf("a command goes with the tool shell, not %s", r.Tool)
	case r.Path != "" && (r.Tool == "fetch" || r.Action == Allow && listed("shell mcp", r.Tool)):
		return "path", fmt.Errorf("a path cannot %s the tool %s; use read or edit", r.Action, r.Tool)
	case len(r.Command)+len(r.Path) > maxPatternBytes:
		return "", fmt.Errorf("a command or a path may have %d bytes at most", maxPatternBytes)
	case strings.HasPrefix(path.Clean(r.Path)+"/", "../"):
		return "path", errors.New("a path that leaves the workspace must start with / or ~/")
	case r.Lift != "" && !slices.Contains(liftable, r.Lift):
		return "lift", fmt.Errorf("lift takes one of: %s", strings.Join(liftable, ", "))
	case r.Lift != "" && r.Action != Allow:
		return "lift", errors.New("only a rule that allows can lift another")
	case r.Command != "" && slices.Contains([]string{RuleSettings, RuleHome, RuleOutside}, r.Lift):
		return "lift", fmt.Errorf("%s is about files, so lifting it takes a path, not a command", r.Lift)
	case r.Command != "" && strings.TrimSpace(r.Command) == "":
		return "command", errors.New("command is empty")
	}
	if _, err := expandBraces(r.Path); err != nil {
		return "path", err
	}
	_, err = parseCommandPattern(r.Command)
	return "command", err
}

// rule is a rule or a part of a grant, ready to match.
type rule struct {
	api.Rule
	tool, agent, repo wordPattern
	command           commandPattern
	paths             []pathPattern
	domain            domain.Pattern
	session           string // of a grant, like the next
	workspace         string
	granted           bool
}

// index sorts rules so that a call meets only those that could match it.
type index struct {
	byProgram map[string][]*rule // "" has those for several
	byPath    []*rule
	byTool    []*rule // with no command and no path
}

type ruleSet struct {
	strict, lenient index
	network         []*rule // for connections, whatever their action
	places          []place
}

// With returns the gate with these rules and grants in place of any others.
// The symlinks in their paths, and in the built-in ones, are followed now.
func (g Gate) With(rules []api.Rule, grants []api.Grant) Gate {
	g.ruleSet = &ruleSet{places: g.closedPlaces()}
	for _, r := range rules {
		if r.Host == "" || slices.ContainsFunc(g.Host, starPattern(r.Host).matchesFolded) {
			g.add(&rule{Rule: r})
		}
	}
	for _, grant := range grants {
		for _, covered := range grant.Covers {
			r := api.Rule{Name: "grant " + grant.ID, Action: Allow, Match: covered, Until: grant.Until}
			if _, err := CheckRule(r); err == nil && slices.Contains(g.Host, grant.Host) {
				g.add(&rule{Rule: r, session: grant.Session, workspace: grant.Repo, granted: true})
			}
		}
	}
	return g
}

// starPattern is for names, which match in any case. An empty one matches all.
func starPattern(s string) wordPattern {
	if s == "" {
		return nil
	}
	return strings.Split(strings.ToLower(s), "*")
}

func (p wordPattern) matchesFolded(s string) bool { return p == nil || p.matches(strings.ToLower(s)) }

// families are the tools that stand for their whole kind in a rule that asks about or denies
// a command or a path, as in Claude Code's own rules. Else a deny for Edit would not stop Write.
var families = map[string]string{"bash": "shell", "read": "read", "edit": "edit"}

func (g Gate) add(r *rule) {
	if kind := families[strings.ToLower(r.Tool)]; kind != "" && r.Action != Allow && (r.Path != "" || r.Command != "" && kind == "shell") {
		r.Tool = kind
	}
	r.tool, r.agent, r.repo = starPattern(r.Tool), starPattern(r.Agent), starPattern(r.Repo)
	if absolute := g.absolute(unknown, r.Repo); path.IsAbs(absolute) {
		r.repo = starPattern(path.Clean(g.resolveStart(absolute)))
	}
	if g.addNetwork(r) {
		return
	}
	in := &g.strict
	if r.Action == Allow {
		in = &g.lenient
	}
	switch {
	case r.Command != "":
		r.command, _ = parseCommandPattern(r.Command) // CheckRule has passed it
		if in.byProgram == nil {
			in.byProgram = map[string][]*rule{}
		}
		in.byProgram[r.command.program()] = append(in.byProgram[r.command.program()], r)
	case r.Path != "":
		r.paths = g.pathPatterns(r.Path, r.Action != Allow)
		in.byPath = append(in.byPath, r)
	default:
		in.byTool = append(in.byTool, r)
	}
}

// applies reports whether r is for this session, at this time.
func (j *judgement) applies(r *rule) bool {
	c := &j.call
	return (r.Until == nil || j.now.Before(*r.Until)) && r.agent.matchesFolded(c.Agent) &&
		(r.session == "" || r.session == c.Session) && j.inRepo(r)
}

// forTool reports whether r is about the tool that was called.
func (j *judgement) forTool(r *rule) bool {
	if listed(kinds, r.Tool) {
		return r.Tool == j.call.Kind || r.Tool == "read" && j.call.Kind == "search"
	}
	return r.tool.matchesFolded(j.call.Tool)
}

// forPath reports whether r is about this use of a path, whatever the tool.
func (j *judgement) forPath(r *rule, t *target) bool {
	switch r.Tool {
	case "read":
		return !t.write || t.reads
	case "edit":
		return t.write
	}
	return j.forTool(r)
}
