package api

import (
	"context"
	"net/http"
	"net/url"
	"time"
)

// TargetKind is the way by which a target gets its alerts.
type TargetKind string

// The kinds of target.
const (
	TargetPush    TargetKind = "push"
	TargetNtfy    TargetKind = "ntfy"
	TargetWebhook TargetKind = "webhook"
)

// TargetState is how the last try to reach a target went.
type TargetState string

// The states of a target.
const (
	TargetUntried TargetState = "untried"
	TargetOK      TargetState = "ok"
	TargetFailing TargetState = "failing"
	TargetWaiting TargetState = "waiting" // it has asked for a pause, with Retry-After
	TargetGone    TargetState = "gone"    // it has said that it is no more, so nothing is sent
)

// AlertTarget is a place that alerts go to. Its URL is a secret, and is never shown.
type AlertTarget struct {
	ID      string      `json:"id"`
	Kind    TargetKind  `json:"kind" doc:"push, ntfy or webhook."`
	Service string      `json:"service" doc:"The host in its URL."`
	User    string      `json:"user,omitempty" doc:"Of a push subscription."`
	Device  string      `json:"device,omitempty" doc:"The name of its token."`
	Token   string      `json:"token,omitempty" doc:"The id of its token."`
	On      []AlertKind `json:"on"`

	State   TargetState `json:"state" doc:"untried, ok, failing, waiting or gone."`
	Reason  string      `json:"reason,omitempty" doc:"Why the last try failed, with the service's own words."`
	Mend    string      `json:"mend,omitempty" doc:"What to do about that."`
	TriedAt *time.Time  `json:"tried_at,omitempty"`
	RetryAt *time.Time  `json:"retry_at,omitempty" doc:"While waiting: no alert is sent before this."`
}

// AlertTargets lists the push subscriptions of the token's user, or for an admin every target.
func (c *Client) AlertTargets(ctx context.Context) ([]AlertTarget, error) {
	return list[AlertTarget](ctx, c, "/alert-targets", params(), 0)
}

// TestAlertTarget returns once a target has taken a test alert, or fails with [CodePushFailed].
func (c *Client) TestAlertTarget(ctx context.Context, id string) error {
	_, err := c.do(ctx, request{method: http.MethodPost, path: "/alert-targets/" + url.PathEscape(id) + "/test"})
	return err
}
