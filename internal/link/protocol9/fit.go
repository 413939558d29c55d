package protocol9

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/reins/reins/internal/base/jsonlimit"
	"github.com/reins/reins/internal/base/text"
	wire "github.com/reins/reins/wire/link"
)

// MaxKeyBytes bounds a session key, so that a frame always has room beside it.
const MaxKeyBytes = 1000

// cutMark is the member of a message that says how many bytes it had.
const cutMark = "reins_cut"

// Encode returns a frame within protocol 9's size. Of a payload that is too large
// or too deep it keeps a part, and marks that in the payload's own way. It may change the payload.
func Encode(key string, seq int64, payload wire.Payload) ([]byte, error) {
	at := wire.Timestamp(time.Now())
	for smaller := shrinker(payload); ; {
		data, err := wire.Encode(wire.Frame{SessionID: key, Seq: seq, At: at, Payload: payload})
		refused, ok := errors.AsType[*wire.Error](err)
		if tooLarge := ok && refused.Reason == wire.FrameTooLarge || jsonlimit.Frame.Check(data) != nil; !tooLarge || !smaller() {
			return data, err
		}
	}
}

// shrinker returns a function that makes the payload smaller, until it reports that it cannot.
func shrinker(payload wire.Payload) func() bool {
	switch p := payload.(type) {
	case *wire.SessionUpdate:
		return cutter(&p.Body)
	case *wire.SessionDelta:
		return cutter(&p.Body)
	case *wire.SessionListResult: // its counts stay whole
		return func() bool { return halve(&p.Sessions) > 0 }
	case *wire.RepositoryListResult:
		return func() bool { p.Truncated = true; return halve(&p.Entries) > 0 }
	case *wire.TranscriptListResult:
		return func() bool { return shortenPage(&p.Entries, &p.NextIndex, p.TotalCount) }
	case *wire.WorkspaceListResult:
		return func() bool { return shortenPage(&p.Entries, &p.NextIndex, p.TotalCount) }
	case *wire.RepositoryReadResult:
		return func() bool {
			whole := Value(p.Text)
			p.Text, p.Truncated = new(text.Head(whole, len(whole)*3/4)), true
			return whole != ""
		}
	case *wire.WorkspaceReleaseBulkResult:
		limit := wire.MaxFrameBytes
		return func() bool {
			limit /= 2
			for i, r := range p.Results {
				for _, member := range []**string{&p.Results[i].WorkspaceKey, &p.Results[i].Path} {
					if *member != nil {
						*member = new(shorten(**member, limit))
					}
				}
				if r.Refusal != nil {
					r.Refusal.Detail = shorten(r.Refusal.Detail, limit)
				}
			}
			return limit > 0
		}
	}
	return func() bool { return false }
}

// halve returns how many items it dropped.
func halve[T any](items *[]T) int {
	dropped := (len(*items) + 1) / 2
	*items = (*items)[:len(*items)-dropped]
	return dropped
}

// shortenPage leaves the entries that it drops for the next page.
func shortenPage[T any](entries *[]T, next **int64, total int64) bool {
	if len(*entries) < 2 {
		return false
	}
	if *next != nil {
		total = **next
	}
	*next = new(total - int64(halve(entries)))
	return true
}

// cutter keeps a message's shape, and shortens its long texts and lists more and more. At last only its type is left.
func cutter(raw *json.RawMessage) func() bool {
	var (
		body  map[string]any
		size  = len(*raw) - len(Body{Message: []byte{}}.raw())
		limit = wire.MaxFrameBytes
	)
	return func() bool {
		if body == nil {
			decoder := json.NewDecoder(bytes.NewReader(*raw))
			decoder.UseNumber()
			if decoder.Decode(&body) != nil {
				return false
			}
		}
		limit = limit * 3 / 4
		if limit < 16 {
			return false
		}
		short, _ := cut(body, limit, jsonlimit.Inline.Depth).(map[string]any)
		if m, ok := short["message"].(map[string]any); ok {
			if limit < 32 {
				m = map[string]any{"type": m["type"], "subtype": m["subtype"], "session_id": m["session_id"], "is_error": m["is_error"]}
			}
			m[cutMark], short["message"] = map[string]int{"bytes": size}, m
		}
		data, err := json.Marshal(short)
		*raw = data
		return err == nil
	}
}

func cut(value any, limit, depth int) any {
	if depth == 0 {
		return "[cut by reins, as it nests too deeply]"
	}
	switch v := value.(type) {
	case string:
		return shorten(v, max(limit, 64)) // ids stay whole
	case []any:
		items := make([]any, min(len(v), limit/16))
		for i := range items {
			items[i] = cut(v[i], limit, depth-1)
		}
		return items
	case map[string]any:
		members := make(map[string]any, len(v))
		for name, member := range v {
			members[name] = cut(member, limit, depth-1)
		}
		return members
	}
	return value
}

func shorten(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return fmt.Sprintf("%s… [cut by reins from %d bytes]", text.Head(s, limit), len(s))
}
