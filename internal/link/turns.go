package link

import "github.com/reins/reins/api"

// The requests here, and a diff of a turn, go only to a host that can do an undo.

// ListTurns asks for a session's turns.
type ListTurns struct {
	Checkout
	TurnArgs `json:"workspace,omitzero"`
}

// TurnArgs names one turn of a session, or none.
type TurnArgs struct {
	Session string `json:"session,omitempty"`
	Turn    int    `json:"turn,omitempty"`
}

func (ListTurns) LinkMethod() Method[*api.Turns] {
	return Method[*api.Turns]{Name: "turns", member: "workspace", inner: "turns"}
}

// CheckFork asks whether a session could be forked into the new worktree that its Checkout names.
// The answer is the turn that the fork would start after, which by default is the last.
type CheckFork struct {
	Checkout
	TurnArgs `json:"workspace,omitzero"`
}

func (CheckFork) LinkMethod() Method[int] {
	return Method[int]{Name: "check_fork", member: "workspace", inner: "turn"}
}

// DropSnapshots has a host delete those of some sessions. The answer names the sessions that it still has any of.
type DropSnapshots struct {
	DropSnapshotsArgs `json:"workspace,omitzero"`
}

type DropSnapshotsArgs struct {
	Sessions []string `json:"sessions,omitempty"`
}

func (DropSnapshots) LinkMethod() Method[[]string] {
	return Method[[]string]{Name: "drop_snapshots", member: "workspace", inner: "sessions"}
}
