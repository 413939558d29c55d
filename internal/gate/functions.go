package gate

import (
	"maps"
	"path"
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// function is all that a line defines under one name.
type function struct {
	bodies  []*syntax.Stmt
	called  bool
	running int
}

func (s *shell) define(decl *syntax.FuncDecl) {
	if decl.Name == nil {
		s.unclear("it defines a function with no name")
		return
	}
	f := s.functions[decl.Name.Value]
	if f == nil {
		f = &function{}
		s.functions[decl.Name.Value] = f
	}
	f.bodies, f.called = append(f.bodies, decl.Body), false
	s.tainted = true // the name that a rule allows may now be something else
}

// invoke follows a function where it is called, with the values that hold there.
// One that calls itself is followed once more, with unknown arguments.
func (s *shell) invoke(f *function, args []word) {
	if f == nil || f.running > 1 {
		return
	}
	params := s.params
	s.params = nil
	if f.running == 0 {
		s.params = s.keep(args)
	}
	f.called = true
	f.running++
	s.nested(func() { s.stmts(f.bodies) })
	f.running--
	s.params = params
}

// uncalled follows the functions that the line leaves for a trap or a later call.
func (s *shell) uncalled() {
	for again := true; again && s.spend(len(s.functions)); {
		again = false
		for _, name := range slices.Sorted(maps.Keys(s.functions)) {
			if f := s.functions[name]; !f.called {
				s.invoke(f, nil)
				again = true
			}
		}
	}
}

// repeat follows a loop's body, and again if that left the next round another
// folder or other values. A loop that is still changing then is never allowed.
func (s *shell) repeat(body func()) {
	for range 2 {
		dir, changes := path.Clean(s.dir), s.changes
		s.branch(body)
		if path.Clean(s.dir) == dir && s.changes == changes {
			return
		}
	}
	s.tainted = true
}
