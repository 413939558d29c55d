package gate

import (
	"slices"
	"strings"

	"github.com/reins/reins/internal/base/lazy"
)

// wrapper describes a program that runs the rest of its arguments.
type wrapper struct {
	flagSyntax
	own    int    // operands of its own, before the command
	chdir  string // flags that name the command's folder
	script string // flags that hold a shell line
	joins  bool   // the rest is joined and given to a shell
	shell  bool   // with no command, it may start a shell that reads its input
	output string // flags that name a file that it writes
}

var wrappers = map[string]wrapper{
	"builtin":    {},
	"busybox":    {},
	"caffeinate": {flagSyntax: flagSyntax{short: "tw"}},
	"chronic":    {},
	"chroot":     {flagSyntax: flagSyntax{long: "--userspec --groups"}, own: 1, shell: true},
	"chrt":       {own: 1},
	"command":    {},
	"doas":       {flagSyntax: flagSyntax{short: "uC"}},
	"env":        {flagSyntax: flagSyntax{"uCSPa", "--unset --chdir --split-string --argv0"}, chdir: "-C --chdir", script: "-S --split-string"},
	"exec":       {flagSyntax: flagSyntax{short: "a"}},
	"flock":      {flagSyntax: flagSyntax{"wEc", "--timeout --wait --command"}, own: 1, script: "-c --command"},
	"gtimeout":   {flagSyntax: flagSyntax{"sk", "--signal --kill-after"}, own: 1},
	"ionice":     {flagSyntax: flagSyntax{"cn", "--class --classdata"}},
	"nice":       {flagSyntax: flagSyntax{"n", "--adjustment"}},
	"nohup":      {},
	"runuser":    {flagSyntax: flagSyntax{"ugGcs", "--user --group --command --shell"}, script: "-c --command"},
	"script":     {flagSyntax: flagSyntax{"c", "--command"}, own: 1, script: "-c --command"},
	"setsid":     {},
	"ssh":        {flagSyntax: flagSyntax{short: "BbcDEeFIiJLlmOopRSWw"}, own: 1, joins: true, shell: true},
	"stdbuf":     {flagSyntax: flagSyntax{"ioe", "--input --output --error"}},
	"strace":     {flagSyntax: flagSyntax{short: "abeEIoOpPsSuX"}, output: "-o"},
	"su":         {flagSyntax: flagSyntax{"cgGs", "--command --group --shell"}, own: 1, script: "-c --command", shell: true},
	"sudo":       {flagSyntax: flagSyntax{"CDghpRrTtUu", "--chdir --group --host --prompt --user"}, chdir: "-D --chdir", shell: true},
	"taskset":    {own: 1},
	"time":       {flagSyntax: flagSyntax{"fo", "--format --output"}, output: "-o --output"},
	"timeout":    {flagSyntax: flagSyntax{"sk", "--signal --kill-after"}, own: 1},
	"unbuffer":   {},
	"watch":      {flagSyntax: flagSyntax{"n", "--interval"}, joins: true},
}

const shells = "sh bash zsh dash ksh ash fish"

// run follows one simple command, and the commands that it starts in turn.
func (s *shell) run(args []word) {
	if len(args) == 0 || !s.spend(len(args)) {
		return
	}
	at, env := len(s.commands), s.env
	s.commands, s.env = append(s.commands, command{args: args, env: env, dir: s.dir, maybe: s.unsure}), nil
	if transparent(args) && env == nil {
		defer func() { s.commands[at].passes = len(s.commands) > at+1 && !s.commands[at+1].maybe }()
	}
	if strings.Contains(args[0].text, "/") && !isReins(args[0]) {
		s.paths(args[:1], access{})
	}
	s.invoke(s.functions[args[0].text], args)
	name, args := args[0].name(), args[1:]
	if s.builtin(name, args) {
		return
	}
	s.nested(func() {
		if w, ok := wrappers[name]; ok {
			if name == "command" || name == "builtin" { // these stay in this shell
				s.unwrap(w, args)
			} else {
				s.subshell(func() { s.unwrap(w, args) })
			}
			return
		}
		s.subshell(func() {
			switch {
			case listed(shells, name):
				s.childShell(args)
			case name == "xargs":
				s.xargs(args)
			case name == "find":
				s.find(args)
			case listed("tmux screen parallel", name):
				s.mayRun(args)
			default:
				s.program(name, args)
			}
		})
	})
}

// transparent reports whether a command does nothing but run the one that it is given.
func transparent(args []word) bool {
	if len(args) < 2 || slices.ContainsFunc(args, word.unknown) {
		return false
	}
	switch next := args[1]; args[0].text {
	case "sh", "bash", "zsh", "dash":
		return len(args) == 3 && strings.HasSuffix(next.text, "c") && next.isFlag() && strings.Trim(next.text, "-leuxc") == ""
	case "env", "command", "time":
		return !next.isFlag() && next.text != "-" && !assignment.MatchString(next.text)
	case "timeout", "nice":
		return true
	}
	return false
}

var assignment = lazy.MustCompile(`^\w[\w.-]*=`)

func (s *shell) unwrap(w wrapper, args []word) {
	if len(args) > 0 && args[0].text == "-" { // env -, su -
		args = args[1:]
	}
	found, rest := w.leading(args)
	own := min(w.own, len(rest))
	s.paths(rest[:own], access{})
	more, rest := w.leading(rest[own:])
	found = append(found, more...)
	s.flagPaths(found, w.script)
	s.flagWrites(found, w.output)
	if to, ok := found.value(w.chdir); ok {
		s.cd(to.text)
	}
	if line, ok := found.value(w.script); ok {
		s.script(line.text + " " + join(rest))
	} else if w.shell && len(rest) == 0 && !found.has("-v") {
		line := s.stdin
		s.stdin = ""
		s.script(line)
	}
	if w.joins {
		s.script(join(rest))
	}
	if len(rest) == 0 && !found.has(w.script) {
		s.print(unknown) // as a bare env does
	}
	var env []word
	for len(rest) > 0 && assignment.MatchString(rest[0].text) {
		name, value, _ := strings.Cut(rest[0].text, "=")
		s.paths([]word{{text: value}}, access{})
		s.set(name, []string{value})
		env, rest = append(env, rest[0]), rest[1:]
	}
	if !w.joins || len(rest) > 1 { // watch -x runs its words as they are
		s.env = env
		s.run(rest)
	}
}

func (s *shell) childShell(args []word) {
	args = slices.Clone(args)
	for i, arg := range args { // +o is spelled like a flag, but for its sign
		if len(arg.text) > 1 && arg.text[0] == '+' {
			args[i].text = "-" + arg.text[1:]
		}
	}
	found, rest := flagSyntax{"oO", "--rcfile --init-file"}.leading(args)
	s.flagPaths(found, "")
	line := s.stdin
	s.params = nil
	switch {
	case found.has("-c") && len(rest) > 0:
		line, rest = rest[0].text, rest[1:]
		s.params = s.keep(rest)
	case len(rest) > 0 && rest[0].text != "-" && !found.has("-s") && !rest[0].unknown():
		line, s.stdin = s.stream(rest[0].text), "" // a script on disk takes its input as data
		s.print(unknown)
	default:
		s.stdin = ""
	}
	s.paths(rest, access{})
	s.mayBeCommands("", rest)
	s.script(line)
}
