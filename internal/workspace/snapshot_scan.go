package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
)

// snapshotFile is a regular file or a symlink.
type snapshotFile struct {
	Path  string
	Value string // its mode in octal, a space, and its blob's id. One that was not read has its stamp for an id
	Stamp uint64 // changes whenever the file does; zero if that is not certain
}

// linkMode is that of every symlink.
const linkMode = 0o120000

// fileStat is what the disk says of a name.
type fileStat struct {
	mode            uint32 // a regular file's with its permissions, linkMode, or else zero
	size            int64
	stamp           uint64
	mayChangeUnseen bool // it is so new that another write could leave its times as they are
}

func isDenied(err error) bool { return errors.Is(err, fs.ErrPermission) }

// restoreTemp is the name of a file while it is written. It is always the same, so the next try removes what a crash has left.
const restoreTemp = ".reins-restore.tmp"

// parseFile takes a file's value apart.
func parseFile(value string) (mode uint32, id string) {
	octal, id, _ := strings.Cut(value, " ")
	parsed, _ := strconv.ParseUint(octal, 8, 32) // an absent file has none
	return uint32(parsed), id
}

// scan finds out what some files hold, and stores what is new.
type scan struct {
	top       string
	idLength  int
	store     *contents
	committed map[string]bool // need not be stored
}

// run updates files, and returns those that are there.
func (s scan) run(ctx context.Context, files []snapshotFile) ([]snapshotFile, error) {
	const batch = 500
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0), 8))
	for some := range slices.Chunk(files, batch) {
		group.Go(func() error { return s.updateAll(ctx, some) })
	}
	err := group.Wait()
	return slices.DeleteFunc(files, func(f snapshotFile) bool { return f.Value == "" }), err
}

func (s scan) updateAll(ctx context.Context, files []snapshotFile) error {
	for len(files) > 0 && ctx.Err() == nil {
		way, _ := path.Split(files[0].Path)
		n := slices.IndexFunc(files, func(f snapshotFile) bool { return f.Path[:strings.LastIndexByte(f.Path, '/')+1] != way })
		if n < 0 {
			n = len(files)
		}
		if err := s.updateFolder(way, files[:n]); err != nil {
			return err
		}
		files = files[n:]
	}
	return ctx.Err()
}

// updateFolder leaves the files of a folder that is closed to the user as they were last seen.
func (s scan) updateFolder(way string, files []snapshotFile) error {
	dir, err := openFolder(s.top, way, false)
	switch {
	case isAbsent(err):
		for i := range files {
			files[i].Value = ""
		}
		return nil
	case isDenied(err):
		return nil
	case err != nil:
		return err
	}
	defer dir.close()
	for i := range files {
		if err := s.update(dir, files[i].Path[len(way):], &files[i]); err != nil {
			return fmt.Errorf("%s: %w", quoted(files[i].Path), err)
		}
	}
	return nil
}

func (s scan) update(dir folder, name string, f *snapshotFile) error {
	st, err := dir.lstat(name)
	if isDenied(err) {
		return nil
	} else if err != nil && !isAbsent(err) {
		return err
	}
	if st.mode == 0 {
		f.Value = ""
	}
	if st.mode == 0 || st.stamp == f.Stamp {
		return nil
	}
	f.Value, f.Stamp = fmt.Sprintf("%o unread-%x", st.mode, st.stamp), st.stamp
	if st.mayChangeUnseen {
		f.Stamp = 0
	}
	if st.size > MaxSnapshotFileBytes {
		return nil
	}
	content, err := dir.read(name, st.mode == linkMode, MaxSnapshotFileBytes)
	if err != nil {
		f.Stamp = 0
		return nil //nolint:nilerr // one such file must not cost the whole snapshot, and an undo names it
	}
	id, _ := blobID(s.idLength, bytes.NewReader(content), int64(len(content))) // memory can be read
	f.Value = strconv.FormatUint(uint64(st.mode), 8) + " " + id
	if s.committed[id] && name != ignoreFile {
		return nil
	}
	return s.store.put(id, content)
}
