package search

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/reins/reins/internal/hub/store"
)

// maxWordBytes is as much of a word as counts, so that encoded data does not swell the index.
const maxWordBytes = 100

// word is a run of letters and digits, or one character of a script that is written without spaces.
// How words are made is part of the index's format: a change needs a migration that empties it.
type word struct {
	folded     string // without case and accents
	start, end int    // in the text
	alone      bool
}

// unaccented spells the letters whose accent Unicode does not take apart.
var unaccented = map[rune]string{'ß': "ss", 'æ': "ae", 'œ': "oe", 'ø': "o", 'ł': "l", 'đ': "d", 'ħ': "h"}

func unspaced(r rune) bool {
	return r >= 0xe00 && (r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai))
}

// accent leaves out the voicing marks of kana, which make another syllable.
func accent(r rune) bool { return unicode.Is(unicode.Inherited, r) && r != 0x3099 && r != 0x309a }

func words(text string) iter.Seq[word] {
	return func(yield func(word) bool) {
		var (
			w      word
			folded []byte
			parts  []byte
			size   int
		)
		flush := func() bool {
			w.folded, folded = string(folded), folded[:0]
			return w.folded == "" || yield(w)
		}
		for at := 0; at < len(text); at += size {
			size = 1
			if text[at] < utf8.RuneSelf {
				parts = append(parts[:0], text[at])
			} else {
				_, size = utf8.DecodeRuneInString(text[at:])
				parts = norm.NFKD.AppendString(parts[:0], text[at:at+size])
			}
			for _, r := range string(parts) {
				letter := unicode.IsLetter(r) || unicode.IsNumber(r)
				mark := !letter && r >= utf8.RuneSelf && unicode.IsMark(r)
				if !mark && (!letter || w.alone || unspaced(r)) && !flush() {
					return
				}
				if !letter && (!mark || len(folded) == 0) {
					continue
				}
				if len(folded) == 0 {
					w = word{start: at, alone: unspaced(r)}
				}
				w.end = at + size
				if len(folded) < maxWordBytes && (!mark || !accent(r)) {
					folded = fold(folded, r)
				}
			}
		}
		flush()
	}
}

func fold(to []byte, r rune) []byte {
	r = unicode.ToLower(unicode.ToUpper(r)) // by way of the capital, for letters with two small forms
	if r >= utf8.RuneSelf && unaccented[r] != "" {
		return append(to, unaccented[r]...)
	}
	return utf8.AppendRune(to, r)
}

func foldAll(text string) string {
	var all strings.Builder
	for w := range words(text) {
		all.WriteString(w.folded)
		all.WriteByte(' ')
	}
	return all.String()
}

// quotes are those that a phone's keyboard makes of a straight one.
var quotes = strings.NewReplacer("“", `"`, "”", `"`, "„", `"`)

// parse reads a query. What is typed as one word, such as main.go or 日本語, is a phrase too.
func parse(query string) (phrases []store.Phrase) {
	add := func(text string, prefix bool) {
		var p store.Phrase
		for w := range words(text) {
			p.Words, p.Prefix = append(p.Words, w.folded), prefix && !w.alone
		}
		if len(p.Words) > 0 {
			phrases = append(phrases, p)
		}
	}
	parts := strings.Split(quotes.Replace(query), `"`)
	for i, part := range parts {
		if quoted := i%2 == 1 && i < len(parts)-1; quoted {
			add(part, false)
			continue
		}
		for field := range strings.FieldsSeq(part) {
			add(field, true)
		}
	}
	return phrases
}
