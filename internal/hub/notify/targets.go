package notify

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/hub/store"
)

const sendTime = 15 * time.Second

// client follows no redirect, which would hand an alert and its credentials to someone else.
var client = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

var kindNames = map[api.TargetKind]string{api.TargetPush: "the push service", api.TargetNtfy: "ntfy", api.TargetWebhook: "the webhook"}

type poster func(context.Context, api.Alert) (*http.Response, error)

type target struct {
	api.AlertTarget // without its state, which is made from last
	last            store.Try
	secrets         []string // what must not be repeated of its replies
	post            poster
}

func newTarget(id string, kind api.TargetKind, address string, on []api.AlertKind, post poster) target {
	t := target{AlertTarget: api.AlertTarget{ID: id, Kind: kind, On: on}, post: post}
	if u, err := url.Parse(address); err == nil { // else every try fails, and says so
		t.Service, t.secrets = u.Host, urlSecrets(u)
	}
	return t
}

// orAll is what a target is told of. A list that is there but empty means nothing.
func orAll(on []api.AlertKind) []api.AlertKind {
	if on == nil {
		return []api.AlertKind{api.AlertAsk, api.AlertFailed, api.AlertFinished}
	}
	return on
}

func configured(setting home.Notify) target {
	kind, address, post := api.TargetWebhook, setting.Webhook, webhook(setting)
	if setting.Ntfy != "" {
		kind, address, post = api.TargetNtfy, setting.Ntfy, ntfy(setting)
	}
	t := newTarget(ids.From("configured", address), kind, address, orAll(setting.On), post)
	t.secrets = append(t.secrets, setting.Token, setting.Secret)
	return t
}

// send makes one try, whose record holds no secret.
func (n *Notifier) send(ctx context.Context, t target, alert api.Alert) store.Try {
	ctx, cancel := context.WithTimeout(ctx, sendTime)
	defer cancel()
	who := kindNames[t.Kind] + " at " + t.Service
	alert.URL = n.hubURL + "/" + alert.Route
	resp, err := t.post(ctx, alert)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	if err != nil {
		return store.Try{State: api.TargetFailing, At: now(), Failure: fmt.Sprintf("cannot reach %s: %v", who, err)}
	}
	defer resp.Body.Close()
	code := resp.StatusCode
	if code/100 == 2 {
		return store.Try{State: api.TargetOK, At: now(), Status: code}
	}
	try := store.Try{
		State: api.TargetFailing, At: now(), Status: code,
		Failure: fmt.Sprintf("%s answered %d %s", who, code, http.StatusText(code)), Words: serviceWords(resp, t.secrets),
	}
	pause := retryAfter(resp.Header.Get("Retry-After"), try.At)
	switch {
	case code == http.StatusGone, code == http.StatusNotFound && t.Kind == api.TargetPush:
		try.State = api.TargetGone
	case worthRetrying(try) && pause > 0:
		try.State, try.RetryAt = api.TargetWaiting, try.At.Add(pause)
	}
	return try
}

// worthRetrying reports whether a failure may pass by itself.
func worthRetrying(try store.Try) bool {
	code := try.Status
	return code == 0 || code/100 == 5 || code == http.StatusRequestTimeout || code == http.StatusTooManyRequests
}

func post(ctx context.Context, address string, body []byte, header http.Header) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header = header
	header.Set("Content-Type", "application/json")
	header.Set("User-Agent", "reins")
	return client.Do(req)
}

// webhook signs as Standard Webhooks specifies.
func webhook(setting home.Notify) poster {
	return func(ctx context.Context, alert api.Alert) (*http.Response, error) {
		body, err := json.Marshal(alert)
		if err != nil {
			return nil, err
		}
		now := strconv.FormatInt(time.Now().Unix(), 10)
		mac := hmac.New(sha256.New, setting.SigningKey())
		mac.Write([]byte(alert.ID + "." + now + "."))
		mac.Write(body)
		return post(ctx, setting.Webhook, body, http.Header{
			"Webhook-Id":        {alert.ID},
			"Webhook-Timestamp": {now},
			"Webhook-Signature": {"v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))},
		})
	}
}

// ntfy publishes as JSON, to the server's root, so that no text of an agent's is in a header.
func ntfy(setting home.Notify) poster {
	return func(ctx context.Context, alert api.Alert) (*http.Response, error) {
		address := strings.TrimRight(setting.Ntfy, "/")
		slash := strings.LastIndexByte(address, '/') + 1
		priority := 4 // high
		if alert.Kind == api.AlertFinished {
			priority = 3
		}
		body, err := json.Marshal(map[string]any{
			"topic": address[slash:], "title": alert.Title, "message": alert.Body, "click": alert.URL, "priority": priority,
		})
		if err != nil {
			return nil, err
		}
		header := http.Header{}
		if setting.Token != "" {
			header.Set("Authorization", "Bearer "+setting.Token)
		}
		return post(ctx, address[:slash], body, header)
	}
}
