package gate

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"
)

// wordPattern is the literal pieces of one word, with a star between each two.
type wordPattern []string

func (p wordPattern) anything() bool { return len(p) == 2 && p[0] == "" && p[1] == "" }

func (p wordPattern) isFlag() bool { return len(p[0]) > 1 && p[0][0] == '-' }

func (p wordPattern) matches(s string) bool {
	if len(p) == 1 {
		return s == p[0]
	}
	s, ok := strings.CutPrefix(s, p[0])
	for _, piece := range p[1 : len(p)-1] {
		if ok {
			_, s, ok = strings.Cut(s, piece)
		}
	}
	return ok && strings.HasSuffix(s, p[len(p)-1])
}

// mayMatch reports whether some value of an uncertain word would match.
func (p wordPattern) mayMatch(w word) bool {
	switch {
	case !w.uncertain():
		return false
	case len(p) == 1:
		return w.couldBe(p[0])
	}
	return endsAgree(strings.Join(p, "*"), strings.ReplaceAll(w.text, unknown, "*"))
}

// asProgram returns what p, as a first word, is matched by for asking and denying: a
// program's name or, where it leaves that open as bin/* and *.exe do, the end of its path.
func (p wordPattern) asProgram() (wide wordPattern, byPath bool) {
	if len(p) == 1 {
		return wordPattern{word{text: p[0]}.name()}, false
	}
	text := strings.ToLower(strings.Join(p, "*"))
	if name := (word{text: text}).name(); p.anything() || strings.Trim(name, "*") != "" {
		return strings.Split(name, "*"), false
	}
	if strings.Contains(text, "/") {
		text = "*" + path.Clean("/"+strings.TrimPrefix(text, "~/"))
	}
	return strings.Split(text, "*"), true
}

// endsAgree reports whether two patterns could match one text, going by what precedes and follows their wildcards.
func endsAgree(a, b string) bool {
	ends := func(s string) (string, string) {
		return s[:max(0, strings.IndexAny(s, wildcards))], s[strings.LastIndexAny(s, "*?]")+1:]
	}
	headA, tailA := ends(a)
	headB, tailB := ends(b)
	return (strings.HasPrefix(headA, headB) || strings.HasPrefix(headB, headA)) && (strings.HasSuffix(tailA, tailB) || strings.HasSuffix(tailB, tailA))
}

// commandPattern is the words of one simple command. A star alone stands for any number of words.
type commandPattern []wordPattern

func parseCommandPattern(text string) (commandPattern, error) {
	var (
		pattern commandPattern
		current wordPattern // nil between words
		quote   rune
		escaped bool
	)
	for _, r := range text + " " {
		bare := quote == 0 && !escaped
		if bare && unicode.IsSpace(r) {
			if current != nil {
				pattern, current = append(pattern, current), nil
			}
			continue
		}
		if current == nil {
			current = wordPattern{""}
		}
		switch {
		case bare && strings.ContainsRune("|&;<>()`$", r):
			return nil, fmt.Errorf("command is matched against one simple command at a time, so %q can never match; quote it, or write a rule for each command", r)
		case bare && r == '*':
			current = append(current, "")
		case bare && r == '\\':
			escaped = true
		case bare && (r == '\'' || r == '"'):
			quote = r
		case !escaped && r == quote:
			quote = 0
		default:
			current[len(current)-1] += string(r)
			escaped = false
		}
	}
	if current != nil {
		return nil, errors.New("command has a quote that is not closed, or ends in a backslash")
	}
	return pattern, nil
}

// quoted returns the pattern that matches only text.
func quoted(text string) string {
	if text != "" && !strings.ContainsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("|&;<>()`$*\\'\"", r) }) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// exact reports whether p has no wildcard.
func (p commandPattern) exact() bool {
	return !slices.ContainsFunc(p, func(w wordPattern) bool { return len(w) > 1 })
}

// program returns the one program that p can match, or "" if it may be several.
func (p commandPattern) program() string {
	if len(p) == 0 || len(p[0]) > 1 || assignment.MatchString(p[0][0]) {
		return ""
	}
	return word{text: p[0][0]}.name()
}

// sequence matches words against p in order. skip says how many words may be
// passed over at a place, and spans whether a word may stand for several.
func (p commandPattern) sequence(words []word, match func(wordPattern, int) bool, skip func(int) int, spans func(int) bool) bool {
	// reached[i]: the pattern so far can have taken the first i words.
	reached := make([]bool, len(words)+1)
	reached[0] = true
	for step := 0; ; step++ {
		for i := range words {
			for n := skip(i); reached[i] && n > 0; n-- {
				reached[min(i+n, len(words))] = true
			}
		}
		if step == len(p) || !slices.Contains(reached, true) {
			return step == len(p) && reached[len(words)]
		}
		if p[step].anything() {
			for i := range words {
				reached[i+1] = reached[i+1] || reached[i]
			}
			continue
		}
		reached[len(words)] = false
		for i := range slices.Backward(words) {
			taken := reached[i] && (spans(i) || match(p[step], i))
			reached[i], reached[i+1] = taken && spans(i), reached[i+1] || taken
		}
	}
}

// covers is the narrow match, for allowing: the very words, in order.
func (p commandPattern) covers(c command) bool {
	words := slices.Concat(c.env, c.args)
	return p.sequence(words,
		func(want wordPattern, i int) bool {
			text := words[i].text
			if i == len(c.env) && strings.Contains(text, "/") && !strings.Contains(strings.Join(want, ""), "/") {
				return false // ls* is not ls/x
			}
			// A star in a word does not lead out of it: build/../x, or git's feature/a:main.
			leaves := func(way string) bool {
				return strings.Contains(text+"/", way) && !strings.Contains(strings.Join(want, "*"), way)
			}
			return want.matches(text) && (len(want) == 1 || !words[i].glob && !leaves("/../") && (c.args[0].name() != "git" || !leaves(":")))
		},
		func(int) int { return 0 }, func(int) bool { return false })
}

// catches is the wide match, for asking and denying: the program by its name,
// the pattern's flags anywhere and in any bundle, and other flags passed over.
// place is the program's path, as far as the command gives it. With guess, an uncertain word is whatever suits.
func (p commandPattern) catches(name, place string, c command, guess bool) bool {
	words := slices.Concat([]word{{text: name, glob: c.args[0].glob}}, c.args[1:])
	for len(p) > 1 && assignment.MatchString(p[0][0]) {
		if !slices.ContainsFunc(c.env, func(w word) bool { return p[0].matches(w.text) || guess && p[0].mayMatch(w) }) {
			return false
		}
		p = p[1:]
	}
	positional := commandPattern{}
	for i, want := range p {
		switch {
		case i == 0:
			program, byPath := want.asProgram()
			positional = append(positional, program)
			if byPath {
				words[0].text = place
			}
		case !want.isFlag():
			positional = append(positional, want)
		case !hasFlag(name, words[1:], want, guess):
			return false
		}
	}
	return positional.sequence(words,
		func(want wordPattern, i int) bool {
			return want.matches(words[i].text) || guess && want.mayMatch(words[i])
		},
		func(i int) int {
			switch w := words[i]; {
			case i > 0 && w.isFlag() && !strings.Contains(w.text, "="):
				return 2 // it may take a value
			case i > 0 && w.isFlag(), guess && w.text == unknown:
				return 1
			}
			return 0
		},
		func(i int) bool { return guess && words[i].unknown() && !words[i].whole })
}

// maxBundle tells -rf, which is two flags, from -delete, which is one.
const maxBundle = 4

// Rules about these programs' -r and -f are common, and hold for each spelling.
const forceful = "rm cp mv git"

var shortFlags = map[string]string{"--force": "-f", "--recursive": "-r"}

func hasFlag(program string, args []word, want wordPattern, guess bool) bool {
	short := func(flag string) string {
		if !listed(forceful, program) {
			return flag
		}
		return strings.ReplaceAll(cmp.Or(shortFlags[flag], flag), "R", "r")
	}
	var letters strings.Builder
	for _, arg := range args {
		name, _, _ := strings.Cut(arg.text, "=")
		if want.matches(arg.text) || want.matches(name) || guess && (want.mayMatch(arg) || len(want) == 1 && abbreviates(name, want[0])) {
			return true
		}
		if text := short(arg.text); arg.isFlag() && text[1] != '-' {
			letters.WriteString(text[1:])
		}
	}
	bundle := short(want[0])[1:]
	return len(want) == 1 && bundle[0] != '-' && len(bundle) <= maxBundle && strings.Trim(bundle, letters.String()) == ""
}

// cost is the most work that matching p against c can take.
func (p commandPattern) cost(c command) int {
	size := 0
	for _, w := range c.args {
		size += 1 + len(w.text)/wordWork
	}
	return (size + len(c.env)) * (1 + len(p)/4)
}
