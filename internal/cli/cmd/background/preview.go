package background

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/ui"
)

func previewCommand(stdio *cmdutil.IO) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "preview SESSION [PORT]",
		Short: "Print a link to a server that a session runs",
		Long: `Print a link to a server that a session runs, also in a sandbox or on another
machine. The port may be left out if the session listens on only one.

The link works once, within 10 minutes. It lets that browser in as you.`,
		Example:           "  reins preview 3f2a\n  open \"$(reins preview 3f2a 5173)\"",
		Args:              cmdutil.Takes("SESSION", "[PORT]"),
		ValidArgsFunction: cmdutil.CompleteSessions,
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, args []string) error {
			var request api.NewPreview
			if len(args) > 1 {
				port, err := strconv.ParseUint(args[1], 10, 16)
				if err != nil || port == 0 {
					return cmdutil.Usagef("PORT is a number from 1 to 65535, not %q", args[1])
				}
				request.Port = int(port)
			}
			preview, err := c.CreatePreview(ctx, args[0], request)
			if err != nil {
				return err
			} else if asJSON {
				return stdio.PrintJSON(preview)
			}
			return stdio.Printf("%s\n", ui.Line(preview.URL))
		}),
	}
	cmdutil.JSONFlag(cmd, &asJSON)
	return cmd
}
