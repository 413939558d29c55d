package inspect

import (
	"strings"
	"testing"

	"github.com/reins/reins/internal/cli/clitest"
)

func TestLs_WithNoHubSaysHowToStartOne(t *testing.T) {
	clitest.Home(t)
	if code, _, stderr := clitest.Group(Commands).Run(t, "ls"); code != 1 || !strings.Contains(stderr, "reins up") {
		t.Errorf("got %d, %q", code, stderr)
	}
}

func TestLsAndShow_SayHowASessionIsConfined(t *testing.T) {
	const session = `{"id":"s1","agent":"codex","cwd":"/src/app","status":"needs_you","open_asks":2,"sandboxed":true,"add_dirs":["/src/lib"],
		"capabilities":{"gate":"partial","gate_misses":"reads.","sandbox_note":"hidden files stay hidden."}}`
	clitest.Hub(t, map[string]string{
		"GET /sessions": `{"items":[` + session + `]}`, "GET /sessions/s1": session,
		"GET /asks": `{"items":[
			{"id":"a1","kind":"permission","rule":"network","tool":{"name":"network","kind":"network","summary":"registry.test:443"}},
			{"id":"a2","kind":"permission","rule":"outside-sandbox","tool":{"name":"outside","kind":"shell","command":"docker build .\nmake"}}]}`,
	})
	for line, parts := range map[string][]string{
		"ls": {"codex (sandboxed)", "app+1"},
		"show s1": {
			"Sandboxed", "/src/lib", "Not judged: reads. In the sandbox: hidden files stay hidden.",
			"Permission to connect", "| registry.test:443\n", "outside the sandbox", "| docker build .\n  | make\n", "unconfined",
		},
	} {
		_, stdout, stderr := clitest.Group(Commands).Run(t, strings.Fields(line)...)
		for _, part := range parts {
			if !strings.Contains(stdout, part) {
				t.Errorf("%s lacks %q:\n%s%s", line, part, stdout, stderr)
			}
		}
	}
}
