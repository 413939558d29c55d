package api

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func sse(messages ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, strings.Join(messages, ""))
		_ = http.NewResponseController(w).Flush()
	}
}

func event(seq int) string {
	return fmt.Sprintf("id: whole/%d\ndata: {\"session\":\"whole\",\"seq\":%[1]d}\n\n", seq)
}

func session(lastSeq int) string {
	return fmt.Sprintf("event: session\r\ndata: {\"id\":\"whole\",\r\ndata: \"last_seq\":%d}\r\n\r\n", lastSeq)
}

const removed = "event: removed\n\n"

// follow returns what a caller sees, in a few words each.
func follow(t *testing.T, c *scripted, wait bool) (story string, err error) {
	var seen []string
	reconnect := Reconnect{
		Wait:     wait,
		Lost:     func(error) { seen = append(seen, "lost") },
		Regained: func() { seen = append(seen, "regained") },
	}
	for u, end := range c.Follow(t.Context(), "wh", FollowOptions{Reconnect: reconnect}) {
		switch err = end; {
		case u.Event != nil:
			seen = append(seen, fmt.Sprint(u.Event.Seq))
		case u.Delta != nil:
			seen = append(seen, fmt.Sprintf("delta(%d)", len(u.Delta.Text)))
		case u.Session != nil:
			seen = append(seen, "session")
		}
	}
	return strings.Join(seen, " "), err
}

func TestFollow_OutlivesAnOutage(t *testing.T) {
	c := script(t,
		sse(event(1), ": comment\n\nevent: ping\n\nevent: new\ndata: 1\n\n", event(2), session(2), `data: {"seq":3}`+"\n"),
		hangUp, reply(503, `{"code":"unavailable"}`), reply(502, ""),
		sse(event(2), event(3), "event: delta\ndata: {\"text\":\""+strings.Repeat("x", 5<<20)+"\"}\n\n", removed))
	story, err := follow(t, c, false)
	if want := "1 2 session lost regained 3 delta(5242880)"; story != want || !errors.Is(err, ErrRemoved) {
		t.Errorf("got %q, %v; want %q", story, err, want)
	}
	const again = "GET /sessions/whole/events?after=2"
	c.want(t, "GET /sessions/wh/events?after=0", again, again, again, again)
}

func TestFollow_NoticesSilence(t *testing.T) {
	c := script(t, func(w http.ResponseWriter, r *http.Request) {
		sse()(w, r)
		<-r.Context().Done()
	}, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, sse(event(1), removed))
	c.silence = 100 * time.Millisecond
	if story, err := follow(t, c, true); !strings.Contains(story, "lost regained 1") || !errors.Is(err, ErrRemoved) {
		t.Errorf("got %q, %v", story, err)
	}
}

func TestFollow_Ends(t *testing.T) {
	for name, tc := range map[string]struct {
		replies    []http.HandlerFunc
		story, err string
	}{
		"no hub at the start": {[]http.HandlerFunc{hangUp}, "", "cannot reach the hub"},
		"unknown session":     {[]http.HandlerFunc{reply(404, `{"code":"not_found","detail":"no such"}`)}, "", "no such"},
		"not a stream":        {[]http.HandlerFunc{reply(200, "{}")}, "", "no event stream"},
		"hole":                {[]http.HandlerFunc{sse(event(1), event(3))}, "1", "event 3 after 1"},
		"token revoked":       {[]http.HandlerFunc{sse(event(1)), reply(401, `{"code":"unauthorized"}`)}, "1 lost", "unauthorized"},
		"removed meanwhile":   {[]http.HandlerFunc{sse(event(1)), reply(404, `{"code":"not_found"}`)}, "1 lost", "was removed"},
		"log went back":       {[]http.HandlerFunc{sse(event(1), event(2)), sse(session(1))}, "1 2 lost regained", "went back"},
	} {
		story, err := follow(t, script(t, tc.replies...), false)
		if story != tc.story || err == nil || !strings.Contains(err.Error(), tc.err) {
			t.Errorf("%s: got %q, %v; want %q, %s", name, story, err, tc.story, tc.err)
		}
	}
}

func TestWatch_ResumesFromItsCursor(t *testing.T) {
	c := script(t, sse(`data: {"cursor":"g.1","kind":"ready"}`, "\n\nevent: ping\ndata: {}\n\n"), sse(`data: {"cursor":"g.2","kind":"ask"}`, "\n\n"))
	var kinds []string
	for change, err := range c.Watch(t.Context(), WatchOptions{}) {
		if err != nil {
			t.Fatal(err)
		}
		if kinds = append(kinds, change.Kind); len(kinds) == 2 {
			break
		}
	}
	if !cmp.Equal(kinds, []string{ChangeReady, ChangeAsk}) {
		t.Errorf("got %v", kinds)
	}
	c.want(t, "GET /events", "GET /events?after=g.1")
}
