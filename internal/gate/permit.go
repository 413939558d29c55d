package gate

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// guardedNames run code when they change, so a wildcard does not allow editing them. The agent's own checks still apply.
const guardedNames = ".git .claude .codex .gemini .mcp.json .opencode opencode.json opencode.jsonc"

// permit allows a call if a rule covers each of its effects.
func (j *judgement) permit() Verdict {
	var used []string
	use := func(r *rule) bool {
		if r != nil && !slices.Contains(used, r.Name) {
			used = append(used, r.Name)
		}
		return r != nil
	}
	all := !j.tainted
	switch j.call.Kind {
	case "shell", "read", "edit", "search":
		for _, c := range j.commands {
			all = all && (c.maybe || c.passes || use(j.coverCommand(c, "")))
		}
		for i := range j.targets {
			t := &j.targets[i]
			all = all && (!j.needsRule(t) || isDevice(t.path) || use(j.coverPath(t, "")))
		}
	default:
		all = use(j.first(j.lenient.byTool, "", j.forTool))
	}
	if !all || len(used) == 0 {
		return Verdict{Action: Agent, Reason: "No rule covers all of this, so the agent's own mode decides."}
	}
	return Verdict{Allow, used[0], fmt.Sprintf("Allowed by %s.", strings.Join(used, ", "))}
}

// first returns a rule that applies and fits, among those that lift a built-in rule if one is named.
func (j *judgement) first(rules []*rule, lift string, fits func(*rule) bool) *rule {
	if !j.spend(len(rules) / 8) {
		return nil
	}
	for _, r := range rules {
		if (lift == "" || r.Lift == lift) && fits(r) && j.applies(r) {
			return r
		}
	}
	return nil
}

func (j *judgement) coverCommand(c command, lift string) *rule {
	if c.maybe || slices.ContainsFunc(c.args, word.unknown) || slices.ContainsFunc(c.env, word.unknown) {
		return nil
	}
	fits := func(r *rule) bool {
		return j.forTool(r) && j.spend(r.command.cost(c)) && (r.command == nil || r.command.covers(c) && (!r.granted || r.command.exact() || !redirects(c)))
	}
	for _, rules := range [][]*rule{j.lenient.byProgram[c.args[0].name()], j.lenient.byProgram[""], j.lenient.byTool} {
		if r := j.first(rules, lift, fits); r != nil {
			return r
		}
	}
	return nil
}

func (j *judgement) coverPath(t *target, lift string) *rule {
	if t.search { // it stays below where its pattern starts
		start := t.access
		if i := strings.IndexAny(start.path, wildcards); i >= 0 && !strings.Contains(start.path[i:], "..") {
			start.path = path.Dir(start.path[:i+1])
		}
		t = new(j.locate(start))
	}
	var guarded []string
	if lift == "" {
		guarded = j.guarded(t)
	}
	fits := func(r *rule) bool {
		// Allowing a shell says nothing of the files that it redirects to, nor allowing a read of what is moved.
		ours := j.forPath(r, t) && (j.call.Kind != "shell" || listed("read edit *", r.Tool)) && (r.Tool != "read" || !t.write)
		return ours && t.certain() && (r.paths == nil && guarded == nil || slices.ContainsFunc(r.paths, func(p pathPattern) bool {
			return strings.Contains(t.spelled, p.needle) && j.spend(p.cost(t)) && p.covers(t, j.call.Workspace) && j.spells(p, guarded)
		}))
	}
	if r := j.first(j.lenient.byPath, lift, fits); r != nil {
		return r
	}
	return j.first(j.lenient.byTool, lift, fits)
}

// needsRule reports whether t must be allowed in its own right, and not as a command's argument.
func (j *judgement) needsRule(t *target) bool { return t.named || j.guarded(t) != nil }

// guarded returns the guarded names on the way to a file that is written, past those of the workspace itself.
func (j *judgement) guarded(t *target) (names []string) {
	if t.write {
		for _, step := range foldedSteps(strings.TrimPrefix(t.real, j.call.Workspace+"/")) {
			if listed(guardedNames, step) {
				names = append(names, step)
			}
		}
	}
	return names
}

// spells reports whether p has each of the names as a step of its own.
func (j *judgement) spells(p pathPattern, names []string) bool {
	own := p.steps
	if workspace := steps(patternEscaper.Replace(j.call.Workspace)); len(own) >= len(workspace) && slices.Equal(own[:len(workspace)], workspace) {
		own = own[len(workspace):]
	}
	return !slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(own, name) })
}

func (j *judgement) liftedCommand(builtIn string, c command) bool {
	return j.coverCommand(c, builtIn) != nil
}

func (j *judgement) liftedPath(builtIn string, t *target) bool { return j.coverPath(t, builtIn) != nil }
