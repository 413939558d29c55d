package workspace

import (
	"context"
	"errors"
	"io"

	"github.com/reins/reins/api"
)

// The limits of a patch.
const (
	MaxWholePatchBytes = 1 << 30
	maxLeftOut         = 200 // files that are named; the rest are counted
)

// Patch writes the changes of [Repository.Diff] to w as git prints them, byte for byte and however many
// they are. Unless binary is set, a binary or very large file is only named. The summary says what is left out.
func (r Repository) Patch(ctx context.Context, w io.Writer, base, only string, binary bool) (sum api.PatchSummary, err error) {
	format := "--patch"
	if binary {
		format = "--binary"
	}
	err = r.compare(ctx, base, func(c *comparison) error {
		sum.Compared, sum.LeftOut = c.Compared, []api.ChangedFile{}
		if err := c.trackNew(ctx, binary); err != nil {
			return err
		}
		return c.readDiff(ctx, format, only, func(out *diffOutput) error {
			err := c.copyPatches(w, out)
			for _, f := range out.changes {
				sum.Files, sum.Added, sum.Removed = sum.Files+1, sum.Added+f.Added, sum.Removed+f.Removed
				if f.Omitted != "" && len(sum.LeftOut) == maxLeftOut {
					sum.MoreLeftOut++
				} else if f.Omitted != "" {
					f.Path, f.OldPath = valid(f.Path), valid(f.OldPath)
					sum.LeftOut = append(sum.LeftOut, *f)
				}
			}
			return err
		})
	})
	if err == nil && only != "" && sum.Files == 0 {
		err = notChanged(only)
	}
	return sum, err
}

// copyPatches counts the lines of each file on the way, which spares git a second comparison.
func (c *comparison) copyPatches(w io.Writer, out *diffOutput) error {
	wanted := make(map[*api.ChangedFile]bool, len(out.changes))
	for _, f := range out.changes {
		wanted[f] = true
	}
	var copying, inHunks bool
	for size := 0; ; {
		p, err := out.next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if p.startsFile {
			if wanted[p.file] {
				c.closeIfProtected(p.file)
			}
			copying, inHunks = wanted[p.file] && p.file.Omitted == "", false
		}
		switch {
		case !copying:
			continue
		case !p.startsLine:
		case p.text[0] == '@':
			inHunks = true
		case inHunks && p.text[0] == '+':
			p.file.Added++
		case inHunks && p.text[0] == '-':
			p.file.Removed++
		}
		size += len(p.text)
		if size > MaxWholePatchBytes {
			return refuse(ReadFailed, api.CodeTooLarge, "The patch is over 1 GiB. Name one file, or have git ignore the large ones.")
		}
		if _, err := w.Write(p.text); err != nil {
			return err
		}
	}
}
