package workspace

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
)

// The limits of what leaves a sandbox at once.
const (
	maxPackBytes   = 2 << 30
	maxObjectBytes = 1 << 30 // that git holds in memory, so that a small delta cannot unfold into more
	maxLFSBytes    = 16 << 30
	maxLFSEntries  = 500_000
)

// fetch brings objects and all that they need into the real repository. As with a push,
// they wait in a folder of their own until git has found them well-formed and complete.
func (t *taking) fetch(ctx context.Context, tips ...string) error {
	if t.g.isComplete(ctx, tips) == nil {
		return nil
	}
	if err := t.fetchLFS(); err != nil {
		return fmt.Errorf("copy the files of Git LFS: %w", err)
	}
	objects := filepath.Join(t.Common, "objects")
	quarantine := filepath.Join(objects, "tmp_objdir-reins-"+fingerprint(t.dir, nil)[:16]) // git gc removes one that is left
	if err := cmp.Or(os.RemoveAll(quarantine), os.MkdirAll(filepath.Join(quarantine, "pack"), 0o700)); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(quarantine) }()
	g := t.g.with("GIT_OBJECT_DIRECTORY="+quarantine, "GIT_ALTERNATE_OBJECT_DIRECTORIES="+gitQuoted(objects, ":"),
		"GIT_ALLOC_LIMIT="+strconv.Itoa(maxObjectBytes))

	var wanted strings.Builder
	wanted.WriteString(strings.Join(tips, "\n") + "\n")
	for name := range t.real {
		if id := t.real.id(name); id != "" {
			wanted.WriteString("^" + id + "\n")
		}
	}
	err := t.streamInside(ctx, t.inside, wanted.String(), func(pack io.Reader) error {
		_, err := g.output(ctx, pack, "index-pack", "--stdin", "--fsck-objects", "--max-input-size="+strconv.FormatInt(maxPackBytes, 10))
		return err
	}, "pack-objects", "--revs", "--local", "--missing=allow-any", "--delta-base-offset", "--quiet", "--stdout")
	if err != nil {
		return err
	}
	if err := g.isComplete(ctx, tips); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(objects, "pack"), 0o777); err != nil {
		return err
	}
	files, err := os.ReadDir(filepath.Join(quarantine, "pack"))
	for _, suffix := range []string{".pack", ".rev", ".idx"} { // git finds a pack by its index
		for _, file := range files {
			if err == nil && strings.HasSuffix(file.Name(), suffix) {
				err = os.Rename(filepath.Join(quarantine, "pack", file.Name()), filepath.Join(objects, "pack", file.Name()))
			}
		}
	}
	return err
}

// isComplete fails unless the repository has tips and all that they need.
func (g git) isComplete(ctx context.Context, tips []string) error {
	// With an option for missing objects git would pass over a missing tip.
	found, err := g.output(ctx, strings.NewReader(strings.Join(tips, "\n")+"\n"), "cat-file", "--batch-check")
	if err != nil || strings.Contains(found, "missing") {
		return cmp.Or(err, errors.New("a commit is missing"))
	}
	args := []string{"rev-list", "--objects", "--quiet"}
	if g.isPartial() {
		args = append(args, "--missing=allow-promisor")
	}
	_, err = g.run(ctx, append(append(args, tips...), "--not", "--all", "--")...)
	return err
}

// lfsObjects returns the folder in which Git LFS keeps the repository's files.
func (g git) lfsObjects() string {
	return filepath.Join(absolute(g.common, cmp.Or(g.last("lfs.storage"), "lfs")), "objects")
}

// fetchLFS copies the files that Git LFS has stored inside. One that is not what its name says stays behind.
func (t *taking) fetchLFS() error {
	store, left := t.g.lfsObjects(), int64(maxLFSBytes)
	return walkIn(t.root, "lfs/objects", maxLFSEntries, func(name string) error {
		id := path.Base(name)
		if len(id) != 2*sha256.Size || !isID(id) || exists(filepath.Join(store, id[:2], id[2:4], id)) {
			return nil
		}
		f, err := openIn(t.root, name, 0)
		if err != nil {
			return err
		}
		defer f.Close()
		info, err := f.Stat()
		if err != nil {
			return err
		}
		left -= info.Size()
		if left < 0 {
			return fmt.Errorf("they are over %d GiB", maxLFSBytes>>30)
		}
		if err := os.MkdirAll(store, 0o777); err != nil {
			return err
		}
		real, err := os.OpenRoot(store)
		if err != nil {
			return err
		}
		defer real.Close()
		err = replaceIn(real, filepath.Join(id[:2], id[2:4], id), &verified{io.LimitReader(f, info.Size()), sha256.New(), id})
		if errors.Is(err, errWrongHash) {
			return nil
		}
		return err
	})
}

var errWrongHash = errors.New("the content does not have its hash")

// verified is a reader that ends in [errWrongHash] unless what was read has a given hash.
type verified struct {
	from io.Reader
	sum  hash.Hash
	want string
}

func (v *verified) Read(p []byte) (int, error) {
	n, err := v.from.Read(p)
	v.sum.Write(p[:n])
	if errors.Is(err, io.EOF) && fmt.Sprintf("%x", v.sum.Sum(nil)) != v.want {
		err = errWrongHash
	}
	return n, err
}
