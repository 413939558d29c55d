package requests

import (
	"context"
	"io"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/host/folders"
	"github.com/reins/reins/internal/host/rules"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/workspace"
	wire "github.com/reins/reins/wire/link"
)

// Review answers the requests about a session's files.
type Review struct {
	Folders *folders.Folders
	Rules   *rules.Rules

	patches patchSpools
}

// ListFolder returns a page of a folder's entries.
func (v *Review) ListFolder(ctx context.Context, request link.ListFolder) (*wire.RepositoryListResult, *api.Failure) {
	ctx, cancel := context.WithTimeout(ctx, folders.GitTime)
	defer cancel()
	files, failure := v.Folders.Files(ctx, v.Rules, request.Checkout)
	if failure != nil {
		return nil, failure
	}
	list, err := files.List(request.Path, max(request.Skip, 0), min(max(request.Limit, 1), 1000))
	return &list, workspace.FailureOf(err)
}

// ReadFile returns the start of a text file.
func (v *Review) ReadFile(ctx context.Context, request link.ReadFile) (*wire.RepositoryReadResult, *api.Failure) {
	ctx, cancel := context.WithTimeout(ctx, folders.GitTime)
	defer cancel()
	files, failure := v.Folders.Files(ctx, v.Rules, request.Checkout)
	if failure != nil {
		return nil, failure
	}
	file, err := files.Read(request.Path, link.MaxFileBytes)
	return &file, workspace.FailureOf(err)
}

// Diff returns what has changed, file by file.
func (v *Review) Diff(ctx context.Context, request link.Diff) (*api.Diff, *api.Failure) {
	ctx, cancel := context.WithTimeout(ctx, folders.GitTime)
	defer cancel()
	files, failure := v.changes(ctx, request.Checkout, request.DiffArgs)
	if failure != nil {
		return nil, failure
	}
	diff, err := files.Diff(ctx, request.Base, request.Path)
	return &diff, workspace.FailureOf(err)
}

// Patch returns the first part of an exact patch, or a later one.
func (v *Review) Patch(ctx context.Context, request link.Patch) (*api.PatchPart, *api.Failure) {
	if request.After != "" {
		return v.patches.more(request.After)
	}
	ctx, cancel := context.WithTimeout(ctx, folders.GitTime)
	defer cancel()
	files, failure := v.changes(ctx, request.Checkout, request.DiffArgs)
	if failure != nil {
		return nil, failure
	}
	part, err := v.patches.start(func(w io.Writer) (api.PatchSummary, error) {
		return files.Patch(ctx, w, request.Base, request.Path, request.Binary)
	})
	return part, workspace.FailureOf(err)
}

// changes returns the files of a checkout, set to show a turn's changes if one is asked for.
func (v *Review) changes(ctx context.Context, checkout link.Checkout, args link.DiffArgs) (workspace.Repository, *api.Failure) {
	files, failure := v.Folders.Files(ctx, v.Rules, checkout)
	if failure != nil || args.Turn == 0 {
		return files, failure
	}
	history, err := v.Folders.Worktrees().Snapshots().Open(args.Session)
	if err == nil {
		files.Turn, err = history.ChangesOf(args.Turn)
	}
	return files, workspace.FailureOf(err)
}
