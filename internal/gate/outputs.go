package gate

import (
	"cmp"
	"path"
	"strings"

	"github.com/reins/reins/internal/base/lazy"
)

// anyDepth is a step of a path that stands for any number of unknown folders.
const anyDepth = unknown + unknown

// output returns as much as is known of what a program prints. Without it, every
// list of files that is piped on would be taken for any file on the machine.
func (s *shell) output(name string, found flags, operands []word) string {
	first := ""
	if len(operands) > 0 {
		first = operands[0].text
	}
	greps := listed("grep egrep fgrep rg", name)
	switch {
	case name == "git":
		return s.gitOutput(first, found, operands)
	case name == "go" && len(operands) == 2 && first == "env" && listed("GOROOT GOPATH GOMODCACHE", operands[1].text),
		name == "go" && len(operands) == 3 && first == "list" && found.has("-m") && operands[1].text == "{{.Dir}}":
		return s.UserHome + "/go" + unknown // not the very folder, but as far from anything closed
	case name == "mktemp":
		dir, given := found.value("-p --tmpdir")
		if first == "" || given || found.has("-t") {
			return cmp.Or(dir.text, s.tempDir()) + "/" + cmp.Or(first, "tmp.XXXXXX")
		}
		return first
	case greps && found.has("-l -L --files --files-with-matches") && (len(operands) > 0 || s.stdin == ""), name == "ls" && !found.has("-l -R"):
		return listOf(operands, name == "ls")
	case s.stdin != "" && (name == "tee" || name == "cat" && join(operands) == "-" || listed("cat sort uniq head tail", name) && len(operands) == 0 && !found.has("-c")),
		s.stdin != "" && greps && len(operands) == 0 && !found.has("-o -c -r --only-matching --count --replace"):
		s.tainted = s.tainted || !listed("cat tee", name) && !strings.Contains(s.stdin, unknown) // only some lines pass
		return s.stdin
	case len(operands) != 1 || len(found) > 0:
	case name == "basename":
		return path.Base(first)
	case name == "dirname" && strings.Contains(path.Base(first), unknown):
		return first[:strings.LastIndex(first, unknown)] + unknown
	case name == "dirname":
		folder, _ := path.Split(strings.TrimRight(first, "/"))
		return cmp.Or(strings.TrimRight(folder, "/"), folder, ".")
	case name == "realpath":
		return s.absolute(s.dir, first)
	}
	return unknown
}

func (s *shell) gitOutput(verb string, found flags, operands []word) string {
	switch {
	case verb == "rev-parse" && len(found) == 1 && found.has("--show-toplevel") && s.dir == s.effects.call.Cwd:
		return s.effects.call.Workspace
	case verb == "merge-base", verb == "rev-parse" && len(operands) == 2 && len(found) == 0 && !operands[1].unknown():
		return "0" + unknown // a hash, which is no flag
	case verb == "ls-files", verb == "diff" && found.has("--name-only"), verb == "grep" && found.has("-l"):
		return "./" + unknown
	}
	return unknown
}

// listOf returns the names that a program finds in roots. ls prints those in one folder without their folder.
func listOf(roots []word, bare bool) string {
	if len(roots) == 0 {
		return "./" + unknown
	}
	var lines []string
	for _, root := range roots {
		switch {
		case root.glob:
			lines = append(lines, vague(root.text))
		case bare:
			lines = append(lines, root.text, "./"+unknown)
		default:
			lines = append(lines, root.text, root.text+"/"+unknown)
		}
	}
	return strings.Join(lines, "\n")
}

var wildcardRun = lazy.MustCompile(`(\[.*\]|[*?])+`)

// vague returns the path that a wildcard matches, as far as it is known.
func vague(pattern string) string {
	if strings.IndexAny(pattern, wildcards) == 0 {
		pattern = "./" + pattern
	}
	return wildcardRun.ReplaceAllString(pattern, unknown)
}
