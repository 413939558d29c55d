package cli

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/reins/reins/internal/cli/clitest"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/testkit"
)

func sessionJSON(id, status, more string) string {
	return fmt.Sprintf(`{"id":%q,"host_name":"box","host_online":true,"status":%q%s}`, id, status, more)
}

func TestScripts_StdoutAndExitCodes(t *testing.T) {
	const died = `,"failure":{"code":"c","message":"died"}`
	change := func(session string) string { return `data: {"kind":"session","session":` + session + "}\n\n" }
	type routes = map[string]string
	for _, tc := range []struct {
		line           string
		hub            routes
		code           cmdutil.ExitCode
		stdout, stderr string // all of the first, and a part of the second
	}{
		{"wait done done", nil, 0, "done done\ndone done\n", ""},
		{"wait done asks", nil, 10, "done done\nasks needs_you\n", "reins approve a"},
		{"wait failed asks done", nil, 11, "failed failed\nasks needs_you\ndone done\n", "Session failed did not finish.\nreins: died (c)"},
		{"wait failed busy --timeout 0", nil, 12, "failed failed\nbusy working\n", "session busy was last working"},
		{"wait done none", nil, 1, "", "no such thing"},
		{
			"wait done busy",
			routes{"STREAM /events": change(sessionJSON("other", "done", "")) + change(sessionJSON("busy", "failed", died))},
			11, "done done\nbusy failed\n", "died",
		},
		// One that was answered meanwhile is waited for again.
		{"wait asks busy", routes{"STREAM /events": change(sessionJSON("asks", "working", "")) + change(sessionJSON("busy", "done", "")) +
			change(sessionJSON("asks", "done", ""))}, 0, "asks done\nbusy done\n", ""},
		// It has finished between the first look and the start of the stream.
		{
			"wait done b",
			routes{"GET /sessions/b": sessionJSON("failed", "working", ""), "STREAM /events": `data: {"kind":"ready"}` + "\n\n"},
			11, "done done\nfailed failed\n", "",
		},
		{"wait done busy", routes{"STREAM /events": `data: {"kind":"removed","removed":"busy"}` + "\n\n"}, 1, "", "busy: the session was removed"},
		{"wait --any busy failed done", nil, 11, "failed failed\n", "died"},
		{"wait --any busy slow", routes{"STREAM /events": change(sessionJSON("slow", "done", ""))}, 0, "slow done\n", ""},
		{"wait --any busy slow --timeout 0", nil, 12, "busy working\nslow working\n", "timed out"},
		{"stop busy none", routes{"POST /sessions/busy/stop": sessionJSON("busy", "working", "")}, 1, "", "stop none: no such thing\nAsked busy to stop."},
		{"result done", routes{"GET /sessions/done/result": `{"text":"a\tb\r\n\u001b[1m\n"}`}, 0, "a\tb\r\n\x1b[1m\n", ""},
		{"result done", routes{"GET /sessions/done/result": `{"text":""}`}, 0, "", "without a word"},
		{"result failed", routes{"GET /sessions/failed/result": `{"text":"I gave up."}`}, 11, "I gave up.\n", "died"},
		{"result asks", routes{"GET /sessions/asks/result": `{"text":"Done."}`}, 10, "Done.\n", "reins approve a"},
		{"run -p hi", routes{
			"POST /sessions": sessionJSON("done", "working", ""), "GET /sessions/done/result": `{"text":"whole"}`,
			"STREAM /sessions/done/events": `data: {"session":"done","seq":1,"kind":"message","text":"Let me see."}` + "\n\nevent: session\ndata: " +
				sessionJSON("done", "done", `,"last_seq":1`) + "\n\n",
		}, 0, "whole\n", ""},
	} {
		t.Run(tc.line, func(t *testing.T) {
			hub := routes{
				"GET /sessions/done": sessionJSON("done", "done", ""), "GET /sessions/failed": sessionJSON("failed", "failed", died),
				"GET /sessions/busy": sessionJSON("busy", "working", ""), "GET /sessions/slow": sessionJSON("slow", "working", ""),
				"GET /sessions/asks": sessionJSON("asks", "needs_you", ""),
				"GET /asks":          `{"items":[{"id":"a","session":"asks","kind":"permission","tool":{"name":"Bash","command":"make"}}]}`,
			}
			maps.Copy(hub, tc.hub)
			clitest.Hub(t, hub)
			code, stdout, stderr := invoke(t, nil, strings.Fields(tc.line)...)
			if code != tc.code || stdout != tc.stdout || !strings.Contains(stderr, tc.stderr) {
				t.Errorf("got %d, %q, %q\nwant %d, %q, %q", code, stdout, stderr, tc.code, tc.stdout, tc.stderr)
			}
		})
	}
}

func TestScripts_APipeThatIsIgnoredIsRemarkedOnAndNeverRead(t *testing.T) {
	clitest.Hub(t, map[string]string{"POST /sessions": sessionJSON("s", "working", "")})
	silent, writer, err := os.Pipe()
	testkit.Check(t, err)
	defer silent.Close()
	defer writer.Close()
	dry, closed, err := os.Pipe()
	testkit.Check(t, errors.Join(err, closed.Close()))
	defer dry.Close()
	null := testkit.Must(os.Open(os.DevNull))
	defer null.Close()
	for stdin, remarked := range map[*os.File]bool{silent: true, null: false, dry: runtime.GOOS != "linux"} {
		code, _, stderr := invoke(t, stdin, "run", "--detach", "hi")
		testkit.Same(t, stdin.Name(), []any{code, strings.Contains(stderr, "--attach -")}, []any{cmdutil.ExitCode(0), remarked})
	}
}
