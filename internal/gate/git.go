package gate

import (
	"path"
	"slices"
	"strings"
)

// gitReadsFiles notes the files that git prints without being given their names.
func (s *shell) gitReadsFiles(args []word, found flags, operands []word) {
	switch {
	case len(operands) == 0 || !s.OnDisk:
	case operands[0].text == "grep":
		s.gitGrep(found, operands[1:])
	case printsPatch(found, operands):
		top := s.dir
		if under(s.effects.call.Workspace, s.resolve(path.Clean(s.dir))) {
			top = s.effects.call.Workspace
		}
		_, rest := gitFlags.leading(args)
		s.touch(top, ".", access{deep: true, fromGit: true, patch: patch{s.dir, strings.Join(patchArgs(rest), "\x00")}, skips: skips{ignored: true}})
	}
}

// gitEditsFiles notes the files that git is told by name to remove, move or put back.
func (s *shell) gitEditsFiles(args []word) {
	_, rest := gitFlags.leading(args)
	if len(rest) == 0 {
		return
	}
	found, files := flagSyntax{"sbB", "--source --orphan"}.split(rest[1:])
	switch rest[0].text {
	case "rm":
		if found.has("--cached -n --dry-run") {
			return
		}
	case "restore":
		if found.has("-S --staged") && !found.has("-W --worktree") {
			return
		}
	case "checkout": // before a --, a word that names no file is a branch
		if at := slices.IndexFunc(rest, func(w word) bool { return w.text == "--" }); at >= 0 {
			files = rest[at+1:]
		} else {
			files = slices.DeleteFunc(files, func(w word) bool { return !s.OnDisk || !exists(s.absolute(s.dir, w.text)) })
		}
	case "mv":
	default:
		return
	}
	// Opaque, so that a person can still let git put back a project's settings.
	s.paths(files, access{write: true, opaque: true, deep: found.has("-r")})
}

// patch is a command of git's that prints changes.
type patch struct {
	dir  string
	args string // that choose the changes, with a NUL between them; "" if they are not known
}

func printsPatch(found flags, operands []word) bool {
	asked := slices.ContainsFunc(found, func(f flag) bool {
		return listed("-p -u -U --patch --unified --word-diff --patch-with-stat --cc", f.name)
	})
	summary := slices.ContainsFunc(found, func(f flag) bool {
		return listed("-s --no-patch --quiet --stat --shortstat --numstat --name-only --name-status --summary --raw", f.name)
	})
	switch operands[0].text {
	case "diff":
		return asked || !summary
	case "show": // REVISION:PATH is one file, which is judged by its name
		return (asked || !summary) && (len(operands) == 1 || slices.ContainsFunc(operands[1:], func(w word) bool { return !strings.Contains(w.text, ":") }))
	}
	return asked && listed("log stash", operands[0].text)
}

// patchArgs keeps the verb, the revisions, the paths and the flags that choose among changes. It
// leaves out the flags that only narrow the choice or set the form, so that no flag of an agent's is ever run.
func patchArgs(args []word) []string {
	if len(args) == 0 || !listed("diff show log", args[0].text) {
		return nil
	}
	kept := []string{args[0].text}
	narrowed := slices.ContainsFunc(args, func(w word) bool {
		name, _, _ := strings.Cut(w.text, "=")
		return listed("--skip --grep --author --committer --until --before --merges --no-merges --first-parent --diff-filter --follow", name) ||
			strings.HasPrefix(name, "-S") || strings.HasPrefix(name, "-G")
	})
	for i := 1; i < len(args); i++ {
		switch text := args[i].text; {
		case args[i].unknown(), listed("--no-index --not --stdin", text):
			return nil
		case text == "-n" && i+1 < len(args) && number.MatchString("-"+args[i+1].text):
			i++
			if !narrowed {
				kept = append(kept, "-"+args[i].text)
			}
		case listed("-- --cached --staged --all --merge-base", text), !args[i].isFlag(), number.MatchString(text) && !narrowed:
			kept = append(kept, text)
		case listed("-g --walk-reflogs --reflog --branches --remotes --tags", text):
			kept = append(kept, "--all", "--reflog")
		}
	}
	return kept
}

// gitGrep notes what git grep descends into. Its operands are revisions, folders and patterns for names, in any mix.
func (s *shell) gitGrep(found flags, operands []word) {
	how := access{deep: true, file: true, skips: skips{ignored: !found.has("--no-index --no-exclude-standard")}}
	roots := slices.DeleteFunc(slices.Clone(operands), func(w word) bool { return !exists(s.absolute(s.dir, w.text)) })
	how.fromGit = found.has("--cached") || slices.ContainsFunc(operands, func(w word) bool { // or one is a revision
		return !slices.Contains(roots, w) && !strings.HasPrefix(w.text, "*.")
	})
	if len(roots) == len(operands) && len(roots) > 0 {
		s.paths(roots, how)
		return
	}
	if len(operands) <= maxFilters && !slices.ContainsFunc(operands, func(w word) bool { return !strings.HasPrefix(w.text, "*.") }) {
		for _, w := range operands {
			how.skips.only += including(w.text)
		}
	}
	s.paths([]word{{text: "."}}, how)
}
