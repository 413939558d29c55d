// Package cluster is what the replicas of a hub do together: they pass notes, and one of them leads.
//
// A host's link ends at one replica. All that is stored reaches it through the database. What is not, and
// what a broken link would lose too, goes in notes. A note may be lost, and is never sent again.
package cluster

import (
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/link"
)

// Note is a message between replicas. Members are only ever added, as versions mix during an upgrade.
type Note struct {
	ID      string `json:"id,omitempty"` // of a request that wants a reply
	ReplyTo string `json:"reply_to,omitempty"`

	Host     string        `json:"host,omitempty"`
	Patience time.Duration `json:"patience,omitempty"`

	Call    *link.Call  `json:"call,omitempty"`
	Reply   *link.Reply `json:"reply,omitempty"`
	Frame   []byte      `json:"frame,omitempty"` // one of protocol 9's requests, or its answer
	Process *string     `json:"process,omitempty"`
	InUse   bool        `json:"in_use,omitempty"` // by another process than that
	Piece   *Piece      `json:"piece,omitempty"`

	Tunnel *TunnelPiece `json:"tunnel,omitempty"`

	Silent  bool         `json:"silent,omitempty"` // the host did not reply
	Problem *api.Problem `json:"problem,omitempty"`

	Watch   *link.Watch            `json:"watch,omitempty"`
	Produce *link.Produce          `json:"produce,omitempty"`
	Deltas  map[string][]api.Delta `json:"deltas,omitempty"` // by session
}

// TunnelPiece is the next bytes, in either direction, of a tunnel that a host has dialled to another replica than the one that wants it.
type TunnelPiece struct {
	Tunnel string `json:"tunnel"`
	Sender string `json:"sender"`
	Data   []byte `json:"data,omitempty"`
	First  bool   `json:"first,omitempty"`
	Last   bool   `json:"last,omitempty"`
}

// Piece is the next part of a delivery. The host may post it to another replica than the one that waits.
type Piece struct {
	Delivery string `json:"delivery"`
	Sender   string `json:"sender"`
	Data     []byte `json:"data"`
	Last     bool   `json:"last,omitempty"`
}
