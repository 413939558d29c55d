package api

import (
	"context"
	"net/http"
)

// The codes of a landing's failure, beside those of a check and of any job. After each, the base is where it was.
const (
	CodeNoWorktree    = "no_worktree"    // the session works in the folder itself
	CodeNotLandable   = "not_landable"   // the worktree or its base is in a state that the message names
	CodeCommitFailed  = "commit_failed"  // as when a hook refuses
	CodeConflict      = "merge_conflict" // between the branch and its base
	CodeCheckoutInWay = "checkout_in_the_way"
	CodeFilesChanged  = "files_changed" // the worktree is no longer what was to be checked
	CodeBaseMoved     = "base_moved"    // again and again
	CodeNotPushed     = "not_pushed"
	CodeNoPullRequest = "pull_request_failed"
)

// CodeTeardownFailed refuses the release of a worktree.
const CodeTeardownFailed = "teardown_failed"

// MaxCommitMessageBytes bounds that of a landing.
const MaxCommitMessageBytes = 16 << 10

// NewLanding asks for a session's work to be merged into its worktree's base.
type NewLanding struct {
	Message string `json:"message,omitempty" maxLength:"16384" doc:"For the commit of what is left, and for a squash. Default: the session's title."`
	Squash  bool   `json:"squash,omitempty" doc:"The base gets one commit."`
	Push    bool   `json:"push,omitempty" doc:"Also fetch the base first, and push it."`
	PR      bool   `json:"pr,omitempty" doc:"In the place of a merge, push the branch and open a pull request. Not with squash or push."`
	Resolve bool   `json:"resolve,omitempty" doc:"You will send the result's prompt after a conflict. A sandboxed agent's branch is then first given the base's changes to files that it may not write."`
}

// Landing says how far one has got.
type Landing struct {
	Branch string `json:"branch"`
	Base   string `json:"base"`

	Commit      string       `json:"commit,omitempty" doc:"What the base or the pull request now has. Absent if the landing has failed before that."`
	Empty       bool         `json:"empty,omitempty" doc:"The base had all of the branch's work already."`
	Remote      string       `json:"remote,omitempty" doc:"Where it was pushed to."`
	URL         string       `json:"url,omitempty" doc:"Of the pull request, or of the pushed commit on a site that reins knows."`
	PullRequest *PullRequest `json:"pull_request,omitempty"`

	Conflicts []string `json:"conflicts,omitempty" doc:"With merge_conflict: the first 200 files."`
	Prompt    string   `json:"prompt,omitempty" doc:"With a failure that the agent could mend: a literal prompt that asks it to."`

	Behind   *Failure `json:"behind,omitempty" doc:"Why the host's own copy of the base has not followed a push."`
	Released bool     `json:"released,omitempty" doc:"The worktree is gone."`
	Kept     *Failure `json:"kept,omitempty" doc:"Why it could not be released."`
	Trash    string   `json:"trash,omitempty" doc:"As in a release."`
}

// PullRequest is one as its site described it at the landing.
type PullRequest struct {
	Number int    `json:"number"`
	State  string `json:"state" doc:"open, draft, merged or closed."`
}

// The states of a [PullRequest].
const (
	PullRequestOpen   = "open"
	PullRequestDraft  = "draft"
	PullRequestMerged = "merged"
	PullRequestClosed = "closed"
)

// StartLanding starts one. [Client.AwaitJob] returns its outcome.
func (c *Client) StartLanding(ctx context.Context, session string, req NewLanding, opts ...WriteOption) (Job, error) {
	return write[Job](ctx, c, http.MethodPost, at("sessions", session)+"/land", req, opts)
}
