package cli

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/clitest"
	"github.com/reins/reins/internal/cli/cmdutil"
)

func invoke(t *testing.T, stdin io.Reader, args ...string) (code cmdutil.ExitCode, stdout, stderr string) {
	var out, errOut strings.Builder
	stdio := &cmdutil.IO{In: stdin, Out: &out, Err: &errOut}
	code = cmdutil.Execute(t.Context(), stdio, rootCommand(stdio), args)
	return code, out.String(), errOut.String()
}

func TestClientCommands(t *testing.T) {
	type routes = map[string]string
	session := func(status, more string) string {
		return `{"id":"s","host_name":"box","host_online":true,"status":"` + status + `"` + more + `}`
	}
	becomes := func(status, more string) string { return "event: session\ndata: " + session(status, more) + "\n\n" }
	event := func(members string) string { return `data: {"session":"s","seq":1,` + members + "}\n\n" }
	const (
		get, stream = "GET /sessions/s", "STREAM /sessions/s/events"
		asks        = `{"items":[{"id":"a","session":"s","kind":"permission","tool":{"name":"Bash","command":"make"}}]}`
		answered    = `{"id":"a","session":"s","state":"answered"}`
	)
	working := session("working", "")
	answering := func(then string) routes {
		return routes{"POST /asks/a/answer": answered, "GET /asks/a": answered, get: working, stream: then}
	}
	for _, tc := range []struct {
		line           string
		hub            routes
		code           cmdutil.ExitCode
		stdout, stderr string // parts of them
	}{
		{"wait s", routes{get: working, stream: becomes("working", "") + becomes("done", "")}, 0, "done\n", ""},
		{"wait s", routes{get: session("stopped", `,"failure":{"code":"c","message":"died"}`)}, 11, "stopped\n", "died (c)"},
		{"wait s", routes{get: session("needs_you", ""), "GET /asks": asks}, 10, "| make\n  reins approve a\n", "needs you"},
		{"wait s", routes{get: session("needs_you", `,"ask_timeout_ms":0`), stream: becomes("done", "")}, 0, "done\n", ""},
		{"wait s --timeout 10ms --json", routes{get: working, stream: ""}, 12, `"status": "working"`, "timed out"},
		{"wait s", routes{get: working, stream: "event: removed\n\n"}, 1, "", "removed"},
		{"run hi", routes{"POST /sessions": working, stream: event(`"kind":"message","text":"hello"`) + becomes("needs_you", ""), "GET /asks": asks}, 10, "hello\n? Permission", ""},
		{"run hi --detach", routes{"POST /sessions": working}, 0, "s\n", ""},
		{"approve a", answering(event(`"ask":{"id":"a","state":"delivered"}`)), 0, "The agent got it", ""},
		{"approve a", answering(event(`"ask":{"id":"a","state":"withdrawn"}`)), 1, "", "was withdrawn"},
		{"deny a", answering(becomes("working", `,"host_online":false`)), 0, "box is offline", ""},
		{"set s --model x", routes{get: working, "PATCH /sessions/s": working, stream: event(`"text":"no x","notice":{"code":"settings_refused"}`)}, 1, "", "no x"},
		{"logs s", routes{get: working, get + "/events": `{"items":[{"kind":"message","text":"who","blob":{"id":"b"}}]}`, "GET /blobs/b": "whole"}, 0, "whole\n", ""},
		{"inbox", routes{get: working, "GET /asks": asks, "GET /sessions": `{}`}, 0, "Untitled session (session s,", ""},
		{"inbox", routes{"GET /asks": `{}`, "GET /sessions": `{"items":[` + session("done", `,"unread":true,"check":{"state":"stale"}`) + `]}`}, 0, "stale", ""},
		{"transcripts --host box -n 1", routes{"GET /hosts": `{"items":[]}`, "GET /transcripts": `{"items":[{"id":"c0ffee"}]}`}, 0, "c0ffee", ""},
		{"ls --json", routes{"GET /sessions": `{"items":null}`}, 0, "[]\n", ""},
		{"show s --json", routes{get: session("done", `,"title":"a\u009b2J"`)}, 0, `a\u009b2J`, ""},
		{"show s", routes{get: session("done", `,"title":"a\u001b[2Jb"`)}, 0, " ab\n", ""},
		{"show x", nil, 1, "", "reins: no such thing\n"},
		{"__complete stop s", routes{"GET /sessions": `{"items":[{"id":"x"},` + session("done", `,"title":"$(boom)"`) + `]}`}, 0, "s\tdone, boom\n:", ""},
	} {
		t.Run(tc.line, func(t *testing.T) {
			clitest.Hub(t, tc.hub)
			code, stdout, stderr := invoke(t, nil, strings.Fields(tc.line)...)
			if code != tc.code || !strings.Contains(stdout, tc.stdout) || !strings.Contains(stderr, tc.stderr) {
				t.Errorf("got %d, %q, %q\nwant %d, %q, %q", code, stdout, stderr, tc.code, tc.stdout, tc.stderr)
			}
		})
	}
}

type endlessInput struct{}

func (endlessInput) Read(p []byte) (int, error) { return copy(p, strings.Repeat("é", len(p))), nil }

func TestBadInputNeverReachesTheHub(t *testing.T) {
	requests := clitest.Hub(t, nil)
	half := filepath.Join(t.TempDir(), "half")
	if err := os.WriteFile(half, make([]byte, api.MaxAttachmentBytes/2+1), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, tc := range []struct {
		args  []string
		stdin io.Reader
		code  cmdutil.ExitCode
		want  string
	}{
		{[]string{"run"}, nil, 2, "missing PROMPT"},
		{[]string{"run", "--worktree", "", "hello"}, nil, 2, "--worktree is empty"},
		{[]string{"run", "-"}, strings.NewReader(strings.Repeat("x", api.MaxPromptBytes+1)), 1, "MiB"},
		{[]string{"run", " "}, nil, 2, "is empty"},
		{[]string{"run", "-"}, strings.NewReader("\ufeff\r\n"), 2, "is empty"},
		{[]string{"run", "-"}, endlessInput{}, 1, "limit of 1 MiB"},
		{[]string{"send", "s", "-"}, strings.NewReader("caf\xe9"), 1, "not UTF-8"},
		{[]string{"run", "hi", "--attach", half, "--attach", half}, nil, 1, "limit of 20 MiB"},
		{[]string{"run", "hi", "--attach", half + "x"}, nil, 1, "halfx"},
		{[]string{"send", "s", "hi", "--steer", "--interrupt"}, nil, 2, "steer"},
		{[]string{"stop", ""}, nil, 2, "SESSION is empty"},
		{[]string{"stop", "a", ""}, nil, 2, "SESSION is empty"},
		{[]string{"cancel", "a", "b"}, nil, 2, `unexpected argument "b"`},
		{[]string{"run", "-", "--attach", "-"}, nil, 2, "only once"},
		{[]string{"run", "hi", "--attach", "-"}, strings.NewReader(""), 1, "stdin is empty"},
		{[]string{"run", "hi", "--attach", "-"}, endlessInput{}, 1, "limit of 20 MiB"},
		{[]string{"run", "hi", "--print", "--detach"}, nil, 2, "print"},
		{[]string{"run", "hi", "--schema", ""}, nil, 2, "--schema is empty"},
		{[]string{"run", "hi", "--schema", half}, nil, 2, "limit of 64 KiB"},
		{[]string{"run", "hi", "--schema", half + "x"}, nil, 2, "halfx"},
		{[]string{"token", "create", "ci", "--under", ""}, nil, 2, "--under is empty"},
		{[]string{"token", "create", "ci", "--under", "/srv", "--role", "admin"}, nil, 2, "under"},
		{[]string{"set", "s"}, nil, 2, "nothing to set"},
		{[]string{"answer", "a", "Red"}, nil, 2, "q1=Red"},
		{[]string{"wait", "s", "--timeout", "soon"}, nil, 2, "--timeout"},
		{[]string{"token", "mint"}, nil, 2, "mint"},
		{[]string{"runn"}, nil, 2, "Did you mean"},
	} {
		if code, _, stderr := invoke(t, tc.stdin, tc.args...); code != tc.code || !strings.Contains(stderr, tc.want) {
			t.Errorf("%q: got %d, %q; want %d, %q", tc.args, code, stderr, tc.code, tc.want)
		}
	}
	if n := requests.Load(); n != 0 {
		t.Errorf("the hub got %d requests", n)
	}
}

func TestOwnersLoginStaysHome(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("another hub got a request") }))
	defer other.Close()
	for name, want := range map[string]string{"REINS_URL": "set REINS_TOKEN", "REINS_RUN": "inside an agent"} {
		requests := clitest.Hub(t, nil)
		t.Setenv(name, other.URL)
		if code, _, stderr := invoke(t, nil, "ls"); code != 1 || !strings.Contains(stderr, want) || requests.Load() != 0 {
			t.Errorf("with %s: got %d, %q, %d requests", name, code, stderr, requests.Load())
		}
	}
}
