package gate

import (
	"slices"
	"strings"
)

// ClosedToReading returns the files that the session of a call may not read unasked, as patterns from the
// root in lower case. They are for an agent's own rules, which can stop a read that it makes before any call.
func (g Gate) ClosedToReading(placed Call) []string {
	j := g.examine(Call{Kind: "read", Cwd: placed.Cwd, Workspace: placed.Workspace, Repo: placed.Repo, Agent: placed.Agent, Session: placed.Session})
	closed := []string{"/**/.claude/" + personalSettings}
	add := func(steps []string) {
		pattern := "/" + strings.Join(steps, "/")
		closed = append(closed, pattern, strings.TrimSuffix(pattern, "/**"))
	}
	for _, p := range j.places {
		if under(j.call.Workspace, p.real) { // an agent asks about the others anyway
			add(foldedSteps(patternEscaper.Replace(p.real) + "/**"))
		}
	}
	for _, r := range slices.Concat(j.strict.byTool, j.strict.byPath) {
		if !listed("read *", r.Tool) || !j.applies(r) {
			continue
		}
		if r.paths == nil {
			closed = append(closed, "/**")
		}
		for i := range r.paths {
			for _, top := range []string{j.call.Workspace, j.repo} {
				add(r.paths[i].from(foldedSteps(patternEscaper.Replace(top))))
			}
		}
	}
	slices.Sort(closed)
	return slices.DeleteFunc(slices.Compact(closed), func(pattern string) bool { return pattern == "" })
}
