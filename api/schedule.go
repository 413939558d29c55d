package api

import (
	"context"
	"net/http"
	"time"
)

// MaxSchedules is how many a hub keeps.
const MaxSchedules = 1000

// NewSchedule asks for a session at each of some times.
type NewSchedule struct {
	Name string        `json:"name" maxLength:"64" doc:"Letters, digits, - and _."`
	Cron string        `json:"cron" maxLength:"200" doc:"Minute, hour, day of the month, month and day of the week, or a word such as @daily."`
	Zone string        `json:"zone" maxLength:"100" doc:"Such as Europe/Berlin or UTC."`
	Task ScheduledTask `json:"task" doc:"It queues. Unless it names a worktree, each session gets a new one."`

	NoSandbox  bool `json:"no_sandbox,omitempty"`
	NoWorktree bool `json:"no_worktree,omitempty" doc:"Work in the folder itself."`
}

// ScheduledTask is a [NewSession] that a hub keeps. As part of a reply, it may gain members.
type ScheduledTask NewSession

// Schedule starts a session at each of its occasions, with the rights of its maker.
type Schedule struct {
	NewSchedule
	By          string     `json:"by" doc:"The user who made it."`
	Paused      bool       `json:"paused"`
	Problem     string     `json:"problem,omitempty" doc:"Why reins has paused it."`
	NextAt      *time.Time `json:"next_at,omitempty" doc:"In the past while its last session is still at work. Absent while it is paused."`
	LastAt      *time.Time `json:"last_at,omitempty"`
	LastSession string     `json:"last_session,omitempty"`
	CreatedAt   time.Time  `json:"created_at"`
}

// ScheduleUpdate changes a schedule.
type ScheduleUpdate struct {
	Paused bool `json:"paused" doc:"The occasions during a pause are not made up for."`
}

// Schedules lists them, oldest first.
func (c *Client) Schedules(ctx context.Context) ([]Schedule, error) {
	return list[Schedule](ctx, c, "/schedules", params(), 0)
}

// CreateSchedule stores one, unless no host could run its task.
func (c *Client) CreateSchedule(ctx context.Context, req NewSchedule, opts ...WriteOption) (Schedule, error) {
	return write[Schedule](ctx, c, http.MethodPost, "/schedules", req, opts)
}

// UpdateSchedule pauses one, or ends its pause.
func (c *Client) UpdateSchedule(ctx context.Context, name string, update ScheduleUpdate, opts ...WriteOption) (Schedule, error) {
	return write[Schedule](ctx, c, http.MethodPatch, at("schedules", name), update, opts)
}

// RunSchedule starts its task now, beside its occasions.
func (c *Client) RunSchedule(ctx context.Context, name string, opts ...WriteOption) (Session, error) {
	return write[Session](ctx, c, http.MethodPost, at("schedules", name)+"/run", nil, opts)
}

// RemoveSchedule deletes one. Its sessions stay.
func (c *Client) RemoveSchedule(ctx context.Context, name string) error {
	return c.remove(ctx, at("schedules", name), nil)
}
