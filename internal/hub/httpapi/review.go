package httpapi

import (
	"context"
	"strconv"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/fleet"
	"github.com/reins/reins/internal/hub/hostlink"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
	wire "github.com/reins/reins/wire/link"
)

// reviewRoutes read a session's files, as they are on its host now.
type reviewRoutes struct {
	loader
	fleet *fleet.Fleet
	links *hostlink.Hosts
}

func (g reviewRoutes) register(r *router) {
	handle(r, operation(Operator, "getDiff", "GET /sessions/{id}/diff", "Compare a session's files, as they are now, with the merge base"),
		func(ctx context.Context, in *struct {
			Target
			Base string `query:"base" maxLength:"400" doc:"A branch or a commit; HEAD leaves only what is uncommitted. Default: a worktree's own base, or else the default branch."`
			Path string `query:"path" maxLength:"4096" doc:"Only this file, with a longer patch."`
			Turn int    `query:"turn" minimum:"1" doc:"In place of a base: what this turn changed, whatever the files are like by now."`
		},
		) (*api.Diff, error) {
			args, err := g.diffOf(in.ID, in.Base, in.Path, in.Turn)
			if err != nil {
				return nil, err
			}
			return askAboutFiles(ctx, g, in.ID, func(c link.Checkout) link.Request[*api.Diff] {
				return link.Diff{Checkout: c, DiffArgs: args}
			})
		})

	handle(r, operation(Operator, "getPatch", "GET /sessions/{id}/patch", "Read the same changes as an exact patch, in parts"),
		func(ctx context.Context, in *struct {
			Target
			Base   string `query:"base" maxLength:"400" doc:"As for a diff."`
			Path   string `query:"path" maxLength:"4096" doc:"Only this file."`
			Turn   int    `query:"turn" minimum:"1" doc:"As for a diff."`
			Binary bool   `query:"binary" doc:"With binary and very large files, as git apply needs them."`
			After  string `query:"after" maxLength:"100" doc:"The next of the part before."`
		},
		) (*api.PatchPart, error) {
			args, err := g.diffOf(in.ID, in.Base, in.Path, in.Turn)
			if err != nil {
				return nil, err
			}
			return askAboutFiles(ctx, g, in.ID, func(c link.Checkout) link.Request[*api.PatchPart] {
				return link.Patch{Checkout: c, PatchArgs: link.PatchArgs{DiffArgs: args, Binary: in.Binary, After: in.After}}
			})
		})

	handle(r, operation(Operator, "listFolder", "GET /sessions/{id}/folder",
		"List a folder of a session's repository, by name and without symlinks"),
		func(ctx context.Context, in *struct {
			Target
			Paged
			Path string `query:"path" maxLength:"4096" doc:"From the top of the repository, which is the default."`
		},
		) (api.Page[api.FolderEntry], error) {
			p := api.Page[api.FolderEntry]{Items: []api.FolderEntry{}}
			folder, err := askAboutFiles(ctx, g, in.ID, func(c link.Checkout) link.Request[*wire.RepositoryListResult] {
				return link.ListFolder{Checkout: c, FolderArgs: link.FolderArgs{Path: in.Path, Skip: int(in.After), Limit: in.Limit}}
			})
			if err != nil {
				return p, err
			}
			for _, e := range folder.Entries {
				// JSON has no time past the year 9999, and a file may claim any.
				modified := time.UnixMilli(min(max(e.MtimeMs, 0), 1<<47)).UTC()
				p.Items = append(p.Items, api.FolderEntry{Name: e.Name, Folder: e.Directory, Size: e.SizeBytes, ModifiedAt: modified})
			}
			if folder.Truncated {
				p.Next = strconv.FormatInt(in.After+int64(in.Limit), 10)
			}
			return p, nil
		})

	handle(r, operation(Operator, "readFile", "GET /sessions/{id}/file", "Read the first MiB of a text file in a session's repository"),
		func(ctx context.Context, in *struct {
			Target
			Path string `query:"path" required:"true" maxLength:"4096" doc:"From the top of the repository."`
		},
		) (api.File, error) {
			file, err := askAboutFiles(ctx, g, in.ID, func(c link.Checkout) link.Request[*wire.RepositoryReadResult] {
				return link.ReadFile{Checkout: c, FileArgs: link.FileArgs{Path: in.Path}}
			})
			if err != nil {
				return api.File{}, err
			}
			return api.File{Text: *file.Text, Size: file.SizeBytes, Cut: file.Truncated}, nil
		})
}

// askAboutFiles asks a session's host about its files. Without an error, the answer is whole.
func askAboutFiles[A any](ctx context.Context, g reviewRoutes, id string, request func(link.Checkout) link.Request[*A]) (*A, error) {
	s, err := g.storedSession(id)
	if err != nil {
		return nil, err
	}
	host, err := g.fleet.Choose(ctx, s.Host)
	if err != nil {
		return nil, err
	}
	answer, err := hostlink.Ask(ctx, g.links, host.ID, request(checkoutOf(s)), workspaceTime)
	file, isFile := any(answer).(*wire.RepositoryReadResult)
	if err == nil && (answer == nil || isFile && file.Text == nil) {
		err = hostlink.Garbled(host)
	}
	return answer, err
}

func checkoutOf(s *store.Session) link.Checkout {
	return link.Checkout{Agent: s.Agent, Cwd: s.Cwd, Worktree: s.Worktree, Confinement: s.Lasting()}
}
