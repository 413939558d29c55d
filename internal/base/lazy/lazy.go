// Package lazy compiles a regular expression when it is first used.
//
// Every keeper and every hook starts this binary, and would otherwise spend
// time and memory on the patterns of all other packages.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp is for a package's variable. Its methods are those of [regexp.Regexp].
type Regexp func() *regexp.Regexp

// MustCompile panics at the first use of a pattern that is wrong.
func MustCompile(pattern string) Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

func (r Regexp) MatchString(s string) bool              { return r().MatchString(s) }
func (r Regexp) FindString(s string) string             { return r().FindString(s) }
func (r Regexp) FindStringSubmatch(s string) []string   { return r().FindStringSubmatch(s) }
func (r Regexp) ReplaceAllString(s, with string) string { return r().ReplaceAllString(s, with) }
