package search

import (
	"slices"
	"strings"
	"unicode"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/hub/store"
)

// A snippet's extent in bytes, on either side of the start of the first match.
const (
	snippetBefore = 50
	snippetAfter  = 200
)

type extent struct{ start, end int }

// matches returns where the phrases are in body, in order and without overlap, up to the end of the snippet.
func matches(body string, phrases []store.Phrase) (found []extent) {
	var seen []word
	for w := range words(body) {
		if len(found) > 0 && w.end > found[0].start+snippetAfter {
			break
		}
		seen = append(seen, w)
		for _, p := range phrases {
			if !endsWith(seen, p) {
				continue
			}
			m := extent{seen[len(seen)-len(p.Words)].start, w.end}
			for len(found) > 0 && found[len(found)-1].end >= m.start {
				m.start, found = min(m.start, found[len(found)-1].start), found[:len(found)-1]
			}
			found = append(found, m)
		}
	}
	return found
}

func endsWith(seen []word, p store.Phrase) bool {
	n := len(p.Words)
	if len(seen) < n {
		return false
	}
	last := seen[len(seen)-1].folded
	return (last == p.Words[n-1] || p.Prefix && strings.HasPrefix(last, p.Words[n-1])) &&
		slices.EqualFunc(seen[len(seen)-n:len(seen)-1], p.Words[:n-1], func(w word, s string) bool { return w.folded == s })
}

func snippet(body string, phrases []store.Phrase) []api.Span {
	found, first := matches(body, phrases), 0
	if len(found) > 0 {
		first = found[0].start
	}
	at, end := first-len(text.Tail(body[:first], snippetBefore)), first+len(text.Head(body[first:], snippetAfter))
	spans := []api.Span{}
	add := func(s string, match bool) {
		if s != "" {
			spans = append(spans, api.Span{Text: oneLine(s), Match: match})
		}
	}
	lead := ""
	if at > 0 {
		lead = "…"
		if space := strings.IndexFunc(body[at:first], unicode.IsSpace); space >= 0 {
			at += space
		}
	}
	for _, m := range found {
		m.end = min(m.end, end)
		add(lead+body[at:m.start], false)
		add(body[m.start:m.end], true)
		at, lead = m.end, ""
	}
	if end < len(body) {
		add(body[at:end]+"…", false)
	} else {
		add(body[at:end], false)
	}
	return spans
}

// oneLine makes one space of every run of white space and control characters.
func oneLine(s string) string {
	gap := false
	return strings.Map(func(r rune) rune {
		was := gap
		gap = unicode.IsSpace(r) || unicode.IsControl(r)
		if !gap {
			return r
		} else if was {
			return -1
		}
		return ' '
	}, s)
}
