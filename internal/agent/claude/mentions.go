package claude

import (
	"slices"
	"strings"
	"unicode"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/lazy"
	"github.com/reins/reins/internal/gate"
)

// maxOverlap bounds the bytes that mentions may share, as in one long word that is full of @.
const maxOverlap = 1 << 20

var notWordAtEnd = lazy.MustCompile(`\b\W+$`)

// Mentions returns every path that Claude could take from a prompt, or reports false if they are too many.
// It tries each @, even one inside another's path, as Claude has several rules for where one starts.
func Mentions(prompt string) (paths []string, all bool) {
	room := len(prompt) + maxOverlap
	for rest := prompt; ; {
		_, after, found := strings.Cut(rest, "@")
		if !found {
			return paths, true
		}
		rest = after
		path, quoted := strings.CutPrefix(rest, `"`)
		end := strings.IndexFunc(path, func(r rune) bool {
			return r == '#' || quoted && r == '"' || !quoted && isSpace(r)
		})
		if end >= 0 {
			path = path[:end]
		}
		room -= len(path)
		if room < 0 {
			return nil, false
		} else if path == "" {
			continue
		}
		// Claude ends a bare one at a word's end, and before a link of the form @[name](address).
		unlinked, _, _ := strings.Cut(path, "@[")
		readings := []string{path, notWordAtEnd.ReplaceAllString(path, ""), notWordAtEnd.ReplaceAllString(unlinked, "")}
		paths = append(paths, slices.Compact(readings)...)
	}
}

// isSpace is JavaScript's \s.
func isSpace(r rune) bool { return r == '\ufeff' || r != '\u0085' && unicode.IsSpace(r) }

// mentionsGuarded reports whether the prompt has an @path that the gate would
// not let a tool read. Claude reads those itself, with no callback.
func (g *gatekeeper) mentionsGuarded(prompt string, out *agent.Output) bool {
	plain := func(why string) bool {
		out.Notice(api.LevelWarning, "mention_not_read", "The prompt was sent as plain text, with no @file read in. "+why)
		return true
	}
	paths, all := Mentions(prompt)
	if !all {
		return plain("It has too many to check.")
	} else if len(paths) == 0 {
		return false
	}
	// After a cd, Claude may look in either folder.
	for _, cwd := range slices.Compact([]string{g.folders.Cwd, g.folders.shell()}) {
		call := gate.Call{Tool: "Read", Kind: string(api.ToolRead), Paths: paths, Cwd: cwd}
		if verdict := g.hooks.Judge(call); verdict.Holds() {
			out.Judged(call, verdict)
			return plain(verdict.Reason)
		}
	}
	return false
}
