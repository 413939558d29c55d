package terminals

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/terminal/control"
	"github.com/reins/reins/internal/terminal/typist"
)

func watchCommand(stdio *cmdutil.IO) *cobra.Command {
	var (
		socket     string
		notifyOnly bool
	)
	cmd := &cobra.Command{
		Use:   "watch PANE",
		Short: "Make a session of an agent that already runs in tmux",
		Long: `Make a session of a Claude Code or Codex that already runs in tmux, and print
its id. reins panes lists them. reins stop ends the watching, and leaves the
agent alone.`,
		Args:              cmdutil.Takes("PANE"),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, err := cmdutil.OwnersHome()
			if err != nil {
				return err
			}
			found, err := findPanes(cmd.Context(), socket)
			if err != nil {
				return err
			}
			i := slices.IndexFunc(found, func(f typist.Found) bool {
				return f.Pane.ID == args[0] || f.Pane.ID == "%"+args[0] || f.Place == args[0]
			})
			if i < 0 {
				return fmt.Errorf("no Claude Code or Codex runs in a pane %q; `reins panes` lists those that do", args[0])
			}
			f := found[i]
			session, err := control.Do(dir, control.OpOpen, f.Process,
				control.From{Origin: api.OriginWatch, Agent: f.Agent, Cwd: f.Cwd, Pane: f.Pane, NotifyOnly: notifyOnly})
			if err != nil {
				return err
			}
			return stdio.Printf("%s", session)
		},
	}
	cmd.Flags().StringVar(&socket, "socket", "", "the `PATH` of the tmux server's socket (default: this tmux, else the default one)")
	cmd.Flags().BoolVar(&notifyOnly, "notify-only", false, "tell of its questions, and never type into it")
	return cmd
}
