package api

import (
	"fmt"
	"time"
)

// The codes of a [Failure] about checks.
const (
	CodeCheckFailed = "check_failed"
	CodeNoCheck     = "no_check" // no command was given, and the repository names none
)

// The limits of a check.
const (
	DefaultCheckTries    = 3
	MaxCheckTries        = 20
	MaxCheckCommandBytes = 4096
)

// NewCheck asks for a check of a session's files.
type NewCheck struct {
	Command string `json:"command,omitempty" maxLength:"4096" doc:"A shell command. Default: the session's own, or else check in the repository's .reins.toml."`
}

// AutoCheck has a check run at the end of each turn.
type AutoCheck struct {
	NewCheck
	Tries *int `json:"tries,omitempty" minimum:"0" maximum:"20" doc:"How often in a row a failure goes back to the agent. Default: 3."`
}

// CheckState is what a check says of a session's files as they are now.
type CheckState string

// The states of a check's result.
const (
	CheckPassed CheckState = "passed"
	CheckFailed CheckState = "failed"
	CheckStale  CheckState = "stale" // the files are no longer those that it ran on
)

// CheckResult is the outcome of a check. It belongs to the exact files that the check ran on.
type CheckResult struct {
	State    CheckState `json:"state" doc:"passed, failed, or stale once the files have changed."`
	Passed   bool       `json:"passed" doc:"Whether it passed on the files that it ran on."`
	Command  string     `json:"command"`
	ExitCode int        `json:"exit_code" doc:"-1 if it was killed."`
	Tree     string     `json:"tree,omitempty" doc:"Names the files that it ran on. Absent outside a git repository."`
	Changes  *Changes   `json:"changes,omitempty" doc:"The size of the session's diff, as last seen."`
	At       time.Time  `json:"at"`
}

// Against returns the result as it stands for the files that a tree names.
func (r CheckResult) Against(tree string) CheckResult {
	switch {
	case tree != r.Tree:
		r.State = CheckStale
	case r.Passed:
		r.State = CheckPassed
	default:
		r.State = CheckFailed
	}
	return r
}

// Changes is the size of a diff.
type Changes struct {
	Files   int `json:"files"`
	Added   int `json:"added" doc:"Lines."`
	Removed int `json:"removed"`
}

// String spells it as in "3 files, +10 -2".
func (c Changes) String() string {
	if c.Files == 1 {
		return fmt.Sprintf("1 file, +%d -%d", c.Added, c.Removed)
	}
	return fmt.Sprintf("%d files, +%d -%d", c.Files, c.Added, c.Removed)
}
