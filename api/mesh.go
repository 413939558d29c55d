package api

import (
	"context"
	"net/http"
	"time"
)

// The limits of the mesh.
const (
	MaxMessageBytes   = 32 << 10
	MessagesPerMinute = 60   // from one agent
	MaxWaitingMail    = 2000 // for one member or one role
	MaxDeliveries     = 5    // of a message that is not acknowledged; then it is a dead letter
)

// DefaultSpace is that of a member or a message that names none. GeneralChannel is one that every member starts in.
const (
	DefaultSpace   = "default"
	GeneralChannel = "general"
)

// The codes of a [Problem] about the mesh.
const (
	CodeNameTaken = "name_taken"
	CodeInboxFull = "inbox_full"
)

// Join makes a session a member of the mesh. A name, a role and a space are each up to 64 small letters, digits, - and _.
type Join struct {
	Name     string `json:"name" maxLength:"64"`
	Role     string `json:"role,omitempty" maxLength:"64"`
	Space    string `json:"space,omitempty" maxLength:"64" doc:"Members of different spaces cannot see or reach each other."`
	CanSpawn bool   `json:"can_spawn,omitempty" doc:"It may start, wait for and stop sessions of its own."`
}

// Presence follows a member's session.
type Presence string

// The presences.
const (
	PresenceIdle    Presence = "idle"
	PresenceWorking Presence = "working"
	PresenceWaiting Presence = "waiting" // for a person
	PresenceOffline Presence = "offline" // its run has ended, or its host is away
)

// Attention says which messages wake a member.
type Attention string

// The first three are a member's, and the others a channel's. Direct and role messages wake in all.
const (
	AttentionOpen  Attention = "open"  // every channel message wakes
	AttentionDND   Attention = "dnd"   // only a mention does; the rest comes with the next turn
	AttentionFocus Attention = "focus" // only a mention does; the rest waits for the inbox tool

	AttentionNormal Attention = "normal" // as the member's
	AttentionQuiet  Attention = "quiet"  // as in focus
	AttentionMuted  Attention = "muted"  // nothing arrives
)

// Member is a session in the mesh.
type Member struct {
	Join
	Session   string               `json:"session"`
	Agent     string               `json:"agent"`
	HostName  string               `json:"host_name"`
	Presence  Presence             `json:"presence" doc:"idle, working, waiting or offline."`
	Activity  string               `json:"activity,omitempty" doc:"What it says that it is doing."`
	Attention Attention            `json:"attention" doc:"open, dnd or focus."`
	Channels  map[string]Attention `json:"channels" doc:"Those that it has joined, each normal, quiet or muted."`
	Parent    string               `json:"parent,omitempty" doc:"The session that spawned it."`
}

// NewMessage is a person's.
type NewMessage struct {
	Space string `json:"space,omitempty" maxLength:"64"`
	To    string `json:"to" maxLength:"200" doc:"A name, a #channel, or an @role for any one of its holders."`
	Text  string `json:"text"`
}

// Message is one in the mesh.
type Message struct {
	ID    string    `json:"id"`
	Space string    `json:"space"`
	From  Sender    `json:"from"`
	To    string    `json:"to"`
	Text  string    `json:"text,omitempty" doc:"In an event, the event has it."`
	At    time.Time `json:"at"`
	Hop   int       `json:"hop" doc:"How many agents' messages lead from a person's word to this one."`
	Held  string    `json:"held,omitempty" doc:"Why it wakes nobody: hop_limit or wake_budget."`

	Repeat     bool           `json:"repeat,omitempty" doc:"In an event: the agent may have had it before."`
	Deliveries []MailDelivery `json:"deliveries,omitempty"`
}

// Sender is who a message is from, by the credential that sent it.
type Sender struct {
	Name    string `json:"name"`
	Role    string `json:"role,omitempty"`
	Session string `json:"session,omitempty" doc:"Absent for a person."`
}

// MailState is how far a message has come on its way to one member.
type MailState string

// The states of a [MailDelivery].
const (
	MailQueued    MailState = "queued"    // on the hub
	MailLeased    MailState = "leased"    // with one run's host
	MailDelivered MailState = "delivered" // the agent has it
	MailDead      MailState = "dead"
)

// MailDelivery is a message's way to one member.
type MailDelivery struct {
	Name     string    `json:"name,omitempty" doc:"Absent, like session, while role work has no holder."`
	Session  string    `json:"session,omitempty"`
	State    MailState `json:"state" doc:"queued, leased, delivered or dead."`
	Attempts int       `json:"attempts" doc:"How often it has been leased."`
	Reason   string    `json:"reason,omitempty" doc:"Why it came back, or is dead."`
}

// Roster lists the members of a space, or with "" of all.
func (c *Client) Roster(ctx context.Context, space string) ([]Member, error) {
	return list[Member](ctx, c, "/mesh/members", params("space", space), 0)
}

// Tell sends a message as the token's user.
func (c *Client) Tell(ctx context.Context, m NewMessage, opts ...WriteOption) (Message, error) {
	return write[Message](ctx, c, http.MethodPost, "/mesh/messages", m, opts)
}

// MessageQuery narrows [Client.Messages].
type MessageQuery struct {
	Space string
	To    string // a name, a #channel or an @role
	Dead  bool   // only those with a dead letter
	Limit int    // 0 is all
}

// Messages lists those of a space, newest first, with their deliveries.
func (c *Client) Messages(ctx context.Context, q MessageQuery) ([]Message, error) {
	return list[Message](ctx, c, "/mesh/messages", params("space", q.Space, "to", q.To, "dead", flag(q.Dead)), q.Limit)
}
