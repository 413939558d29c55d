package cli

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/ui"
	"github.com/reins/reins/internal/testkit"
)

// allCommands returns cmd and every command under it, hidden ones too.
func allCommands(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, sub := range cmd.Commands() {
		all = append(all, allCommands(sub)...)
	}
	return all
}

func TestHelp_FitsEightyColumns(t *testing.T) {
	for _, cmd := range allCommands(rootCommand(&cmdutil.IO{})) {
		code, stdout, stderr := invoke(t, nil, append([]string{"help"}, strings.Fields(cmd.CommandPath())[1:]...)...)
		if code != 0 || stderr != "" || !strings.Contains(stdout, "Usage:\n  "+cmd.CommandPath()) {
			t.Errorf("%s: got %d, %q, %q", cmd.CommandPath(), code, stdout, stderr)
		}
		for line := range strings.SplitSeq(stdout, "\n") {
			if ui.Width(line) > 80 {
				t.Errorf("%s: %d columns: %s", cmd.CommandPath(), ui.Width(line), line)
			}
		}
	}
}

func TestHelp_OpensWithTheEverydayCommands_AndListsEachCommandOnce(t *testing.T) {
	_, stdout, _ := invoke(t, nil, "--help")
	_, lists, _ := strings.Cut(stdout, "reins COMMAND\n\nEveryday commands:\n")
	first, _, _ := strings.Cut(lists, "\n\n")
	var names []string
	for line := range strings.Lines(first) {
		names = append(names, strings.Fields(line)[0])
	}
	testkit.Same(t, "the first commands", strings.Join(names, " "), "up run ls attach send inbox approve deny diff stop")
	for _, cmd := range rootCommand(&cmdutil.IO{}).Commands() {
		if n := strings.Count(stdout, "\n  "+cmd.Name()+"  "); cmd.Hidden && n != 0 || !cmd.Hidden && n != 1 {
			t.Errorf("%s is listed %d times", cmd.Name(), n)
		}
	}
}

func TestCompletion_PrintsAScriptForEachShell(t *testing.T) {
	for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
		if code, stdout, _ := invoke(t, nil, "completion", shell); code != 0 || !strings.Contains(stdout, "# "+shell+" completion ") {
			t.Errorf("%s: got %d, %.80q", shell, code, stdout)
		}
	}
}
