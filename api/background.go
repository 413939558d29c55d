package api

import (
	"context"
	"net/http"
	"time"
)

// Background sums up the commands that a session runs in the background.
type Background struct {
	Commands int   `json:"commands"`
	Ports    []int `json:"ports,omitempty" doc:"The TCP ports on which they listen, lowest first."`
}

// BackgroundCommand is a command that a session's agent has left running, with all the processes that it has started.
type BackgroundCommand struct {
	ID          string `json:"id"`
	Command     string `json:"command" doc:"The program that runs now, with its arguments."`
	Description string `json:"description,omitempty" doc:"What the agent calls it."`
	PID         int    `json:"pid" doc:"Of its first process, as the host sees that."`
	Ports       []int  `json:"ports" doc:"The TCP ports on which it listens, lowest first."`
	Tracked     bool   `json:"tracked" doc:"The agent has said that it follows this command. One left with & or nohup never is."`
}

// BackgroundOutput is the end of what a [BackgroundCommand] has printed.
type BackgroundOutput struct {
	Text      string `json:"text" doc:"Without colours or other escape sequences."`
	Cut       bool   `json:"cut" doc:"There was more before it."`
	Available bool   `json:"available" doc:"False if the output goes neither to a file nor through the agent to reins."`
}

// NewPreview asks for a link to a server that a session runs.
type NewPreview struct {
	Port int `json:"port,omitempty" minimum:"0" maximum:"65535" doc:"May be left out if the session listens on only one."`
}

// Preview is such a link. It lets one browser in, as whoever asked for it.
type Preview struct {
	URL       string    `json:"url" doc:"It works once."`
	Port      int       `json:"port"`
	ExpiresAt time.Time `json:"expires_at" doc:"It must be opened before this."`
}

// The codes of a [Problem] with a preview.
const (
	CodeNotListening       = "not_listening"
	CodePreviewUnreachable = "preview_unreachable"
)

// BackgroundCommands asks a session's host what the session runs in the background, oldest first.
func (c *Client) BackgroundCommands(ctx context.Context, session string) ([]BackgroundCommand, error) {
	page, err := get[Page[BackgroundCommand]](ctx, c, at("sessions", session)+"/background", nil)
	return page.Items, err
}

// BackgroundOutput reads the end of the output of one, which is named by its id or a prefix of that.
func (c *Client) BackgroundOutput(ctx context.Context, session, command string) (BackgroundOutput, error) {
	return get[BackgroundOutput](ctx, c, at("sessions", session)+at("background", command)+"/output", nil)
}

// StopBackgroundCommand ends one, and returns it once its processes have gone. The agent carries on.
func (c *Client) StopBackgroundCommand(ctx context.Context, session, command string) (BackgroundCommand, error) {
	return write[BackgroundCommand](ctx, c, http.MethodPost, at("sessions", session)+at("background", command)+"/stop", nil, nil)
}

// CreatePreview returns a link to a server that a session runs.
func (c *Client) CreatePreview(ctx context.Context, session string, req NewPreview) (Preview, error) {
	return write[Preview](ctx, c, http.MethodPost, at("sessions", session)+"/previews", req, nil)
}
