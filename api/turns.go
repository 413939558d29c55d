package api

import "time"

// The codes with which an undo or a redo is refused.
const (
	CodeNoSnapshot    = "no_snapshot"     // a turn has none, or no longer
	CodeNothingToUndo = "nothing_to_undo" // or to redo
	CodeUndoConflict  = "undo_conflict"   // it would overwrite work that is not the turn's; force does that
	CodeFolderBusy    = "folder_busy"     // another session works there, or git is in the middle of something
)

// Turn is a prompt with all that the agent did about it, in the background too.
type Turn struct {
	Number    int        `json:"number" doc:"From 1. The number of an undone turn is not used again."`
	Prompt    string     `json:"prompt,omitempty" doc:"Its start. Empty if the agent began the turn by itself."`
	StartedAt time.Time  `json:"started_at"`
	EndedAt   *time.Time `json:"ended_at,omitempty"`
	Files     int        `json:"files" doc:"How many it changed."`
	Committed bool       `json:"committed,omitempty" doc:"It moved the branch, or checked out another."`
	Undone    bool       `json:"undone,omitempty"`
	NoUndo    string     `json:"no_undo,omitempty" doc:"Why it has no snapshot."`
}

// Turns are those of a session that its host has kept, oldest first.
type Turns struct {
	Turns  []Turn `json:"turns"`
	Redo   []int  `json:"redo,omitempty" doc:"The turns that a redo would bring back."`
	NoUndo string `json:"no_undo,omitempty" doc:"Why the session has no snapshots at all."`
}

// Undo asks for turns to be taken back.
type Undo struct {
	To    *int `json:"to,omitempty" minimum:"0" doc:"The last turn that stays, or 0 for none. By default only the last turn goes."`
	Force bool `json:"force,omitempty" doc:"Overwrite what others have changed since. A redo brings that back."`
}

// Redo asks for the last undo to be taken back.
type Redo struct {
	Force bool `json:"force,omitempty" doc:"Overwrite what has changed since the undo."`
}

// Restored is what an undo or a redo has done.
type Restored struct {
	Turns    []int      `json:"turns"`
	Files    int        `json:"files" doc:"How many were written or removed."`
	Commit   string     `json:"commit,omitempty" doc:"Where HEAD is now, if it has moved."`
	Rewound  bool       `json:"rewound" doc:"The agent's conversation follows. Otherwise it is told of undone turns with its next prompt."`
	Left     []LeftFile `json:"left,omitempty" doc:"The files that the turns changed, and that were left as they are."`
	MoreLeft int        `json:"more_left,omitempty"`
}

// LeftFile is one that could not be restored.
type LeftFile struct {
	Path string `json:"path"`
	Why  string `json:"why"`
}
