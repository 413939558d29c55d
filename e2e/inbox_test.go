package e2e_test

import (
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

func TestInbox_UnreadAndArchived(t *testing.T) {
	m, ctx := rig.New(t), t.Context()
	m.Up()
	c := m.Client()
	done, busy := m.Run("hello"), m.Run(m.Model.Script(shellStep("touch made")))
	views := func(what string, want ...string) {
		t.Helper()
		var got []string
		for _, view := range []api.View{"", api.ViewInbox, api.ViewArchived, api.ViewAll} {
			var names strings.Builder
			for _, s := range testkit.Must(c.Sessions(ctx, api.SessionQuery{View: view})) {
				names.WriteString(map[string]string{done: "d", busy: "b"}[s.ID])
			}
			got = append(got, names.String())
		}
		testkit.Same(t, "current, inbox, archived and all "+what, got, want)
	}
	m.AwaitAsk(busy)
	finished := m.AwaitStatus(done, api.StatusDone)
	views("at first", "bd", "bd", "", "bd")

	read := testkit.Must(c.UpdateSession(ctx, done, api.SessionUpdate{Unread: new(false), Title: "renamed"}))
	testkit.Same(t, "once read", []any{read.Unread, read.UpdatedAt}, []any{false, finished.UpdatedAt})
	views("once read", "bd", "b", "", "bd")
	testkit.Must(c.UpdateSession(ctx, done, api.SessionUpdate{Unread: new(true)}))

	_, err := c.UpdateSession(ctx, busy, api.SessionUpdate{Archived: new(true)})
	_ = refusal(t, err, api.CodeSessionBusy)
	m.Must("set", done, "--archived")
	m.AwaitStatus(done, api.StatusStopped)
	views("once archived", "b", "b", "d", "bd")
	testkit.Same(t, "ls --archived", rig.JSON[[]api.Session](m, "ls", "--archived", "--status", "stopped")[0].ID, done)

	for _, back := range [][]string{{"set", done, "--archived=false"}, {"resume", done}, {"send", done, "more"}} {
		m.Must(back...)
		testkit.Same(t, "archived after "+back[0], m.Session(done).Archived, false)
		m.Wait(done, 0)
		m.Must("set", done, "--archived=true")
		m.AwaitStatus(done, api.StatusStopped)
	}
}

func TestPolling_EndsWithItsNews(t *testing.T) {
	m := rig.New(t)
	m.Up()
	id, token := m.Run("hello"), m.Login().Token
	last := strconv.FormatInt(m.AwaitStatus(id, api.StatusDone).LastSeq, 10)
	// during runs once the poll has caught up. The time to wait is far beyond what it takes.
	poll := func(path string, during func()) string {
		t.Helper()
		resp := open(m, token, "GET /api/v1"+path, "", "Accept", "text/event-stream")
		defer resp.Body.Close()
		testkit.Same(t, path, resp.StatusCode, http.StatusOK)
		during()
		return string(testkit.Must(io.ReadAll(resp.Body)))
	}
	rename := func(title string) func() { return func() { m.Must("set", id, "--title", title) } }
	idle, events := func() {}, "/sessions/"+id+"/events"

	rig.Contains(t, poll(events+"?wait=25", idle), "id: "+id+"/"+last+"\n", "event: session")
	for _, wait := range []string{"0", "1"} {
		testkit.Same(t, "messages with no news", strings.Count(poll(events+"?after="+last+"&wait="+wait, idle), "data: "), 1)
	}
	got := poll(events+"?wait=25&after="+last, rename("first"))
	testkit.Same(t, "a change of the session", []any{strings.Count(got, "data: "), strings.Contains(got, `"first"`)}, []any{2, true})

	cursor := regexp.MustCompile(`id: (.*)`).FindStringSubmatch(poll("/events?wait=0", idle))[1]
	got = poll("/events?wait=25&after="+cursor, rename("second"))
	testkit.Same(t, "a change in the feed", []any{strings.Count(got, "data: "), strings.Contains(got, `"second"`)}, []any{2, true})
	rig.Contains(t, poll("/events?wait=25&after="+cursor, idle), `"second"`, `"ready"`)

	// Once the turn's own changes are over, the model speaks and never finishes.
	speak := make(chan struct{})
	m.Must("send", id, m.Model.Script(model.Reply(model.Text("begun"), model.Hold(speak), model.Text("a piece"), model.Hold(make(chan struct{})))))
	testkit.Eventually(t, "the turn", func() bool { return m.Session(id).LastMessage == "begun" })
	rig.Contains(t, poll(events+"?wait=25&after="+strconv.FormatInt(m.Session(id).LastSeq, 10), func() { close(speak) }), "a piece")

	for _, path := range []string{events + "?wait=26", "/events?wait=-1", "/events?wait=soon"} {
		rig.Contains(t, fetch[api.Problem](m, token, "GET /api/v1"+path, "", 422, "Accept", "text/event-stream").Detail, "0 to 25")
	}
}
