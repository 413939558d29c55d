package api

import (
	"encoding/json"
	"time"
)

// The kinds of [AuditRow].
const (
	AuditVerdict    = "verdict"
	AuditAnswer     = "answer"
	AuditPolicy     = "policy"
	AuditGrant      = "grant"
	AuditMode       = "mode"
	AuditPairing    = "pairing"
	AuditToken      = "token"
	AuditUser       = "user"
	AuditWorktree   = "worktree"
	AuditUndo       = "undo"       // or redo
	AuditKeys       = "keys"       // raw keystrokes into a terminal
	AuditPreview    = "preview"    // a link to a session's server
	AuditBackground = "background" // the stop of a command in the background
	AuditSchedule   = "schedule"
	AuditRemoval    = "removal" // of a session
	AuditRestore    = "restore" // from a backup
)

// AuditRow records one decision. Rows are numbered from 1, and each one's hash covers the one before.
type AuditRow struct {
	N       int64     `json:"n"`
	At      time.Time `json:"at"`
	Kind    string    `json:"kind" doc:"verdict, answer, policy, grant, mode, pairing, token, user, worktree, undo, keys, preview, background, schedule, removal or restore."`
	Action  string    `json:"action" doc:"What was decided: allow, ask, deny, agent, expired, set, create, revoke, a mode, and so on."`
	By      string    `json:"by,omitempty" doc:"The user. Absent when a rule, a time-out or the agent decided."`
	Device  string    `json:"device,omitempty" doc:"The name of the token that they used."`
	Token   string    `json:"token,omitempty" doc:"Its id."`
	Rule    string    `json:"rule,omitempty"`
	Host    string    `json:"host,omitempty"`
	Session string    `json:"session,omitempty"`
	Tool    string    `json:"tool,omitempty"`
	Subject string    `json:"subject,omitempty" doc:"The id of the ask, grant, token or host, or the name of the user or schedule."`

	Summary   string          `json:"summary,omitempty" doc:"The input in one line. It is not part of the chain."`
	Input     json.RawMessage `json:"input,omitempty" doc:"Absent once its session has been removed."`
	Salt      string          `json:"salt,omitempty" doc:"Erased with the input."`
	InputHash string          `json:"input_hash"`
	Hash      string          `json:"hash"`
}

// AuditCheck is the result of walking the chain.
type AuditCheck struct {
	OK      bool   `json:"ok"`
	Rows    int64  `json:"rows" doc:"How many are sound."`
	Head    string `json:"head" doc:"<n>:<hash> of the last sound row. Keep it elsewhere, and pass it to a later check."`
	BadRow  int64  `json:"bad_row,omitempty" doc:"The first that is altered or missing."`
	Problem string `json:"problem,omitempty"`
}
