package gate

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
)

func (s *shell) xargs(args []word) {
	found, rest := flagSyntax{"adEIJLnPRSs", "--arg-file --delimiter --max-args --max-procs --max-chars"}.leading(args)
	s.flagPaths(found, "")
	input := cmp.Or(strings.TrimSpace(s.stdin), unknown)
	s.stdin = ""
	if found.has("-a --arg-file") {
		input = unknown
	}
	if len(rest) == 0 {
		s.print(input)
		return
	}
	if mark, ok := found.value("-I -J -i --replace"); ok {
		for line := range strings.SplitSeq(input, "\n") {
			s.run(s.replace(rest, cmp.Or(mark.text, "{}"), line))
		}
		return
	}
	var fields []word
	for field := range strings.FieldsFuncSeq(input, func(r rune) bool { return r == 0 || unicode.IsSpace(r) }) {
		fields = append(fields, word{text: strings.Trim(field, `"'`), glob: s.globbed && isWild(field)})
	}
	s.run(slices.Concat(rest, fields))
	// A count, or a filter before it, may leave any of them first.
	for i := 1; i < len(fields) && s.spend(len(rest)); i++ {
		s.run(slices.Concat(rest, fields[i:i+1]))
	}
}

func (s *shell) replace(args []word, mark, with string) []word {
	args = slices.Clone(args)
	for i, arg := range args {
		if !s.spend(len(arg.text) + strings.Count(arg.text, mark)*len(with)) {
			return nil
		}
		args[i].text = strings.ReplaceAll(arg.text, mark, with)
	}
	return args
}

func (s *shell) find(args []word) {
	for len(args) > 0 && listed("-H -L -P -E -x -s -O1 -O2 -O3 --", args[0].text) {
		args = args[1:]
	}
	n := 0
	for n < len(args) && !args[n].isFlag() && !listed("( !", args[n].text) {
		n++
	}
	roots := args[:n]
	if n == 0 {
		roots = []word{{text: "."}}
	}
	s.paths(roots, access{deep: true, listing: true})
	var finds []string
	name := foundName(args[n:])
	for _, root := range roots {
		finds = append(finds, root.text+"/"+name)
	}
	for ; n < len(args); n++ {
		switch arg := args[n].text; {
		case listed("-exec -execdir -ok -okdir", arg):
			start := n + 1
			for n < len(args) && args[n].text != ";" && (args[n].text != "+" || args[n-1].text != "{}") {
				n++
			}
			for _, found := range finds {
				s.subshell(func() { s.run(s.replace(args[start:n], "{}", found)) })
			}
		case arg == "-delete":
			s.paths(roots, access{deep: true, file: true, write: true, skips: skips{only: including(strings.ReplaceAll(name, unknown, "*"))}})
			for _, found := range finds {
				s.paths([]word{{text: found}}, access{write: true})
			}
		case listed("-fprint -fprint0 -fprintf -fls", arg) && n+1 < len(args):
			s.paths(args[n+1:n+2], access{file: true, write: true})
		case arg == "-printf":
			s.print(unknown)
			n++
		case listed("-name -iname -path -ipath -wholename -regex -iregex", arg):
			n++
		default:
			s.paths(args[n:n+1], access{})
		}
	}
	s.print(strings.Join(finds, "\n"))
}

// foundName returns what find's tests tell of a path below its root.
func foundName(tests []word) string {
	words := texts(tests)
	at := slices.Index(words, "-name")
	if at < 0 || at+1 == len(words) || at > 0 && listed("! -not", words[at-1]) ||
		slices.ContainsFunc(words, func(w string) bool { return listed("-o -or , (", w) }) ||
		slices.ContainsFunc(words[:at], func(w string) bool { return listed("-exec -execdir -delete -print -print0", w) }) {
		return unknown
	}
	return anyDepth + "/" + wildcardRun.ReplaceAllString(words[at+1], unknown)
}
