package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/wire/hook"
)

// The operations of a command that runs a terminal's agent in a sandbox. Each has a [SandboxRequest] and a [SandboxReply].
const (
	OpDecide  = "decide"  // is this terminal to have a sandbox, and could it?
	OpPrepare = "prepare" // make one for the run that From names, which [OpOpen] then makes a session
	OpClose   = "close"   // the agent has exited: take its work out
)

const (
	prepareTime = 10 * time.Minute // git may have much to do
	closeTime   = 30 * time.Second // the person's keys are held back meanwhile, and the host carries on without them
)

// SandboxRequest says what a person has asked for. The host stores neither the command nor the environment.
type SandboxRequest struct {
	api.Confinement
	Forks   string            `json:"forks,omitempty"`   // the conversation that the command line copies
	Command []string          `json:"command,omitempty"` // the agent's, with its path first
	Env     []string          `json:"env,omitempty"`     // of the person's shell
	Files   map[string][]byte `json:"files,omitempty"`   // for the agent, by name
}

// SandboxReply has the members of its operation.
type SandboxReply struct {
	hook.Result
	Sandboxed bool `json:"sandboxed,omitempty"`

	Warden []string `json:"warden,omitempty"` // runs the command that follows it in the sandbox
	// Interface is the warden of a second one, for an agent whose terminal interface is a process of its own.
	Interface []string `json:"interface,omitempty"`
	Env       []string `json:"env,omitempty"`   // of both
	Tools     []string `json:"tools,omitempty"` // the command of reins' MCP server inside, if it has a tool

	Remarks []string `json:"remarks,omitempty"` // on what became of the agent's work
}

// ErrOldHost means that the host knows of no sandbox for a terminal.
var ErrOldHost = errors.New("this machine's host is too old to put a terminal in a sandbox; restart it, so that it runs this reins")

// DoSandbox has the host carry out one of those operations for a process.
func DoSandbox(dir home.Dir, op string, p proc.ID, from From, request SandboxRequest) (reply SandboxReply, err error) {
	event, err := json.Marshal(request)
	if err != nil {
		return reply, err
	}
	patience := prepareTime
	if op == OpClose {
		patience = closeTime
	}
	conn, line, err := exchange(context.Background(), dir, p, hook.Request{Op: op, Event: event}, from, patience)
	if err != nil {
		return reply, err
	}
	defer conn.Close()
	switch err := json.Unmarshal(line, &reply); {
	case err != nil:
		return reply, fmt.Errorf("read the host's answer: %w", err)
	case reply.Error != "":
		return reply, errors.New(reply.Error)
	case !reply.OK: // it has taken the request for a hook's event
		return reply, ErrOldHost
	}
	return reply, nil
}
