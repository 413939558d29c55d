package gate

import (
	"errors"
	"path"
	"slices"
	"strings"
)

const maxAlternatives = 64

// pathPattern is one alternative of a rule's path.
type pathPattern struct {
	steps    []string
	relative bool   // to the workspace
	folder   bool   // it is written as one
	needle   string // any literal path that matches has this in it
}

func expandBraces(pattern string) ([]string, error) {
	all := []string{pattern}
	for i := 0; i < len(all); {
		at := innerBraces().FindStringSubmatchIndex(all[i])
		if at == nil {
			if _, err := path.Match(all[i], ""); err != nil {
				return nil, errors.New("path is not a valid pattern: it has a stray [ or \\")
			}
			i++
			continue
		}
		var choices []string
		for choice := range strings.SplitSeq(all[i][at[2]:at[3]], ",") {
			choices = append(choices, all[i][:at[0]]+choice+all[i][at[1]:])
		}
		if all = slices.Replace(all, i, i+1, choices...); len(all) > maxAlternatives {
			return nil, errors.New("path has too many alternatives in braces")
		}
	}
	return all, nil
}

// pathPatterns compiles a rule's path. A strict one, for asking and denying,
// ignores case, takes in all below what it names, and finds a bare name in any folder.
func (g Gate) pathPatterns(pattern string, strict bool) (patterns []pathPattern) {
	alternatives, _ := expandBraces(pattern) // CheckRule has passed it
	for _, text := range alternatives {
		if strict && !strings.Contains(strings.TrimSuffix(text, "/"), "/") && text != "~" && text != "." {
			text = "**/" + text
		}
		folder := strings.HasSuffix(strings.TrimRight(text, "*"), "/")
		if strict || strings.HasSuffix(text, "/") {
			text += "/**"
		}
		spellings, relative := []string{text}, false
		if absolute := g.absolute(unknown, text); path.IsAbs(absolute) {
			spellings = slices.Compact([]string{absolute, g.resolveStart(absolute)})
		} else {
			relative = !strings.HasPrefix(text, "**")
		}
		for _, spelling := range spellings {
			split := steps
			if strict {
				split = foldedSteps
			}
			p := pathPattern{steps: split(strings.ReplaceAll(spelling, "[!", "[^")), relative: relative, folder: folder}
			for _, step := range p.steps {
				if plain, _, _ := strings.Cut(strings.ReplaceAll(step, `\`, "["), "["); plain == step {
					// The last is the likeliest to tell one rule from another.
					pieces := strings.FieldsFunc(step, func(r rune) bool { return r == '*' || r == '?' })
					if len(pieces) > 0 {
						p.needle = fold(slices.MaxFunc(pieces, func(a, b string) int { return len(a) - len(b) }))
					}
				}
			}
			patterns = append(patterns, p)
		}
	}
	return patterns
}

func (p *pathPattern) floats() bool { return len(p.steps) > 0 && p.steps[0] == "**" && !p.relative }

// from returns the steps from the root.
func (p *pathPattern) from(workspace []string) []string {
	if !p.relative {
		return p.steps
	}
	return slices.Concat(workspace, p.steps)
}

var patternEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "{", `[{]`, ",", `[,]`)

// walk matches steps against pattern: inside if they match, above if more steps could.
func walk(pattern, steps []string, same func(want, step string) bool) reach {
	// reached[i]: the steps so far can have taken the first i of the pattern.
	reached := make([]bool, len(pattern)+1)
	reached[0] = true
	for n := 0; ; n++ {
		for i, want := range pattern {
			reached[i+1] = reached[i+1] || reached[i] && want == "**"
		}
		switch {
		case !slices.Contains(reached, true):
			return apart
		case n == len(steps) && reached[len(pattern)]:
			return inside
		case n == len(steps):
			return above
		}
		reached[len(pattern)] = false
		for i, want := range slices.Backward(pattern) {
			if want != "**" {
				reached[i], reached[i+1] = false, reached[i+1] || reached[i] && same(want, steps[n])
			}
		}
	}
}

func sameName(want, name string) bool {
	ok, _ := path.Match(want, name)
	return ok
}

// covers is the narrow match, for allowing: the one file that t really is.
func (p *pathPattern) covers(t *target, workspace string) bool {
	// What descends into a folder needs more than a wildcard that fits the folder's name.
	if n := len(p.steps); t.deep && n > 0 && p.steps[n-1] != "**" && strings.HasSuffix(p.steps[n-1], "*") {
		return false
	}
	return walk(p.from(steps(patternEscaper.Replace(workspace))), steps(t.real), sameName) == inside
}

// misses rules out most patterns quickly.
func (p *pathPattern) misses(t *target) bool {
	return t.certain() && (p.floats() || !t.deep) && !strings.Contains(t.spelled, p.needle)
}

// cost is the work of matching p against t.
func (p *pathPattern) cost(t *target) int { return (1 + len(p.steps)/4) * (1 + len(t.path)/4) }

// reach is the wide match, for asking and denying.
func (p *pathPattern) reach(t *target, workspace []string) (sure, possible reach) {
	pattern := p.from(workspace)
	for _, literal := range t.literal {
		sure = max(sure, walk(pattern, literal, sameName))
	}
	guesses := t.guesses
	if p.floats() && !t.file && !t.write {
		guesses = nil // localhost/$page is no likelier to be this file than $page is
	}
	for _, wild := range slices.Concat(t.globs, guesses) {
		hidden := t.hidden || t.guesses != nil
		if i := slices.Index(wild, "**"); i >= 0 && (!p.floats() || p.folder && t.write) {
			// It reaches all that is below where it starts.
			if walk(pattern, wild[:i], overlap(hidden)) != apart {
				possible = inside
			}
			continue
		}
		possible = max(possible, walk(pattern, wild, overlap(hidden)))
	}
	if !t.rooted() && (t.file || p.floats() && walk(pattern, t.tail, sameName) == inside) {
		possible = inside
	}
	if p.floats() { // any folder could hold one, so being above says nothing
		return exactly(sure), exactly(max(sure, possible))
	}
	return sure, max(sure, possible)
}

func exactly(r reach) reach {
	if r == inside {
		return inside
	}
	return apart
}

// overlap reports whether a rule's step and a shell's could match one name.
func overlap(hidden bool) func(want, step string) bool {
	return func(want, step string) bool {
		switch {
		case !isWild(step):
			return sameName(want, step)
		case step == "**":
			return false
		case !isWild(want):
			return fits(step, strings.ReplaceAll(want, `\`, ""), hidden)
		}
		return endsAgree(want, step) && (hidden || want[0] != '.' || step[0] == '.')
	}
}
