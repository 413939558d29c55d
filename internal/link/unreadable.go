package link

import (
	"bytes"
	"encoding/json"

	"github.com/reins/reins/internal/base/text"
	wire "github.com/reins/reins/wire/link"
)

// Unreadable takes the place of a lane's frame that cannot be read. It is never sent.
type Unreadable struct{ Reason string }

func (*Unreadable) Kind() string { return "unreadable" }

// StandIn returns a frame with an [Unreadable] payload, if the frame at fault names its lane and its place.
// Hanging up on such a frame would only bring it again, so it fails its run instead.
func (v *Violation) StandIn() (wire.Frame, bool) {
	frame := wire.Frame{Payload: &Unreadable{Reason: text.Line(v.Reason, 200)}}
	// By tokens, which have no limit of depth, and only as far as need be.
	tokens := json.NewDecoder(bytes.NewReader(v.Frame[:min(len(v.Frame), wire.MaxFrameBytes)]))
	for depth, isName, name := 0, true, ""; frame.SessionID == "" || frame.Seq <= 0; {
		token, err := tokens.Token()
		if err != nil {
			return wire.Frame{}, false
		}
		switch {
		case token == json.Delim('{') || token == json.Delim('['):
			depth++
		case token == json.Delim('}') || token == json.Delim(']'):
			depth--
			isName = true
		case depth != 1:
		case isName:
			name, _ = token.(string)
			isName = false
		default:
			if key, ok := token.(string); ok && name == "sessionId" {
				frame.SessionID = key
			} else if seq, ok := token.(float64); ok && name == "seq" {
				frame.Seq = int64(seq)
			}
			isName = true
		}
	}
	return frame, true
}
