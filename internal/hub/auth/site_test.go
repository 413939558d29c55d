package auth

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/testkit"
)

func TestSite_AnswersOnlyToItsOwnNames(t *testing.T) {
	site := NewSite(&url.URL{Scheme: "https", Host: "Hub.test"}, func(name string) bool { return name == "certified.test" })
	for name, want := range map[string]bool{
		"hub.test": true, "HUB.test.:8443": true, "certified.test": true, "localhost:1": true, "192.0.2.1": true, "[::1]:1": true,
		"other.test": false, "hub.test.other.test": false, "localhost.other.test": false, "": false,
	} {
		testkit.Same(t, name, site.CheckName(&http.Request{Host: name}) == nil, want)
	}
}

func TestCookies_ASecretTakesBothHalves(t *testing.T) {
	site := NewSite(&url.URL{Scheme: "http", Host: "localhost"}, nil)
	ours, others := NewCookies(site, "one hub"), NewCookies(site, "another")
	secret, w, r := ledger.DeviceSecret("cookie", "key"), httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil)
	ours.Set(w, r, secret)
	r.AddCookie(testkit.Must(http.ParseSetCookie(w.Header().Get("Set-Cookie"))))
	testkit.Same(t, "with the cookie alone", ours.Secret(r), "")
	r.Header.Set(api.HeaderPageKey, "key")
	testkit.Same(t, "with both, here and at another hub", []string{ours.Secret(r), others.Secret(r)}, []string{secret, ""})
}
