package control

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/keeper"
	"github.com/reins/reins/internal/terminal/tmux"
	"github.com/reins/reins/wire/hook"
)

// HookUsage is that of `reins hook`.
const HookUsage = `reins hook [--home DIR] [--started PID] [session|shutdown]

Pass a Claude Code hook's event, on stdin, to this machine's host, and print the
reply. reins claude and reins hooks install set it up. Run from a hook,
"session" prints the session's id and "shutdown" stops it.`

// askAtDesk stands in for the gate, in a session that was started to have one.
const askAtDesk = `{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"ask",` +
	`"permissionDecisionReason":"reins could not check this call, so it asks."}}` + "\n"

// subagentTime is how long a subagent's request waits for a host to come back: its dialog shows only once the hook is done.
const subagentTime = 10 * time.Second

// Main is `reins hook`. For an event it always returns 0, and it decides nothing.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	flags := flag.NewFlagSet("reins hook", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.Usage = func() { fmt.Fprintln(stderr, HookUsage) }
	dir, started := flags.String("home", "", ""), flags.Int("started", 0, "")
	if err := flags.Parse(args); errors.Is(err, flag.ErrHelp) {
		return 0
	} else if err != nil {
		return 1 // 2 would block the agent's tool
	}
	r := relay{dir: home.Dir(*dir), from: From{Origin: api.OriginHooks, Agent: "claude", Relay: ids.New()}}
	if r.dir == "" {
		r.dir, _ = home.Find() // without one, no host is found
	}
	r.from.AgentPID, _ = strconv.Atoi(os.Getenv("CLAUDE_PID"))
	r.from.Pane, _ = tmux.Here()
	r.from.Inbox = Inbox{os.Getenv("CLAUDE_CODE_MESSAGING_SOCKET"), os.Getenv("CLAUDE_CODE_MESSAGING_TOKEN")}
	pid := r.from.AgentPID
	if *started != 0 {
		pid, r.from.Origin = *started, api.OriginStarted
	}
	process, _ := proc.Find(pid) // the host knows of no process 0
	r.process = process.ID

	switch op := flags.Arg(0); {
	case op == hook.OpSession || op == hook.OpShutdown:
		id, err := Do(r.dir, op, r.process, r.from)
		if err != nil {
			fmt.Fprintln(stderr, "reins:", err)
			return 1
		}
		fmt.Fprintln(stdout, id)
	case op != "":
		flags.Usage()
		return 1
	// Installed hooks also fire in agents that reins runs itself, and in those that have no terminal.
	case *started == 0 && (os.Getenv(keeper.EnvRun) != "" || strings.HasPrefix(os.Getenv("CLAUDE_CODE_ENTRYPOINT"), "sdk")):
	default:
		event, _ := io.ReadAll(stdin)                                                             // half an event is none
		if !json.Valid(event) && *started != 0 && bytes.Contains(event, []byte(`"PreToolUse"`)) { // as when it nests too deeply
			_, _ = io.WriteString(stdout, askAtDesk)
			break
		}
		r.pass(hook.Object(event), stdout)
	}
	return 0
}

type relay struct {
	dir     home.Dir
	process proc.ID
	from    From
}

// pass waits as long as the host does for a request that a person may answer, and over a restart of the host.
func (r relay) pass(event json.RawMessage, stdout io.Writer) {
	var about struct {
		Name     string `json:"hook_event_name"`
		Subagent string `json:"agent_id"`
	}
	_ = json.Unmarshal(event, &about) // the host passes over an event with no name
	waits, patience := about.Name == "PermissionRequest", replyTime
	if waits {
		patience = 0
	}
	for cutAt := time.Now(); ; time.Sleep(min(25*time.Millisecond+time.Since(cutAt)/10, time.Second)) {
		conn, reply, err := exchange(context.Background(), r.dir, r.process, hook.Request{Event: event, Handoff: true}, r.from, patience)
		if err == nil {
			defer conn.Close()
			if _, err := stdout.Write(reply); err == nil {
				_, _ = io.WriteString(conn, hook.Receipt)
			}
			return
		}
		if errors.Is(err, errCut) && !r.from.Again {
			r.from.Again, cutAt = true, time.Now()
		}
		if !waits || !r.from.Again || !r.process.Running() || about.Subagent != "" && time.Since(cutAt) > subagentTime {
			break
		}
	}
	if r.from.Origin == api.OriginStarted && about.Name == "PreToolUse" {
		_, _ = io.WriteString(stdout, askAtDesk)
	}
}

// AskAtDesk is the reply of a host that cannot take a started session's event.
func AskAtDesk() json.RawMessage { return json.RawMessage(askAtDesk) }
