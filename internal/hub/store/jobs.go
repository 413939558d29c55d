package store

import (
	"encoding/json"

	"github.com/reins/reins/api"
)

// Job is one that has yet to end. It is stored with its session. One that a host has begun by itself has no By.
type Job struct {
	api.Job
	Args       json.RawMessage `json:"args,omitempty"`
	NeedsAgent bool            `json:"needs_agent,omitempty"`
	Sent       bool            `json:"sent,omitempty"` // to the session's run
}
