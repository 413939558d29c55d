package gate

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/reins/reins/internal/base/lazy"
)

// Reach is the most that a call can do, where its text leaves no doubt.
type Reach int

// The degrees of reach.
const (
	Anywhere    Reach = iota // or it cannot be told
	ReadsInside              // the workspace
	EditsInside              // the workspace, less the files that run code when they change
)

// reader is a program that only reads, given flags from a list. No listed flag
// follows links, runs a program, writes a file or names one to take names from.
type reader struct {
	bare, valued string // its flags, a short one by its letter; a valued one always takes the next word if none is joined
	pattern      bool   // its first operand is no path, unless -e gave the pattern
}

const (
	countFlags   = "n c --lines --bytes"
	grepValued   = "e m A B C --regexp --max-count"
	gitReadFlags = "s b p u w M --short --branch --porcelain --stat --numstat --shortstat --name-only --name-status --cached --staged --oneline " +
		"--graph --decorate --all --patch --no-patch --check --no-color --no-ext-diff --no-merges --follow --reverse --show-toplevel --abbrev-ref " +
		"--others --exclude-standard --format --pretty --untracked-files --unified --date --since --until --author --max-count"
)

var plainReaders = map[string]reader{
	"pwd":  {},
	"ls":   {bare: "a A l h R 1 d F t r S p"},
	"cat":  {bare: "n b s A v e t"},
	"nl":   {valued: "b w s v"},
	"head": {bare: "q", valued: countFlags},
	"tail": {bare: "q", valued: countFlags},
	"wc":   {bare: "l w c m"},
	"sort": {bare: "n r u f h V", valued: "k t"},
	"cut":  {valued: "d f c"},
	"sed":  {bare: "n", pattern: true},
	"grep": {bare: "r n i l L c v w x o h H s q E F P I --recursive --line-number --ignore-case", valued: grepValued + " --include --exclude --exclude-dir", pattern: true},
	"rg": {
		bare: "n N i S s l c v w x o F P U u H I --files --hidden --no-ignore --line-number --no-heading --heading --ignore-case --smart-case " +
			"--fixed-strings --files-with-matches --count --word-regexp --multiline --json --no-messages",
		valued: grepValued + " g t T M --glob --iglob --type --type-not --max-depth --max-columns", pattern: true,
	},
	"find": {},
	"git":  {bare: gitReadFlags, valued: "n"},
}

const (
	gitReads   = "status diff log show ls-files rev-parse"
	findBare   = "-print -prune -not -o -a -empty ! ( )"
	findValued = "-name -iname -path -ipath -type -maxdepth -mindepth -size -mtime"
)

var (
	lineRanges = lazy.MustCompile(`^(\d+(,(\d+|\$))?p;?)+$`)
	number     = lazy.MustCompile(`^-\d+$`)
	plainWord  = lazy.MustCompile(`^([\w./:,@%+-][\w./:,@%+=~-]*)$`)
)

// Reach says how far a call goes. It is for modes, and applies no rule.
// Repository says that the workspace is the top of one.
func (g Gate) Reach(c Call, repository bool) Reach {
	if c.Workspace == "" && c.Cwd != "" {
		c.Workspace = g.resolve(c.Cwd)
	}
	if c.Kind == "shell" {
		if g.inside(c, ".") && g.readsOnly(c, repository && g.resolve(c.Cwd) == c.Workspace) {
			return ReadsInside
		}
		return Anywhere
	}
	j := g.examine(c)
	if !listed("read search edit", c.Kind) || len(j.targets) == 0 || j.doubt != "" {
		return Anywhere
	}
	for i := range j.targets {
		t := &j.targets[i]
		if t.search && strings.Contains(t.path, "..") || !t.search && !t.certain() || !g.inside(c, t.path) || j.guarded(t) != nil {
			return Anywhere
		}
	}
	if c.Kind == "edit" {
		return EditsInside
	}
	return ReadsInside
}

// inside reports whether name is in the workspace or an added folder, both as the kernel takes it and once it is cleaned.
func (g Gate) inside(c Call, name string) bool {
	if !path.IsAbs(name) {
		name = c.Cwd + "/" + name
	}
	return path.IsAbs(c.Cwd) && len(name) <= maxPathBytes &&
		c.folderOf(path.Clean(g.resolve(name))) != "" && c.folderOf(g.resolve(path.Clean(name))) != ""
}

// readsOnly reports whether a line is made of readers with literal words, joined by |, &&, || or ;.
// Anywhere but at a repository's top, git could find one that is made of plain files, and run what its settings name.
func (g Gate) readsOnly(c Call, git bool) bool {
	if len(c.Command) > maxPathBytes {
		return false
	}
	file, err := parse(c.Command)
	if err != nil {
		return false
	}
	var harmless func(*syntax.Stmt) bool
	harmless = func(s *syntax.Stmt) bool {
		if s.Background || s.Coprocess || slices.ContainsFunc(s.Redirs, func(r *syntax.Redirect) bool { return !discards(r) }) {
			return false
		}
		switch cmd := s.Cmd.(type) {
		case *syntax.BinaryCmd:
			return harmless(cmd.X) && harmless(cmd.Y)
		case *syntax.CallExpr:
			words, ok := literals(cmd.Args)
			return ok && len(cmd.Assigns) == 0 && (git || words[0] != "git") && g.reads(c, words[0], words[1:])
		default:
			return false
		}
	}
	return len(file.Stmts) > 0 && !slices.ContainsFunc(file.Stmts, func(s *syntax.Stmt) bool { return !harmless(s) })
}

// discards reports whether r is 2>&1 or sends output to /dev/null.
func discards(r *syntax.Redirect) bool {
	if r.N != nil && !listed("1 2", r.N.Value) {
		return false
	}
	return r.Op == syntax.DplOut && r.Word.Lit() == "1" || r.Op == syntax.RdrOut && r.Word.Lit() == "/dev/null"
}

// literals returns words that no shell expands in any way.
func literals(words []*syntax.Word) (texts []string, ok bool) {
	for _, w := range words {
		text := ""
		for _, part := range w.Parts {
			switch p := part.(type) {
			case *syntax.Lit:
				text, ok = text+p.Value, plainWord.MatchString(p.Value)
			case *syntax.SglQuoted:
				text, ok = text+p.Value, !p.Dollar
			case *syntax.DblQuoted:
				inner := (&syntax.Word{Parts: p.Parts}).Lit()
				// Before any other character, a backslash stays as it is.
				escapes := slices.ContainsFunc([]string{`\\`, `\"`, `\$`, "\\`", "\\\n"}, func(e string) bool { return strings.Contains(inner, e) })
				text, ok = text+inner, !p.Dollar && !escapes && (inner != "" || len(p.Parts) == 0)
			default:
				ok = false
			}
			if !ok {
				return nil, false
			}
		}
		texts = append(texts, text)
	}
	return texts, len(texts) > 0
}

func (g Gate) reads(c Call, name string, args []string) bool {
	if name == "echo" {
		return true
	}
	r, known := plainReaders[name]
	if name == "git" {
		known = len(args) > 0 && listed(gitReads, args[0])
		args = args[min(1, len(args)):]
	}
	flags, operands, ok := r.split(args)
	if name == "find" {
		operands, ok = findRoots(args)
	}
	if !known || !ok {
		return false
	}
	if name == "sed" && (len(operands) == 0 || !lineRanges.MatchString(operands[0])) {
		return false
	}
	if r.pattern && len(operands) > 0 && !slices.ContainsFunc(flags, func(f string) bool { return listed("e --regexp --files", f) }) {
		operands = operands[1:]
	}
	return !slices.ContainsFunc(operands, func(p string) bool { return !g.inside(c, p) })
}

// split parts flags from operands, and reports false for a flag that is not listed.
func (r reader) split(args []string) (flags, operands []string, ok bool) {
	value := func(i int) {
		if i < len(args) && len(operands) > 0 { // after an operand, a BSD program takes it for one
			operands = append(operands, args[i])
		}
	}
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "--":
			return flags, append(operands, args[i+1:]...), true
		case strings.HasPrefix(arg, "--"):
			name, _, joined := strings.Cut(arg, "=")
			flags = append(flags, name)
			if listed(r.valued, name) && !joined {
				i++
				value(i)
			} else if !listed(r.valued, name) && !listed(r.bare, name) {
				return nil, nil, false
			}
		case number.MatchString(arg) && listed(r.valued, "n"):
		case len(arg) > 1 && arg[0] == '-':
			for at := 1; at < len(arg); at++ {
				letter := arg[at : at+1]
				flags = append(flags, letter)
				if listed(r.valued, letter) {
					if at == len(arg)-1 {
						i++
						value(i)
					}
					break
				} else if !listed(r.bare, letter) {
					return nil, nil, false
				}
			}
		default:
			operands = append(operands, arg)
		}
	}
	return flags, operands, true
}

func findRoots(args []string) (roots []string, ok bool) {
	for len(args) > 0 && !strings.HasPrefix(args[0], "-") && !listed(findBare, args[0]) {
		roots, args = append(roots, args[0]), args[1:]
	}
	for i := 0; i < len(args); i++ {
		if listed(findValued, args[i]) {
			i++
		} else if !listed(findBare, args[i]) {
			return nil, false
		}
	}
	return roots, true
}
