// Package cmdutil has what the groups of commands have in common: the standard streams, the hub's client,
// exit codes, checks of arguments, common flags and shell completion.
//
// Data goes to stdout and remarks to stderr. In a pipe nothing prompts or
// colours, and text from others is cleaned before it is printed anywhere.
package cmdutil

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/reins/reins/internal/base/jsonlimit"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/cli/ui"
)

// IO is a command's standard streams.
type IO struct {
	In       io.Reader
	Out, Err io.Writer
}

// Aside returns streams on which data is a remark too, for a command that keeps stdout for something else.
func (stdio *IO) Aside() *IO { return &IO{In: stdio.In, Out: stdio.Err, Err: stdio.Err} }

// Style returns the style that suits stdout.
func (stdio *IO) Style() ui.Style { return ui.StyleOf(stdio.Out) }

// PrintRows writes rows that package ui has cleaned and painted.
func (stdio *IO) PrintRows(rows []string) error {
	if len(rows) == 0 {
		return nil
	}
	_, err := io.WriteString(stdio.Out, strings.Join(rows, "\n")+"\n")
	return err
}

// PrintList prints items as a JSON array or as a table. With none, it leaves
// stdout empty and makes the remark.
func PrintList[T any](stdio *IO, asJSON bool, items []T, none string, header []string, row func(ui.Style, T) []string) error {
	if asJSON {
		return stdio.PrintJSON(items)
	}
	if len(items) == 0 {
		stdio.Notef("%s", none)
		return nil
	}
	style := stdio.Style()
	rows := make([][]string, len(items))
	for i, item := range items {
		rows[i] = row(style, item)
	}
	return stdio.PrintRows(style.Table(header, rows))
}

// PrintJSON writes v to stdout, indented.
func (stdio *IO) PrintJSON(v any) error { return stdio.encodeJSON(v, "  ") }

// PrintJSONLine writes v to stdout, on one line.
func (stdio *IO) PrintJSONLine(v any) error { return stdio.encodeJSON(v, "") }

func (stdio *IO) encodeJSON(v any, indent string) error {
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
	_, err := stdio.Out.Write(text.CleanJSON(buf.Bytes()))
	return err
}

// Printf writes one cleaned line of data to stdout.
func (stdio *IO) Printf(format string, args ...any) error {
	_, err := fmt.Fprintln(stdio.Out, ui.Clean(fmt.Sprintf(format, args...)))
	return err
}

// Notef writes one cleaned remark to stderr.
func (stdio *IO) Notef(format string, args ...any) {
	_, _ = fmt.Fprintln(stdio.Err, ui.Clean(fmt.Sprintf(format, args...)))
}

// Hint writes one clean line to stderr, faintly.
func (stdio *IO) Hint(line string) {
	fmt.Fprintln(stdio.Err, ui.StyleOf(stdio.Err).Paint(ui.Dim, line))
}
