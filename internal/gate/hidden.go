package gate

import (
	"os"
	"path"
	"slices"
	"strings"
)

// Hidden is what a session's sandbox keeps out of sight. Where a path of one list lies below a path of the other, the lower one holds.
type Hidden struct {
	// Paths are absolute, each as written and past symlinks. They are reins' home and the credentials, whether or not
	// those exist, and what is on the disk now for each pattern with a fixed start in a rule that denies reading.
	Paths []string
	// Lifted are credentials, or files among them, that the host's own policy lets the session read. Each exists.
	Lifted []string
	// Floats says that some pattern is relative or may match in any folder. Its files are found by a walk, with [Hidden.Covers].
	Floats bool
	// Doubt says why Paths may lack some.
	Doubt string

	workspace, repo string
	patterns        []pathPattern // from the root
}

// hides reports whether r denies the reading of a path, by any tool.
func (r *rule) hides() bool { return r.Action == Deny && r.paths != nil && listed("read *", r.Tool) }

// Hidden returns that of the session that a call is placed in.
func (g Gate) Hidden(placed Call) Hidden {
	j := g.examine(Call{
		Tool: "Read", Kind: "read", Cwd: placed.Cwd, Workspace: placed.Workspace, Repo: placed.Repo, Agent: placed.Agent, Session: placed.Session,
	})
	h := Hidden{workspace: j.call.Workspace, repo: j.repo}
	for _, r := range j.strict.byPath {
		if r.hides() && j.applies(r) {
			h.addPatterns(r)
			h.Paths = append(h.Paths, j.deniedOnDisk(r)...)
		}
	}
	for _, p := range j.places {
		var lifted []string
		if p.rule == RuleCredentials {
			lifted = slices.DeleteFunc(j.liftedBelow(p.real), h.Covers)
		}
		if slices.Contains(lifted, p.real) {
			lifted = append(lifted, p.path)
		} else if p.rule != RuleSettings {
			h.Paths = append(h.Paths, p.path, p.real)
		}
		h.Lifted = append(h.Lifted, lifted...)
	}
	slices.Sort(h.Paths)
	slices.Sort(h.Lifted)
	h.Paths, h.Lifted, h.Doubt = slices.Compact(h.Paths), slices.Compact(h.Lifted), j.doubt
	return h
}

func (h *Hidden) addPatterns(r *rule) {
	for _, p := range r.paths {
		h.Floats = h.Floats || p.floats() || p.relative
		if !p.relative {
			h.patterns = append(h.patterns, p)
			continue
		}
		for _, top := range slices.Compact([]string{h.workspace, h.repo}) {
			h.patterns = append(h.patterns, pathPattern{steps: p.from(foldedSteps(patternEscaper.Replace(top))), needle: p.needle})
		}
	}
}

// Covers reports whether a rule denies reading an absolute path without symlinks. It reads no disk, and may be called concurrently.
func (h Hidden) Covers(file string) bool {
	return h.matches(file) || h.repo != h.workspace && under(h.workspace, file) && h.matches(h.repo+file[len(h.workspace):])
}

func (h Hidden) matches(file string) bool {
	folded := fold(file)
	for i := range h.patterns {
		if p := &h.patterns[i]; strings.Contains(folded, p.needle) && walk(p.steps, foldedSteps(file), sameName) == inside {
			return true
		}
	}
	return false
}

// deniedOnDisk returns the files and folders that a rule's patterns with a fixed start match, in the workspace and in its repository alike.
func (j *judgement) deniedOnDisk(r *rule) (found []string) {
	if !j.OnDisk {
		return nil
	}
	s := &survey{judgement: j, visit: func(e entry) bool {
		found = append(found, e.path, j.resolve(e.path))
		return true
	}}
	workspace, repo := steps(patternEscaper.Replace(j.call.Workspace)), steps(patternEscaper.Replace(j.repo))
	for _, p := range j.pathPatterns(r.Path, false) { // as written, since a folder that cannot be listed opens only to its exact spelling
		if p.floats() {
			continue
		}
		original := p.from(repo)
		s.matchFolded("", original)
		if j.repo != j.call.Workspace && len(original) > len(repo) && walk(original[:len(repo)], steps(j.repo), sameName) == inside {
			s.matchFolded("", slices.Concat(workspace, original[len(repo):]))
		}
	}
	return found
}

// matchFolded expands the steps of a rule's pattern from dir on, in any case of letters. It does not go on below a match.
func (s *survey) matchFolded(dir string, rest []string) {
	switch {
	case s.done:
	case len(rest) == 0 || len(rest) == 1 && rest[0] == "**":
		if dir = path.Clean("/" + dir); exists(dir) {
			s.found(entry{path: dir})
		}
	case rest[0] == "**":
		s.matchFolded(dir, rest[1:])
		s.each(dir, func(e os.DirEntry) {
			if e.IsDir() {
				s.matchFolded(dir+"/"+e.Name(), rest)
			}
		})
	default:
		step := fold(rest[0])
		if !isWild(step) {
			s.matchFolded(dir+"/"+rest[0], rest[1:])
		}
		s.each(dir, func(e os.DirEntry) {
			if (isWild(step) || e.Name() != rest[0]) && sameName(step, fold(e.Name())) {
				s.matchFolded(dir+"/"+e.Name(), rest[1:])
			}
		})
	}
}

// liftedBelow returns the files and whole folders, from p down, for whose reading a rule lifts the one on credentials.
func (j *judgement) liftedBelow(p string) (lifted []string) {
	rules := slices.DeleteFunc(slices.Concat(j.lenient.byPath, j.lenient.byTool), func(r *rule) bool {
		return r.Lift != RuleCredentials || !j.forTool(r) || !j.applies(r)
	})
	if len(rules) == 0 || !j.OnDisk {
		return nil
	}
	info, err := os.Stat(p)
	if err != nil {
		return nil
	}
	deeper := false
	for _, r := range rules {
		if r.paths == nil {
			return []string{p}
		}
		for _, pattern := range r.paths {
			all := pattern.from(steps(patternEscaper.Replace(j.call.Workspace)))
			how := walk(all, steps(j.resolve(p)), sameName)
			if how == inside && (!info.IsDir() || len(all) > 0 && all[len(all)-1] == "**") {
				return []string{p}
			}
			deeper = deeper || how != apart || walk(all, steps(p), sameName) != apart
		}
	}
	if deeper && j.resolve(p) == p {
		(&survey{judgement: j}).each(p, func(e os.DirEntry) { lifted = append(lifted, j.liftedBelow(p+"/"+e.Name())...) })
	}
	return lifted
}
