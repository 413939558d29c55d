package api

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
)

// Worktrees asks a host for its worktrees. host may be empty when only one is online.
func (c *Client) Worktrees(ctx context.Context, host string) ([]Worktree, error) {
	return list[Worktree](ctx, c, "/worktrees", params("host", host), 0)
}

// Bases asks a host for the branches that a worktree of a folder's repository could start from.
func (c *Client) Bases(ctx context.Context, host, cwd string) ([]Base, error) {
	return list[Base](ctx, c, "/worktrees/bases", params("host", host, "cwd", cwd), 0)
}

// ReleaseWorktrees returns one result for each path, in their order. A refusal of one is in its result.
func (c *Client) ReleaseWorktrees(ctx context.Context, req ReleaseWorktrees) ([]Release, error) {
	page, err := write[Page[Release]](ctx, c, http.MethodPost, "/worktrees/release", req, nil)
	return page.Items, err
}

// DiffQuery narrows a [Diff].
type DiffQuery struct {
	Base string // a branch or a commit; by default a worktree's own base, or else the default branch
	Path string // only this file, with a longer patch
	Turn int    // in place of Base: what that turn changed
}

func (q DiffQuery) params(more ...string) url.Values {
	if q.Turn != 0 {
		more = append(more, "turn", strconv.Itoa(q.Turn))
	}
	return params(append(more, "base", q.Base, "path", q.Path)...)
}

// Diff compares a session's files, as they are now, with the merge base.
func (c *Client) Diff(ctx context.Context, session string, q DiffQuery) (Diff, error) {
	return get[Diff](ctx, c, at("sessions", session)+"/diff", q.params())
}

// Patch writes a session's changes to w as git prints them. With binary it has binary files too, as git apply needs them.
func (c *Client) Patch(ctx context.Context, w io.Writer, session string, q DiffQuery, binary bool) (PatchSummary, error) {
	path := at("sessions", session) + "/patch"
	part, err := get[PatchPart](ctx, c, path, q.params("binary", strconv.FormatBool(binary)))
	if err != nil {
		return PatchSummary{}, err
	} else if part.Summary == nil {
		return PatchSummary{}, errors.New(c.url + " sent a patch without its summary")
	}
	for summary := *part.Summary; ; {
		if _, err := w.Write(part.Data); err != nil || part.Next == "" {
			return summary, err
		}
		if part, err = get[PatchPart](ctx, c, path, params("after", part.Next)); err != nil {
			return summary, err
		}
	}
}

// Folder lists a folder of a session's repository. An empty path is its top.
func (c *Client) Folder(ctx context.Context, session, path string) ([]FolderEntry, error) {
	return list[FolderEntry](ctx, c, at("sessions", session)+"/folder", params("path", path), 0)
}

// File reads the start of a text file in a session's repository.
func (c *Client) File(ctx context.Context, session, path string) (File, error) {
	return get[File](ctx, c, at("sessions", session)+"/file", params("path", path))
}
