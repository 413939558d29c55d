package notify

import (
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/testkit"
)

func TestRetryAfter(t *testing.T) {
	at := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	for header, want := range map[string]time.Duration{
		"3600":                          time.Hour,
		"Tue, 01 Jan 2030 12:05:00 GMT": 5 * time.Minute,
		"Tue, 01 Jan 2030 11:00:00 GMT": 0,
		"99999999999999999999999":       24 * time.Hour,
		"-5":                            0,
		"soon":                          0,
		"":                              0,
	} {
		testkit.Same(t, "the pause of "+header, retryAfter(header, at), want)
	}
}

func TestServiceWords(t *testing.T) {
	secrets := urlSecrets(testkit.Must(url.Parse("https://hooks.test/v1/my%20topic?key=opensesame")))
	for body, want := range map[string]string{
		`{"reason":"BadJwtToken"}`: "BadJwtToken",
		`{"code":401,"errno":109,"error":"Unauthorized","message":"Invalid bearer token"}`: "Invalid bearer token",
		`{"error":{"why":"nested"}}`:     `{"error":{"why":"nested"}}`,
		"no /v1/my%20topic, or my topic": "no /v1/‹masked›, or ‹masked›",
		"opensesame is wrong":            "‹masked› is wrong",
		"two\r\nlines\x1b\u202e":         "two lines",
		strings.Repeat("a ", 1<<20):      strings.Repeat("a ", 99) + "a…",
	} {
		resp := &http.Response{Body: io.NopCloser(strings.NewReader(body))}
		testkit.Same(t, "the words", serviceWords(resp, secrets), want)
	}
}

func TestDescribe_AViewerGetsOnlyTheStatus(t *testing.T) {
	refused := target{last: store.Try{State: api.TargetFailing, Status: 403, Failure: "answered 403", Words: "private"}}
	testkit.Same(t, "a viewer's", refused.describe(api.RoleViewer).Reason, "answered 403")
	testkit.Same(t, "an operator's", refused.describe(api.RoleOperator).Reason, "answered 403: private")
}

func TestVAPID_ATokenIsReusedForSixHours(t *testing.T) {
	c, start := &vapidClient{tokens: map[string]vapidToken{}}, time.Now()
	testkit.Same(t, "the tokens", []string{
		c.reuse("apple", "first", start),
		c.reuse("google", "other", start),
		c.reuse("apple", "second", start.Add(5*time.Hour)),
		c.reuse("apple", "third", start.Add(6*time.Hour)),
		c.reuse("apple", "after the clock was put back", start),
	}, []string{"first", "other", "first", "third", "after the clock was put back"})
}
