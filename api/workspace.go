package api

import "time"

// The codes of a [Problem] about worktrees and files.
const (
	CodeNoRepository    = "no_repository"
	CodeGitFailed       = "git_failed"
	CodeWorktreeInUse   = "worktree_in_use"
	CodeWorktreeDirty   = "worktree_dirty"
	CodeWorktreeLocked  = "worktree_locked"
	CodeBranchNotMerged = "branch_not_merged"
	CodeFilterUntrusted = "filter_untrusted"
	CodePathEscape      = "path_escape"
	CodePathProtected   = "path_protected"
	CodeFileBinary      = "file_binary"
	CodeFileUnreadable  = "file_unreadable"
)

// TrashDays is how long a host keeps the files that a release has moved to its trash.
const TrashDays = 14

// Worktree is a git worktree that reins made for sessions.
type Worktree struct {
	Host       string `json:"host" doc:"The host's id."`
	HostName   string `json:"host_name"`
	Repository string `json:"repository"`
	Key        string `json:"key"`
	Path       string `json:"path"`

	Branch       string     `json:"branch" doc:"Empty when none is checked out."`
	Base         string     `json:"base,omitempty" doc:"The branch that it started from, or once that is gone the default branch."`
	Ahead        *int64     `json:"ahead,omitempty" doc:"Commits that its base lacks. Absent when unknown, like merged."`
	Merged       *bool      `json:"merged,omitempty" doc:"Its base or the default branch has all its commits, or their changes by a squash or a rebase."`
	NoCommits    bool       `json:"no_commits,omitempty" doc:"It is still where it started, so there has been nothing to merge."`
	LastCommitAt *time.Time `json:"last_commit_at,omitempty"`

	Dirty    bool     `json:"dirty" doc:"It has uncommitted work, or git cannot tell."`
	Locked   bool     `json:"locked"`
	Missing  bool     `json:"missing" doc:"Its folder or its repository is gone."`
	Sessions []string `json:"sessions" doc:"Those whose agent is running in it."`
}

// Base is a branch that a new worktree could start from.
type Base struct {
	Name    string `json:"name"`
	Current bool   `json:"current,omitempty" doc:"The repository is on it, so it is the default."`
}

// ReleaseWorktrees asks a host to remove worktrees, with their branches.
type ReleaseWorktrees struct {
	Host       string   `json:"host,omitempty" maxLength:"200" doc:"A name, an id or a prefix of one. May be left out when only one host is online."`
	Paths      []string `json:"paths" minItems:"1" maxItems:"25"`
	KeepBranch bool     `json:"keep_branch,omitempty"`
	Stop       bool     `json:"stop,omitempty" doc:"Stop the sessions that run in it. It is still refused if work would be lost."`
	Force      bool     `json:"force,omitempty" doc:"Even with uncommitted work, an unmerged branch, a lock or a running agent, which is stopped. Nothing goes to the trash."`
}

// Release is what became of one worktree. One that was gone already has neither flag, and no failure.
type Release struct {
	Path          string   `json:"path"`
	Removed       bool     `json:"removed"`
	BranchDeleted bool     `json:"branch_deleted"`
	Sessions      []string `json:"sessions,omitempty" doc:"Those that were running in it. With stop or force, they have been stopped."`
	Trash         string   `json:"trash,omitempty" doc:"The folder on the host that has what git did not hold, such as ignored files, for 14 days."`
	Teardown      string   `json:"teardown,omitempty" doc:"If the repository's teardown has run: the end of its output, or which session's log has that."`
	Failure       *Failure `json:"failure,omitempty"`
	AtStake       []Loss   `json:"at_stake,omitempty" doc:"With a refusal, once no agent runs in it: all that force would delete."`
}

// Loss is one kind of thing that a forced release would delete.
type Loss struct {
	Kind  string   `json:"kind" doc:"commits, uncommitted, submodule_commits, ignored, or unknown for what git cannot list."`
	Names []string `json:"names" doc:"The first 50: paths, or commits with their subjects."`
	More  int      `json:"more,omitempty"`
}

// The kinds of [Loss].
const (
	LossCommits          = "commits"
	LossUncommitted      = "uncommitted"
	LossSubmoduleCommits = "submodule_commits"
	LossIgnored          = "ignored"
	LossUnknown          = "unknown"
)

// Diff is how a session's files differ from a commit, now.
type Diff struct {
	Root   string        `json:"root" doc:"The folder that the paths start from."`
	Branch string        `json:"branch"`
	Base   string        `json:"base" doc:"The name of what it is compared with. Empty in a repository with no commit."`
	Commit string        `json:"commit" doc:"The merge base with that."`
	Files  []ChangedFile `json:"files"`
	More   int           `json:"more" doc:"How many more files changed than are listed."`
}

// ChangedFile is one file of a [Diff].
type ChangedFile struct {
	Path    string `json:"path"`
	OldPath string `json:"old_path,omitempty" doc:"With renamed."`
	Status  string `json:"status" doc:"added, modified, deleted or renamed."`
	Added   int    `json:"added"`
	Removed int    `json:"removed"`
	Patch   string `json:"patch,omitempty" doc:"As git prints it, headers included."`
	Cut     bool   `json:"cut,omitempty" doc:"The patch is incomplete or absent, for its size. Asking for this path alone gives more."`
	Omitted string `json:"omitted,omitempty" doc:"Why no lines are shown: binary, too_large, protected, repository for a nested one, submodule for changes inside one, or not_fetched in a partial clone."`
}

// The statuses of a [ChangedFile], and the reasons why its lines are omitted.
const (
	FileAdded    = "added"
	FileModified = "modified"
	FileDeleted  = "deleted"
	FileRenamed  = "renamed"

	OmittedBinary     = "binary"
	OmittedTooLarge   = "too_large"
	OmittedProtected  = "protected"
	OmittedRepository = "repository"
	OmittedSubmodule  = "submodule"
	OmittedNotFetched = "not_fetched"
)

// Compared says what a patch is of, in the terms of a [Diff].
type Compared struct {
	Root   string `json:"root"`
	Branch string `json:"branch"`
	Base   string `json:"base"`
	Commit string `json:"commit"`
}

// PatchSummary describes a patch. The patch is whole only if nothing is left out.
type PatchSummary struct {
	Compared
	Files       int           `json:"files" doc:"How many changed, with those left out."`
	Added       int           `json:"added"`
	Removed     int           `json:"removed"`
	LeftOut     []ChangedFile `json:"left_out" doc:"The first 200 changes that the patch lacks, each with its reason."`
	MoreLeftOut int           `json:"more_left_out,omitempty"`
}

// PatchPart is a part of a patch, which is all made at once: a change of the files does not show in later parts.
type PatchPart struct {
	Data    []byte        `json:"data" doc:"The next bytes, exactly as git printed them."`
	Summary *PatchSummary `json:"summary,omitempty" doc:"With the first part."`
	Next    string        `json:"next,omitempty" doc:"Give it as after, within five minutes, for the next part. Absent with the last."`
}

// FolderEntry is a file or a folder in a session's repository.
type FolderEntry struct {
	Name       string    `json:"name"`
	Folder     bool      `json:"folder"`
	Size       int64     `json:"size"`
	ModifiedAt time.Time `json:"modified_at"`
}

// File is the start of a text file in a session's repository.
type File struct {
	Text string `json:"text"`
	Size int64  `json:"size" doc:"Of the whole file, in bytes."`
	Cut  bool   `json:"cut"`
}
