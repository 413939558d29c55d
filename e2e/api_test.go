package e2e_test

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strconv"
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

func TestAPI_RefusesBadRequests(t *testing.T) {
	m := rig.WithStandIn(t)
	m.Up()
	id, token := m.Run("hello"), m.Login().Token
	prompts := "POST /api/v1/sessions/" + id + "/prompts"
	text := func(n int) string { return `{"text":"` + strings.Repeat("x", n) + `"}` }
	for _, c := range []struct {
		route, body string
		status      int
		code, says  string
	}{
		{prompts, `{"text":`, 400, api.CodeInvalid, "not valid"},
		{prompts, `{"txet":"hi"}`, 422, api.CodeInvalid, "txet"},
		{prompts, `{"text":"hi","delivery":"now"}`, 422, api.CodeInvalid, "delivery"},
		{prompts, `{"text":" "}`, 422, api.CodeInvalid, "empty"},
		{prompts, `{"attachments":[{"name":"a","blob":"nope"}]}`, 422, api.CodeInvalid, "not uploaded"},
		{prompts, text(api.MaxPromptBytes + 1), 413, api.CodeTooLarge, "limit"},
		{prompts, text(api.MaxRequestBytes), 413, api.CodeTooLarge, "8 MiB"},
		{"POST /api/v1/sessions", `{"cwd":"relative"}`, 422, api.CodeInvalid, "absolute"},
		{"POST /api/v1/sessions", `{"model":"a\u0000b"}`, 422, api.CodeInvalid, "one word"},
		{"GET /api/v1/sessions?limit=5000", "", 422, api.CodeInvalid, "limit"},
		{"GET /api/v1/sessions/'%20OR%201=1", "", 404, api.CodeNotFound, "No session"},
		{"GET /api/v1/nothing", "", 404, api.CodeNotFound, "no route"},
	} {
		p := fetch[api.Problem](m, token, c.route, c.body, c.status)
		testkit.Same(t, c.route, []any{p.Code, p.Status}, []any{c.code, c.status})
		rig.Contains(t, p.Detail, c.says)
	}
	m.Wait(id, 0)
	testkit.Same(t, "prompts", m.Texts(id, api.EventPrompt), []string{"hello"})
}

func TestAPI_PagesAndStreams(t *testing.T) {
	m := rig.WithStandIn(t)
	m.Up()
	token := m.Must("token", "create", "script")
	ids := []string{m.Run("go 30 0 0"), m.Run("two"), m.Run("three")}
	m.Wait(ids[0], 0)

	first := fetch[api.Page[api.Session]](m, token, "GET /api/v1/sessions?limit=2", "", 200)
	second := fetch[api.Page[api.Session]](m, token, "GET /api/v1/sessions?limit=2&after="+first.Next, "", 200)
	testkit.Same(t, "the pages", []string{first.Items[0].ID, first.Items[1].ID, second.Items[0].ID, second.Next}, []string{ids[2], ids[1], ids[0], ""})

	events := "GET /api/v1/sessions/" + ids[0] + "/events"
	last := fetch[api.Page[api.Event]](m, token, events+"?last=2&before=20&native=true", "", 200).Items
	testkit.Same(t, "the two before 20", []int64{last[0].Seq, last[1].Seq}, []int64{18, 19})
	rig.Contains(t, last[0].Native, `"assistant"`, last[0].Text)
	testkit.Same(t, "the native line, unasked", fetch[api.Page[api.Event]](m, token, events+"?after=17&limit=1", "", 200).Items[0].Native, "")

	resp := open(m, token, events, "", "Accept", "text/event-stream", "Last-Event-ID", ids[0]+"/25")
	defer resp.Body.Close()
	lines, next := bufio.NewScanner(resp.Body), 26
	for lines.Scan() && lines.Text() != "event: session" {
		if id, ok := strings.CutPrefix(lines.Text(), "id: "); ok {
			testkit.Same(t, "the next id", id, ids[0]+"/"+strconv.Itoa(next))
			next++
		}
	}
	if next < 35 {
		t.Errorf("the stream stopped before event %d", next)
	}

	// A cursor of another database is of no use, and says so.
	for change, err := range m.Client().Watch(t.Context(), api.WatchOptions{After: "other/1"}) {
		testkit.Check(t, err)
		testkit.Same(t, "the first change", change.Kind, api.ChangeReset)
		break
	}

	tokens := rig.JSON[[]api.Token](m, "token", "ls")
	m.Must("token", "revoke", tokens[len(tokens)-1].ID)
	for lines.Scan() { // returns only if revoking ends the stream
	}
	fetch[api.Problem](m, token, "GET /api/v1/sessions", "", 401)
}
