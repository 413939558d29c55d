package api

import "context"

// The codes that say why a session has no [Result].
const (
	CodeNoResult       = "no_result"       // it has had no turn, or its last one failed, was cancelled or was undone
	CodeSchemaMismatch = "schema_mismatch" // its answer is not the JSON that it was asked for; a session fails with this too
)

// Result is what a session's agent said last, in its last turn.
type Result struct {
	Session   string `json:"session"`
	Seq       int64  `json:"seq,omitempty" doc:"Of the message. Absent if the agent ended its turn without a word."`
	Text      string `json:"text" doc:"Whole, however long."`
	Validated bool   `json:"validated" doc:"The session has a schema, and the text is JSON that fits it."`
}

// Result returns a session's last answer. While the session works, it is refused with [CodeSessionBusy].
func (c *Client) Result(ctx context.Context, session string) (Result, error) {
	return get[Result](ctx, c, at("sessions", session)+"/result", nil)
}
