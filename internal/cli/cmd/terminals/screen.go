package terminals

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/terminal/screen"
)

// maxCapture is several times a very large pane with a colour in every cell.
const maxCapture = 4 << 20

func screenCommand(stdio *cmdutil.IO) *cobra.Command {
	var agent, title string
	cmd := &cobra.Command{
		Use:   "screen --agent claude|codex",
		Short: "Print what reins reads in a capture of a pane (a diagnostic)",
		Long: `Read a capture of a pane from stdin, with or without its colours, and print as
JSON what reins sees in it.

This is a diagnostic: its output may change in any release.`,
		Example:           "  tmux capture-pane -p -e -t %3 | reins screen --agent claude",
		Args:              cmdutil.Takes(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if agent != screen.Claude && agent != screen.Codex {
				return cmdutil.Usagef("--agent takes claude or codex")
			}
			capture, err := stdio.ReadStdin(cmd.Context(), "the capture", maxCapture)
			if err != nil {
				return err
			}
			if strings.ContainsRune(capture, 0) {
				return cmdutil.Usagef("the capture is not UTF-8 text; convert it, for example with iconv")
			}
			return stdio.PrintJSON(screen.Read(agent, capture, title).Report())
		},
	}
	cmd.Flags().StringVar(&agent, "agent", "", "the `AGENT` in the pane: claude or codex")
	cmd.Flags().StringVar(&title, "title", "", "the pane's `TITLE`, which alone shows that Codex is writing")
	cmdutil.CompleteFixed(cmd, "agent", screen.Claude, screen.Codex)
	cmdutil.JSONFlag(cmd, new(bool))
	_ = cmd.Flags().MarkHidden("json") // it prints nothing else
	return cmd
}
