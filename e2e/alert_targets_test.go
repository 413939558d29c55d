package e2e_test

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/rig"
)

// refuser is a service that takes no alert, and says why.
type refuser struct {
	url   string
	tries atomic.Int32
}

func newRefuser(t *testing.T, status int, retryAfter, body string) *refuser {
	r := &refuser{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		r.tries.Add(1)
		w.Header().Set("Retry-After", retryAfter)
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}))
	t.Cleanup(server.Close)
	r.url = server.URL
	return r
}

func webhookSetting(url string) string {
	return fmt.Sprintf("[[notify]]\nwebhook = '%s/hush-hush'\nsecret = 'whsec_%s'\n", url, base64.StdEncoding.EncodeToString(make([]byte, 32)))
}

func TestAlerts_TheDoctorGivesEachServicesReason(t *testing.T) {
	m := rig.WithStandIn(t)
	missing := newRefuser(t, http.StatusNotFound, "", "Cannot POST /hush-hush")
	limited := newRefuser(t, http.StatusTooManyRequests, "3600", `{"code":42908,"http":429,"error":"limit reached: daily message quota"}`)
	apple := newRefuser(t, http.StatusForbidden, "", `{"reason":"BadJwtToken"}`)
	m.WriteFile(".reins/config.toml", webhookSetting(missing.url)+fmt.Sprintf("[[notify]]\nntfy = '%s/hush-hush'\n", limited.url))
	m.Up()
	c := m.Client()
	subscription := subscribe(t, c, http.StatusCreated).subscription()
	subscription.Endpoint = apple.url + "/hush-hush"
	testkit.Must(c.SubscribePush(t.Context(), subscription))
	m.Wait(m.Run("one"), 0)

	detail := refusal(t, c.TestPush(t.Context()), api.CodePushFailed).Detail
	if !strings.Contains(detail, "BadJwtToken") || strings.Contains(detail, "network") {
		t.Errorf("the test says: %s", detail)
	}
	var said string
	testkit.Eventually(t, "three failing targets", func() bool {
		said = m.Reins("doctor").Stdout
		return strings.Count(said, "FAIL  alerts") == 3
	})
	rig.Contains(t, said, "404 Not Found: Cannot POST", "429 Too Many Requests: limit reached", "403 Forbidden: BadJwtToken")
	if strings.Contains(said+m.ReadFile("daemon.log"), "hush") {
		t.Errorf("a target's URL is given away:\n%s", said)
	}
}

func TestAlerts_RetryAfterAndGoneHoldThroughARestart(t *testing.T) {
	m := rig.WithStandIn(t)
	limited, gone := newRefuser(t, http.StatusTooManyRequests, "3600", ""), newRefuser(t, http.StatusGone, "", "")
	// The tries of one that is simply down are the clock by which the others would have been tried again.
	down := newReceiver(t, http.StatusServiceUnavailable)
	m.WriteFile(".reins/config.toml", webhookSetting(limited.url)+webhookSetting(gone.url)+webhookSetting(down.url))
	up := m.Up()
	m.Wait(m.Run("one"), 0)
	down.awaitRefused(3)
	up.Signal(syscall.SIGTERM)
	m.Up()
	m.Wait(m.Run("two"), 0)
	down.status.Store(http.StatusOK)
	down.next()
	down.next()
	testkit.Same(t, "tries of the limited and the gone", []int32{limited.tries.Load(), gone.tries.Load()}, []int32{1, 1})
}

func TestAlerts_PushesShareTheirVAPIDToken(t *testing.T) {
	m := rig.WithStandIn(t)
	m.Up()
	c := m.Client()
	token := func(service *pushService) string {
		testkit.Check(t, c.TestPush(t.Context()))
		header := service.next().header.Get("Authorization")
		service.checkVAPID(header)
		return header
	}
	one := subscribe(t, c, http.StatusCreated)
	testkit.Same(t, "the second token", token(one), token(one))
	token(subscribe(t, c, http.StatusCreated)) // another service gets one of its own
}
