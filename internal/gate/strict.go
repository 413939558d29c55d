package gate

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// strictRules returns the strictest of the rules that ask or deny. Where only
// an unknown word or a wildcard could make one match, a person is asked.
func (j *judgement) strictRules() Verdict {
	v := Verdict{Action: Agent}
	found := func(r *rule, sure bool, what string) {
		action, how := r.Action, "denies"
		if !sure {
			action, how = Ask, "could apply to"
		} else if action == Ask {
			how = "asks about"
		}
		if strictness[action] > strictness[v.Action] && j.applies(r) {
			v = Verdict{action, r.Name, fmt.Sprintf("The rule %q %s %s.", r.Name, how, shown(what))}
		}
	}

	for _, r := range j.strict.byTool {
		if !j.spend(len(j.targets) / 8) {
			break
		}
		if j.forTool(r) {
			found(r, true, j.call.Tool)
		}
		for i := range j.targets {
			if t := &j.targets[i]; t.file && !isDevice(t.path) && j.forPath(r, t) {
				found(r, !t.maybe, t.path)
			}
		}
	}
	for _, c := range j.commands {
		j.catchCommand(c, found)
	}
	for i := 0; i < len(j.targets) && len(j.strict.byPath) > 0; i++ {
		j.catchPath(&j.targets[i], found)
	}
	return v
}

func (j *judgement) catchCommand(c command, found func(*rule, bool, string)) {
	// A long flag may be short for a rule's.
	uncertain := slices.ContainsFunc(c.args, func(w word) bool { return w.uncertain() || strings.HasPrefix(w.text, "--") }) || slices.ContainsFunc(c.env, word.uncertain)
	place := c.args[0].text
	if strings.Contains(place, "/") {
		place = path.Clean(j.absolute(c.dir, place))
	}
	place = strings.ToLower(place)
	for _, name := range j.names(c) {
		programs := []string{name, ""}
		if c.args[0].uncertain() && j.spend(8*len(j.strict.byProgram)) {
			programs = slices.Sorted(maps.Keys(j.strict.byProgram))
		}
		for _, program := range programs {
			for _, r := range j.strict.byProgram[program] {
				switch {
				case !j.spend(r.command.cost(c)):
					return
				case program != "" && r.command.wantsOtherWord(c):
				case r.Tool != "shell" && !j.forTool(r), c.maybe && !c.likely && !r.command.specific():
				case r.command.catches(name, place, c, false), program == "" && r.command.covers(c): // whatever it could allow
					found(r, !c.maybe, join(c.args))
				case uncertain && r.command.catches(name, place, c, true):
					found(r, false, join(c.args))
				}
			}
		}
	}
}

// specific reports whether p is more than a program's name, which any argument might happen to be.
func (p commandPattern) specific() bool { return len(p) > 1 && !p[1].anything() && p.program() != "" }

// wantsOtherWord quickly rules out most patterns for one program, as git push does for git status.
func (p commandPattern) wantsOtherWord(c command) bool {
	return len(p) > 1 && !p[1].isFlag() && !slices.ContainsFunc(c.args, func(w word) bool { return p[1].matches(w.text) || w.uncertain() })
}
