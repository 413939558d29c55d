package typist

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/reins/reins/internal/base/lazy"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/terminal/screen"
)

// clean leaves text that cannot act as keys.
func clean(s string) string {
	s = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.ToValidUTF8(s, "\uFFFD"))
	s = strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && unicode.IsControl(r) {
			return -1
		}
		return r
	}, s)
	// Claude drops what is invisible, which would bring a slash behind it to the front.
	return strings.TrimSpace(strings.TrimLeftFunc(s, func(r rune) bool { return unicode.IsSpace(r) || screen.Invisible(r) }))
}

// command matches what an agent would not send to its model. Claude quits on the bare words.
var command = lazy.MustCompile(`(?i)^[\pM\x{2800}]*([!/]|(exit|quit|:w?q!?)$)`)

// Typed returns a prompt as it is typed: with no control characters, and behind a backslash if it would be a command.
func Typed(agent, prompt string) string {
	prompt = clean(prompt)
	if agent == screen.Claude {
		prompt = strings.ReplaceAll(prompt, "\t", "    ") // as it would
	}
	if command.MatchString(screen.Squeeze(prompt)) {
		return `\` + prompt
	}
	return prompt
}

// mention is wider than Claude's own rule, which takes an @ after any white space and after some
// punctuation of Chinese. It also covers the characters that are dropped on the way.
var mention = lazy.MustCompile(`(^|[^!-~])@`)

// NoMentions keeps Claude from reading in the file of an @path, which it would do past the gate.
func NoMentions(agent, prompt string) string {
	if agent != screen.Claude {
		return prompt
	}
	return mention.ReplaceAllString(prompt, `$1\@`)
}

// AsSent returns the text that an agent in a terminal gets for a prompt. Applying it again changes nothing.
func AsSent(agent, prompt string) string { return Typed(agent, NoMentions(agent, prompt)) }

var pasteTags = lazy.MustCompile(`</?pasted_content[^>]*>`)

// Matches reports whether an agent's receipt is that of a prompt. Agents change white space, and Claude wraps a long paste in tags.
func Matches(agent, prompt, receipt string) bool {
	bare := func(s string) string { return screen.Squeeze(pasteTags.ReplaceAllString(s, "")) }
	return bare(Typed(agent, prompt)) == bare(receipt)
}

const (
	pieceBytes = 700 // Claude folds a paste of over 800 characters or 3 lines, and tells its model that the user did not write it
	maxPieces  = 60  // each takes a look
)

var imageSuffix = lazy.MustCompile(`(?i)\.(png|jpe?g|gif|webp|bmp)\b`)

// pieces cuts text into pastes that stay text: short ones, and none that is the path of an image, which would be attached.
func pieces(s string) []string {
	var out []string
	for rest := s; rest != ""; {
		piece := text.Head(rest, pieceBytes)
		if i := strings.IndexByte(piece[1:], '\n'); i >= 0 {
			piece = piece[:i+1]
		}
		if at := imageSuffix().FindStringIndex(piece); at != nil {
			piece = piece[:at[0]+1]
		}
		if out, rest = append(out, piece), rest[len(piece):]; len(out) > maxPieces {
			return []string{s}
		}
	}
	return out
}

// codexFold is the length from which Codex shows a paste as one short row. Its model gets it whole and trimmed.
const codexFold = 1001

// pastes returns a prompt's. The space after it closes a menu of completions, and keeps a backslash from making Enter a newline.
func pastes(agent, typed string) []string {
	if agent == screen.Codex && (len(typed) > 150 || strings.Count(typed, "\n") > 1) { // a tall draft hides what proves it a draft
		return []string{typed + strings.Repeat(" ", max(1, codexFold-utf8.RuneCountInString(typed)))}
	}
	return pieces(typed + " ")
}

var folded = lazy.MustCompile(`^\[Pasted(text#\d+(\+\d+lines)?|Content\d+chars)\]$`)

// holds reports whether a field shows this text and no other. Of a tall one it shows the end.
func holds(shown, typed string) bool {
	s, t := screen.Squeeze(shown), screen.Squeeze(typed)
	long := len(typed) > pieceBytes || strings.Count(typed, "\n") > 1
	return s == t || long && folded.MatchString(s) || s != "" && strings.Count(shown, "\n") >= 2 && strings.HasSuffix(t, s)
}
