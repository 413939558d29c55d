package api

// Delivery says what a prompt does to a running turn.
type Delivery string

// The ways to deliver a prompt.
const (
	DeliveryQueue     Delivery = "queue"     // wait for the turn to end
	DeliverySteer     Delivery = "steer"     // join the turn at its next tool call
	DeliveryInterrupt Delivery = "interrupt" // end the turn, then go first
)

// PromptState is how far a prompt has come.
type PromptState string

// A prompt is queued, and then either delivered or failed.
const (
	PromptQueued    PromptState = "queued"
	PromptDelivered PromptState = "delivered"
	PromptFailed    PromptState = "failed"
)

// Prompt is the record of one message to an agent. Its text is in the event at Seq.
type Prompt struct {
	ID          string       `json:"id"`
	Session     string       `json:"session"`
	Seq         int64        `json:"seq" doc:"The prompt's event."`
	State       PromptState  `json:"state" doc:"queued, delivered or failed."`
	Held        bool         `json:"held,omitempty" doc:"It is queued, and waits for a resume or another prompt."`
	Reason      string       `json:"reason,omitempty" doc:"Why it failed."`
	Delivery    Delivery     `json:"delivery" doc:"queue, steer or interrupt."`
	By          string       `json:"by"`
	Attachments []Attachment `json:"attachments,omitempty"`
	Literal     bool         `json:"literal,omitempty"`
}

// NewPrompt sends a message to an agent.
type NewPrompt struct {
	Text        string       `json:"text,omitempty"`
	Delivery    Delivery     `json:"delivery,omitempty" enum:"queue,steer,interrupt" doc:"Default: queue."`
	Attachments []Attachment `json:"attachments,omitempty"`
	Literal     bool         `json:"literal,omitempty" doc:"For text that quotes others: an @path or a /command in it does nothing."`
}

// Attachment is an uploaded file that goes with a prompt: an image, a PDF or text.
type Attachment struct {
	Name      string `json:"name" minLength:"1" maxLength:"255"`
	Blob      string `json:"blob" doc:"The id of the uploaded blob."`
	Size      int64  `json:"size,omitempty" doc:"Set by the hub."`
	MediaType string `json:"media_type,omitempty" doc:"Set by the hub, from the content."`
}

// Blob names a body that is fetched apart, at /api/v1/blobs/{id}.
type Blob struct {
	ID        string `json:"id" doc:"The SHA-256 of the content, in hex."`
	Size      int64  `json:"size"`
	MediaType string `json:"media_type,omitempty"`
}
