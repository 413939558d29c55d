package hub

import (
	"context"
	"strconv"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/link"
)

func (r router) reviewRoutes() {
	handle(r, operation("getDiff", "GET /sessions/{id}/diff", "Compare a session's files, as they are now, with the merge base"),
		func(ctx context.Context, in *struct {
			Target
			Base string `query:"base" maxLength:"400" doc:"A branch or a commit; HEAD leaves only what is uncommitted. Default: a worktree's own base, or else the default branch."`
			Path string `query:"path" maxLength:"4096" doc:"Only this file, with a longer patch."`
		},
		) (*api.Diff, error) {
			reply, err := r.review(ctx, in.ID, link.MethodDiff, link.WorkspaceCall{Base: in.Base, Path: in.Path})
			return reply.Diff, err
		})

	handle(r, operation("getPatch", "GET /sessions/{id}/patch", "Read the same changes as an exact patch, in parts"),
		func(ctx context.Context, in *struct {
			Target
			Base   string `query:"base" maxLength:"400" doc:"As for a diff."`
			Path   string `query:"path" maxLength:"4096" doc:"Only this file."`
			Binary bool   `query:"binary" doc:"With binary and very large files, as git apply needs them."`
			After  string `query:"after" maxLength:"100" doc:"The next of the part before."`
		},
		) (*api.PatchPart, error) {
			reply, err := r.review(ctx, in.ID, link.MethodPatch, link.WorkspaceCall{Base: in.Base, Path: in.Path, Binary: in.Binary, After: in.After})
			return reply.Patch, err
		})

	handle(r, operation("listFolder", "GET /sessions/{id}/folder", "List a folder of a session's repository, by name and without symlinks"),
		func(ctx context.Context, in *struct {
			Target
			Paged
			Path string `query:"path" maxLength:"4096" doc:"From the top of the repository, which is the default."`
		},
		) (api.Page[api.FolderEntry], error) {
			p := api.Page[api.FolderEntry]{Items: []api.FolderEntry{}}
			reply, err := r.review(ctx, in.ID, link.MethodFolder, link.WorkspaceCall{Path: in.Path, Skip: int(in.After), Limit: in.Limit})
			if err != nil {
				return p, err
			}
			for _, e := range reply.Folder.Entries {
				// JSON has no time past the year 9999, and a file may claim any.
				modified := time.UnixMilli(min(max(e.MtimeMs, 0), 1<<47)).UTC()
				p.Items = append(p.Items, api.FolderEntry{Name: e.Name, Folder: e.Directory, Size: e.SizeBytes, ModifiedAt: modified})
			}
			if reply.Folder.Truncated {
				p.Next = strconv.FormatInt(in.After+int64(in.Limit), 10)
			}
			return p, nil
		})

	handle(r, operation("readFile", "GET /sessions/{id}/file", "Read the first MiB of a text file in a session's repository"),
		func(ctx context.Context, in *struct {
			Target
			Path string `query:"path" required:"true" maxLength:"4096" doc:"From the top of the repository."`
		},
		) (api.File, error) {
			reply, err := r.review(ctx, in.ID, link.MethodFile, link.WorkspaceCall{Path: in.Path})
			if err != nil {
				return api.File{}, err
			}
			return api.File{Text: *reply.File.Text, Size: reply.File.SizeBytes, Cut: reply.File.Truncated}, nil
		})
}

// review asks a session's host about its files. The reply has the method's member.
func (h *Hub) review(ctx context.Context, id, method string, args link.WorkspaceCall) (reply link.WorkspaceReply, err error) {
	s, err := h.session(h.sessionID(id))
	if err != nil {
		return reply, err
	}
	host, err := h.chooseHost(ctx, s.Host)
	if err != nil {
		return reply, err
	}
	reply, err = h.askWorkspace(ctx, host, &link.Call{Method: method, Agent: s.Agent, Cwd: s.Cwd, Worktree: s.Worktree, Workspace: args})
	has := map[string]bool{
		link.MethodDiff: reply.Diff != nil, link.MethodPatch: reply.Patch != nil,
		link.MethodFolder: reply.Folder != nil, link.MethodFile: reply.File != nil && reply.File.Text != nil,
	}
	if err == nil && !has[method] {
		err = garbled(host)
	}
	return reply, err
}
