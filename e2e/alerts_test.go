package e2e_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

// A target gets its alerts in order. So to see that one was not sent, or not twice, these tests look at the next.

func TestAlerts_OnePushForEachOccasionWhoeverWatches(t *testing.T) {
	m, ctx := rig.New(t), t.Context()
	m.Up("--public-url", "https://hub.test/reins")
	phone := browser(t, "http://"+m.Addr)
	key := signIn(m, phone).PageKey
	push := subscribe(t, phone, http.StatusCreated)
	testkit.Check(t, phone.TestPush(ctx))
	testkit.Same(t, "the test", push.alert().Kind, api.AlertTest)

	id := testkit.Must(phone.CreateSession(ctx, api.NewSession{Title: "Tidy <b>up</b>\u202e", Cwd: m.Work})).ID
	following(t, phone.HTTP, m, "", key)
	script := open(m, m.Login().Token, "GET /api/v1/sessions/"+id+"/events", "", "Accept", "text/event-stream")
	defer script.Body.Close()
	m.Wait(id, 0)
	m.Must("send", id, m.Model.Script(shellStep("touch made # "+strings.Repeat("<", 5000)), model.Reply(model.Text("All tidy."))))
	ask, alert := m.AwaitAsk(id), push.alert()
	testkit.Same(t, "the ask's alert", []any{alert.Kind, alert.Title, alert.Session, alert.Ask, alert.Route, alert.URL},
		[]any{api.AlertAsk, "Tidy <b>up</b>", id, ask.ID, "#/ask/" + ask.ID, "https://hub.test/reins/#/ask/" + ask.ID})
	rig.Contains(t, alert.Body, "Bash", "touch made")
	m.Must("approve", ask.ID)
	alert = push.alert()
	testkit.Same(t, "the next", []any{alert.Kind, alert.Body, alert.Route, m.Session(id).Unread}, []any{api.AlertFinished, "Finished: All tidy.", "#/s/" + id, true})

	// What a person does to a session is no news to them.
	for _, verb := range []string{"cancel", "stop"} {
		reached := make(chan struct{}, 10)
		m.Must("send", id, m.Model.Script(model.Reply(model.Call(func() { reached <- struct{}{} }), model.Hold(make(chan struct{})))))
		testkit.Eventually(t, "the turn", func() bool { return len(reached) > 0 })
		m.Must(verb, id)
		m.AwaitStatus(id, map[string]api.Status{"cancel": api.StatusDone, "stop": api.StatusStopped}[verb])
		testkit.Same(t, "unread after "+verb, m.Session(id).Unread, false)
	}
	m.Must("cancel", id) // else the resume would carry the turn on
	m.Must("resume", id)
	testkit.Same(t, "unread after resume", m.AwaitStatus(id, api.StatusDone).Unread, false)

	m.Must("send", id, m.Model.Script(model.Reply(model.Status(http.StatusBadRequest))))
	alert = push.alert()
	testkit.Same(t, "the failure", []any{alert.Kind, m.AwaitStatus(id, api.StatusFailed).Unread}, []any{api.AlertFailed, true})
	rig.Contains(t, alert.Body, "scripted failure")
	m.Must("send", id, m.Model.Script(model.Reply(model.Text("Better."))))
	testkit.Same(t, "the one after", push.alert().Kind, api.AlertFinished)
}

func TestAlerts_SurviveAnOutageAndAKill(t *testing.T) {
	m := rig.New(t)
	up := m.Up()
	push := subscribe(t, m.Client(), http.StatusServiceUnavailable)
	id := m.Run(m.Model.Script(shellStep("touch one"), shellStep("touch two")))
	settled := m.AwaitAsk(id)
	push.awaitRefused(2)
	m.Must("approve", settled.ID)
	waiting := m.AwaitAsk(id)
	push.status.Store(mute)
	unanswered := push.alert()
	testkit.Same(t, "the ask that is announced", unanswered.Ask, waiting.ID)

	up.Kill()
	push.status.Store(http.StatusCreated)
	up = m.Up()
	testkit.Same(t, "the repeat", push.alert(), unanswered)
	up.Signal(syscall.SIGTERM)
	m.Up()
	m.Must("approve", waiting.ID)
	testkit.Same(t, "the next alert", push.alert().Kind, api.AlertFinished)
}

func TestAlerts_Subscriptions(t *testing.T) {
	m, ctx := rig.WithStandIn(t), t.Context()
	m.Up()
	c := m.Client()
	dead := subscribe(t, c, http.StatusForbidden)
	rig.Contains(t, refusal(t, c.TestPush(ctx), api.CodePushFailed).Detail, "403")
	for says, spoil := range map[string]func(*api.NewPushSubscription){
		"https": func(s *api.NewPushSubscription) { s.Endpoint = "ftp://127.0.0.1/x" },
		"p256dh": func(s *api.NewPushSubscription) {
			s.Keys.P256DH = base64URL.EncodeToString(append([]byte{4}, make([]byte, 64)...))
		},
		"auth": func(s *api.NewPushSubscription) { s.Keys.Auth += "AAAA" },
		"on":   func(s *api.NewPushSubscription) { s.On = []api.AlertKind{"always"} },
	} {
		s := dead.subscription()
		spoil(&s)
		_, err := c.SubscribePush(ctx, s)
		rig.Contains(t, refusal(t, err, api.CodeInvalid).Detail, says)
	}
	dead.status.Store(http.StatusGone)
	m.Wait(m.Run("one"), 0)
	testkit.Eventually(t, "the dead subscription to go", func() bool {
		_, err := c.PushSubscription(ctx)
		return err != nil && refusal(t, err, api.CodeNotFound) != nil
	})

	// A token has one subscription, and an endpoint one token.
	phone := browser(t, c.URL())
	signIn(m, phone)
	replaced, push := subscribe(t, phone, http.StatusCreated), subscribe(t, c, http.StatusCreated, api.AlertAsk)
	testkit.Must(phone.SubscribePush(ctx, push.subscription(api.AlertAsk)))
	testkit.Must(phone.SubscribePush(ctx, push.subscription(api.AlertFinished)))
	testkit.Same(t, "what it is told of", testkit.Must(phone.PushSubscription(ctx)).On, []api.AlertKind{api.AlertFinished})
	_ = refusal(t, c.TestPush(ctx), api.CodeNotFound)
	id := m.Run("two")
	testkit.Same(t, "the alert's session", push.alert().Session, id)

	testkit.Check(t, phone.SignOut(ctx))
	witness := subscribe(t, c, http.StatusCreated)
	m.Run("three")
	witness.alert()
	testkit.Same(t, "alerts to those who left", len(replaced.taken)+len(push.taken), 0)
	testkit.Check(t, c.UnsubscribePush(ctx))
	_ = refusal(t, c.TestPush(ctx), api.CodeNotFound)
}

func TestAlerts_NtfyAndWebhooks(t *testing.T) {
	m := rig.New(t)
	stuck, moved := newReceiver(t, mute), newReceiver(t, http.StatusTemporaryRedirect)
	ntfy, hook := newReceiver(t, http.StatusOK), newReceiver(t, http.StatusInternalServerError)
	key := []byte("thirty-two bytes of signing key.")
	secret := "whsec_" + base64.StdEncoding.EncodeToString(key)
	var config strings.Builder
	fmt.Fprintf(&config, "[[notify]]\nntfy = '%s/sub/hush'\ntoken = 'tk_hush'\non = ['finished']\n", ntfy.url)
	for _, address := range []string{stuck.url, moved.url, hook.url, "http://" + rig.FreeAddr(t)} {
		fmt.Fprintf(&config, "[[notify]]\nwebhook = '%s/hush'\nsecret = '%s'\n", address, secret)
	}
	m.WriteFile(".reins/config.toml", config.String())
	m.Up()
	id := m.Run("--title", "naïve 日本", m.Model.Script(shellStep("touch made"), model.Reply(model.Text("Done.\r\nClick: elsewhere"))))
	hook.awaitRefused(1)
	hook.status.Store(http.StatusNoContent)

	var alert api.Alert
	call := hook.next()
	testkit.Check(t, json.Unmarshal(call.body, &alert))
	stamp := call.header.Get("Webhook-Timestamp")
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(call.header.Get("Webhook-Id") + "." + stamp + "." + string(call.body)))
	testkit.Same(t, "the webhook",
		[]any{call.header.Get("Webhook-Signature"), call.header.Get("Webhook-Id"), time.Since(time.Unix(testkit.Must(strconv.ParseInt(stamp, 10, 64)), 0)).Abs() < 5*time.Minute, alert.Ask},
		[]any{"v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil)), alert.ID, true, m.AwaitAsk(id).ID})
	moved.awaitRefused(1)
	stuck.next()
	m.Must("approve", alert.Ask)

	var published map[string]any
	call = ntfy.next()
	testkit.Check(t, json.Unmarshal(call.body, &published))
	testkit.Same(t, "ntfy's request", []string{call.path, call.header.Get("Authorization")}, []string{"/sub/", "Bearer tk_hush"})
	testkit.Same(t, "ntfy's message", published, map[string]any{
		"topic": "hush", "title": "naïve 日本", "message": "Finished: Done. Click: elsewhere", "click": "http://" + m.Addr + "/#/s/" + id, "priority": 3.0,
	})
	testkit.Eventually(t, "the failures to be logged", func() bool {
		return strings.Count(m.ReadFile("daemon.log"), "answered 307") == 2 && strings.Contains(m.ReadFile("daemon.log"), "connection refused")
	})
	testkit.Same(t, "requests to the one that redirects", moved.refused.Load(), 2)
	if log := m.ReadFile("daemon.log"); strings.Contains(log, "hush") || strings.Contains(log, secret[6:]) {
		t.Error("the log holds a secret")
	}
}
