package acp

import (
	"cmp"
	"encoding/base64"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/text"
)

const (
	maxKept = 256 << 10 // of any text in a checkpoint. A longer message is stored in parts
	maxName = 500       // of an id or a name
)

// update has the members of every kind but those of a tool call.
type update struct {
	offer
	Kind      string `json:"sessionUpdate"`
	MessageID string
	Content   content
	ModeID    string `json:"currentModeId"`
	Entries   []struct{ Content, Status string }
	Cost      struct {
		Amount   float64
		Currency string
	}
}

// content is a block of text, an image or a resource.
type content struct {
	Type, Text, MimeType, Data, URI string
	Resource                        struct{ URI, Text string }
}

func (c content) text() string { return cmp.Or(c.Text, c.Resource.Text, c.Resource.URI, c.URI) }

// image returns nil for anything else.
func (c content) image(out *agent.Output) []api.Blob {
	data, err := base64.StdEncoding.DecodeString(c.Data)
	if c.Type != "image" || err != nil || len(data) == 0 {
		return nil
	}
	return []api.Blob{*out.Blob(data, text.Line(c.MimeType, 100))}
}
