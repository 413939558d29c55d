package terminals

import (
	"cmp"
	"context"
	"path/filepath"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/ui"
	"github.com/reins/reins/internal/terminal/screen"
	"github.com/reins/reins/internal/terminal/tmux"
	"github.com/reins/reins/internal/terminal/typist"
)

// agentPane is a row of reins panes.
type agentPane struct {
	Pane     string       `json:"pane"`
	Socket   string       `json:"socket"`
	Place    string       `json:"place"`
	Agent    string       `json:"agent"`
	PID      int          `json:"pid"`
	Cwd      string       `json:"cwd"`
	State    screen.State `json:"state"`
	Question string       `json:"question,omitempty"`
	Manual   string       `json:"manual,omitempty"`
}

func panesCommand(stdio *cmdutil.IO) *cobra.Command {
	var (
		asJSON bool
		socket string
	)
	cmd := &cobra.Command{
		Use:   "panes",
		Short: "List this machine's tmux panes that run Claude Code or Codex",
		Long: `List this machine's tmux panes that run Claude Code or Codex, and what each
shows.`,
		Args:              cmdutil.Takes(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			found, err := findPanes(cmd.Context(), socket)
			if err != nil {
				return err
			}
			panes := []agentPane{}
			for _, f := range found {
				panes = append(panes, agentPane{
					f.Pane.ID, f.Pane.Socket, f.Place, f.Agent, f.Process.PID, f.Cwd, f.Reading.State, f.Reading.Question, f.Reading.Manual,
				})
			}
			none := "No pane of the tmux at " + ui.Line(cmp.Or(socket, tmux.DefaultSocket())) + " runs Claude Code or Codex."
			header := []string{"PANE", "PLACE", "AGENT", "PID", "STATE", "FOLDER", "ASKS"}
			err = cmdutil.PrintList(stdio, asJSON, panes, none, header, paneRow)
			if len(panes) > 0 && stdio.Style().Terminal() && !asJSON {
				stdio.Hint("Take one on with `reins watch PANE`.")
			}
			return err
		},
	}
	cmd.Flags().StringVar(&socket, "socket", "", "the `PATH` of the tmux server's socket (default the one you are in, or tmux's own)")
	cmdutil.JSONFlag(cmd, &asJSON)
	return cmd
}

// findPanes makes the socket's path one that the host can use too.
func findPanes(ctx context.Context, socket string) ([]typist.Found, error) {
	socket, err := filepath.Abs(cmp.Or(socket, tmux.DefaultSocket()))
	if err != nil {
		return nil, err
	}
	return typist.Find(ctx, socket)
}

func paneRow(_ ui.Style, p agentPane) []string {
	return []string{
		p.Pane, ui.Line(p.Place), p.Agent, strconv.Itoa(p.PID), string(p.State), ui.Line(p.Cwd),
		cmp.Or(ui.Line(text.Line(p.Question, 60)), "-"),
	}
}
