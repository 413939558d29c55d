package codex

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/rpc"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/testkit"
)

func TestTheHookMarksEveryCommandButAPatch(t *testing.T) {
	run := func(input any) ([]byte, error) {
		cmd := exec.Command("sh", "-c", markHook.command)
		cmd.Env = []string{"PATH=/usr/bin:/bin", "LC_ALL=C.UTF-8"}
		cmd.Stdin = bytes.NewReader(testkit.Must(json.Marshal(rpc.Object{"tool_input": input, "tool_use_id": "x"})))
		return cmd.Output()
	}
	for command, marked := range map[string]bool{
		"": true, "é \"x\" \\ \\\" & \\1 \n😀": true, `a "tool_input":{"command":"b"}`: true, `echo End Patch\nEOF`: true,
		"touch a 'End Patch\nEOF'": true, strings.Repeat("End Patch\n", 50_000) + "x": true,
		"apply_patch <<'EOF'\n*** Begin Patch\n*** End Patch\nEOF\n": false,
	} {
		got := decode[struct {
			HookSpecificOutput struct{ UpdatedInput struct{ Command string } }
		}](testkit.Must(run(rpc.Object{"command": command}))).HookSpecificOutput.UpdatedInput.Command
		if want := map[bool]string{true: mark + command}[marked]; got != want {
			t.Errorf("%.60q became %.60q", command, got)
		}
	}
	if _, err := run(rpc.Object{"line": "x"}); err == nil || err.Error() != "exit status 2" {
		t.Errorf("input of another shape must block the command, and got %v", err)
	}
}

func TestACommandWithoutTheMarkEndsARunThatReliesOnIt(t *testing.T) {
	g := gate.Gate{UserHome: "/home/u"}.With(nil, nil)
	for command, ends := range map[string]bool{"/bin/bash -lc ':; date'": false, "/bin/bash -lc date": true} {
		d, out := newDriver(newState(rpc.NewCore("/w", api.Settings{})), agent.Hooks{Judge: g.Judge}), new(agent.Output)
		d.coverage.Unasked = unasked{Marks: true, Allowed: map[string][][]string{"file": {{"git"}}}}
		d.calls.onItem(&notification{Item: item{Type: "commandExecution", ID: "1", Command: command}}, false, out)
		if (out.Abort != nil) != ends {
			t.Errorf("%s: got %+v", command, out.Abort)
		}
	}
}
