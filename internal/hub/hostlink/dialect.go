package hostlink

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/link"
	wire "github.com/reins/reins/wire/link"
)

// Dialect is all that differs between the two kinds of host, at the link. It is chosen once, by a host's hello.
// An implementation is comparable.
type Dialect interface {
	// Greet admits a connection. The greeting has its peer even with an error, if the store may have taken that.
	Greet(l Link, hello *wire.Hello) (Greeting, error)
	// Answer returns the answer to one of reins' own requests, which has the type that the request names.
	Answer(ctx context.Context, hosts *Hosts, q Question) (any, error)
	// URL returns how to name one of the hub's paths to the host.
	URL(path string) string
	ShowsTerminals() bool
}

// Link is what a dialect has of a connection.
type Link struct {
	Host     string
	Conn     *link.Conn
	Requests *Requests
}

// Greeting is a dialect's answer to a hello.
type Greeting struct {
	Peer         ledger.Peer
	Endpoint     Endpoint
	Welcome      *wire.Welcome
	RequestsSent int64 // the seq that the host has on its lane of protocol 9's requests
}

// Endpoint is a dialect's share of one connection.
type Endpoint interface {
	// Start starts its goroutines. The first to fail ends the connection.
	Start(ctx context.Context, group *errgroup.Group)

	// Brief returns once the host has been sent all that it must know before the next command or call.
	Brief(ctx context.Context) error
	// Withholds reports whether a run must be sent no commands on this connection.
	Withholds(run string) bool
	// AcksCommands reports whether the host acknowledges them.
	AcksCommands() bool

	// Store commits frames as one. It and the next two are called only by the intake.
	Store(frames []wire.Frame) (Stored, error)
	// Disown follows the end of a run for a frame that was refused.
	Disown(ctx context.Context, refused wire.Frame, why string) error
	// Disowned reports whether a run's frames are to be passed over since then.
	Disowned(run string) bool
}

// Stored is what follows from a commit.
type Stored struct {
	Acks   []wire.Cursor
	AckNow bool                   // they must not be saved up
	Ended  []string               // runs
	Resend []string               // runs whose host has asked for the commands that are left
	Deltas map[string][]api.Delta // that the hub has read in the frames, by session
}
