package control

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/wire/hook"
)

// A sandbox has neither the host's socket nor its key, with which it could speak of any process. It has a door: a socket
// of the same kind, at which its warden listens. The warden passes calls on as its own, and the host knows it by its process.

// The operations of a sandbox. Neither waits for a person, so a caller asks again until it has its outcome.
const (
	OpConnect = "connect" // the event is a [Connection], which only a warden sends
	OpOutside = "outside" // the event is an [Outside]
)

// Connection is one that a process in a sandbox wants.
type Connection struct {
	Call gate.Call `json:"call"`
	// Decided is set if the warden only tells of a verdict of its own, as on the hub's address or while the host was down.
	Decided *gate.Verdict `json:"decided,omitempty"`
}

// Outside is a command that an agent wants run outside its sandbox.
type Outside struct {
	Key     string `json:"key"` // is the same each time that one call of the tool asks
	Command string `json:"command"`
	Reason  string `json:"reason,omitempty"`
}

// Outcome is the reply to both.
type Outcome struct {
	Waiting bool   `json:"waiting,omitempty"`
	Allowed bool   `json:"allowed,omitempty"`
	Text    string `json:"text,omitempty"` // why not, or what the command has printed
}

// AskAgainTime is the pause before a caller asks again.
const AskAgainTime = 200 * time.Millisecond

// OpenDoor binds the socket of a sandbox, which takes dir for reins' home.
func OpenDoor(dir home.Dir) (*Server, error) {
	if err := os.MkdirAll(dir.Path(folder), 0o700); err != nil {
		return nil, err
	}
	// This key guards nothing, so it is not worth a sync.
	if err := os.WriteFile(dir.Path(folder, "key"), []byte(rand.Text()), 0o600); err != nil {
		return nil, err
	}
	return Listen(dir)
}

// Pass makes a call that has come to a door this process's own, and returns as a [Handler] does.
func Pass(ctx context.Context, dir home.Dir, call Call, from From) (reply any, after func(delivered bool)) {
	self, _ := proc.Find(os.Getpid()) // the host knows of no process 0
	from.Relay, from.Again = call.From.Relay, call.From.Again
	conn, line, err := exchange(ctx, dir, self.ID, hook.Request{Op: call.Op, Event: call.Event, Handoff: true}, from, 0)
	if err != nil { // the caller then does as it would for a host that has gone
		return nil, nil
	}
	return json.RawMessage(line), func(delivered bool) {
		defer conn.Close()
		if delivered {
			_, _ = io.WriteString(conn, hook.Receipt) // without it, the host takes the reply for lost
		}
	}
}

// Ask sends one of a sandbox's operations, and returns how it stands.
func Ask(ctx context.Context, dir home.Dir, op string, event any) (outcome Outcome, err error) {
	self, err := proc.Find(os.Getpid())
	if err != nil {
		return outcome, err
	}
	data, err := json.Marshal(event)
	if err != nil {
		return outcome, err
	}
	conn, reply, err := exchange(ctx, dir, self.ID, hook.Request{Op: op, Event: data}, From{}, replyTime)
	if err != nil {
		return outcome, err
	}
	defer conn.Close()
	if err := json.Unmarshal(reply, &outcome); err != nil {
		return outcome, fmt.Errorf("read the host's answer: %w", err)
	}
	return outcome, nil
}

// RunOutside returns what a command has printed, once a person has allowed it and the host has run it.
// It outlasts a restart of the host, and calls waiting now and then.
func RunOutside(ctx context.Context, dir home.Dir, command, reason string, waiting func()) (string, error) {
	request := Outside{Key: ids.New(), Command: command, Reason: reason}
	for {
		switch outcome, err := Ask(ctx, dir, OpOutside, request); {
		case errors.Is(err, errCut), outcome.Waiting:
		case err != nil:
			return "", err
		case outcome.Allowed:
			return outcome.Text, nil
		default:
			return "", errors.New(outcome.Text)
		}
		waiting()
		select {
		case <-ctx.Done():
			return "", ctx.Err()
		case <-time.After(AskAgainTime):
		}
	}
}

// SandboxTools returns the command of the MCP server in a sandbox, or nil if it would have no tool. member may be nil.
func SandboxTools(exe string, dir home.Dir, member *api.Join, wayOut bool) []string {
	// With one processor, the Go runtime takes less memory.
	command := append([]string{"/usr/bin/env", "GOMAXPROCS=1"}, MeshCommand(exe, dir, member != nil && member.CanSpawn)...)
	switch {
	case member == nil && !wayOut:
		return nil
	case member == nil:
		return append(command, "--outside", "--no-mesh")
	case wayOut:
		return append(command, "--outside")
	}
	return command
}
