package hub

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/cookiejar"
	"slices"
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
)

// open makes a request as a script would. Headers come as name, value.
func open(s *stage, token, route, body string, headers ...string) *http.Response {
	s.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	req, err := http.NewRequestWithContext(s.ctx, method, s.URL+path, strings.NewReader(body))
	testkit.Check(s.t, err)
	req.Header.Set("Content-Type", "application/json")
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	resp, err := http.DefaultClient.Do(req)
	testkit.Check(s.t, err)
	return resp
}

func fetch[T any](s *stage, token, route, body string, status int, headers ...string) (v T) {
	s.t.Helper()
	resp := open(s, token, route, body, headers...)
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	testkit.Check(s.t, err)
	if resp.StatusCode != status || status >= 400 && resp.Header.Get("Content-Type") != "application/problem+json" {
		s.t.Fatalf("%s gave %s (%s), want %d: %.500s", route, resp.Status, resp.Header.Get("Content-Type"), status, data)
	}
	testkit.Check(s.t, json.Unmarshal(data, &v))
	return v
}

// knock makes a request with a body that no route takes, and reads no more of a success than its status.
func knock(s *stage, token, route string) (int, api.Problem) {
	resp := open(s, token, route, "[")
	defer resp.Body.Close()
	var p api.Problem
	if resp.StatusCode >= 400 {
		_ = json.NewDecoder(resp.Body).Decode(&p) // a failed WebSocket handshake is plain text
	}
	return resp.StatusCode, p
}

// person invites a user, and returns a client and the token of a new login of theirs.
func person(s *stage, name string, role api.Role) (*api.Client, api.Token) {
	s.t.Helper()
	invite, err := s.client.CreateInvite(s.ctx, api.NewInvite{User: name, Role: role})
	testkit.Check(s.t, err)
	token, err := holding(s, "").LogIn(s.ctx, api.SignIn{Code: invite.Code, Name: "laptop"})
	testkit.Check(s.t, err)
	return holding(s, token.Secret), token
}

func holding(s *stage, secret string) *api.Client {
	return testkit.Must(api.NewClient(s.URL, secret))
}

// following opens the stream of all changes, and returns a channel that closes when the hub ends it.
func following(t *testing.T, c *http.Client, s *stage, token string, pageKey ...string) <-chan struct{} {
	t.Helper()
	req := testkit.Must(http.NewRequestWithContext(t.Context(), http.MethodGet, s.URL+"/api/v1/events", nil))
	req.Header.Set("Authorization", "Bearer "+token)
	req.Header[api.HeaderPageKey] = pageKey
	resp, err := c.Do(req) //nolint:bodyclose // the goroutine does
	testkit.Check(t, err)
	testkit.Same(t, "the stream's start", []any{resp.StatusCode, bufio.NewScanner(resp.Body).Scan()}, []any{200, true})
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		defer resp.Body.Close()
		_, _ = io.Copy(io.Discard, resp.Body)
	}()
	return ended
}

func refusedWith[T any](t *testing.T, code string) func(T, error) string {
	return func(_ T, err error) string {
		t.Helper()
		return problemOf(t, err, code).Detail
	}
}

// browser is a client with cookies and no token.
func browser(t *testing.T, hubURL string) *api.Client {
	t.Helper()
	c, err := api.NewClient(hubURL, "")
	testkit.Check(t, err)
	c.HTTP.Jar, err = cookiejar.New(nil)
	testkit.Check(t, err)
	return c
}

func signIn(s *stage, c *api.Client) api.Token {
	s.t.Helper()
	token, err := c.SignIn(s.ctx, api.SignIn{Code: s.invite(), Name: "phone"})
	testkit.Check(s.t, err)
	return token
}

type page struct {
	*http.Response
	Text string
}

// visit makes a request and reads all of the reply. Headers come as name, value.
func visit(t *testing.T, c *http.Client, route, body string, headers ...string) page {
	t.Helper()
	method, address, _ := strings.Cut(route, " ")
	req, err := http.NewRequestWithContext(t.Context(), method, address, strings.NewReader(body))
	testkit.Check(t, err)
	req.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	req.Host = req.Header.Get("Host")
	resp, err := c.Do(req)
	testkit.Check(t, err)
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	testkit.Check(t, err)
	return page{resp, string(data)}
}

func problemOf(t *testing.T, err error, code string) *api.Problem {
	t.Helper()
	p, ok := errors.AsType[*api.Problem](err)
	if !ok || p.Code != code {
		t.Fatalf("got %#v, want the problem %s", err, code)
	}
	return p
}

func (s *stage) invite() string {
	return testkit.Must(s.client.CreateInvite(s.ctx, api.NewInvite{})).Code
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%.2000s", part, text)
		}
	}
}
