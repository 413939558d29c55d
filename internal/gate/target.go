package gate

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/reins/reins/internal/base/lazy"
)

// target is an access with every spelling that it may have, each split into
// steps. They are folded; real is not.
type target struct {
	access
	real    string     // past symlinks
	spelled string     // the literals, joined: to rule out a pattern quickly
	literal [][]string // as written, and past symlinks
	globs   [][]string // what the shell would match against file names
	guesses [][]string // with a wildcard for each unknown part
	tail    []string   // what follows an unknown start; the rest are then empty
}

// rooted reports whether the path's start is known.
func (t *target) rooted() bool { return t.literal != nil }

func (t *target) certain() bool { return t.rooted() && t.globs == nil && t.guesses == nil }

func (g Gate) locate(a access) target {
	t := target{access: a}
	if !path.IsAbs(a.path) {
		_, rest, _ := strings.Cut(a.path, "/")
		t.tail = foldedSteps(rest)
		return t
	}
	// The kernel takes "link/.." to the parent of the link's target, but many
	// tools clean a path before they open it.
	for _, p := range slices.Compact([]string{path.Clean(a.path), strings.TrimSuffix(a.path, "/.")}) {
		t.real = g.resolve(p)
		for _, spelling := range slices.Compact([]string{p, t.real}) {
			t.literal = append(t.literal, foldedSteps(spelling))
			t.spelled += fold(spelling) + "\n"
		}
		if a.glob {
			t.globs = append(t.globs, g.globSteps(p)...)
		}
		if strings.Contains(p, unknown) {
			t.guesses = append(t.guesses, g.globSteps(strings.ReplaceAll(p, unknown, "*"))...)
		}
		if folder, ok := strings.CutSuffix(p, "/"+unknown); ok && a.file { // which may be several steps
			t.guesses = append(t.guesses, g.globSteps(strings.ReplaceAll(folder, unknown, "*")+"/**/*")...)
		}
	}
	t.real = path.Clean(t.real)
	return t
}

// namedClass matches the likes of [[:alpha:]], which path.Match would misread.
var namedClass = lazy.MustCompile(`\[[^/]*\[:[^/]*\]`)

// globSteps returns a pattern as written, and with the links before its first wildcard followed.
func (g Gate) globSteps(pattern string) [][]string {
	pattern = strings.ReplaceAll(namedClass.ReplaceAllString(pattern, "?*"), "[!", "[^")
	if !isWild(pattern) {
		return nil
	}
	once := func(p string) []string {
		return slices.CompactFunc(foldedSteps(p), func(a, b string) bool { return a == "**" && b == "**" })
	}
	return [][]string{once(pattern), once(g.resolveStart(pattern))}
}

func (g Gate) resolveStart(pattern string) string {
	wild := strings.IndexAny(pattern, wildcards)
	if wild < 0 {
		return g.resolve(pattern)
	}
	fixed := strings.LastIndexByte(pattern[:wild], '/') + 1
	return g.resolve(pattern[:fixed]) + "/" + pattern[fixed:]
}

func (g Gate) resolve(p string) string {
	if len(p) > maxPathBytes {
		return p
	}
	return g.Resolve(p)
}

const wildcards = "*?["

func isWild(s string) bool { return strings.ContainsAny(s, wildcards) }

// steps splits a path, once it is cleaned.
func steps(p string) []string {
	return strings.FieldsFunc(path.Clean("/"+p), func(r rune) bool { return r == '/' })
}

// under reports whether p is root or lies below it. Both are clean.
func under(root, p string) bool {
	return root != "" && (p == root || strings.HasPrefix(p, strings.TrimSuffix(root, "/")+"/"))
}

// fits reports whether the shell would match name with one step of a pattern.
func fits(step, name string, hidden bool) bool {
	ok, _ := path.Match(step, name) // a bad pattern is literal
	return step == name || ok && (hidden || !strings.HasPrefix(name, ".") || strings.HasPrefix(step, "."))
}

// shown makes an agent's text fit to appear in a reason.
func shown(text string) string {
	return fmt.Sprintf("%.200q", strings.ReplaceAll(text, unknown, "…"))
}
