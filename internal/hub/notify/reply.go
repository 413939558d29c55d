package notify

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/reins/reins/internal/base/secret"
	"github.com/reins/reins/internal/base/text"
)

const (
	maxReplyBytes  = 8 << 10
	maxWordsLength = 200
	maxRetryAfter  = 24 * time.Hour // no alert is kept for longer
	minSecretBytes = 4              // a shorter part of a URL, such as v1, would be masked inside ordinary words
)

// serviceWords returns the reason that a service gives for a refusal, as one short line without the target's secrets.
func serviceWords(resp *http.Response, secrets []string) string {
	if strings.Contains(resp.Header.Get("Content-Type"), "html") {
		return ""
	}
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxReplyBytes)) // the status stands without it
	words := string(body)
	// Apple has a reason, Mozilla a message, and ntfy an error. A member of another type stays empty.
	var members struct{ Reason, Message, Error string }
	_ = json.Unmarshal(body, &members)
	words = cmp.Or(members.Reason, members.Message, members.Error, words)

	for _, s := range secrets {
		if len(s) >= minSecretBytes {
			words = strings.ReplaceAll(words, s, "‹masked›")
		}
	}
	words = strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return ' '
	}, words)
	return text.Line(secret.Redact(words), maxWordsLength)
}

// urlSecrets returns the parts of a URL but its host, as written and as meant. A service may repeat any of them.
func urlSecrets(u *url.URL) []string {
	parts := []string{u.RawQuery}
	parts = append(parts, strings.Split(u.EscapedPath(), "/")...)
	parts = append(parts, strings.Split(u.Path, "/")...)
	for _, values := range u.Query() {
		parts = append(parts, values...)
	}
	password, _ := u.User.Password()
	return append(parts, u.User.Username(), password)
}

// retryAfter returns the pause that a Retry-After header asks for, in seconds or as a date. It is 0 if there is none.
func retryAfter(header string, now time.Time) time.Duration {
	if date, err := http.ParseTime(header); err == nil {
		return min(max(date.Sub(now), 0), maxRetryAfter)
	}
	seconds, _ := strconv.ParseUint(header, 10, 32) // 0 if it is no number, and the greatest if it is too large
	return min(time.Duration(seconds)*time.Second, maxRetryAfter)
}
