package gate

import (
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// fold gives one spelling to the names that macOS takes for the same: those
// that differ in case, or in whether an accent is a character of its own.
func fold(name string) string {
	if strings.ContainsFunc(name, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return norm.NFC.String(strings.ToLower(strings.ToUpper(name)))
	}
	return strings.ToLower(name)
}

// otherRoots are the folders through which macOS shows the whole disk again. None of them is a symlink.
var otherRoots = [][]string{{"system", "volumes", "data"}, {".nofollow"}, {".resolve", ""}}

// foldedSteps splits a path as asking and denying compare it.
func foldedSteps(p string) []string {
	all := steps(fold(p))
	for again := strings.HasPrefix(p, "/"); again; {
		again = false
		for _, root := range otherRoots {
			if len(all) >= len(root) && slices.EqualFunc(all[:len(root)], root, namesRoot) {
				all, again = all[len(root):], true
			}
		}
	}
	return all
}

// namesRoot leaves a bare wildcard as it is, since that also matches the ordinary folders.
func namesRoot(step, name string) bool {
	return name == "" || step == name || len(step) > 2 && step[0] == name[0] && fits(step, name, false)
}
