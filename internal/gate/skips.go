package gate

import (
	"encoding/json"
	"path"
	"slices"
	"strings"
)

// skips is what a recursive program passes over. The zero value skips only
// symlinks. Whatever is in doubt is taken to be read.
type skips struct {
	hidden  bool // names that start with a dot
	ignored bool // what git ignores
	follows bool // it goes through symlinks

	// Patterns for a name, each on a line of its own.
	only    string // if there are any, all other files
	files   string
	folders string
	unless  string // these files are read, though they match files
	within  string // if there are any, all files that are below no such folder
}

func matchesAny(patterns, name string) bool {
	for pattern := range strings.Lines(patterns) {
		if sameName(strings.TrimSuffix(pattern, "\n"), name) {
			return true
		}
	}
	return false
}

func (s *skips) skip(name string, folder bool) bool {
	switch {
	case folder && matchesAny(s.folders, name):
		return true
	case !folder && s.only != "" && !matchesAny(s.only, name):
		return true
	case !folder && matchesAny(s.files, name) && !matchesAny(s.unless, name):
		return true
	}
	return s.hidden && strings.HasPrefix(name, ".")
}

// simple reports whether every program reads a pattern as path.Match does, and for a name alone.
func simple(pattern string) bool {
	return pattern != "" && len(pattern) < 256 && !strings.ContainsAny(pattern, "/[]{}\\!^,\n"+unknown)
}

// including returns the lines for a pattern that chooses files: one that matches all, if it is not simple.
func including(pattern string) (lines string) {
	choices, err := expandBraces(pattern[:min(len(pattern), maxPatternBytes)])
	if err != nil || len(pattern) > maxPatternBytes {
		return "*\n"
	}
	for _, choice := range choices {
		if name := path.Base(choice); simple(name) {
			lines += name + "\n"
		} else {
			lines += "*\n"
		}
	}
	return lines
}

// maxFilters bounds the patterns that each name is tried against.
const maxFilters = 64

func skipsOf(program string, found flags) skips {
	switch {
	case len(found) > maxFilters:
		return skips{follows: true}
	case listed("grep egrep fgrep", program):
		return grepSkips(found)
	case program == "rg":
		return ripgrepSkips(found)
	case listed("tar rsync", program):
		s := grepSkips(slices.DeleteFunc(slices.Clone(found), func(f flag) bool { return f.name != "--exclude" || found.has("--include") }))
		s.folders, s.follows = s.files, found.has("-h -L --dereference --copy-links")
		return s
	}
	return skips{follows: listed("zip scp diff", program) || found.has("-L --dereference") || listed("ag ack", program) && found.has("-f --follow")}
}

func grepSkips(found flags) (s skips) {
	s.follows = found.has("-R -S --dereference-recursive")
	excludesFirst := false // then grep reads what no pattern matches
	for _, f := range found {
		switch pattern := f.value.text; {
		case f.name == "--include":
			s.unless += including(pattern)
		case f.name == "--exclude-dir" && simple(strings.TrimSuffix(pattern, "/")):
			s.folders += strings.TrimSuffix(pattern, "/") + "\n"
		case f.name == "--exclude", f.name == "--exclude-from":
			excludesFirst = excludesFirst || s.unless == ""
			if f.name == "--exclude" && simple(pattern) {
				s.files += pattern + "\n"
			}
		case strings.HasPrefix(f.name, "--inc"): // a short form of --include, whose value was not parsed as one
			s.unless += "*\n"
		}
	}
	if !excludesFirst {
		s.only = s.unless
	}
	return s
}

// fileTypes are the commonest of ripgrep's. Any other may be any file.
var fileTypes = map[string]string{
	"go": "*.go", "py": "*.{py,pyi}", "python": "*.{py,pyi}", "rust": "*.rs",
	"md": "*.{markdown,md,mdown,mdwn,mdx,mkd,mkdn}", "markdown": "*.{markdown,md,mdown,mdwn,mdx,mkd,mkdn}",
	"js": "*.{js,jsx,cjs,mjs,vue}", "ts": "*.{ts,tsx,cts,mts}", "typescript": "*.{ts,tsx,cts,mts}",
}

func ripgrepSkips(found flags) skips {
	s := skips{hidden: true, ignored: true, follows: found.has("-L --follow")}
	for _, f := range found {
		pattern := f.value.text
		excluded, excludes := strings.CutPrefix(pattern, "!")
		switch excluded = strings.TrimPrefix(excluded, "**/"); {
		case listed("-g --glob", f.name) && excludes && simple(excluded):
			s.files, s.folders = s.files+excluded+"\n", s.folders+excluded+"\n"
		case listed("-g --glob --iglob", f.name) && excludes:
		case listed("-g --glob", f.name) && !found.spells("--glob-case-insensitive"):
			s.choose(pattern)
		case listed("-t --type", f.name) && fileTypes[pattern] != "" && !found.spells("--type-add"):
			s.only, s.hidden = s.only+including(fileTypes[pattern]), false
		case listed("-t --type", f.name): // which beats what is hidden, but not what is ignored
			s.only, s.hidden = s.only+"*\n", false
		case listed("-g --glob --iglob", f.name):
			s.choose("*")
		case listed("-u --unrestricted --ignore-file", f.name), strings.HasPrefix(f.name, "--no-ignore"), strings.Contains(f.name, unknown):
			s.hidden, s.ignored = false, false
		case listed("-. --hidden", f.name), strings.HasPrefix(pattern, ".") && !listed("-e --regexp", f.name): // as in -n.
			s.hidden = false
		}
	}
	if s.unless != "" { // the last pattern that matches wins
		s.folders = ""
	}
	if !s.follows { // a link gives a file another folder
		s.within = chosenFolders(found)
	}
	return s
}

// chosenFolders returns the folders that ripgrep's globs start with, as in src/**, if each of them starts with one.
func chosenFolders(found flags) (lines string) {
	for _, f := range found {
		folder, _, nested := strings.Cut(f.value.text, "/")
		switch {
		case !listed("-g --glob --iglob -t --type", f.name), strings.HasPrefix(folder, "!"):
		case !nested || !simple(folder) || isWild(folder) || folder[0] == '.' || f.name == "--iglob" || found.spells("--glob-case-insensitive"):
			return ""
		default:
			lines += folder + "\n"
		}
	}
	return lines
}

// outside reports whether a file is below none of the folders that the program keeps to.
func (s *skips) outside(file string) bool {
	return s.within != "" && !slices.ContainsFunc(steps(file), func(folder string) bool { return matchesAny(s.within, folder) })
}

// choose takes a glob of ripgrep's, which beats what is hidden and ignored.
func (s *skips) choose(pattern string) {
	s.only, s.unless = s.only+including(pattern), s.unless+including(pattern)
	s.hidden, s.ignored = false, false
}

// listers are the agents' search tools that give only names.
const listers = "glob list list_directory"

// searchSkips is for an agent's own search tool. Those of Claude Code and
// OpenCode are ripgrep with hidden files. Nothing is known of the others.
func searchSkips(c Call) skips {
	var in struct{ Glob, Include, Type string }
	if !strings.EqualFold(c.Tool, "grep") || len(c.Input) > 0 && json.Unmarshal(c.Input, &in) != nil {
		return skips{}
	}
	found := flags{{name: "--hidden"}}
	for pattern := range strings.FieldsSeq(in.Glob + " " + in.Include) {
		found = append(found, flag{"--glob", word{text: pattern}})
	}
	if in.Type != "" {
		found = append(found, flag{"--type", word{text: in.Type}})
	}
	return skipsOf("rg", found)
}
