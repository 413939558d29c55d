package gate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/reins/reins/internal/base/lazy"
)

// Limits on one call. Past any of them the verdict is at least Ask.
const (
	MaxCommandBytes = 256 << 10
	MaxDepth        = 32 // of substitutions, wrappers and shells in shells

	// maxWork bounds the bytes that a call may expand to. Each word and path
	// counts wordWork more, for its trips to the disk.
	maxWork  = 4 << 20
	wordWork = 64

	maxBraces = 64 // in one word

	// maxPathBytes is the longest path that a kernel takes.
	maxPathBytes = 4096
)

// unknown stands in text for a part that only a run would tell. It is a private
// character, so it stays unknown when the text is parsed again as a shell line.
const unknown = "\uF8F0"

// effects is what a call would do, as far as its text shows.
type effects struct {
	Gate
	call     Call
	commands []command
	accesses []access
	doubt    string // the first reason to think that there is more
	tainted  bool   // it changes how its commands run, in a way that no rule can allow
	unsure   bool   // what is being followed may be data, and not a command

	seen map[access]bool
	work int
}

// command is one program that would run.
type command struct {
	args   []word // from the program's name on
	env    []word // assignments before it
	dir    string
	passes bool // it only runs another command, which is judged in its place
	maybe  bool // these words sit where a command could, but they may be data
	likely bool // though they follow a word such as "run"
}

// access is one path that a call names.
type access struct {
	path    string // absolute unless it starts with unknown; not cleaned
	glob    bool
	hidden  bool // its wildcards match a leading dot
	deep    bool // everything below it is touched too
	search  bool // by a search tool, which is easy to aim more narrowly
	maybe   bool // the path may be a mere mention
	file    bool // it is known to be used as a file
	opaque  bool // it is given to a program that may write it
	listing bool // only names and sizes are looked at
	write   bool
	reads   bool // too, though it writes
	skips   skips
	patch   patch // if it is read through one
	fromGit bool  // it may be read from git's objects, and not from the disk
	named   bool  // by a file tool or a redirection, so allowing the call needs a rule for it
}

func (g Gate) effectsOf(c Call) *effects {
	e := &effects{Gate: g, call: c, seen: map[access]bool{}}
	dir := cmp.Or(c.Cwd, unknown)
	searched := access{glob: true, hidden: true, deep: true, search: true, file: true, named: true}
	if c.Kind == "search" {
		searched.skips, searched.listing = searchSkips(c), listed(listers, strings.ToLower(c.Tool))
	}
	for _, p := range c.Paths {
		if c.Kind == "search" {
			e.search(dir, cmp.Or(p, "."), searched)
		} else {
			e.touch(dir, p, access{file: true, named: true, write: c.Kind == "edit"})
		}
	}
	switch c.Kind {
	case "read", "edit":
	case "search":
		if len(c.Paths) == 0 {
			e.search(dir, ".", searched)
		}
	case "shell":
		e.shell(c.Command, dir)
	default:
		var input any
		if len(c.Input) > 0 && json.Unmarshal(c.Input, &input) != nil {
			e.unclear("its input is not JSON")
		}
		e.input(c.Kind, "", input, dir)
	}
	return e
}

func (e *effects) unclear(format string, args ...any) {
	if e.doubt == "" {
		e.doubt = fmt.Sprintf(format, args...)
	}
}

// spend accounts for n bytes of work, and reports whether to go on.
func (e *effects) spend(n int) bool {
	e.work += n
	if e.work > maxWork {
		e.unclear("it expands to more than %d MiB", maxWork>>20)
	}
	return e.work <= maxWork
}

// touch notes that name, seen from dir, is used in the way that how describes.
func (e *effects) touch(dir, name string, how access) {
	if name == "" {
		return
	}
	how.path, how.maybe = e.absolute(dir, name), how.maybe || e.unsure
	// On the disk these links would be the host's, and not the command's.
	if link := processLink.FindStringSubmatch(how.path[:min(len(how.path), 64)]); link != nil {
		how.path = map[string]string{"cwd": dir}[link[1]] + "/" + how.path[len(link[0]):]
	}
	if !e.seen[how] && e.spend(min(len(how.path), maxPathBytes)+wordWork) {
		e.seen[how] = true
		e.accesses = append(e.accesses, how)
	}
}

var processLink = lazy.MustCompile(`^/proc/[^/]+/(root|cwd)/`)

var innerBraces = lazy.MustCompile(`\{([^{}]*,[^{}]*)\}`)

// search notes a search tool's root or pattern, once for each choice in braces.
func (e *effects) search(dir, pattern string, how access) {
	at := innerBraces().FindStringSubmatchIndex(pattern)
	if at == nil {
		e.touch(dir, pattern, how)
		return
	}
	for choice := range strings.SplitSeq(pattern[at[2]:at[3]], ",") {
		if !e.spend(len(pattern)) {
			return
		}
		e.search(dir, pattern[:at[0]]+choice+pattern[at[1]:], how)
	}
}

// absolute also expands the spellings of a home that tools expand themselves.
func (g Gate) absolute(dir, name string) string {
	first, _, _ := strings.Cut(name, "/")
	switch {
	case first == "~", first == "$HOME", first == "${HOME}":
		return g.UserHome + name[len(first):]
	case first == "$REINS_HOME", first == "${REINS_HOME}":
		return g.ReinsHome + name[len(first):]
	case strings.EqualFold(first, "file:"):
		if u, err := url.Parse(name); err == nil && path.IsAbs(u.Path) {
			return u.Path
		}
		return name[len(first):]
	case path.IsAbs(name), strings.HasPrefix(name, unknown):
		return name
	}
	return dir + "/" + name
}

// input scans the arguments of a tool that reins does not know.
func (e *effects) input(kind, key string, v any, dir string) {
	switch v := v.(type) {
	case map[string]any:
		for _, k := range slices.Sorted(maps.Keys(v)) {
			e.input(kind, k, v[k], dir)
		}
	case []any:
		for _, item := range v {
			e.input(kind, key, item, dir)
		}
	case string:
		e.touch(dir, v, access{opaque: kind == "mcp"})
		if key == "command" || key == "cmd" {
			e.shell(v, dir)
		} else if kind == "mcp" {
			// An agent's own tools take prose, such as plans and prompts. A
			// server's may run what it is given.
			e.code(v, dir, true)
		}
	}
}

var codeToken = lazy.MustCompile(`(?:\$\{\w+\}|[^\s'"` + "`" + `(){}\[\],;:=<>|&+\\])+`)

// code scans the text of a program in any language for paths and commands.
func (e *effects) code(text, dir string, maybe bool) {
	if !e.spend(len(text)) {
		return
	}
	if strings.Contains(e.ReinsHome, " ") { // which would end a token
		text = strings.ReplaceAll(text, e.ReinsHome+"/", "$REINS_HOME/")
	}
	previous := ""
	for _, at := range codeToken().FindAllStringIndex(text, -1) {
		token := text[at[0]:at[1]]
		if token[0] == '.' && at[0] > 0 && (text[at[0]-1] == ')' || text[at[0]-1] == ']') {
			token = "_" + token // a member, as in config().env
		}
		if strings.Contains(token, "/") || token[0] == '.' || token[0] == '$' {
			e.touch(dir, token, access{maybe: maybe, opaque: true})
		}
		// Code builds paths from pieces, and reads the environment itself.
		piece := strings.TrimPrefix(token, "/")
		if first, _, _ := strings.Cut(piece, "/"); e.closedName(first) {
			e.touch(unknown, piece, access{opaque: true})
		} else if token == "REINS_HOME" || strings.HasSuffix(token, ".REINS_HOME") {
			e.touch(dir, e.ReinsHome, access{maybe: true})
		}
		if isReins(word{text: previous}) {
			e.commands = append(e.commands, command{args: []word{{text: previous}, {text: token}}, dir: dir, maybe: true})
		}
		previous = token
	}
}

// closedName reports whether a closed place starts with this hidden name.
func (e *effects) closedName(name string) bool {
	return strings.HasPrefix(name, ".") && slices.ContainsFunc(e.places, func(p place) bool { return len(p.own) > 0 && p.own[0] == name })
}
