package hub

import (
	"bufio"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
)

func TestAPI_RefusesBadRequests(t *testing.T) {
	t.Parallel()
	s := newStage(t, api.Terminal{})
	id, token := s.session, s.token
	testkit.Must(s.client.Send(s.ctx, id, api.NewPrompt{Text: "hello"}))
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
		{"POST /api/v1/sessions", `{"model":"a\u0000b"}`, 422, api.CodeInvalid, "one word"},
		{"GET /api/v1/sessions?limit=5000", "", 422, api.CodeInvalid, "limit"},
		{"GET /api/v1/sessions/'%20OR%201=1", "", 404, api.CodeNotFound, "No session"},
		{"GET /api/v1/nothing", "", 404, api.CodeNotFound, "no route"},
	} {
		p := fetch[api.Problem](s, token, c.route, c.body, c.status)
		testkit.Same(t, c.route, []any{p.Code, p.Status}, []any{c.code, c.status})
		contains(t, p.Detail, c.says)
	}
	var texts []string
	for _, ev := range fetch[api.Page[api.Event]](s, token, "GET /api/v1/sessions/"+id+"/events", "", 200).Items {
		if ev.Kind == api.EventPrompt {
			texts = append(texts, ev.Text)
		}
	}
	testkit.Same(t, "prompts", texts, []string{"hello"})
}

func TestAPI_PagesAndStreams(t *testing.T) {
	t.Parallel()
	s := newStage(t, api.Terminal{})
	script := testkit.Must(s.client.CreateToken(s.ctx, api.NewToken{Name: "script"}))
	token, ids := script.Secret, []string{s.session, s.addSession(), s.addSession()}
	for i := range 35 {
		message := said(fmt.Sprint("message ", i))
		message.Event.Native = `{"type":"assistant","text":"` + message.Event.Text + `"}`
		s.report(message)
	}

	first := fetch[api.Page[api.Session]](s, token, "GET /api/v1/sessions?limit=2", "", 200)
	second := fetch[api.Page[api.Session]](s, token, "GET /api/v1/sessions?limit=2&after="+first.Next, "", 200)
	testkit.Same(t, "the pages", []string{first.Items[0].ID, first.Items[1].ID, second.Items[0].ID, second.Next}, []string{ids[2], ids[1], ids[0], ""})

	events := "GET /api/v1/sessions/" + ids[0] + "/events"
	last := fetch[api.Page[api.Event]](s, token, events+"?last=2&before=20&native=true", "", 200).Items
	testkit.Same(t, "the two before 20", []int64{last[0].Seq, last[1].Seq}, []int64{18, 19})
	contains(t, last[0].Native, `"assistant"`, last[0].Text)
	testkit.Same(t, "the native line, unasked", fetch[api.Page[api.Event]](s, token, events+"?after=17&limit=1", "", 200).Items[0].Native, "")

	resp := open(s, token, events, "", "Accept", "text/event-stream", "Last-Event-ID", ids[0]+"/25")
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
	for change, err := range s.client.Watch(t.Context(), api.WatchOptions{After: "other/1"}) {
		testkit.Check(t, err)
		testkit.Same(t, "the first change", change.Kind, api.ChangeReset)
		break
	}

	testkit.Check(t, s.client.RevokeToken(s.ctx, script.ID))
	for lines.Scan() { // returns only if revoking ends the stream
	}
	fetch[api.Problem](s, token, "GET /api/v1/sessions", "", 401)
}
