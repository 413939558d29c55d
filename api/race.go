package api

import (
	"context"
	"net/http"
	"time"
)

// NewRace gives one task to several agents or models, each in a new worktree.
type NewRace struct {
	Task     NewSession `json:"task" doc:"Its worktree, if any, starts the keys of theirs. They queue, and are checked if the repository names a check."`
	Entrants []Entrant  `json:"entrants" minItems:"2" maxItems:"8"`
}

// Entrant is who makes one attempt. What it leaves out is the task's.
type Entrant struct {
	Agent string `json:"agent,omitempty" maxLength:"100"`
	Model string `json:"model,omitempty" maxLength:"200"`
}

// Attempt is a session's part in a race.
type Attempt struct {
	Sessions  []string   `json:"sessions" doc:"All of the race's."`
	StartedAt *time.Time `json:"started_at,omitempty" doc:"When it left the queue."`
	EndedAt   *time.Time `json:"ended_at,omitempty" doc:"When it was first done, or had failed."`
	Landed    bool       `json:"landed,omitempty"`

	Check *CheckResult `json:"check,omitempty" doc:"As the attempt first ended. The session's own goes with its worktree."`
}

// Race is the attempts at one task, but for those that have been removed.
type Race struct {
	Sessions []Session `json:"sessions"`
}

// CreateRace starts all attempts, or none.
func (c *Client) CreateRace(ctx context.Context, req NewRace, opts ...WriteOption) (Race, error) {
	return write[Race](ctx, c, http.MethodPost, "/races", req, opts)
}

// Race returns the one that a session is an attempt in.
func (c *Client) Race(ctx context.Context, session string) (Race, error) {
	return get[Race](ctx, c, at("sessions", session)+"/race", nil)
}
