package chaos_test

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/checker"
)

var planted = flag.Bool("chaos.planted", false, "build reins with each planted bug, and expect the checker to catch it")

// None of these shows as an error anywhere.
var bugs = []struct {
	name, file, sound, broken string
	breaks                    checker.Rule
}{
	{
		"a second answer is taken", "internal/hub/ledger/asks.go",
		"if ask.State != api.AskOpen {", "if ask.State == api.AskAnswered {\nreturn nil\n} else if ask.State != api.AskOpen {", checker.Winner,
	},
	{
		"a reconnect goes back one frame", "internal/hub/ledger/links.go",
		"tx.AckCommands(run, seq)", "tx.AckCommands(run, seq)\nrun.Received = max(0, run.Received-1)", checker.Output,
	},
	{
		"a denial reaches the agent as a yes", "internal/agent/claude/asks.go",
		`"behavior": "deny", "message": why`, `"behavior": "allow", "message": why`, checker.Leave,
	},
	{
		"a resume forgets the turn that failed", "internal/hub/ledger/resume.go",
		"left = life.leftOff()", "life.s.Failure = nil", checker.Status,
	},
}

func TestPlanted(t *testing.T) {
	root, err := testkit.Root()
	testkit.Check(t, err)
	for _, bug := range bugs {
		t.Run(bug.name, func(t *testing.T) {
			path := filepath.Join(root, bug.file)
			source, err := os.ReadFile(path)
			testkit.Check(t, err)
			if n := strings.Count(string(source), bug.sound); n != 1 {
				t.Fatalf("%s has %q %d times: plant the bug anew", bug.file, bug.sound, n)
			}
			if !*planted {
				return
			}
			dir := t.TempDir()
			copied, overlay, binary := filepath.Join(dir, "broken.go"), filepath.Join(dir, "overlay.json"), filepath.Join(dir, "reins")
			testkit.Check(t, os.WriteFile(copied, []byte(strings.Replace(string(source), bug.sound, bug.broken, 1)), 0o600))
			replace, err := json.Marshal(map[string]any{"Replace": map[string]string{path: copied}})
			testkit.Check(t, err)
			testkit.Check(t, os.WriteFile(overlay, replace, 0o600))
			if out, err := exec.Command("go", "build", "-C", root, "-overlay", overlay, "-o", binary, "./cmd/reins").CombinedOutput(); err != nil {
				t.Fatalf("build: %v\n%s", err, out)
			}

			breaches := run(t, sqlite, binary, 60)
			i := slices.IndexFunc(breaches, func(b checker.Breach) bool { return b.Rule == bug.breaks })
			if i < 0 {
				t.Fatalf("the rule %q did not catch it; the breaches are %q", bug.breaks, breaches)
			}
			t.Logf("caught, with %d breaches, such as %s", len(breaches), breaches[i])
		})
	}
}
