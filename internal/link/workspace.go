package link

import (
	"github.com/reins/reins/api"
	wire "github.com/reins/reins/wire/link"
)

// The methods of a [Call] about worktrees and files. The last four are about the repository of its Cwd and Worktree.
const (
	MethodWorktrees = "worktrees"
	MethodRelease   = "release" // the one call that changes something; repeating it is harmless
	MethodBranches  = "branches"
	MethodFolder    = "folder"
	MethodFile      = "file"
	MethodDiff      = "diff"
	MethodPatch     = "patch"
)

// MaxFileBytes is how much of a file a [Reply] holds.
const MaxFileBytes = 1 << 20

// WorkspaceCall is what those methods take.
type WorkspaceCall struct {
	Releases []wire.Release `json:"releases,omitempty"` // by path
	Stopping bool           `json:"stopping,omitempty"` // their sessions have been told to stop: wait for that
	Path     string         `json:"path,omitempty"`     // for a diff, empty means all files
	Base     string         `json:"base,omitempty"`
	Binary   bool           `json:"binary,omitempty"` // for a patch, like the next
	After    string         `json:"after,omitempty"`
	Folders  []string       `json:"folders,omitempty"` // whose branches are asked for
	Skip     int            `json:"skip,omitempty"`    // entries of a folder, like the next
	Limit    int            `json:"limit,omitempty"`
}

// WorkspaceReply is what they give.
type WorkspaceReply struct {
	Worktrees []Worktree                 `json:"worktrees,omitempty"`
	Released  []Released                 `json:"released,omitempty"` // one for each release
	Folder    *wire.RepositoryListResult `json:"folder,omitempty"`
	File      *wire.RepositoryReadResult `json:"file,omitempty"`
	Diff      *api.Diff                  `json:"diff,omitempty"`
	Patch     *api.PatchPart             `json:"patch,omitempty"`
	Branches  map[string]string          `json:"branches,omitempty"` // by folder, for those that exist
}

// Worktree is protocol 9's entry, with what reins adds.
type Worktree struct {
	wire.WorkspaceEntry
	Repository    string   `json:"repository"`
	DefaultBranch *string  `json:"default_branch,omitempty"`
	Base          string   `json:"base,omitempty"` // if it is known, in place of the default branch
	NoCommits     bool     `json:"no_commits,omitempty"`
	Dirty         bool     `json:"dirty,omitempty"`
	Sessions      []string `json:"sessions,omitempty"` // that run in it
}

// Released is protocol 9's result, with what reins adds.
type Released struct {
	wire.ReleaseResult
	Failure  *api.Failure `json:"failure,omitempty"`  // the refusal, by the API's code
	Sessions []string     `json:"sessions,omitempty"` // that keep it in use
	Trash    string       `json:"trash,omitempty"`
	AtStake  []api.Loss   `json:"at_stake,omitempty"`
}
