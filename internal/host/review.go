package host

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/workspace"
	wire "github.com/reins/reins/wire/link"
)

// gitTime is less than the hub waits, so that it hears why.
const gitTime = 70 * time.Second

// answerWorkspace answers the calls about worktrees and files.
func (h *Host) answerWorkspace(ctx context.Context, call *link.Call) (reply link.WorkspaceReply, failure *api.Failure) {
	ctx, cancel := context.WithTimeout(ctx, gitTime)
	defer cancel()
	args := call.Workspace
	switch call.Method {
	case link.MethodWorktrees:
		reply.Worktrees = h.listWorktrees(ctx)
		return reply, workspace.FailureOf(ctx.Err())
	case link.MethodRelease:
		reply.Released = h.releaseWorktrees(ctx, args)
		return reply, nil
	}
	if args.After != "" {
		return h.patches.more(args.After)
	}

	repository, failure := h.repositoryOf(ctx, call)
	if failure != nil {
		return reply, failure
	}
	var err error
	switch call.Method {
	case link.MethodFolder:
		reply.Folder = new(wire.RepositoryListResult)
		*reply.Folder, err = repository.List(args.Path, max(args.Skip, 0), min(max(args.Limit, 1), 1000))
	case link.MethodFile:
		reply.File = new(wire.RepositoryReadResult)
		*reply.File, err = repository.Read(args.Path, link.MaxFileBytes)
	case link.MethodDiff:
		reply.Diff = new(api.Diff)
		*reply.Diff, err = repository.Diff(ctx, args.Base, args.Path)
	case link.MethodPatch:
		reply.Patch, err = h.patches.start(func(w io.Writer) (api.PatchSummary, error) {
			return repository.Patch(ctx, w, args.Base, args.Path, args.Binary)
		})
	}
	if err != nil {
		return link.WorkspaceReply{}, workspace.FailureOf(err)
	}
	return reply, nil
}

// repositoryOf returns a session's workspace, as far as it is under the roots. What the
// gate would deny its agent is closed, and so is .git, whose remotes may hold a password.
func (h *Host) repositoryOf(ctx context.Context, call *link.Call) (workspace.Repository, *api.Failure) {
	cwd := call.Cwd
	if call.Worktree != "" {
		spot, failure := h.spotFor(cwd, call.Worktree)
		if failure != nil {
			return workspace.Repository{}, failure
		}
		cwd = spot.Top()
		if _, err := os.Lstat(cwd); err != nil {
			return workspace.Repository{}, &api.Failure{
				Code: api.CodeFolderMissing, Message: "The worktree " + spot.Key + " has been released, or is not made yet. The session's next prompt makes it.",
			}
		}
	}
	root, failure := h.checkFolder(cwd)
	if failure != nil {
		return workspace.Repository{}, failure
	}
	top := WorkspaceOf(h.machine, root)
	if _, outside := h.checkFolder(top); outside == nil {
		root = top
	}
	files, repository := h.filesUnder(root, top, call.Agent), workspace.Locate(root).Worktree
	if spot, ok := h.worktrees().Find(repository); ok && spot.Below == "" {
		files.Spot, repository = &spot, spot.Repository
	}
	files.Approved = h.approvedFilters(ctx, repository)
	return files, nil
}

func (h *Host) filesUnder(root, top, agent string) workspace.Repository {
	rules := h.rules.current()
	return workspace.Repository{Root: root, Protected: func(path string) bool {
		read := gate.Call{Tool: "Read", Kind: string(api.ToolRead), Paths: []string{path}, Cwd: root, Workspace: top, Agent: agent}
		return slices.Contains(strings.Split(strings.ToLower(path), string(filepath.Separator)), ".git") || rules.Judge(read).Action == gate.Deny
	}}
}
