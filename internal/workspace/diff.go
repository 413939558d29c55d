package workspace

import (
	"bytes"
	"context"
	"errors"
	"io"
	"path/filepath"

	"github.com/reins/reins/api"
)

// The limits of a diff. Even with every byte escaped, it fits a frame of the link.
const (
	MaxDiffedBytes = 8 << 20   // a larger file is only named
	MaxDiffFiles   = 3000      // in the list
	maxNameBytes   = 512 << 10 // of their paths together
	maxPatchBytes  = 128 << 10 // of one patch among others
	maxPatchesSum  = 1 << 20
	MaxPatchBytes  = 2 << 20 // of one that is asked for alone
)

// Diff compares the files under Root, as they are now, with the merge base of HEAD and base. The default base is a
// worktree's own, or else the default branch. With only, it has just that file. It is for reading: [Repository.Patch] is exact.
func (r Repository) Diff(ctx context.Context, base, only string) (diff api.Diff, err error) {
	each, sum := maxPatchBytes, maxPatchesSum
	if only != "" {
		each, sum = MaxPatchBytes, MaxPatchBytes
	}
	err = r.compare(ctx, base, func(c *comparison) error {
		diff = api.Diff{Root: c.Root, Branch: c.Branch, Base: c.Base, Commit: c.Commit, Files: []api.ChangedFile{}}
		if err := c.trackNew(ctx, false); err != nil {
			return err
		}
		return c.readDiff(ctx, "--numstat", only, func(out *diffOutput) error {
			listed := c.firstFiles(out.changes)
			err := out.readPatches(listed, each, sum)
			for _, f := range listed {
				f.Path, f.OldPath, f.Patch = valid(f.Path), valid(f.OldPath), valid(f.Patch)
				diff.Files = append(diff.Files, *f)
			}
			diff.More = len(out.changes) - len(listed)
			return err
		})
	})
	if err == nil && only != "" && len(diff.Files) == 0 {
		err = notChanged(only)
	}
	return diff, err
}

// firstFiles returns as many changes as a diff lists.
func (c *comparison) firstFiles(changes []*api.ChangedFile) []*api.ChangedFile {
	names := 0
	for i, f := range changes {
		names += len(f.Path) + len(f.OldPath)
		if names > maxNameBytes || i == MaxDiffFiles {
			return changes[:i]
		}
		c.closeIfProtected(f)
		if f.Omitted == api.OmittedBinary && tooLarge(filepath.Join(c.Root, f.Path)) {
			f.Omitted = api.OmittedTooLarge
		}
	}
	return changes
}

// readPatches gives files their patches in whole lines, at most each bytes for one and sum for all.
func (o *diffOutput) readPatches(files []*api.ChangedFile, each, sum int) error {
	patches := map[*api.ChangedFile][]byte{}
	for _, f := range files {
		if f.Omitted == "" {
			patches[f] = nil
		}
	}
	defer func() {
		for f, patch := range patches {
			f.Patch = string(patch[:bytes.LastIndexByte(patch, '\n')+1])
		}
	}()
	for unseen := len(patches); ; {
		p, err := o.next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		patch, wanted := patches[p.file]
		if wanted && patch == nil && p.startsFile {
			unseen--
		}
		switch {
		case !wanted && unseen == 0:
			return errEnough
		case !wanted || p.file.Cut:
		case len(patch)+len(p.text) > each:
			p.file.Cut = true
		case len(p.text) > sum:
			p.file.Cut = true
			for _, f := range o.pending {
				f.Cut = f.Omitted == ""
			}
			return errEnough
		default:
			patches[p.file], sum = append(patch, p.text...), sum-len(p.text)
		}
	}
}
