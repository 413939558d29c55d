package govern

import (
	"os"
	"strings"
	"testing"

	"github.com/reins/reins/internal/cli/clitest"
	"github.com/reins/reins/internal/testkit"
)

func TestPolicyCheck_TakesTheLineAsOneArgument(t *testing.T) {
	clitest.Home(t)
	clitest.Group(Commands).Refuses(t, "as one argument", "policy", "check", "--", "git", "push")
}

func TestPolicyCheck_JudgesADraftWithNoHub(t *testing.T) {
	clitest.Home(t)
	draft := "[[rule]]\nname = 'no-make'\naction = 'deny'\ntool = 'shell'\ncommand = 'make *'\n"
	testkit.Check(t, os.WriteFile("draft.toml", []byte(draft), 0o600))
	code, stdout, stderr := clitest.Group(Commands).Run(t, "policy", "check", "--file", "draft.toml", "--", "make all")
	if code != 0 || !strings.HasPrefix(stdout, "deny (no-make) ") {
		t.Errorf("got %d, %q, %q", code, stdout, stderr)
	}
}

func TestPolicyCheck_JudgesConnectionsAndSandboxedCalls(t *testing.T) {
	clitest.Home(t)
	draft := "[[rule]]\nname = 'npm'\naction = 'allow'\ntool = 'network'\ndomain = '*.npmjs.org:443'\n"
	testkit.Check(t, os.WriteFile("draft.toml", []byte(draft), 0o600))
	for args, want := range map[string]string{
		"--tool network registry.npmjs.org":    "allow (npm) ",
		"--tool network registry.npmjs.org:80": "ask (network) ",
		"--tool network ::1":                   "ask (private-address) ",
		"--sandboxed make":                     "allow (sandbox) ",
	} {
		code, stdout, stderr := clitest.Group(Commands).Run(t, strings.Fields("policy check --file draft.toml "+args)...)
		if code != 0 || !strings.HasPrefix(stdout, want) {
			t.Errorf("%s: got %d, %q, %q", args, code, stdout, stderr)
		}
	}
	clitest.Group(Commands).Refuses(t, "only a name", "policy", "check", "--tool", "network", "https://registry.npmjs.org/")
}
