package notify

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
)

// Targets describes those that a token may see: its user's subscriptions, or for an admin all.
func (n *Notifier) Targets(reader api.Token) ([]api.AlertTarget, error) {
	subscribed, err := n.store.SubscribedTargets()
	if err != nil {
		return nil, err
	}
	all := []api.AlertTarget{}
	for _, id := range slices.Concat(n.order, subscribed) {
		t, err := n.target(id)
		if errors.Is(err, store.ErrNotFound) { // its token has expired, or was revoked this moment
			continue
		} else if err != nil {
			return nil, err
		}
		if reader.Role.Can(api.RoleAdmin) || t.User == reader.User {
			all = append(all, t.describe(reader.Role))
		}
	}
	return all, nil
}

// Test sends an alert at once, with no second try, so that a person learns what is wrong.
// As they have asked for it, it also goes to a target that is waiting or gone, and may thus bring that back.
func (n *Notifier) Test(ctx context.Context, id string, reader api.Role) error {
	t, err := n.target(id)
	if errors.Is(err, store.ErrNotFound) {
		return problem.New(api.CodeNotFound, "There is no such target for alerts.")
	} else if err != nil {
		return err
	}
	t.last = n.send(ctx, t, api.Alert{
		ID: ids.New(), Kind: api.AlertTest, Title: "reins", Body: "Notifications reach this device.", Route: "#/", At: now(),
	})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err := n.record(t); err != nil || t.last.State == api.TargetOK {
		return err
	}
	shown := t.describe(reader)
	return problem.New(api.CodePushFailed, "The test was not delivered: %s. %s", shown.Reason, shown.Mend)
}

func now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }

func (n *Notifier) record(t target) error {
	return n.store.Write(func(tx *store.Tx) error {
		tx.SaveTry(t.ID, t.last)
		return nil
	})
}

// reason says why a try failed.
func reason(try store.Try) string {
	if try.Words == "" {
		return try.Failure
	}
	return try.Failure + ": " + try.Words
}

func (t target) describe(reader api.Role) api.AlertTarget {
	shown, try := t.AlertTarget, t.last
	// A viewer may subscribe any address, and must not thereby read what servers near the hub say.
	if !reader.Can(api.RoleOperator) {
		try.Words = ""
	}
	shown.State, shown.Reason, shown.Mend = cmp.Or(try.State, api.TargetUntried), reason(try), t.mend()
	if !try.At.IsZero() {
		shown.TriedAt = &try.At
	}
	if try.State == api.TargetWaiting {
		shown.RetryAt = &try.RetryAt
	}
	return shown
}

func (t target) mend() string {
	const again = "Turn notifications off and on again on that device."
	try, push := t.last, t.Kind == api.TargetPush
	switch {
	case try.State == "" || try.State == api.TargetOK:
		return ""
	case try.State == api.TargetWaiting:
		return "Alerts wait for as long as it has asked. If that recurs, raise its limit or send it fewer kinds."
	case try.State == api.TargetGone && push:
		return "The subscription has ended. Turn notifications on again on that device."
	case try.State == api.TargetGone:
		return "Nothing more is sent to it. Change or remove its URL in config.toml, or bring it back with a test from Settings."
	case try.Status == 0:
		return "Check that it runs, and the hub's network."
	case worthRetrying(try):
		return "The trouble is at the service. An alert is tried again until it is an hour old."
	case push && (try.Status == http.StatusUnauthorized || try.Status == http.StatusForbidden):
		return "It does not accept the hub's signature. Check the hub's clock. " + again
	case push:
		return again
	}
	return "Check its URL and its token or secret in config.toml, restart the hub, and send a test from Settings."
}
