package cli

import (
	"slices"
	"strings"
	"testing"

	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/gate"
)

// A new command is closed to agents until it is added to open here, and to readOnly in the gate.
// The gate runs in the host, which cannot import the commands, so it keeps its own lists and this test holds them to the commands.
func TestTheGateKnowsEveryCommand(t *testing.T) {
	open := strings.Fields("ls show logs wait result queue inbox search usage hosts agents models version completion")
	judge := func(line string) gate.Action {
		return gate.Gate{UserHome: "/home/u"}.Judge(gate.Call{Tool: "Bash", Kind: "shell", Command: line, Cwd: "/home/u/repo"}).Action
	}
	for _, cmd := range allCommands(rootCommand(&cmdutil.IO{}))[1:] {
		line, direct, wrapped := cmd.CommandPath(), gate.Deny, gate.Ask
		if slices.Contains(open, strings.TrimPrefix(line, "reins ")) {
			direct, wrapped = gate.Agent, gate.Agent
		}
		if got, gotWrapped := judge(line), judge("direnv exec . "+line); got != direct || gotWrapped != wrapped {
			t.Errorf("%s is %s, and %s behind a wrapper; want %s and %s. Add a new verb to ownerVerbs in internal/gate/owner.go",
				line, got, gotWrapped, direct, wrapped)
		}
	}
	if got := judge("reins not-yet-a-command"); got != gate.Deny {
		t.Errorf("a verb that the gate does not know is %s", got)
	}
}
