// Package commands is the ledger's dialect for a host that knows only protocol 9.
//
// Such a host has no queue of prompts and acknowledges nothing, so the hub keeps the queue, and sends one prompt a turn.
// This is apart from its parent because the ledger calls it, while the parent calls the ledger.
package commands

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/hub/dialect"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/link/protocol9"
	wire "github.com/reins/reins/wire/link"
)

// Dialect implements [dialect.Dialect].
type Dialect struct{}

func (Dialect) Abilities() dialect.Abilities { return dialect.Abilities{} }

func (Dialect) CheckMesh() error { return Unsupported("has no mesh") }

func (Dialect) CheckStop() error {
	return Unsupported("cannot end a session. `reins cancel` interrupts its turn")
}

// Configured takes the host's roots from its settings, as it describes itself in no other way.
func (Dialect) Configured(host *store.Host) {
	roots := []string{host.Settings.RepositoryRoot, host.Settings.WorkspaceRoot}
	host.Roots = slices.DeleteFunc(roots, func(root string) bool { return root == "" })
}

// Unsupported refuses what protocol 9 has no words for.
func Unsupported(what string) error {
	return problem.New(api.CodeUnsupported, "The session's host knows only protocol 9, which %s.", what)
}

// checkSize refuses a command that is too large for the protocol. Half a prompt would be worse than none.
func checkSize(payload wire.Payload) error {
	if _, err := protocol9.Encode(strings.Repeat("k", protocol9.MaxKeyBytes), 1<<52, payload); err != nil {
		return problem.New(api.CodeTooLarge,
			"The session's host knows only protocol 9, whose frames hold %d KiB. Put the text in a file and name that.",
			wire.MaxFrameBytes>>10)
	}
	return nil
}

func (Dialect) Start(r dialect.Run, host *store.Host, start *link.Start) {
	s, repository := r.Owner, host.Settings.RepositoryRoot
	s.Capabilities = new(protocol9.Capabilities())
	SetFollower(r.Tx, r.Run, new(protocol9.Follower))
	// A host with workspaces honours no other folder than its repository, and would make a new workspace for every run.
	if root := host.Settings.WorkspaceRoot; root != "" {
		if below, ok := strings.CutPrefix(s.Cwd, root+"/"); ok && s.Worktree == "" {
			s.Worktree, _, _ = strings.Cut(below, "/")
		}
		start.Cwd = repository
		if repository == "" || s.Worktree != "" {
			s.Worktree, start.Cwd = cmp.Or(s.Worktree, s.ID), ""
		}
	}
	command := protocol9.SessionNew(s.ID, start.Cwd, s.Worktree, start.Launch)
	if s.Run == "" { // later runs add less than the room that this leaves
		r.Tx.Fail(checkSize(command))
	}
	r.Send(command)
}

// Configure takes a change as made, since the host never says otherwise.
func (Dialect) Configure(r dialect.Run, change api.Settings) {
	if change.Effort != "" {
		r.Settings.Settle(agent.SettingsChange{
			Settings: api.Settings{Effort: change.Effort},
			Refused:  "its host knows only protocol 9, which sets the effort only at the start.",
		})
	}
	change.Effort = ""
	if change != (api.Settings{}) {
		r.Send(protocol9.SessionConfigure(change))
		r.Settings.Settle(agent.SettingsChange{Settings: change})
	}
}

// BlankCommands keeps the start, as the protocol has none that would do nothing.
func (Dialect) BlankCommands(r dialect.Run) { r.Tx.ReplaceCommands(r.Run, nil, &wire.SessionCancel{}) }

// Uncollected stands for the command of an answer that no request has taken to the host: it is past any that a run took.
const Uncollected = math.MaxInt32

// SendAnswer sends nothing: the host collects the answer with the request that waits for it.
func (Dialect) SendAnswer(dialect.Run, *store.Ask) int64 { return Uncollected }

// AskOutcome withdraws an ask whose call is over without an answer of ours.
func (Dialect) AskOutcome(ask *store.Ask, reported agent.AskOutcome) agent.AskOutcome {
	if ask.State == api.AskOpen || ask.Command == Uncollected {
		reported.State, reported.Outcome = api.AskWithdrawn, protocol9.GaveUp
	}
	return reported
}
