package workspace

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
)

// The limits of what is kept for an undo.
const (
	MaxSnapshotFileBytes = 32 << 20  // a larger file is never read
	MaxSnapshotBytes     = 256 << 20 // of the new content in one snapshot
	smallFileBytes       = 1 << 20   // larger files get only half of that, so that they cannot crowd out the source
)

// contents keeps what files have held, in a folder of reins' own. They are git's loose objects, so that git can compare them.
// What a commit has is not copied until the file changes. From then on an undo needs it, and git might prune it.
type contents struct {
	dir   string
	taken atomic.Int64 // of MaxSnapshotBytes
	added atomic.Int64 // to the disk
}

func (c *contents) path(id string) string { return filepath.Join(c.dir, id[:2], id[2:]) }

func (c *contents) has(id string) bool { return isID(id) && exists(c.path(id)) }

// A compressor costs more to make than a small file does to compress.
var compressors = sync.Pool{New: func() any {
	w, _ := zlib.NewWriterLevel(nil, zlib.BestSpeed) // the level is valid
	return w
}}

// put stores content, unless the snapshot has no room left for it.
func (c *contents) put(id string, content []byte) error {
	size, room := int64(len(content)), int64(MaxSnapshotBytes)
	if size > smallFileBytes {
		room /= 2
	}
	if c.has(id) {
		return nil
	} else if c.taken.Add(size) > room {
		c.taken.Add(-size)
		return nil
	}
	var packed bytes.Buffer
	w := compressors.Get().(*zlib.Writer)
	defer compressors.Put(w)
	w.Reset(&packed)
	_, _ = io.WriteString(w, blobHeader(size)) // a buffer takes all
	_, _ = w.Write(content)
	_ = w.Close()
	c.added.Add(int64(packed.Len()))
	return writeWhole(c.path(id), func(w io.Writer) error {
		_, err := packed.WriteTo(w)
		return err
	})
}

// get checks what it returns, since nothing here is synced to the disk.
func (c *contents) get(id string) ([]byte, error) {
	if !isID(id) {
		return nil, os.ErrNotExist
	}
	packed, err := os.ReadFile(c.path(id))
	if err != nil {
		return nil, err
	}
	r, err := zlib.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	object, err := io.ReadAll(r)
	_, content, _ := bytes.Cut(object, []byte{0})
	if err != nil || !isBlob(id, bytes.NewReader(content), int64(len(content))) {
		return nil, fmt.Errorf("%s is damaged", c.path(id))
	}
	return content, nil
}

// copyFromGit stores those of some blobs that it lacks, and that git has. lenders are further folders of objects.
func (c *contents) copyFromGit(ctx context.Context, g git, lenders, ids []string) error {
	ids = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(ids))), func(id string) bool { return !isID(id) || c.has(id) })
	if len(ids) == 0 {
		return nil
	}
	return g.borrowing(lenders...).stream(ctx, strings.NewReader(strings.Join(ids, "\n")+"\n"), func(r io.Reader) error {
		out := bufio.NewReader(r)
		for range ids {
			header, err := out.ReadString('\n')
			if err != nil { // git's own failure says more, and in a partial clone only means that it lacks one
				return errEnough
			}
			fields := strings.Fields(header) // id type size, or id "missing"
			if len(fields) != 3 {
				continue
			}
			size, _ := strconv.Atoi(fields[2])
			if size > MaxSnapshotFileBytes || fields[1] != "blob" {
				_, _ = out.Discard(size + 1) // the next read fails too
				continue
			}
			content := make([]byte, size+1)
			if _, err := io.ReadFull(out, content); err != nil {
				return err
			}
			if err := c.put(fields[0], content[:size]); err != nil {
				return err
			}
		}
		return nil
	}, "cat-file", "--batch")
}

// borrowing returns a git that also reads the objects in some folders.
func (g git) borrowing(folders ...string) git {
	var quoted []string
	for _, dir := range folders {
		quoted = append(quoted, gitQuoted(dir, ":"))
	}
	return g.with("GIT_ALTERNATE_OBJECT_DIRECTORIES=" + strings.Join(quoted, ":"))
}

// keepOnly deletes all but some, and returns the size of those.
func (c *contents) keepOnly(wanted map[string]bool) (size int64, err error) {
	paths, _ := filepath.Glob(filepath.Join(globEscaper.Replace(c.dir), "??", "*")) // the pattern is valid
	for _, path := range paths {
		if !wanted[filepath.Base(filepath.Dir(path))+filepath.Base(path)] {
			err = errors.Join(err, os.Remove(path))
		} else if info, err := os.Stat(path); err == nil {
			size += info.Size()
		}
	}
	return size, err
}

// writeWhole gives a private file its content in one step.
func writeWhole(path string, write func(io.Writer) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(path), "tmp-")
	if err != nil {
		return err
	}
	if err = errors.Join(write(f), f.Close()); err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		_ = os.Remove(f.Name())
	}
	return err
}
