package link

import (
	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	wire "github.com/reins/reins/wire/link"
)

// The requests about worktrees and files have their arguments and answers in a member called "workspace".

// MaxFileBytes is how much of a file the answer to [ReadFile] holds.
const MaxFileBytes = 1 << 20

// Checkout names the files that a session works on.
type Checkout struct {
	Agent    string `json:"agent,omitempty"`
	Cwd      string `json:"cwd,omitempty"`
	Worktree string `json:"worktree,omitempty"` // a key: that worktree of Cwd's repository

	api.Confinement // of the session that it is asked about
}

// Wish is what a session asks of its worktree, besides the key.
type Wish struct {
	WorktreeBase   string `json:"worktree_base,omitempty"`
	WorktreeBranch string `json:"worktree_branch,omitempty"`
}

// ListBases asks for the branches that a worktree of a folder's repository could start from.
type ListBases struct {
	Cwd string `json:"cwd,omitempty"`
}

func (ListBases) LinkMethod() Method[[]api.Base] {
	return Method[[]api.Base]{Name: "bases", member: "workspace", inner: "bases"}
}

// ListWorktrees asks for all the worktrees that reins has made on a host.
type ListWorktrees struct{}

func (ListWorktrees) LinkMethod() Method[[]Worktree] {
	return Method[[]Worktree]{Name: "worktrees", member: "workspace", inner: "worktrees"}
}

// Release removes worktrees, and has one answer for each. Repeating it is harmless.
type Release struct {
	ReleaseArgs `json:"workspace,omitzero"`
}

type ReleaseArgs struct {
	Releases []wire.Release `json:"releases,omitempty"` // by path
	Stopping bool           `json:"stopping,omitempty"` // their sessions have been told to stop: wait for that
	Confined bool           `json:"confined,omitempty"` // a teardown may run only in a sandbox
	// Defers has the host leave a teardown to the hub, which starts it as a job, wherever it knows the worktree's last session.
	Defers bool `json:"defers,omitempty"`
}

func (Release) LinkMethod() Method[[]Released] {
	return Method[[]Released]{Name: "release", member: "workspace", inner: "released"}
}

// Branches asks which branch each folder is on. The answer is by folder, for those that exist.
type Branches struct {
	BranchesArgs `json:"workspace,omitzero"`
}

type BranchesArgs struct {
	Folders []string `json:"folders,omitempty"`
}

func (Branches) LinkMethod() Method[map[string]string] {
	return Method[map[string]string]{Name: "branches", member: "workspace", inner: "branches"}
}

// GivesWay reports whether a call should rather go unanswered than join many that wait for a host. Any viewer's
// read of sessions asks for [Branches] and [ReadTree], and can do without. It goes by the frame, as another replica may have made that.
func (c *Call) GivesWay() bool {
	return c.Method == Branches{}.LinkMethod().Name || c.Method == ReadTree{}.LinkMethod().Name
}

// ListFolder asks for a page of a folder's entries.
type ListFolder struct {
	Checkout
	FolderArgs `json:"workspace,omitzero"`
}

type FolderArgs struct {
	Path  string `json:"path,omitempty"`
	Skip  int    `json:"skip,omitempty"`
	Limit int    `json:"limit,omitempty"`
}

func (ListFolder) LinkMethod() Method[*wire.RepositoryListResult] {
	return Method[*wire.RepositoryListResult]{Name: "folder", member: "workspace", inner: "folder"}
}

// ReadFile asks for the start of a text file.
type ReadFile struct {
	Checkout
	FileArgs `json:"workspace,omitzero"`
}

type FileArgs struct {
	Path string `json:"path,omitempty"`
}

func (ReadFile) LinkMethod() Method[*wire.RepositoryReadResult] {
	return Method[*wire.RepositoryReadResult]{Name: "file", member: "workspace", inner: "file"}
}

// Diff asks what has changed in a checkout, file by file.
type Diff struct {
	Checkout
	DiffArgs `json:"workspace,omitzero"`
}

type DiffArgs struct {
	Path     string `json:"path,omitempty"` // empty for all files
	Base     string `json:"base,omitempty"`
	TurnArgs        // in place of Base
}

func (Diff) LinkMethod() Method[*api.Diff] {
	return Method[*api.Diff]{Name: "diff", member: "workspace", inner: "diff"}
}

// Patch asks for the same changes as an exact patch, one part at a time.
type Patch struct {
	Checkout
	PatchArgs `json:"workspace,omitzero"`
}

type PatchArgs struct {
	DiffArgs
	Binary bool   `json:"binary,omitempty"`
	After  string `json:"after,omitempty"` // the Next of the part before
}

func (Patch) LinkMethod() Method[*api.PatchPart] {
	return Method[*api.PatchPart]{Name: "patch", member: "workspace", inner: "patch"}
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
	Failure  *api.Failure  `json:"failure,omitempty"`  // the refusal, by the API's code
	Sessions []string      `json:"sessions,omitempty"` // that keep it in use
	Deferred string        `json:"deferred,omitempty"` // the session that is to run the teardown first. Nothing has been done
	Teardown string        `json:"teardown,omitempty"`
	Judged   *agent.Judged `json:"judged,omitempty"` // the verdict on the teardown
	Trash    string        `json:"trash,omitempty"`
	AtStake  []api.Loss    `json:"at_stake,omitempty"`
}
