package hub

import (
	"bufio"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
)

func TestSignIn_RevokingEndsADevice(t *testing.T) {
	t.Parallel()
	s := newHub(t, "")
	phone := browser(t, s.URL)
	token := signIn(s, phone)
	spare, err := phone.CreateInvite(t.Context(), api.NewInvite{})
	testkit.Check(t, err)

	req := testkit.Must(http.NewRequestWithContext(t.Context(), http.MethodGet, phone.URL()+"/api/v1/events", nil))
	req.Header.Set(api.HeaderPageKey, token.PageKey)
	stream, err := phone.HTTP.Do(req)
	testkit.Check(t, err)
	defer stream.Body.Close()
	lines := bufio.NewScanner(stream.Body)
	testkit.Same(t, "the stream's start", []any{stream.StatusCode, lines.Scan()}, []any{200, true})
	testkit.Check(t, s.client.RevokeToken(s.ctx, token.ID))
	for lines.Scan() { // returns only if revoking ends the stream
	}
	_, err = phone.Info(t.Context())
	_ = problemOf(t, err, api.CodeUnauthorized)
	_, err = phone.SignIn(t.Context(), api.SignIn{Code: spare.Code, Name: "back again"})
	_ = problemOf(t, err, api.CodeUnauthorized)
}

func TestSignIn_OtherSitesAreRefused(t *testing.T) {
	t.Parallel()
	s := newHub(t, "https://Hub.test:443")
	hub := s.URL
	phone := browser(t, hub)
	key := signIn(s, phone).PageKey
	write, read := "POST "+hub+"/api/v1/invites", "GET "+hub+"/api/v1/info"
	for _, c := range []struct {
		route, header, value string
		status               int
		says                 string
	}{
		{write, "Sec-Fetch-Site", "same-origin", 201, ""},
		{write, "Sec-Fetch-Site", "same-site", 403, "another origin"}, // another port, to which the cookie does go
		{write, "Origin", "https://other.test", 403, "another origin"},
		{write, "Origin", "https://hub.test", 201, ""},
		{"POST " + hub + "/api/v1/signin", "Sec-Fetch-Site", "cross-site", 403, "another origin"},
		{read, "Host", "other.test", 403, "--public-url"},
		{read, "Host", "localhost.other.test:80", 403, "--public-url"},
		{"GET " + hub + "/", "Host", "other.test", 403, "--public-url"},
		{"GET " + hub + "/healthz", "Host", "other.test", 200, ""},
		{"GET " + hub + "/", "Host", "hub.test", 200, ""},
		{"GET " + hub + "/", "Host", "localhost:1", 200, ""},
		{"GET " + hub + "/", "Host", "[::1]:1", 200, ""},
	} {
		reply := visit(t, phone.HTTP, c.route, "", c.header, c.value, api.HeaderPageKey, key)
		testkit.Same(t, c.route+" with "+c.value, reply.StatusCode, c.status)
		contains(t, reply.Text, c.says)
	}
	proxied := visit(t, http.DefaultClient, "POST "+hub+"/api/v1/signin", `{"code":"`+s.invite()+`","name":"x"}`, "Host", "hub.test")
	testkit.Same(t, "Secure behind an HTTPS proxy", proxied.Cookies()[0].Secure, true)
}

func TestSignIn_UnderABasePath(t *testing.T) {
	t.Parallel()
	s := newHub(t, "https://hub.test/reins")
	link := testkit.Must(s.client.CreateInvite(s.ctx, api.NewInvite{})).URL
	testkit.Same(t, "the link", strings.Split(link, "#")[0], "https://hub.test/reins/")
	forward := httputil.NewSingleHostReverseProxy(testkit.Must(url.Parse(s.URL)))
	for name, proxy := range map[string]http.Handler{"keeps the base": forward, "strips it": http.StripPrefix("/reins", forward)} {
		server := httptest.NewServer(proxy)
		t.Cleanup(server.Close)
		phone := browser(t, server.URL+"/reins")
		signIn(s, phone)
		_, err := phone.Info(t.Context())
		testkit.Check(t, err)
		app := visit(t, phone.HTTP, "GET "+phone.URL()+"/", "")
		contains(t, app.Header.Get("Content-Security-Policy"), "default-src 'none'", "script-src 'self';")
		testkit.Same(t, "a proxy that "+name,
			[]any{app.Header.Get("Content-Type"), app.Header.Get("X-Content-Type-Options"), app.Header.Get("Referrer-Policy"), len(app.Request.Cookies())},
			[]any{"text/html; charset=utf-8", "nosniff", "no-referrer", 0})
	}
	testkit.Same(t, "where the base leads", visit(t, http.DefaultClient, "GET "+s.URL+"/reins", "").Request.URL.Path, "/reins/")
}
