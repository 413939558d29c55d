package api

import (
	"context"
	"net/http"
)

// Turns lists a session's turns. Its host must be online.
func (c *Client) Turns(ctx context.Context, session string) (Turns, error) {
	return get[Turns](ctx, c, at("sessions", session)+"/turns", nil)
}

// StartUndo starts to take back a session's last turns. [Client.AwaitJob] returns the outcome.
func (c *Client) StartUndo(ctx context.Context, session string, req Undo, opts ...WriteOption) (Job, error) {
	return write[Job](ctx, c, http.MethodPost, at("sessions", session)+"/undo", req, opts)
}

// StartRedo starts to take back a session's last undo. [Client.AwaitJob] returns the outcome.
func (c *Client) StartRedo(ctx context.Context, session string, req Redo, opts ...WriteOption) (Job, error) {
	return write[Job](ctx, c, http.MethodPost, at("sessions", session)+"/redo", req, opts)
}
