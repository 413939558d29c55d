package search

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/lazy"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/hub/store"
)

// maxBodyBytes is how much of one event is searched. It bounds how long indexing one holds up other writes.
const maxBodyBytes = 512 << 10

// colours would otherwise stick to the word that follows them.
var colours = lazy.MustCompile("\x1b\\[[0-9;:?]*[A-Za-z]")

// body returns what is searched of an event, which for some kinds is nothing.
// A change to it needs a migration that empties the index, or what is stored already will not be found.
func (x *Index) body(ev api.Event) (string, error) {
	var (
		body []byte
		err  error
	)
	switch ev.Kind {
	case api.EventPrompt, api.EventMessage, api.EventThinking, api.EventToolResult, api.EventPeer:
		body, err = x.whole([]byte(text.Head(ev.Text, maxBodyBytes)), ev.Blob)
		if ev.Prompt != nil {
			for _, file := range ev.Prompt.Attachments {
				body = append(append(body, '\n'), file.Name...)
			}
		}
	case api.EventToolCall:
		if ev.Tool != nil {
			body, err = x.call(ev.Tool)
		}
	case api.EventAsk:
		if ev.Ask != nil {
			body = joined(asked(ev.Ask))
		}
	case api.EventAnswer:
		if ev.Ask != nil && ev.Ask.Answer != nil {
			body = joined(answered(ev.Ask.Answer))
		}
	}
	return strings.TrimSpace(string(colours().ReplaceAll(body, nil))), err
}

func joined(parts []string) []byte { return []byte(text.Head(strings.Join(parts, "\n"), maxBodyBytes)) }

// call returns a tool's name and input. Some agents give no input, but only a command, a path or a title.
func (x *Index) call(tool *api.Tool) ([]byte, error) {
	input, err := x.whole(tool.Input, tool.InputBlob)
	values := appendValues(nil, input)
	if len(values) == 0 {
		return joined([]string{tool.Name, cmp.Or(tool.Command, tool.Path, tool.Summary)}), err
	}
	return append([]byte(tool.Name), values...), err
}

// asked returns a plan or questions. What a permission is about is in its call's event.
func asked(ask *api.Ask) []string {
	parts := []string{ask.Plan}
	for _, q := range ask.Questions {
		parts = append(parts, q.Prompt)
		for _, option := range q.Options {
			parts = append(parts, option.Label, option.Description)
		}
	}
	return parts
}

// answered returns what a person chose or wrote, whole. The event's own text is only a summary.
func answered(answer *api.Answer) []string {
	parts := []string{answer.Message}
	for _, question := range slices.Sorted(maps.Keys(answer.Answers)) {
		parts = append(parts, answer.Answers[question]...)
	}
	return parts
}

// whole returns the start of a blob, or else the preview: an upload may have been refused.
func (x *Index) whole(preview []byte, blob *api.Blob) ([]byte, error) {
	if blob == nil {
		return preview, nil
	}
	var start bytes.Buffer
	err := x.store.CopyBlob(&start, api.Blob{ID: blob.ID, Size: min(blob.Size, maxBodyBytes)})
	if errors.Is(err, store.ErrNotFound) {
		return preview, nil
	}
	return start.Bytes()[:min(start.Len(), maxBodyBytes)], err
}

// appendValues adds the strings of a JSON value, which may be cut short, without its keys and escapes.
func appendValues(to, input []byte) []byte {
	if len(input) >= maxBodyBytes { // close the string that was cut, before any half of an escape
		input = append(bytes.TrimRight(input[:maxBodyBytes:maxBodyBytes], `\u0123456789abcdefABCDEF`), '"')
	}
	decoder := json.NewDecoder(bytes.NewReader(input))
	for {
		token, err := decoder.Token()
		if err != nil {
			return to
		}
		key := bytes.HasPrefix(bytes.TrimLeft(input[decoder.InputOffset():], " \t\r\n"), []byte(":"))
		if value, ok := token.(string); ok && !key {
			to = append(append(to, ' '), value...)
		}
	}
}
