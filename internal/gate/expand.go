package gate

import (
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// substitution is the file that <(…) becomes.
const substitution = "/dev/fd/63"

// within follows the statements and substitutions inside node, and readies its
// words for expansion.
func (s *shell) within(node syntax.Node) {
	syntax.Walk(node, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.Stmt:
			s.stmt(n)
			return false
		case *syntax.CmdSubst:
			s.nested(func() { s.outputs[n] = s.capture(func() { s.stmts(n.Stmts) }) })
			return false
		case *syntax.ProcSubst:
			s.nested(func() { s.substituted = s.capture(func() { s.stmts(n.Stmts) }) })
			return false
		case *syntax.ParamExp:
			s.prepare(n)
		case *syntax.Word:
			for i, part := range n.Parts {
				if glob, ok := part.(*syntax.ExtGlob); ok {
					if holdsCommand(glob.Pattern.Value) {
						s.unclear("it has a command inside a pattern")
					}
					n.Parts[i] = &syntax.Lit{Value: unknown}
				}
			}
		}
		return true
	})
}

func holdsCommand(text string) bool {
	return strings.Contains(text, "$(") || strings.Contains(text, "`")
}

func (s *shell) prepare(p *syntax.ParamExp) {
	// A variable from the environment may be unset, and its default taken.
	if p.Exp != nil && p.Param != nil && s.vars[p.Param.Value] == nil && strings.ContainsAny(p.Exp.Op.String(), "-=+") {
		s.vars[p.Param.Value] = []string{unknown, ""}
	}
	// Any item of a list that is not known is as unknown as its first.
	if at, _ := p.Index.(*syntax.Word); p.Index != nil && p.Param != nil && s.arrays[p.Param.Value] == nil && (at == nil || !listed("@ *", at.Lit())) {
		s.within(p.Index)
		p.Index, s.tainted = nil, true
	}
	// Replacing every match multiplies a value's size before it can be counted.
	if r := p.Repl; r != nil && r.All && r.With != nil {
		if text := r.With.Lit(); text == "" || len(text) > 16 {
			s.within(r.With)
			r.With = &syntax.Word{Parts: []syntax.WordPart{&syntax.Lit{Value: unknown}}}
		}
	}
}

// binding is an environment in which each variable has one of its values.
type binding struct {
	*shell
	chosen map[string]string
	open   string // a variable that was read, and has several values to choose from
}

func (b *binding) Get(name string) expand.Variable {
	value := b.lookup(name)
	b.guessed = b.guessed || b.arrays[name] == nil && strings.Contains(value, unknown)
	switch {
	case !b.spend(len(value)):
		return expand.Variable{}
	case b.arrays[name] != nil:
		b.spend(len(strings.Join(b.arrays[name], " ")))
		return expand.Variable{Set: true, Kind: expand.Indexed, List: b.arrays[name]}
	case (name == "@" || name == "*") && len(b.params) > 0:
		b.spend(len(strings.Join(b.params, " ")))
		return expand.Variable{Set: true, Kind: expand.Indexed, List: b.params[1:]}
	}
	return expand.Variable{Set: value != "", Kind: expand.String, Str: value}
}

func (b *binding) lookup(name string) string {
	if value, ok := b.chosen[name]; ok {
		return value
	}
	if n, err := strconv.Atoi(name); err == nil && n >= 0 && n < len(b.params) {
		return b.params[n]
	}
	if (name == "@" || name == "*") && len(b.params) > 0 {
		return ""
	}
	if values := b.vars[name]; len(values) > 0 {
		if len(values) > 1 && b.open == "" {
			b.open = name
		}
		return values[0]
	}
	switch name {
	case "PWD", "HOME +":
		return b.dir
	case "USER", "LOGNAME":
		return path.Base(b.UserHome)
	}
	// This is how ~name is looked up. Left unset, it would be read from the disk.
	if user, ok := strings.CutPrefix(name, "HOME "); ok && user == path.Base(b.UserHome) {
		return b.UserHome
	}
	return unknown
}

func (*binding) Each(func(string, expand.Variable) bool) {}

func (b *binding) Set(name string, v expand.Variable) error {
	b.taintBy(name)
	b.branch(func() { b.set(name, []string{v.String()}) })
	return nil
}

// eachBinding calls try for every choice among the variables that try reads, and
// then use for each complete choice.
func (s *shell) eachBinding(chosen map[string]string, try func(*expand.Config), use func()) {
	if !s.spend(wordWork) {
		return
	}
	b := &binding{shell: s, chosen: chosen}
	try(&expand.Config{
		Env: b,
		CmdSubst: func(w io.Writer, c *syntax.CmdSubst) error {
			if !s.spend(len(s.outputs[c])) {
				return nil
			}
			_, err := io.WriteString(w, s.outputs[c])
			return err
		},
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return substitution, nil },
	})
	if b.open == "" {
		use()
		return
	}
	for _, value := range s.vars[b.open] {
		chosen[b.open] = value
		s.eachBinding(chosen, try, use)
	}
	delete(chosen, b.open)
}

// expand calls use with each list of arguments that words may become.
func (s *shell) expand(words []*syntax.Word, use func([]word)) {
	for _, w := range words {
		s.within(w)
		// The library takes the square of their number to pair them.
		braces := 0
		for _, part := range w.Parts {
			if lit, ok := part.(*syntax.Lit); ok {
				braces += strings.Count(lit.Value, "{")
			}
		}
		if braces > maxBraces {
			s.unclear("a word has more than %d braces", maxBraces)
			return
		}
	}
	var out []word
	s.eachBinding(map[string]string{}, func(cfg *expand.Config) {
		out = nil
		for _, w := range words {
			glob, whole := hasBareWildcard(w), isQuoted(w)
			glob = glob || s.globbed && slices.ContainsFunc(w.Parts, expands)
			from := len(out)
			s.guessed = false
			for text, err := range expand.FieldsSeq(cfg, w) {
				if err != nil {
					text = unknown
					if strings.Contains(err.Error(), "brace") {
						s.unclear("its braces expand to too many words")
					}
				}
				if !s.spend(len(text) + wordWork) {
					return
				}
				out = append(out, word{text, glob && isWild(text), whole})
			}
			// What is worked out from an unknown value, as in ${x:1} or $((x)), is unknown.
			if s.guessed && !slices.ContainsFunc(out[from:], word.unknown) {
				if len(out) == from {
					out = append(out, word{})
				}
				out[len(out)-1].text += unknown
			}
		}
	}, func() { use(out) })
}

// hasBareWildcard reports whether w may hold a wildcard that no quotes protect.
func hasBareWildcard(w *syntax.Word) bool {
	return slices.ContainsFunc(w.Parts, func(part syntax.WordPart) bool {
		switch part := part.(type) {
		case *syntax.SglQuoted, *syntax.DblQuoted:
			return false
		case *syntax.Lit:
			return strings.ContainsAny(part.Value, "*?[")
		}
		return true
	})
}

// expands reports whether part is in double quotes, and more than text.
func expands(part syntax.WordPart) bool {
	quoted, ok := part.(*syntax.DblQuoted)
	return ok && len(quoted.Parts) > 0 && (&syntax.Word{Parts: quoted.Parts}).Lit() == ""
}

// isQuoted reports whether w stays one word, whatever its variables hold.
func isQuoted(w *syntax.Word) bool {
	return !slices.ContainsFunc(w.Parts, func(part syntax.WordPart) bool {
		switch part := part.(type) {
		case *syntax.SglQuoted, *syntax.Lit:
			return false
		case *syntax.DblQuoted: // "$@" and "${list[@]}" are several
			return slices.ContainsFunc(part.Parts, func(inner syntax.WordPart) bool {
				p, ok := inner.(*syntax.ParamExp)
				return ok && (p.Index != nil || p.Excl || p.Param == nil || p.Param.Value == "@")
			})
		}
		return true
	})
}

// values returns what w may become where it is neither split nor matched.
func (s *shell) values(w *syntax.Word) []string {
	if w == nil {
		return []string{""}
	}
	// expand.Literal keeps a bare backslash, so spell \x as 'x'.
	var parts []syntax.WordPart
	for _, part := range w.Parts {
		lit, ok := part.(*syntax.Lit)
		if !ok {
			parts = append(parts, part)
			continue
		}
		for text := lit.Value; text != ""; {
			plain, rest, _ := strings.Cut(text, `\`)
			n := min(1, len(rest))
			parts = append(parts, &syntax.Lit{Value: plain})
			text = rest[n:]
			if n > 0 {
				parts = append(parts, &syntax.SglQuoted{Value: rest[:n]})
			}
		}
	}
	return s.expandWith(expand.Literal, &syntax.Word{Parts: parts})
}

func (s *shell) expandWith(how func(*expand.Config, *syntax.Word) (string, error), w *syntax.Word) []string {
	if w == nil {
		return []string{""}
	}
	s.within(w)
	var out []string
	var text string
	s.eachBinding(map[string]string{}, func(cfg *expand.Config) {
		var err error
		s.guessed = false
		if text, err = how(cfg, w); err != nil || s.guessed && !strings.Contains(text, unknown) {
			text += unknown
		}
		s.spend(len(text))
	}, func() { out = append(out, text) })
	return out
}

// document returns the text of a here-document.
func (s *shell) document(r *syntax.Redirect) string {
	if end := r.Word.Lit(); r.Hdoc != nil && (end == "" || strings.Contains(end, `\`)) {
		return r.Hdoc.Lit() // quoted, so taken as it is
	}
	return strings.Join(s.expandWith(expand.Document, r.Hdoc), "\n")
}
