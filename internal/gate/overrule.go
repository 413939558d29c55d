package gate

import (
	"slices"
	"strings"
	"sync"

	"github.com/reins/reins/api"
)

var anyMachine = sync.OnceValue(func() Gate { return Gate{ReinsHome: "/home/u/.reins", UserHome: "/home/u"}.With(nil, nil) })

// Overrules returns the built-in rule that holds whatever an allow rule covers, unless the rule lifts it. It is "" for any other rule.
func Overrules(r api.Rule) (builtIn string) {
	if r.Action != Allow || r.Command+r.Path == "" {
		return ""
	}
	// It tries the pattern with each wildcard standing for nothing, and for a word.
	for _, filler := range []string{"", "x"} {
		call := Call{Kind: "read", Cwd: "/home/u/repo", Paths: []string{strings.NewReplacer("**", filler, "*", filler).Replace(r.Path)}}
		if r.Command != "" {
			call.Kind, call.Paths, call.Command = "shell", nil, exampleOf(r.Command, filler)
		} else if listed("edit write", strings.ToLower(r.Tool)) {
			call.Kind = "edit"
		}
		v := anyMachine().Judge(call)
		// Any folder may be some session's workspace.
		if !slices.Contains(liftable, v.Rule) || v.Rule == r.Lift || v.Rule == RuleOutside {
			return ""
		}
		builtIn = v.Rule
	}
	return builtIn
}

func exampleOf(command, filler string) string {
	pattern, _ := parseCommandPattern(command) // CheckRule has passed it
	var words []string
	for _, w := range pattern {
		if text := strings.Join(w, filler); text != "" {
			words = append(words, quoted(text))
		}
	}
	return strings.Join(words, " ")
}
