package e2e_test

import (
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/rig"
)

// open makes a request as a script would. Headers come as name, value.
func open(m *rig.Machine, token, route, body string, headers ...string) *http.Response {
	m.T.Helper()
	method, path, _ := strings.Cut(route, " ")
	req, err := http.NewRequestWithContext(m.T.Context(), method, "http://"+m.Addr+path, strings.NewReader(body))
	testkit.Check(m.T, err)
	req.Header.Set("Content-Type", "application/json")
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	resp, err := http.DefaultClient.Do(req)
	testkit.Check(m.T, err)
	return resp
}

func fetch[T any](m *rig.Machine, token, route, body string, status int, headers ...string) (v T) {
	m.T.Helper()
	resp := open(m, token, route, body, headers...)
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	testkit.Check(m.T, err)
	if resp.StatusCode != status || status >= 400 && resp.Header.Get("Content-Type") != "application/problem+json" {
		m.T.Fatalf("%s gave %s (%s), want %d: %.500s", route, resp.Status, resp.Header.Get("Content-Type"), status, data)
	}
	testkit.Check(m.T, json.Unmarshal(data, &v))
	return v
}

func holding(m *rig.Machine, secret string) *api.Client {
	return testkit.Must(api.NewClient("http://"+m.Addr, secret))
}

// knock makes a request with a body that no route takes, and reads no more of a success than its status.
func knock(m *rig.Machine, token, route string) (int, api.Problem) {
	resp := open(m, token, route, "[")
	defer resp.Body.Close()
	var p api.Problem
	if resp.StatusCode >= 400 {
		_ = json.NewDecoder(resp.Body).Decode(&p) // a failed WebSocket handshake is plain text
	}
	return resp.StatusCode, p
}

func TestAPI_TheHostRefusesARelativeFolder(t *testing.T) {
	m := rig.WithStandIn(t)
	m.Up()
	p := fetch[api.Problem](m, m.Login().Token, "POST /api/v1/sessions", `{"cwd":"relative"}`, 422)
	testkit.Same(t, "the refusal", []any{p.Code, p.Status}, []any{api.CodeInvalid, 422})
	rig.Contains(t, p.Detail, "absolute")
}
