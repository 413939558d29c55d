package review

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/ui"
)

func turnsCommand(stdio *cmdutil.IO) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "turns SESSION",
		Short: "List a session's turns, and how many files each changed",
		Long: `List a session's turns, and how many files each changed. Their numbers are for
diff --turn, undo --to and fork --at.`,
		Args:              cmdutil.Takes("SESSION"),
		ValidArgsFunction: cmdutil.CompleteSessions,
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, args []string) error {
			list, err := c.Turns(ctx, args[0])
			if err != nil {
				return err
			}
			if list.NoUndo != "" {
				stdio.Notef("%s", ui.Line(list.NoUndo))
			}
			if asJSON {
				return stdio.PrintJSON(list)
			} else if list.NoUndo != "" {
				return nil
			}
			err = cmdutil.PrintList(stdio, false, list.Turns, "No turns yet.", []string{"TURN", "STARTED", "FILES", "STATE", "PROMPT"}, turnRow)
			for _, t := range list.Turns {
				if t.NoUndo != "" {
					stdio.Notef("Turn %d has no snapshot. %s", t.Number, ui.Line(t.NoUndo))
				}
			}
			if len(list.Redo) > 0 {
				stdio.Hint(fmt.Sprintf("`reins redo %s` brings back %s.", ui.Line(args[0]), ui.TurnNumbers(list.Redo)))
			}
			return err
		}),
	}
	cmdutil.JSONFlag(cmd, &asJSON)
	return cmd
}

func turnRow(style ui.Style, t api.Turn) []string {
	files, state := strconv.Itoa(t.Files), "done"
	switch {
	case t.NoUndo != "":
		files, state = "-", style.Paint(ui.Yellow, "no undo")
	case t.EndedAt == nil:
		files, state = "-", "working"
	case t.Undone:
		state = style.Paint(ui.Dim, "undone")
	case t.Committed:
		state = "committed"
	}
	return []string{strconv.Itoa(t.Number), t.StartedAt.Local().Format("Jan 2 15:04"), files, state, ui.Line(text.Line(t.Prompt, 60))}
}
