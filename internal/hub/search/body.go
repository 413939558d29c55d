package search

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/lazy"
	"github.com/reins/reins/internal/store"
	"github.com/reins/reins/internal/text"
)

// maxBodyBytes is how much of one event is searched. It bounds how long indexing one holds up other writes.
const maxBodyBytes = 512 << 10

// colours would otherwise stick to the word that follows them.
var colours = lazy.MustCompile("\x1b\\[[0-9;:?]*[A-Za-z]")

// body returns what is searched of an event, which for most kinds is nothing.
func (x *Index) body(ev api.Event) (string, error) {
	var (
		body []byte
		err  error
	)
	switch ev.Kind {
	case api.EventPrompt, api.EventMessage, api.EventThinking, api.EventToolResult, api.EventPeer:
		body, err = x.whole([]byte(text.Head(ev.Text, maxBodyBytes)), ev.Blob)
	case api.EventToolCall:
		if ev.Tool != nil {
			body, err = x.whole(ev.Tool.Input, ev.Tool.InputBlob)
			body = appendValues([]byte(ev.Tool.Name), body)
		}
	}
	return strings.TrimSpace(string(colours().ReplaceAll(body, nil))), err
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
