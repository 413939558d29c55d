package follow

import (
	"context"
	"io"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/ui"
)

// PrintResult is [Conclude] for a command whose stdout has the session's last answer, and nothing else.
func PrintResult(ctx context.Context, stdio *cmdutil.IO, c *api.Client, s api.Session, asJSON bool) error {
	result, err := c.Result(ctx, s.ID)
	outcome, settled := Outcome(s)
	none := cmdutil.RefusedAs(err, api.CodeNoResult, api.CodeSchemaMismatch)
	switch {
	case err == nil:
		if err := printResult(stdio, result, asJSON); err != nil {
			return err
		}
	case settled && outcome != 0 && (none || cmdutil.RefusedAs(err, api.CodeSessionBusy)): // the outcome says why
	case none:
		stdio.Notef("reins: %v", err)
		return cmdutil.ExitFailed
	default:
		return err
	}
	return Conclude(ctx, stdio.Aside(), c, s, false)
}

func printResult(stdio *cmdutil.IO, result api.Result, asJSON bool) error {
	answer := result.Text
	switch {
	case asJSON:
		return stdio.PrintJSON(result)
	case answer == "":
		stdio.Notef("The agent ended its turn without a word.")
		return nil
	case result.Validated:
		answer = string(text.CleanJSON([]byte(answer)))
	}
	if stdio.Style().Terminal() { // a file or a program gets it as it is
		answer = ui.Clean(answer)
	}
	_, err := io.WriteString(stdio.Out, strings.TrimSuffix(answer, "\n")+"\n")
	return err
}
