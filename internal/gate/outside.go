package gate

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// judgeOutside asks about an edit that leaves the workspace, and the folders that were added to it.
func (j *judgement) judgeOutside(t *target) Verdict {
	switch {
	case !t.write || t.maybe:
		return Verdict{Action: Agent}
	case !t.rooted():
		return Verdict{Ask, RuleOutside, "Only running this would tell which file it changes, and that could be outside the workspace."}
	case j.call.folderOf(t.real) != "", j.scratch(t.real), isDevice(t.path):
		return Verdict{Action: Agent}
	}
	return Verdict{Ask, RuleOutside, fmt.Sprintf("This changes %s, outside the workspace (%s).", shown(t.real), j.call.Workspace)}
}

// scratch reports whether p is temporary, or where an agent keeps its own plans and memory.
func (j *judgement) scratch(p string) bool {
	claude := j.resolve(j.ClaudeFolder())
	if project, ok := strings.CutPrefix(p, claude+"/projects/"); ok {
		_, rest, _ := strings.Cut(project, "/")
		return under("memory", rest)
	}
	if under(claude+"/plans", p) || under(claude+"/agent-memory", p) {
		return true
	}
	home := j.resolve(j.UserHome)
	return slices.ContainsFunc([]string{"/tmp", j.TempDir}, func(temp string) bool {
		if temp == "" {
			return false
		}
		// A home is never temporary, though it may lie in that folder.
		temp = path.Clean(j.resolve(temp))
		return under(temp, p) && (!under(temp, home) || !under(home, p))
	})
}

// isDevice knows the files that only stand for a stream.
func isDevice(p string) bool {
	name, ok := strings.CutPrefix(path.Clean(p), "/dev/")
	descriptor, numbered := strings.CutPrefix(name, "fd/")
	return ok && (listed("null zero stdin stdout stderr tty", name) || numbered && strings.Trim(descriptor, "0123456789") == "")
}
