package gate

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// shell follows a shell line without running it. It takes every branch and runs
// each loop once or twice, keeping all the values that a variable may have.
type shell struct {
	*effects
	dir         string
	left        []string // folders it was in, and still is if a cd failed or was skipped
	vars        map[string][]string
	params      []string         // $0 and on, where known
	stdin       string           // empty unless piped or redirected
	stdout      *strings.Builder // nil unless something reads it
	outputs     map[*syntax.CmdSubst]string
	arrays      map[string][]string // the variables that are known to be one list
	functions   map[string]*function
	substituted string // what the last <(…) printed
	globbed     bool   // a variable or the folder may hold a wildcard that stands for its matches
	guessed     bool   // the word in hand has read an unknown value
	changes     int    // counts the values that variables have gained
	env         []word // the assignments before the command that is about to run
	dotglob     bool
	depth       int
	branched    bool // the current statement may not run, or not in this shell
}

func (e *effects) shell(line, dir string) {
	if len(line) > MaxCommandBytes {
		e.unclear("the command is longer than %d KiB", MaxCommandBytes>>10)
		return
	}
	// The line is an agent's, and expansion is a large library's.
	defer func() {
		if recover() != nil {
			e.unclear("the command cannot be expanded")
		}
	}()
	s := &shell{
		effects:   e,
		dir:       dir,
		vars:      map[string][]string{"HOME": {e.UserHome}, "REINS_HOME": {e.ReinsHome}, "TMPDIR": {e.tempDir()}, "IFS": {" \t\n"}},
		outputs:   map[*syntax.CmdSubst]string{},
		arrays:    map[string][]string{},
		functions: map[string]*function{},
		dotglob:   strings.Contains(line, "dotglob") || strings.Contains(line, "GLOBIGNORE"),
	}
	s.touch(dir, ".", access{})
	s.script(line)
	s.uncalled()
}

func (g Gate) tempDir() string { return cmp.Or(g.TempDir, "/tmp") }

func (s *shell) script(text string) {
	if !s.spend(len(text)) {
		return
	}
	file, err := parse(text)
	if err == nil {
		s.stmts(file.Stmts)
	} else if errors.Is(err, errTooDeep) {
		s.unclear("%v", err)
	} else if !s.unsure {
		s.unclear("the command does not parse, at %s", shown(err.Error()))
	}
}

func (s *shell) stmts(list []*syntax.Stmt) {
	for _, st := range list {
		s.stmt(st)
	}
}

// nested runs f one level down, where assignments may not last.
func (s *shell) nested(f func()) {
	if s.depth == MaxDepth {
		s.unclear("the command is nested more than %d deep", MaxDepth)
		return
	}
	s.depth++
	s.branch(f)
	s.depth--
}

func (s *shell) branch(f func()) {
	branched := s.branched
	s.branched = true
	f()
	s.branched = branched
}

// subshell runs f as another process, whose cd does not last.
func (s *shell) subshell(f func()) {
	dir, params, stdin := s.dir, s.params, s.stdin
	s.branch(f)
	s.dir, s.params, s.stdin = dir, params, stdin
}

// capture returns what f would print.
func (s *shell) capture(f func()) string {
	stdout := s.stdout
	s.stdout = &strings.Builder{}
	s.subshell(f)
	out := s.stdout.String()
	s.stdout = stdout
	return out
}

func (s *shell) print(text string) {
	if s.stdout != nil && s.spend(len(text)) {
		s.stdout.WriteString(text + "\n")
	}
}

func (s *shell) stmt(st *syntax.Stmt) {
	if !s.spend(1) {
		return
	}
	stdin := s.stdin
	for _, r := range st.Redirs {
		s.redirect(r)
		if st.Cmd == nil { // $(< file)
			s.print(unknown)
		}
	}
	if st.Background {
		s.subshell(func() { s.clause(st.Cmd) })
	} else {
		s.clause(st.Cmd)
	}
	s.stdin = stdin
}

func (s *shell) clause(cmd syntax.Command) {
	switch c := cmd.(type) {
	case nil:
	case *syntax.CallExpr:
		s.call(c)
	case *syntax.DeclClause:
		s.tainted = true
		for _, a := range c.Args {
			s.assign(a, c.Variant.Value == "export")
		}
	case *syntax.Subshell:
		s.nested(func() { s.subshell(func() { s.stmts(c.Stmts) }) })
	case *syntax.BinaryCmd:
		if c.Op == syntax.AndStmt || c.Op == syntax.OrStmt {
			s.stmt(c.X)
			s.branch(func() { s.stmt(c.Y) })
			return
		}
		piped := s.capture(func() { s.stmt(c.X) })
		s.subshell(func() {
			s.stdin = piped + "\n"
			s.stmt(c.Y)
		})
	case *syntax.ForClause:
		if each, ok := c.Loop.(*syntax.WordIter); ok {
			s.branch(func() { s.loop(each) })
		} else {
			s.tainted = true
			s.branch(func() { s.within(c.Loop) })
		}
		s.repeat(func() { s.stmts(c.Do) })
	case *syntax.WhileClause:
		s.branch(func() { s.stmts(c.Cond) })
		s.repeat(func() { s.stmts(c.Do) })
	case *syntax.FuncDecl:
		s.define(c)
	case *syntax.ArithmCmd, *syntax.LetClause:
		s.tainted = true // they assign
		s.within(c)
	case *syntax.TestClause:
		s.tainted = true // and so can this
		syntax.Walk(c, func(n syntax.Node) bool {
			w, ok := n.(*syntax.Word)
			if ok {
				s.expand([]*syntax.Word{w}, func(words []word) { s.paths(words, access{}) })
			}
			return !ok
		})
	default:
		s.branch(func() { s.within(c) })
	}
}

func (s *shell) call(c *syntax.CallExpr) {
	if len(c.Args) == 0 {
		for _, a := range c.Assigns {
			s.assign(a, false)
			s.taintBy(a.Name.Value)
		}
		return
	}
	var env []word
	s.branch(func() {
		for _, a := range c.Assigns {
			value := unknown
			if values := s.assign(a, true); len(values) == 1 && !a.Append {
				value = values[0]
			}
			env = append(env, word{text: a.Name.Value + "=" + value})
		}
	})
	from, to := s.dir, s.dir
	s.expand(c.Args, func(args []word) {
		s.env = env
		s.run(args)
		s.env = nil
		if to != from {
			s.leave(to) // where another value of a variable led
		}
		to, s.dir = s.dir, from
	})
	s.dir = to
}

// taintBy notes an assignment that programs may see: any name but a plain lower-case one may be exported already.
func (s *shell) taintBy(name string) {
	s.tainted = s.tainted || name == "path" || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789") != ""
}

func (s *shell) loop(each *syntax.WordIter) {
	s.taintBy(each.Name.Value)
	if len(each.Items) == 0 {
		s.set(each.Name.Value, []string{unknown})
	}
	s.expand(each.Items, func(items []word) {
		s.set(each.Name.Value, s.keep(items))
	})
}

// matched notes the folders that the shell lists to match words.
func (s *shell) matched(words []word) {
	for _, w := range words {
		if w.glob {
			s.paths([]word{w}, access{listing: true})
			s.globbed = true
		}
	}
}

// keep returns words as the values of variables.
func (s *shell) keep(words []word) []string {
	s.matched(words)
	return texts(words)
}

func (s *shell) redirect(r *syntax.Redirect) {
	switch r.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		s.stdin = s.document(r) + "\n"
	case syntax.WordHdoc:
		s.stdin = strings.Join(s.values(r.Word), "\n") + "\n"
	default:
		how := access{file: true, named: true, write: r.Op != syntax.RdrIn && r.Op != syntax.DplIn, reads: r.Op == syntax.RdrInOut}
		s.expand([]*syntax.Word{r.Word}, func(words []word) {
			// 2>&1 names a descriptor, but >&log names a file.
			if r.Op != syntax.DplIn && r.Op != syntax.DplOut || strings.Trim(join(words), "0123456789-") != "" {
				s.paths(words, how)
			}
			if r.Op == syntax.RdrIn {
				s.stdin = cmp.Or(s.stream(join(words)), unknown)
			}
		})
		s.tainted = s.tainted || r.N != nil && strings.HasPrefix(r.N.Value, "{")
	}
}

func (s *shell) cd(to string) {
	s.touch(s.dir, to, access{glob: true, hidden: s.dotglob})
	s.leave(s.dir)
	s.vars["OLDPWD"] = []string{s.dir}
	s.dir = s.absolute(s.dir, to)
	s.spend(len(s.dir))
}

func (s *shell) leave(dir string) {
	if !slices.Contains(s.left, dir) {
		s.left = append(s.left, dir)
	}
}
