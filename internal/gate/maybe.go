package gate

import (
	"errors"
	"strings"
)

// mayRun follows a program that runs some of its arguments, as words or as lines.
func (s *shell) mayRun(args []word) {
	s.paths(args, access{})
	s.mayBeCommands("", args)
	s.print(unknown)
	for _, arg := range args {
		if file, err := parse(arg.text); err == nil && strings.ContainsAny(arg.text, " \t\n{$<>") {
			s.subshell(func() { s.stmts(file.Stmts) })
		} else if errors.Is(err, errTooDeep) {
			s.unclear("%v", err)
		}
	}
}

// mayBeCommands allows for wrappers that reins does not know, of which runner may be one.
func (s *shell) mayBeCommands(runner string, args []word) {
	before := runner
	for i, arg := range args {
		name := word{text: arg.text}.name()
		switch {
		case listed("--run --exec foreach", before), runner == "git" && before == "-x", runner == "npx" && before == "-c":
			s.perhaps(func() { s.script(arg.text) })
		case strings.HasPrefix(arg.text, "--exec="):
			s.perhaps(func() { s.script(strings.TrimPrefix(arg.text, "--exec=")) })
		case listed(shells, name) && i+2 < len(args) && args[i+1].isFlag():
			s.perhaps(func() { s.run(args[i:]) })
			return
		}
		ours := isReins(word{text: name}) || listed("git gh security secret-tool", name) || name != "" && s.strict.byProgram[name] != nil
		launched := listed(launchers, before)
		if ours && (i > 0 || !listed(ownVerbs, runner)) && s.spend(len(args)-i) {
			s.commands = append(s.commands, command{args: args[i:], dir: s.dir, maybe: true, likely: launched})
		}
		if !arg.isFlag() || !launched && before != "foreach" || arg.text == "-c" {
			before = arg.text
		}
	}
}

// launchers are words that a program's name often follows.
const launchers = "run exec dlx npx bunx uvx"

// ownVerbs are programs whose first word is never another's name, though it may look it: docker rm.
const ownVerbs = "docker podman kubectl npm cargo"

// perhaps follows what may be a command or may be data. It can raise an ask, and no more.
func (s *shell) perhaps(f func()) {
	unsure := s.unsure
	s.unsure = true
	s.nested(func() { s.capture(f) })
	s.unsure = unsure
}
