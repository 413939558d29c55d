package notify

import (
	"context"
	"crypto/ecdh"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"time"

	webpush "github.com/SherClockHolmes/webpush-go"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
)

const (
	pushLife  = 24 * time.Hour // that a push service keeps a message for a device that is off
	authBytes = 16

	// contact is whom VAPID names as the sender. It must be a mailto or https URL, which a hub's own may not be.
	contact = "https://github.com/reins/reins"
)

// Subscribe makes a browser the target of a token's alerts.
func (n *Notifier) Subscribe(token string, req api.NewPushSubscription) (api.PushSubscription, error) {
	u, err := url.Parse(req.Endpoint)
	if err != nil || u.Hostname() == "" || u.User != nil || u.Scheme != "https" && (u.Scheme != "http" || !home.Loopback(u.Hostname())) {
		return api.PushSubscription{}, problem.New(api.CodeInvalid, "A push endpoint is an https URL, or an http one on loopback.")
	}
	if _, err := ecdh.P256().NewPublicKey(decodeKey(req.Keys.P256DH)); err != nil {
		return api.PushSubscription{}, problem.New(api.CodeInvalid, "keys.p256dh is not an uncompressed P-256 point in base64url.")
	}
	if len(decodeKey(req.Keys.Auth)) != authBytes {
		return api.PushSubscription{}, problem.New(api.CodeInvalid, "keys.auth is not %d bytes in base64url.", authBytes)
	}
	encode := base64.RawURLEncoding.EncodeToString
	s := store.Subscription{
		PushSubscription: api.PushSubscription{Endpoint: req.Endpoint, On: orAll(req.On), CreatedAt: now()},
		Target:           ids.From("push", req.Endpoint),
		Keys:             api.PushKeys{P256DH: encode(decodeKey(req.Keys.P256DH)), Auth: encode(decodeKey(req.Keys.Auth))},
	}
	return s.PushSubscription, n.store.Write(func(tx *store.Tx) error {
		if _, err := tx.Token(token); err != nil { // it may have been revoked this moment
			return err
		}
		last, err := tx.LastTry(s.Target)
		if last.State == api.TargetGone { // the browser knows better, so it starts afresh
			tx.RemoveTarget(s.Target)
		}
		tx.Subscribe(token, s)
		return err
	})
}

// decodeKey returns nil for what is no base64url.
func decodeKey(key string) []byte {
	raw, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(key, "="))
	if err != nil {
		return nil
	}
	return raw
}

// Subscription returns a token's, unless its service has said that it is gone.
func (n *Notifier) Subscription(token string) (*store.Subscription, error) {
	s, err := n.store.SubscriptionOf(token)
	if err != nil {
		return nil, err
	}
	last, err := n.store.LastTry(s.Target)
	if last.State == api.TargetGone {
		return nil, store.ErrNotFound
	}
	return s, err
}

func (n *Notifier) browser(s *store.Subscription) target {
	to := &webpush.Subscription{Endpoint: s.Endpoint, Keys: webpush.Keys{P256dh: s.Keys.P256DH, Auth: s.Keys.Auth}}
	return newTarget(s.Target, api.TargetPush, s.Endpoint, s.On, func(ctx context.Context, alert api.Alert) (*http.Response, error) {
		body, err := json.Marshal(alert)
		if err != nil {
			return nil, err
		}
		// With its id as the topic, a repeat replaces a copy that still waits. High urgency wakes a dozing phone.
		return webpush.SendNotificationWithContext(ctx, body, to, &webpush.Options{
			HTTPClient: &n.vapid, Subscriber: contact, VAPIDPublicKey: n.keys.Public, VAPIDPrivateKey: n.keys.Private,
			TTL: int(pushLife.Seconds()), Topic: alert.ID, Urgency: webpush.UrgencyHigh,
		})
	})
}
