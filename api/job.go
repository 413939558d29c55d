package api

import "time"

// JobKind says what a [Job] does.
type JobKind string

// The kinds of job.
const (
	JobSetup    JobKind = "setup" // makes a new worktree ready, before the agent starts
	JobCheck    JobKind = "check"
	JobTeardown JobKind = "teardown" // comes before a worktree's release
	JobUndo     JobKind = "undo"
	JobRedo     JobKind = "redo"
	JobLand     JobKind = "land"
)

// JobState is how far a [Job] has got.
type JobState string

// The states of a job.
const (
	JobWaiting   JobState = "waiting" // for its host, the agent's start, or the end of a turn
	JobRunning   JobState = "running"
	JobSucceeded JobState = "succeeded"
	JobFailed    JobState = "failed"
)

// The codes of a job's failure, beside those of its kind.
const (
	CodeJobCancelled  = "job_cancelled"
	CodeJobCutOff     = "job_cut_off"    // its run ended first
	CodeCommandDenied = "command_denied" // by the policy or a person
	CodeSetupFailed   = "setup_failed"
	CodeInvalidRepo   = "invalid_repo_settings" // the repository's .reins.toml cannot be read
)

// Job is something that reins itself does for a session, between turns. Prompts wait meanwhile.
type Job struct {
	ID      string   `json:"id"`
	Session string   `json:"session"`
	Seq     int64    `json:"seq" doc:"Of its first event. Its output and its end follow that in the log."`
	Kind    JobKind  `json:"kind" doc:"setup, check, undo, redo, land or teardown."`
	State   JobState `json:"state" doc:"waiting, running, succeeded or failed."`
	By      string   `json:"by,omitempty" doc:"Who asked for it. Absent when reins began it by itself."`
	Failure *Failure `json:"failure,omitempty"`

	Check    *CheckResult `json:"check,omitempty" doc:"Once it has run a check."`
	Restored *Restored    `json:"restored,omitempty" doc:"Once an undo or a redo has succeeded."`
	Landing  *Landing     `json:"landing,omitempty" doc:"Once a landing has ended, unless it was refused at once."`

	CreatedAt time.Time `json:"created_at"`
}

// Ended reports whether the job has its last state.
func (j Job) Ended() bool { return j.State == JobSucceeded || j.State == JobFailed }

// JobOutput says where the text of an event comes from.
type JobOutput struct {
	Job     string `json:"job"`
	Command string `json:"command,omitempty" doc:"Set, with no text, as a command starts. The output that follows is that command's."`
}
