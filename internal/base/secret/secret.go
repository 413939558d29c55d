// Package secret keeps secrets out of what other people read.
//
// A [Set] masks values that are known, such as an agent's API key, and [Redact]
// what merely looks like a secret. Both are for accidents: a secret that a
// program encodes or splits on purpose gets through.
package secret

import (
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/reins/reins/internal/base/lazy"
	"github.com/reins/reins/internal/base/text"
)

// MinBytes is the length of the shortest value that is masked, and of the shortest piece of one.
// Pieces count because text is cut into previews, wrapped and numbered before it gets here.
const MinBytes = 16

// keyBytes is how much of a value the index is keyed by.
const keyBytes = 8

// Mark stands for a secret that has no name. It is shorter than any.
const Mark = "‹masked›"

var (
	secretName = lazy.MustCompile(`(?i)secret|token|passw(or)?d|passphrase|credential|webhook|(api|access|private)key|` +
		`(^|[^a-z])(keys?|pass|pwd|pat|auth|authorization|cookie|dsn|headers)([^a-z]|$)`)
	// These say where a secret is, or which one is meant.
	aboutSecret = lazy.MustCompile(`(?i)_(file|path|dir|sock|id|name|user|username|email|type|method|helper|store)$|public|^(old)?pwd$|^git_config_key_`)
)

// value is one secret.
type value struct {
	text, mark string
	whole      bool // only all of it counts: the pieces of a URL are ordinary text
}

// place is a position within a value.
type place struct {
	*value
	at int
}

// Set is the secrets of some environment. It does not change, and nil is the empty one.
type Set struct {
	values []*value
	index  map[string][]place // by every run of keyBytes in a value
}

// FromEnv returns the secrets among entries of the form NAME=VALUE, or nil if there is none.
func FromEnv(env []string) *Set {
	set := &Set{index: map[string][]place{}}
	for _, entry := range env {
		name, content, _ := strings.Cut(entry, "=")
		v := secretIn(name, strings.TrimSpace(content))
		if len(v.text) < MinBytes || slices.ContainsFunc(set.values, func(known *value) bool { return known.text == v.text }) {
			continue
		}
		v.mark = "‹masked " + text.Head(unsafeInName().ReplaceAllString(name, "_"), 40) + "›"
		set.values = append(set.values, &v)
		for at := range len(v.text) - keyBytes + 1 {
			key := v.text[at : at+keyBytes]
			set.index[key] = append(set.index[key], place{&v, at})
		}
	}
	if len(set.values) == 0 {
		return nil
	}
	return set
}

// Keep returns the entries that hold a secret, each once.
func Keep(env []string) (kept []string) {
	for _, entry := range env {
		name, content, _ := strings.Cut(entry, "=")
		if len(content) >= MinBytes && secretIn(name, strings.TrimSpace(content)).text != "" && !slices.Contains(kept, entry) {
			kept = append(kept, entry)
		}
	}
	return kept
}

var unsafeInName = lazy.MustCompile(`\W`)

// secretIn returns what is secret of a variable, which may be nothing.
func secretIn(name, content string) value {
	named := secretName().MatchString(name) && !aboutSecret().MatchString(name)
	if address, err := url.Parse(content); err == nil && address.Host != "" {
		password, _ := address.User.Password()
		if len(password) >= MinBytes && strings.Contains(content, password) {
			return value{text: password}
		}
		if named || password != "" {
			return value{text: content, whole: true}
		}
	}
	if !named || isPath(content) {
		return value{}
	}
	return value{text: content}
}

// isPath asks the disk, as a key in base64 may start with a slash too.
func isPath(content string) bool {
	if !filepath.IsAbs(content) {
		return strings.HasPrefix(content, "~/") || strings.HasPrefix(content, "./")
	}
	top, _, _ := strings.Cut(content[1:], "/")
	_, err := os.Lstat("/" + top)
	return top != "" && err == nil
}

// span is where a text holds a secret, or a piece of one.
type span struct {
	from, to int
	*value
}

// find returns the spans of at least so many bytes, in order and apart.
func (set *Set) find(s string, least int) (spans []span) {
	if set == nil {
		return nil
	}
	// Every span holds a whole key that starts at one of these steps.
	step, done := least-keyBytes+1, 0
	for at := 0; at+keyBytes <= len(s); at += step {
		var best span
		for _, p := range set.index[s[at:at+keyBytes]] {
			if found := p.match(s, at); found.to-found.from > best.to-best.from {
				best = found
			}
		}
		if best.to-best.from >= least && best.to > done {
			best.from = max(best.from, done)
			spans, done = append(spans, best), best.to
			at = max(at, done-keyBytes+1-step)
		}
	}
	return spans
}

// match returns all that s has in common with the value around a position, in whole characters.
func (p place) match(s string, at int) span {
	from, to, shift := at, at, p.at-at
	for from > 0 && from+shift > 0 && s[from-1] == p.text[from-1+shift] {
		from--
	}
	for to < len(s) && to+shift < len(p.text) && s[to] == p.text[to+shift] {
		to++
	}
	if p.whole && to-from < len(p.text) {
		return span{}
	}
	for from < to && !utf8.RuneStart(s[from]) {
		from++
	}
	for from < to && to < len(s) && !utf8.RuneStart(s[to]) && to+shift < len(p.text) {
		to--
	}
	return span{from, to, p.value}
}

func replace(s string, spans []span, with func(span) string) string {
	if len(spans) == 0 {
		return s
	}
	var out strings.Builder
	done := 0
	for _, sp := range spans {
		out.WriteString(s[done:sp.from])
		out.WriteString(with(sp))
		done = sp.to
	}
	out.WriteString(s[done:])
	return out.String()
}

func named(sp span) string { return sp.mark }

// Mask puts a mark with its variable's name in the place of each secret.
func (set *Set) Mask(s string) string { return replace(s, set.find(s, MinBytes), named) }

// Cover masks a row of a screen, and keeps its width. Shorter pieces count too, as a row may end anywhere in a secret.
func (set *Set) Cover(row string) string {
	return replace(row, set.find(row, keyBytes), func(sp span) string {
		return strings.Repeat("•", utf8.RuneCountInString(row[sp.from:sp.to]))
	})
}

// Settled returns how much of a text that will go on can be masked now. The rest may turn out to be part of a secret.
func (set *Set) Settled(s string) int {
	at := len(s)
	for set != nil && at > 0 && slices.ContainsFunc(set.values, func(v *value) bool { return strings.Contains(v.text, s[at-1:]) }) {
		at--
	}
	for 0 < at && at < len(s) && !utf8.RuneStart(s[at]) {
		at--
	}
	for _, sp := range set.find(s, MinBytes) {
		if sp.from < at && at < sp.to {
			return sp.from
		}
	}
	return at
}
