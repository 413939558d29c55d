package cli

import (
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/gate"
)

// A new command is closed to agents until it is added here, and the gate must know it behind a wrapper too.
func TestTheGateKnowsEveryCommand(t *testing.T) {
	open := strings.Fields("ls show logs wait inbox search usage hosts agents models version completion")
	judge := func(line string) gate.Action {
		return gate.Gate{UserHome: "/home/u"}.Judge(gate.Call{Tool: "Bash", Kind: "shell", Command: line, Cwd: "/home/u/repo"}).Action
	}
	var check func(cmd *cobra.Command)
	check = func(cmd *cobra.Command) {
		direct, wrapped := gate.Deny, gate.Ask
		if slices.Contains(open, strings.TrimPrefix(cmd.CommandPath(), "reins ")) {
			direct, wrapped = gate.Agent, gate.Agent
		}
		if line := cmd.CommandPath(); cmd.HasParent() && (judge(line) != direct || judge("direnv exec . "+line) != wrapped) {
			t.Errorf("%s is %s, and %s behind a wrapper; want %s and %s. See internal/gate/owner.go", line, judge(line), judge("direnv exec . "+line), direct, wrapped)
		}
		for _, sub := range cmd.Commands() {
			check(sub)
		}
	}
	check(rootCommand(&cmdutil.IO{}))
}
