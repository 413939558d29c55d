package gate

import "slices"

// A sandbox's walls hold much of what the gate otherwise has to ask about. This file says which asks they make needless.

var allowedInSandbox = Verdict{Allow, RuleSandbox, "It runs in the sandbox, and no rule holds it back."}

// walledOff reports whether a built-in rule's verdict on a path is a mere suspicion, which in a sandbox cannot come true.
func (j *judgement) walledOff(v Verdict) bool { return j.call.Sandboxed && v.Action == Ask }

// doubtMatters reports whether a call that cannot be analysed must ask. In a sandbox it must only if it could slip past a person's rule.
func (j *judgement) doubtMatters() bool {
	if !j.call.Sandboxed || slices.ContainsFunc(j.strict.byPath, j.applies) {
		return true
	}
	for _, rules := range j.strict.byProgram {
		if slices.ContainsFunc(rules, j.applies) {
			return true
		}
	}
	// Past the bound on work even these are skipped, and a rule on every read or edit has a line's redirections to catch.
	return slices.ContainsFunc(j.strict.byTool, func(r *rule) bool { return (j.forTool(r) || listed("read edit", r.Tool)) && j.applies(r) })
}

// masked reports whether a file that t comes upon, and that a rule is about, is out of sight in the sandbox.
func (j *judgement) masked(s *suspect, t *target, file string) bool {
	switch {
	case !j.call.Sandboxed || !s.rule.hides() || t.write || t.fromGit:
		return false
	case j.Masked != nil:
		return j.Masked(j.resolve(file))
	}
	// Nothing looks through the whole machine for a pattern that may match in any folder.
	return !s.pattern.floats() || j.call.folderOf(j.resolve(file)) != ""
}
