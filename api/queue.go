package api

import (
	"context"
	"strconv"
	"time"
)

// MaxWaiting is how many sessions the queue holds.
const MaxWaiting = 10_000

// The codes about the queue.
const (
	CodeQueueFull      = "queue_full"      // of a [Problem]
	CodeQueueCancelled = "queue_cancelled" // of a [Failure]: the session was cancelled or stopped while it waited
)

// Waiting says that a session is in the queue. Its status is starting, and its state ended, as it has no agent.
type Waiting struct {
	Since time.Time `json:"since"`
	Hosts []string  `json:"hosts" doc:"The names of those that may take it."`
}

// Queue is the start of the work that waits for room on a host.
type Queue struct {
	Sessions []Session `json:"sessions" doc:"In the order in which they start, which is that of their making."`
	More     bool      `json:"more" doc:"Others wait behind these."`
	Blockers []Blocker `json:"blockers"`
}

// Blocker is a host that work waits for, or a session there that keeps its place though it is not at work.
type Blocker struct {
	Host    string `json:"host" doc:"Its name."`
	Session string `json:"session,omitempty"`
	Title   string `json:"title,omitempty" doc:"The session's."`
	Why     string `json:"why"`
}

// Queue returns the first so many sessions that wait, up to 1000.
func (c *Client) Queue(ctx context.Context, limit int) (Queue, error) {
	return get[Queue](ctx, c, "/queue", params("limit", strconv.Itoa(limit)))
}
