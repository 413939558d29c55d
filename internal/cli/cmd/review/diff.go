package review

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	xterm "golang.org/x/term"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/ui"
)

var omissions = map[string]string{
	api.OmittedBinary:     "a binary file",
	api.OmittedTooLarge:   "over 8 MiB",
	api.OmittedProtected:  "closed by the host's rules",
	api.OmittedRepository: "a repository of its own",
	api.OmittedSubmodule:  "a submodule with changes inside",
	api.OmittedNotFetched: "which this partial clone has not fetched",
}

func diffCommand(stdio *cmdutil.IO) *cobra.Command {
	var (
		query        api.DiffQuery
		stat, asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "diff SESSION [FILE]",
		Short: "Show what has changed in a session's repository",
		Long: `Show what has changed in a session's repository: its files as they are now, new
and uncommitted ones included, against the merge base with a worktree's base or
the default branch. FILE is a path from the top of the repository.

In a pipe it is an exact patch for git apply, binary files included. If it has
to leave a change out, it names that and exits 1.`,
		Example:           "  reins diff 7k2 --stat\n  reins diff 7k2 --base HEAD | git apply",
		Args:              cmdutil.Takes("SESSION", "[FILE]"),
		ValidArgsFunction: cmdutil.CompleteSessions,
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, args []string) error {
			if len(args) > 1 {
				query.Path = strings.TrimPrefix(args[1], "./")
			}
			if !asJSON && !stat {
				return printPatch(ctx, stdio, c, args[0], query)
			}
			diff, err := c.Diff(ctx, args[0], query)
			switch {
			case err != nil:
				return err
			case asJSON:
				return stdio.PrintJSON(diff)
			}
			return printChanges(stdio, diff)
		}),
	}
	cmd.Flags().StringVar(&query.Base, "base", "", "compare with the merge base of this `BRANCH` or commit; HEAD leaves what is uncommitted")
	cmd.Flags().IntVar(&query.Turn, "turn", 0, "show what turn `N` changed, whatever the files are like by now")
	cmd.MarkFlagsMutuallyExclusive("base", "turn")
	cmd.PreRunE = cmdutil.TurnFrom1("turn", &query.Turn)
	cmd.Flags().BoolVar(&stat, "stat", false, "list the files, without their lines")
	cmdutil.JSONFlag(cmd, &asJSON)
	return cmd
}

func changeRow(style ui.Style, f api.ChangedFile) []string {
	name := ui.FileName(f.Path)
	if f.OldPath != "" {
		name = ui.FileName(f.OldPath) + " → " + name
	}
	if f.Omitted != "" {
		return []string{ui.Line(f.Status), "-", "-", name + " (" + ui.Line(cmp.Or(omissions[f.Omitted], f.Omitted)) + ")"}
	}
	return []string{
		ui.Line(f.Status), style.Paint(ui.Green, "+"+strconv.Itoa(f.Added)), style.Paint(ui.Red, "-"+strconv.Itoa(f.Removed)), name,
	}
}

func printChanges(stdio *cmdutil.IO, diff api.Diff) error {
	sum := api.PatchSummary{Compared: api.Compared{Base: diff.Base, Commit: diff.Commit}, Files: len(diff.Files)}
	for _, f := range diff.Files {
		sum.Added, sum.Removed = sum.Added+f.Added, sum.Removed+f.Removed
	}
	if sum.Files > 0 {
		if err := cmdutil.PrintList(stdio, false, diff.Files, "", []string{"STATUS", "ADDED", "REMOVED", "FILE"}, changeRow); err != nil {
			return err
		}
	}
	if diff.More > 0 {
		stdio.Notef("Only the first %d of %d changed files are listed.", sum.Files, sum.Files+diff.More)
	} else {
		stdio.Hint(ui.Line(tally(sum)))
	}
	return nil
}

func tally(sum api.PatchSummary) string {
	against := "in a repository with no commit"
	if sum.Commit != "" {
		against = fmt.Sprintf("against %s (%.8s)", sum.Base, sum.Commit)
	} else if sum.Base != "" {
		against = "against " + sum.Base
	}
	switch sum.Files {
	case 0:
		return "No changes " + against + "."
	case 1:
		return fmt.Sprintf("1 file changed, +%d -%d, %s.", sum.Added, sum.Removed, against)
	default:
		return fmt.Sprintf("%d files changed, +%d -%d, %s.", sum.Files, sum.Added, sum.Removed, against)
	}
}

// printPatch gives a pipe the bytes as git printed them, and a person colours, with hidden characters spelled out.
func printPatch(ctx context.Context, stdio *cmdutil.IO, c *api.Client, session string, query api.DiffQuery) error {
	out := stdio.Out
	file, isFile := out.(*os.File)
	piped := !isFile || !xterm.IsTerminal(int(file.Fd())) // a terminal that calls itself dumb may still obey an escape
	if !piped {
		out = &patchPainter{out: out, style: stdio.Style()}
	}
	sum, err := c.Patch(ctx, out, session, query, piped)
	if err != nil {
		return err
	}
	for _, f := range sum.LeftOut {
		stdio.Notef("Not shown: %s (%s), %s.", ui.FileName(f.Path), ui.Line(f.Status), ui.Line(cmp.Or(omissions[f.Omitted], f.Omitted)))
	}
	if sum.MoreLeftOut > 0 {
		stdio.Notef("Not shown: %d more.", sum.MoreLeftOut)
	}
	stdio.Hint(ui.Line(tally(sum)))
	if piped && len(sum.LeftOut) > 0 {
		return cmdutil.ExitError
	}
	return nil
}

// patchPainter writes a patch to a terminal, line by line.
type patchPainter struct {
	out     io.Writer
	style   ui.Style
	rest    string // of a line that has not ended yet
	inHunks bool
}

func (p *patchPainter) Write(data []byte) (int, error) {
	text := p.rest + string(data)
	end := strings.LastIndexByte(text, '\n') + 1
	p.rest = text[end:]
	var b strings.Builder
	for line := range strings.Lines(text[:end]) {
		body := strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		b.WriteString(p.style.Paint(p.ink(body), ui.Reveal(strings.ToValidUTF8(body, "\uFFFD"))) + "\n")
	}
	_, err := io.WriteString(p.out, b.String())
	return len(data), err
}

func (p *patchPainter) ink(line string) ui.Ink {
	switch {
	case strings.HasPrefix(line, "@@"):
		p.inHunks = true
		return ui.Cyan
	case !p.inHunks || strings.HasPrefix(line, "diff "):
		p.inHunks = false
		return ui.Bold
	case strings.HasPrefix(line, "+"):
		return ui.Green
	case strings.HasPrefix(line, "-"):
		return ui.Red
	}
	return ui.NoInk
}
