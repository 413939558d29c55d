package api

import (
	"context"
	"errors"
	"net/http"
)

// StartCheck starts a check of a session's files. [Client.AwaitJob] returns its outcome.
func (c *Client) StartCheck(ctx context.Context, session string, req NewCheck, opts ...WriteOption) (Job, error) {
	return write[Job](ctx, c, http.MethodPost, at("sessions", session)+"/check", req, opts)
}

// AwaitJob returns a job once it has ended, whether it has succeeded or failed. If each is set, it sees the log's events until then.
func (c *Client) AwaitJob(ctx context.Context, job Job, reconnect Reconnect, each func(Event) error) (Job, error) {
	if job.Ended() {
		return job, nil
	}
	for update, err := range c.Follow(ctx, job.Session, FollowOptions{After: job.Seq, Reconnect: reconnect}) {
		ev := update.Event
		if err == nil && ev != nil && each != nil {
			err = each(*ev)
		}
		if err != nil {
			return job, err
		}
		if ev != nil && ev.Job != nil && ev.Job.ID == job.ID && ev.Job.Ended() {
			return *ev.Job, nil
		}
	}
	return job, errors.New("the log of session " + job.Session + " has ended before its job")
}
