// Package screen reads what Claude Code's and Codex's terminals show.
//
// It calls a screen answerable only if the whole dialog is there, at the foot
// of the screen, in the shape that the agent draws and that text from a model
// or a tool cannot take. Anything else that is not a composer has a
// [Reading.Manual] reason. It does no I/O.
package screen

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/lazy"
)

// The agents whose screens can be read.
const (
	Claude = "claude"
	Codex  = "codex"
)

// State says what the agent is doing.
type State string

// The states. The first two show a composer.
const (
	Idle       State = "idle"
	Working    State = "working"
	Permission State = "permission" // a plan too
	Question   State = "question"
	Startup    State = "startup_dialog"
	Overlay    State = "overlay" // a menu or a view over the composer
	Unknown    State = "unknown"
)

// Kinds of screen that callers tell apart. Claude's questions have the kinds of [api.QuestionKind].
const (
	KindBash          = "bash"
	KindEdit          = "edit"
	KindRead          = "read"
	KindTool          = "tool"
	KindPlan          = "plan"
	KindCommand       = "command"
	KindPatch         = "patch"
	KindMCP           = "mcp_tool"
	KindQuestionnaire = "questionnaire"
	KindAsync         = "async_question"
	KindAutoMode      = "auto_mode"  // the one dialog at the start that can be answered from afar
	KindShellMode     = "shell_mode" // of a composer: what is submitted runs as a command
)

// Reasons why only a person at the terminal can answer, as the interaction protocol names them.
const (
	UnsupportedVersion = "unsupported_version"
	ChangedShape       = "changed_shape"     // not a dialog that is known
	AmbiguousSurface   = "ambiguous_surface" // clipped, or it can be read in two ways
	SecretInput        = "secret_input"
	UnprovenTextEdit   = "unproven_custom_text_edit" // someone has begun to write an answer
)

// Unopened is the reason on the card for Codex's async questions, until someone opens them.
const Unopened = "unopened"

// Reading is what one screen says.
type Reading struct {
	Agent string
	State State
	Kind  string

	Draft   string // what the composer shows; wrapped rows are lines of their own
	Stashed bool   // Claude holds another draft aside
	Pending int    // Codex's async questions that are not opened

	Question string
	Header   string // a question's tab, or a permission's title
	Options  []api.Option
	Subject  string // the command, path or plan, or the answers under review, row by row
	Diff     string // of an edit, as drawn
	Note     string // what the dialog says besides
	Form     api.QuestionKind
	Step     int // from 1; 0 if the screen is no question
	Steps    int

	Focus   int   // the row's number, from 1, or [FocusSubmit]
	Checked []int // rows
	Other   int   // the row that takes text, if there is one
	Preview bool  // a digit only moves the focus
	Editing bool  // keys go into a text field
	Text    string

	Manual string // why nothing may be typed
	Screen string // without colours
	// Fingerprint names the dialog as a card shows it. The focus, ticks in boxes,
	// timers and the conversation above are no part of it.
	Fingerprint string
	// Behind names the conversation above a dialog, which is all that tells two equal dialogs apart. A resize changes it too.
	Behind string
	// Rows are those of the dialog, or of the composer, as drawn.
	Rows []string

	dialog string // the fingerprint, whatever has been typed into it
	exact  bool   // Subject is the agent's own text, with no doubt about wraps
}

// FocusSubmit is the focus on the unnumbered last row of a multi-select.
const FocusSubmit = -1

// Read reads a capture of a pane, with or without its colours. The title may be empty.
func Read(agent, capture, title string) Reading {
	p := parse(capture)
	var r Reading
	switch agent {
	case Claude:
		r = readClaude(p)
	case Codex:
		r = readCodex(p, title)
	default:
		r = Reading{State: Unknown, Manual: UnsupportedVersion}
	}
	r.Agent, r.Screen = agent, strings.Join(texts(p.rows), "\n")
	edge := last(p.rows, func(r row) bool { return outdented(r) && !numbered.MatchString(r.text) })
	if agent == Claude {
		edge = slices.IndexFunc(p.rows, matches(claudeRule))
	}
	r.Behind = digest(letters(lines(p.rows[:max(edge, 0)], 0)))
	if !r.Composer() {
		r.Rows = texts(p.rows[edge+1:])
	}
	for i := range r.Options {
		r.Options[i].ID = fmt.Sprint("o", i+1)
	}

	// A resize moves the wraps of prose. In a command, a space means something.
	parts := []string{agent, string(r.State), Squeeze(r.Question), r.Subject, Squeeze(r.Diff), Squeeze(r.Note)}
	switch r.State {
	case Idle, Working:
		parts = append(parts, fmt.Sprint(r.Pending))
	case Permission:
		parts = append(parts, r.Kind, r.Header)
		if r.Kind == KindPlan {
			parts[3] = Squeeze(r.Subject)
		}
	case Question:
		parts[3] = Squeeze(r.Subject)
		words := []string{r.Question, r.Subject}
		for _, o := range r.Choices() {
			parts = append(parts, Squeeze(o.Label+o.Description))
			words = append(words, o.Label, o.Description)
		}
		if agent == Codex { // which, unlike Claude, lets two steps ask the same
			parts = append(parts, r.Kind, fmt.Sprint(r.Step, r.Steps))
		}
		if Secret(strings.Join(words, "\n")) || r.Manual != "" && Secret(r.Screen) {
			r.Manual = SecretInput
		}
	default:
		if r.Manual == "" && !r.Asks() {
			r.Manual = ChangedShape
		}
		if Secret(r.Screen) {
			r.Manual = SecretInput
		}
	}
	r.dialog = digest(parts...)
	// An answer from afar would join or replace what the person has written.
	if r.Manual == "" && (r.Text != "" || r.Editing && r.State == Permission && r.Kind != KindPlan) {
		r.Manual = UnprovenTextEdit
	}
	if r.Manual == SecretInput {
		r.Screen, r.Subject, r.Text, r.Rows = "", "", "", nil
		if r.Agent == Codex && r.Other > 0 {
			r.Options = r.Choices() // what is typed replaces that row's label
		}
	}
	r.Fingerprint = digest(r.dialog, r.Manual)
	if r.Manual == ChangedShape || r.Manual == AmbiguousSurface {
		r.Fingerprint = digest(r.Fingerprint, letters(r.Screen))
	}
	return r
}

// Composer reports whether the screen shows the place for a prompt, and so no dialog.
func (r Reading) Composer() bool { return r.State == Idle || r.State == Working }

// Asks reports whether the screen is answered as a question is.
func (r Reading) Asks() bool { return r.State == Question || r.Kind == KindAutoMode }

// Same reports whether both show one dialog, whatever has been typed into it since.
func (r Reading) Same(other Reading) bool { return r.dialog == other.dialog }

// Choices returns the options without the row that stands for free text.
func (r Reading) Choices() []api.Option {
	if r.Other > 0 && r.Other <= len(r.Options) {
		return r.Options[:r.Other-1]
	}
	return r.Options
}

var secretWords = lazy.MustCompile(`(?i)` + strings.ReplaceAll(
	`password|passphrase|secret|credential|mnemonic|api key|access token|private key|one time|verification code|recovery code|`+
		`seed phrase|two factor|auth(entication)? code|\b(pin|otp|2fa|mfa)\b|密码|口令|密钥|令牌|验证码|助记词|恢复码`, " ", `[\s_-]*`))

// Secret reports whether a question with these words may want a secret for its answer.
func Secret(words string) bool { return secretWords.MatchString(words) }

// Squeeze drops white space and what takes no room, so that text compares the same however it is wrapped.
func Squeeze(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || Invisible(r) {
			return -1
		}
		return r
	}, s)
}

// Invisible reports whether a character has no shape of its own.
func Invisible(r rune) bool {
	return unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// letters leaves out what moves on a screen that stays: digits, spinners and the cursor.
func letters(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) {
			return r
		}
		return -1
	}, s)
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:16])
}
