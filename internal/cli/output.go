package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/jsonlimit"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/cli/ui"
)

func (a *app) style() ui.Style { return ui.StyleOf(a.stdout) }

// printRows writes rows that the term package has cleaned and painted.
func (a *app) printRows(rows []string) error {
	if len(rows) == 0 {
		return nil
	}
	_, err := io.WriteString(a.stdout, strings.Join(rows, "\n")+"\n")
	return err
}

// printList prints items as a JSON array or as a table. With none, it leaves
// stdout empty and makes the remark.
func printList[T any](a *app, asJSON bool, items []T, none string, header []string, row func(ui.Style, T) []string) error {
	if asJSON {
		return a.printJSON(items)
	}
	if len(items) == 0 {
		a.notef("%s", none)
		return nil
	}
	style := a.style()
	rows := make([][]string, len(items))
	for i, item := range items {
		rows[i] = row(style, item)
	}
	return a.printRows(style.Table(header, rows))
}

// askRows lays out an open ask in full, with the commands that settle it.
func askRows(ctx context.Context, c *api.Client, style ui.Style, ask api.Ask) []string {
	return slices.Concat(style.Ask(withWholeInput(ctx, c.Download, ask)), style.Offer(ask), style.AskCommands(ask))
}

func withWholeInput(ctx context.Context, download downloader, ask api.Ask) api.Ask {
	ask.Tool = wholeTool(ctx, download, ask.Tool)
	return ask
}

// wholeTool fetches a long input. If that fails, the call's rows say that they show only its start.
func wholeTool(ctx context.Context, download downloader, tool *api.Tool) *api.Tool {
	if tool == nil || tool.InputBlob == nil {
		return tool
	}
	whole := *tool
	whole.Input, _ = download(ctx, tool.InputBlob.ID)
	return &whole
}

// joined is a list as one cell of a table.
func joined(items []string) string { return cmp.Or(ui.Line(strings.Join(items, ",")), "-") }

func ago(t time.Time) string { return ui.Duration(time.Since(t)) + " ago" }

// resets says when a rate limit ends, or is empty.
func resets(f *api.Failure) string {
	if f == nil || f.ResetsAt == nil {
		return ""
	}
	if left := time.Until(*f.ResetsAt); left > 0 {
		return ui.Moment(*f.ResetsAt) + ", in " + ui.Duration(left)
	}
	return ui.Moment(*f.ResetsAt) + ", which has passed"
}

func (a *app) noteReset(f *api.Failure) {
	if when := resets(f); when != "" {
		a.notef("The limit resets on %s.", when)
	}
}

// noteOffline says that what was just accepted has to wait.
func (a *app) noteOffline(s api.Session) {
	if !s.HostOnline {
		a.notef("Host %s is offline; this takes effect when it is back.", ui.Line(s.HostName))
	}
}

// printJSON writes v to stdout, indented.
func (a *app) printJSON(v any) error { return a.encodeJSON(v, "  ") }

func (a *app) encodeJSON(v any, indent string) error {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		return fmt.Errorf("encode JSON: %w", err)
	}
	// Indentation grows with the square of the depth.
	if indent != "" && (jsonlimit.Limit{Depth: 2 * jsonlimit.Inline.Depth, Values: buf.Len()}).Check(buf.Bytes()) == nil {
		compact := buf.Bytes()
		buf = bytes.Buffer{}
		_ = json.Indent(&buf, compact, "", indent) // it was just encoded
	}
	_, err := a.stdout.Write(text.CleanJSON(buf.Bytes()))
	return err
}

// sayf writes one cleaned line of data to stdout.
func (a *app) sayf(format string, args ...any) error {
	_, err := fmt.Fprintln(a.stdout, ui.Clean(fmt.Sprintf(format, args...)))
	return err
}

// notef writes one cleaned remark to stderr.
func (a *app) notef(format string, args ...any) {
	_, _ = fmt.Fprintln(a.stderr, ui.Clean(fmt.Sprintf(format, args...)))
}

// hint writes one clean line to stderr, faintly.
func (a *app) hint(line string) {
	fmt.Fprintln(a.stderr, ui.StyleOf(a.stderr).Paint(ui.Dim, line))
}

func counted(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}
