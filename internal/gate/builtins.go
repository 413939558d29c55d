package gate

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"

	"github.com/reins/reins/internal/base/lazy"
)

// builtin follows the commands that change the shell or print what is known.
func (s *shell) builtin(name string, args []word) bool {
	found, operands := flagSyntax{}.leading(args)
	switch {
	case name == "cd" || name == "pushd":
		switch {
		case len(operands) == 0:
			s.cd("~")
		case operands[0].text == "-":
			s.back()
		default:
			s.matched(operands[:1])
			s.cd(operands[0].text)
		}
	case name == "popd":
		s.back()
	case name == "eval":
		s.nested(func() { s.script(join(operands)) })
	case listed("source .", name) && len(args) > 0 && s.stream(args[0].text) != "":
		s.nested(func() { s.script(s.stream(args[0].text)) })
	case name == "trap" || name == "alias":
		for _, w := range operands {
			if name == "alias" {
				_, w.text, _ = strings.Cut(w.text, "=")
			}
			s.nested(func() { s.subshell(func() { s.script(w.text) }) })
		}
	case name == "read":
		s.read(args)
	case listed("unset mapfile readarray getopts", name):
		s.forget(operands)
	case name == "shift", name == "set" && len(operands) > 0:
		s.params = nil
		s.paths(operands, access{listing: true})
	case name == "printf" && found.has("-v"):
		s.tainted = true
		s.forget(operands[:min(1, len(operands))])
	case name == "echo" || name == "printf":
		s.matched(operands)
		switch {
		case s.stdout == nil:
		case name == "printf" && len(operands) > 0:
			s.printf(operands[0].text, texts(operands[1:]))
		case found.has("-e"):
			s.printf(`%b\n`, []string{join(operands)})
		default: // some shells' echo takes escapes unasked
			s.print(strings.ReplaceAll(join(operands), `\n`, "\n"))
		}
	case name == "which" || name == "type" || name == "command" && found.has("-v -V"):
		s.print(join(operands))
	case name == "pwd":
		s.print(s.dir)
	default:
		return false
	}
	return true
}

func (s *shell) back() {
	if old := s.vars["OLDPWD"]; len(old) > 0 {
		s.cd(old[0])
	} else {
		s.cd(unknown)
	}
}

// stream returns what is read from a file that stands for a pipe, and "" for any other.
func (s *shell) stream(file string) string {
	switch file {
	case substitution:
		return s.substituted
	case "/dev/stdin", "/dev/fd/0":
		return s.stdin
	}
	return ""
}

func (s *shell) read(args []word) {
	found, names := flagSyntax{short: "adnNptu"}.leading(args)
	if array, ok := found.value("-a"); ok {
		s.forget([]word{array})
	}
	split := slices.ContainsFunc(s.vars["IFS"], func(ifs string) bool { return strings.TrimSpace(ifs) != "" })
	if len(names) != 1 || split || found.has("-n -N -u") || s.stdin == "" || strings.Contains(s.stdin, `\`) {
		s.forget(names) // which may take any part of a line
	}
	for _, name := range names {
		if s.spend(len(s.stdin)) {
			s.taintBy(name.text)
			s.branch(func() { s.set(name.text, strings.Split(strings.TrimSpace(s.stdin), "\n")) })
		}
	}
}

// forget notes that variables may have any value from here on.
func (s *shell) forget(names []word) {
	for _, name := range names {
		s.taintBy(name.text)
		s.branch(func() { s.set(name.text, []string{unknown}) })
	}
}

// widePadding would take memory before it could be counted.
var widePadding = lazy.MustCompile(`%[-+ #]*[\d.]{3}`)

func (s *shell) printf(format string, args []string) {
	for s.spend(len(format) + wordWork) {
		text, used := unknown, 0
		if !widePadding.MatchString(format) {
			var err error
			if text, used, err = expand.Format(&expand.Config{}, format, args); err != nil {
				text, used = unknown, 0
			}
		}
		s.spend(len(text))
		s.stdout.WriteString(text)
		if args = args[used:]; used == 0 || len(args) == 0 {
			return
		}
	}
}
