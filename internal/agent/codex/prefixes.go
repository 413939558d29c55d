package codex

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/reins/reins/internal/base/lazy"
)

// maxPrefixes bounds what the alternatives of one file's rules may come to.
const maxPrefixes = 5000

var starlarkToken = lazy.MustCompile(`(?s)#[^\n]*|""".*?"""|'''.*?'''|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|\w+|\S`)

// allowedPrefixes returns the first words of the commands that a rules file lets run unasked.
// The file is a program in Starlark, so ok is false unless each of its prefix rules is written out.
func allowedPrefixes(source string) (prefixes [][]string, ok bool) {
	t := starlark(slices.DeleteFunc(starlarkToken().FindAllString(source, -1), func(token string) bool { return token[0] == '#' }))
	for len(t) > 0 {
		if t.next() != "prefix_rule" {
			continue
		}
		pattern, decision, ok := t.prefixRule()
		if !ok {
			return nil, false
		}
		if decision != "allow" {
			continue
		}
		all := [][]string{nil}
		for _, alternatives := range pattern {
			if len(prefixes)+len(all)*len(alternatives) > maxPrefixes {
				return nil, false
			}
			var longer [][]string
			for _, start := range all {
				for _, word := range alternatives {
					longer = append(longer, append(slices.Clip(start), word))
				}
			}
			all = longer
		}
		prefixes = append(prefixes, all...)
	}
	return prefixes, true
}

// maxPlainLine bounds a line that is parsed here, and with it how deep the parser goes.
const maxPlainLine = 4096

// plainCommands returns the commands of a line as Codex's rules see them. There are
// none if it has more than literal words, pipes and lists.
func plainCommands(line string) (commands [][]string) {
	if len(line) > maxPlainLine {
		return nil
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		return nil
	}
	var calls []string
	plain := true
	syntax.Walk(file, func(node syntax.Node) bool {
		switch n := node.(type) {
		case nil, *syntax.File, *syntax.BinaryCmd, *syntax.Lit:
		case *syntax.SglQuoted:
			plain = plain && !n.Dollar
		case *syntax.DblQuoted:
			plain = plain && !n.Dollar
		case *syntax.Word:
			plain = plain && !slices.ContainsFunc(n.Parts, func(part syntax.WordPart) bool {
				bare, ok := part.(*syntax.Lit)
				return ok && strings.ContainsAny(bare.Value, "*?[{")
			})
		case *syntax.Stmt:
			plain = plain && !n.Background && !n.Negated
		case *syntax.CallExpr:
			calls = append(calls, line[n.Pos().Offset():n.End().Offset()])
		default:
			plain = false
		}
		return plain
	})
	if !plain {
		return nil
	}
	for _, call := range calls {
		commands = append(commands, fields(call))
	}
	return commands
}

// starlark is the tokens of a file that are yet to be read.
type starlark []string

func (t *starlark) next() (token string) {
	if len(*t) > 0 {
		token, *t = (*t)[0], (*t)[1:]
	}
	return token
}

func (t *starlark) take(token string) bool {
	found := len(*t) > 0 && (*t)[0] == token
	if found {
		t.next()
	}
	return found
}

// list reads items up to a closing bracket.
func (t *starlark) list(end string, item func() bool) bool {
	for !t.take(end) {
		if !item() {
			return false
		}
		if !t.take(",") {
			return t.take(end)
		}
	}
	return true
}

func (t *starlark) text() (string, bool) {
	token := t.next()
	if len(token) > 1 && token[0] == '\'' {
		token = `"` + strings.NewReplacer(`\\`, `\\`, `\'`, `'`, `\"`, `\"`, `"`, `\"`).Replace(token[1:len(token)-1]) + `"`
	}
	s, err := strconv.Unquote(token)
	return s, err == nil
}

// prefixRule reads a call's arguments. Each word of its pattern is a list of alternatives.
func (t *starlark) prefixRule() (pattern [][]string, decision string, ok bool) {
	word := func() bool {
		s, ok := t.text()
		pattern[len(pattern)-1] = append(pattern[len(pattern)-1], s)
		return ok
	}
	decision, position := "allow", 0
	ok = t.take("(") && t.list(")", func() (ok bool) {
		name := []string{"pattern", "decision", ""}[min(position, 2)]
		position++
		if len(*t) > 1 && (*t)[1] == "=" {
			name, *t = (*t)[0], (*t)[2:]
		}
		switch name {
		case "pattern":
			return t.take("[") && t.list("]", func() bool {
				pattern = append(pattern, nil)
				if t.take("[") {
					return t.list("]", word)
				}
				return word()
			})
		case "decision":
			decision, ok = t.text()
			return ok
		}
		return t.skip()
	})
	return pattern, decision, ok && len(pattern) > 0
}

// skip passes over a value that decides nothing, such as a rule's examples.
func (t *starlark) skip() bool {
	for depth := 0; len(*t) > 0; t.next() {
		switch token := (*t)[0]; {
		case token == "*":
			return false // it may unpack a decision
		case depth == 0 && (token == "," || token == ")"):
			return true
		case token == "[" || token == "(":
			depth++
		case token == "]" || token == ")":
			depth--
		}
	}
	return false
}
