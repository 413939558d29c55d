package gate

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// view is one way to match rules against a target: as it is, or as its original in the repository.
type view struct {
	target    *target
	workspace []string // where relative patterns start
	from, to  string   // the checkout that the target is in, and the folder that stands for it
}

func (j *judgement) views(t *target) []view {
	all := []view{{target: t, workspace: foldedSteps(patternEscaper.Replace(j.call.Workspace))}}
	if !t.rooted() {
		return all
	}
	for _, p := range slices.Compact([]string{path.Clean(t.path), t.real}) {
		if top := j.checkoutOf(p); top != "" && (top != j.repo || top != j.call.Workspace) {
			original := t.access
			original.path = j.repo + strings.TrimPrefix(p, top)
			all = append(all, view{new(j.locate(original)), foldedSteps(patternEscaper.Replace(j.repo)), top, j.repo})
		}
	}
	return all
}

// suspect is a pattern that a wildcard or a recursive program could come upon. Only the disk can tell.
type suspect struct {
	view
	rule    *rule
	pattern *pathPattern
	steps   []string // the pattern's, from the root
}

// reach says how a path on the disk stands to the pattern.
func (s *suspect) reach(p string) reach {
	if under(s.from, p) {
		p = s.to + strings.TrimPrefix(p, s.from)
	}
	return walk(s.steps, foldedSteps(p), sameName)
}

// catchPath finds the rules that ask about or deny a use of a path.
func (j *judgement) catchPath(t *target, found func(*rule, bool, string)) {
	var suspects []suspect
	for _, v := range j.views(t) {
		if !j.spend(len(j.strict.byPath) / 8) {
			return
		}
		for _, r := range j.strict.byPath {
			// A server's tool may write what it names.
			ours := j.forPath(r, t)
			if !ours && (r.Tool != "edit" || j.call.Kind != "mcp") {
				continue
			}
			for i := range r.paths {
				p := &r.paths[i]
				sure, possible := apart, apart
				if !p.misses(v.target) && j.spend(p.cost(t)) {
					sure, possible = p.reach(v.target, v.workspace)
				} else if !t.deep {
					continue
				}
				below := possible == above && t.deep
				switch {
				case sure == inside:
					found(r, ours && !t.maybe, t.path)
				case t.listing: // a name that it comes upon gives nothing away
				case t.write && (possible == inside || below): // it may make the file
					found(r, false, t.path)
				case !j.surveyable(t) && (possible == inside || below):
					found(r, sure == above && t.search, t.path)
				case j.surveyable(t) && (possible == inside || below || p.floats() && t.deep && (!t.write || r.Tool != "read")) && j.applies(r):
					suspects = append(suspects, suspect{v, r, p, p.from(v.workspace)})
				}
			}
		}
	}
	if len(suspects) > 0 {
		j.catchBelow(t, suspects, found)
	}
}

// finding is a file that a rule names, or the zero value.
type finding struct {
	suspect *suspect
	path    string
}

// catchBelow looks for a file that is really there, and that the call would really use.
func (j *judgement) catchBelow(t *target, suspects []suspect, found func(*rule, bool, string)) {
	key := ""
	if j.findings != nil {
		key = fmt.Sprintf("%#v", t.access)
		if j.call.Sandboxed {
			key += fmt.Sprintf(" %q %q", j.call.Workspace, j.call.AddDirs)
		}
		for _, s := range suspects {
			key += fmt.Sprintf(" %p %q %q", s.pattern, s.steps, s.from)
		}
	}
	f, known := j.findings[key]
	if !known {
		f = j.findBelow(t, suspects)
	}
	if j.findings != nil && j.doubt == "" {
		j.findings[key] = f
	}
	if s := f.suspect; s != nil {
		// A search tool is easily aimed elsewhere, unless the file may be in any folder.
		found(s.rule, t.search && !t.maybe && !s.pattern.floats(), f.path)
	}
}

func (j *judgement) findBelow(t *target, suspects []suspect) (first finding) {
	floats := slices.ContainsFunc(suspects, func(s suspect) bool { return s.pattern.floats() })
	enter := func(folder string) bool {
		return floats || slices.ContainsFunc(suspects, func(s suspect) bool { return s.reach(folder) != apart })
	}
	j.survey(t, enter, func(e entry) bool {
		j.entries += len(suspects) / 32
		folded := fold(e.path)
		for i := range suspects {
			s := &suspects[i]
			likely := s.from != "" && !s.pattern.floats() || strings.Contains(folded, s.pattern.needle)
			if likely && s.reach(e.path) == inside && !j.masked(s, t, e.path) {
				first = finding{s, e.path}
				return false
			}
		}
		return true
	})
	return first
}
