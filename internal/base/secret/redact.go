package secret

import (
	"regexp"
	"strings"
	"sync"

	"github.com/reins/reins/internal/base/lazy"
)

const (
	// word is one word of a shell, with the quoted parts that it may have. A quote may be left open, as the text may have been cut.
	word = `((?:"(?:\\.|[^"\\])*"?|'[^']*'?|\\.|[^\s"';&|])+)`
	// label is a name that a secret goes by.
	label = `(?:[\w.-]*(?:secret|token|passw(?:or)?d|passphrase|credential|(?:api|access|private)[_-]?key)[\w.-]*|(?:[\w.-]*[_.-])?(?:key|pass|pwd|pat|auth|sig|signature))`
)

// shapes are the ways in which a secret is written. The first group of each is the secret.
var shapes = sync.OnceValue(func() (all []*regexp.Regexp) {
	for _, shape := range []string{
		`(?s)(-----BEGIN [A-Z ]*PRIVATE KEY.*?(?:-----END [A-Z ]*-----|$))`,
		`://[^\s/:@]*:([^\s/]+)@`,
		`(?i)\b(?:authorization|cookie)["']?\s*[:=]\s*["']?([^"'\n]+)`,
		`(?i)\bbearer\s+([\w.~+/=-]{8,})`,
		`(?i)\b` + label + `\\?["']?[ \t]*(?::=|=|:)[ \t]*` + word,
		`(?i)(?:^|\s)--?` + label + `[ \t]+` + word,
		`(?i)\b(?:password|passphrase|identified by)\s+(?:is\s+(\S+)|('[^']*'?|"[^"]*"?))`,
		`(?i)\b(?:config(?:ure)? set|setenv|set -\w+)\s+\S*` + label + `\s+` + word,
		`\b(?:mysql\w*|mariadb\S*)\s(?:[^\n;|&]*?\s)?-p` + word,
		`\b(?:sshpass|login|mongo\w*)\s(?:[^\n;|&]*?\s)??-p\s*` + word,
		`\bredis-cli\s(?:[^\n;|&]*?\s)?-a\s+` + word,
		`\bcurl\s(?:[^\n;|&]*?\s)?(?:-u\s*|--user[\s=]+)["']?[^\s:]*:([^\s"']+)`,
		`(?:hooks\.slack\.com/services|discord\.com/api/webhooks)/([\w/-]+)`,
		`\b((?:[sr]k[-_]|gh[oprsu]_|github_pat_|glpat-|xox[a-z]-|npm_|hf_|whsec_|tk_|AKIA|ASIA|AIza)[\w-]{16,}|reins_[a-z0-9]{20,}|eyJ[\w-]{8,}\.[\w.-]{8,})`,
	} {
		all = append(all, regexp.MustCompile(shape))
	}
	return all
})

var longWord = lazy.MustCompile(`[A-Za-z0-9+]{24,}=*`)

// Redact masks what looks like a secret. It errs toward masking, so it is for short texts that go to third parties.
func Redact(s string) string {
	// A NUL stands for each mark until the end, so that no shape takes half of one.
	s = namedMark().ReplaceAllString(strings.ReplaceAll(s, "\x00", ""), "\x00")
	for _, shape := range shapes() {
		var spans []span
		for _, at := range shape.FindAllStringSubmatchIndex(s, -1) {
			for group := 2; group < len(at); group += 2 {
				if at[group] >= 0 {
					spans = append(spans, span{from: at[group], to: at[group+1]})
				}
			}
		}
		s = replace(s, spans, func(span) string { return "\x00" })
	}
	s = longWord().ReplaceAllStringFunc(s, func(w string) string {
		if strings.ContainsAny(w, "0123456789") && w != strings.ToLower(w) && w != strings.ToUpper(w) {
			return "\x00"
		}
		return w
	})
	return strings.ReplaceAll(s, "\x00", Mark)
}

var namedMark = lazy.MustCompile(`‹masked( \w+)?›`)
