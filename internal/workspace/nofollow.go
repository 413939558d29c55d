//go:build unix

package workspace

import (
	"encoding/binary"
	"errors"
	"hash/fnv"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// folder is an open folder of a work tree. No symlink was followed on the way to it, and its methods follow none.
// An [os.Root] would follow one that stays inside, and so give a hidden file under a name that the agent may read.
type folder int

// openFolder goes down from top by way, a path with slashes. With create it makes what is missing.
func openFolder(top, way string, create bool) (folder, error) {
	const flags = unix.O_RDONLY | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC
	fd, err := unix.Open(top, flags, 0)
	for name := range strings.SplitSeq(way, "/") {
		if err != nil || name == "" || name == "." {
			continue
		}
		if name == ".." { // only a forged index has that
			name = ""
		}
		above := fd
		if fd, err = unix.Openat(above, name, flags, 0); create && errors.Is(err, unix.ENOENT) {
			_ = unix.Mkdirat(above, name, 0o777) // the next call says why not
			fd, err = unix.Openat(above, name, flags, 0)
		}
		_ = unix.Close(above)
	}
	if err != nil {
		return -1, &fs.PathError{Op: "open", Path: top + "/" + way, Err: err}
	}
	return folder(fd), nil
}

// isAbsent reports whether an error means that a path names nothing, or leads through something that is no folder.
func isAbsent(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP)
}

func (f folder) close() { _ = unix.Close(int(f)) }

func (f folder) lstat(name string) (fileStat, error) {
	var st unix.Stat_t
	if err := unix.Fstatat(int(f), name, &st, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return fileStat{}, err
	}
	tick := 50 * time.Millisecond
	if st.Ctim.Nsec == 0 { // the disk counts in seconds, or in twos
		tick = 2 * time.Second
	}
	found := fileStat{size: st.Size, stamp: stampOf(&st), mayChangeUnseen: time.Since(time.Unix(st.Ctim.Unix())) < tick}
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFLNK:
		found.mode = linkMode
	case unix.S_IFREG:
		found.mode = unix.S_IFREG | uint32(st.Mode&0o777) //nolint:unconvert // it is narrower on macOS
	}
	return found, nil
}

func stampOf(st *unix.Stat_t) uint64 {
	var all [32]byte
	for i, n := range [...]uint64{st.Ino, uint64(st.Size), uint64(st.Mtim.Nano()), uint64(st.Ctim.Nano())} { //nolint:gosec // only the bits count
		binary.LittleEndian.PutUint64(all[8*i:], n)
	}
	sum := fnv.New64a()
	_, _ = sum.Write(all[:]) // it takes all
	return sum.Sum64()
}

// read returns at most limit bytes of a regular file or, with link, the target of a symlink.
func (f folder) read(name string, link bool, limit int64) ([]byte, error) {
	if link {
		target := make([]byte, unix.PathMax)
		n, err := unix.Readlinkat(int(f), name, target)
		return target[:max(n, 0)], err
	}
	fd, err := unix.Openat(int(f), name, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), name)
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil, fs.ErrInvalid
	}
	content := make([]byte, min(info.Size(), limit))
	n, err := io.ReadFull(file, content)
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) { // it is being rewritten
		err = nil
	}
	return content[:n], err
}

// replace puts a file or a symlink at a name in one step.
func (f folder) replace(name string, mode uint32, content []byte) (err error) {
	_ = f.remove(restoreTemp)
	if mode == linkMode {
		err = unix.Symlinkat(string(content), int(f), restoreTemp)
	} else {
		err = f.create(restoreTemp, fs.FileMode(mode).Perm(), content)
	}
	if err == nil {
		err = unix.Renameat(int(f), restoreTemp, int(f), name)
	}
	if err != nil {
		_ = f.remove(restoreTemp)
	}
	return err
}

func (f folder) create(name string, perm fs.FileMode, content []byte) error {
	fd, err := unix.Openat(int(f), name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), name)
	_, err = file.Write(content)
	return errors.Join(err, file.Chmod(perm), file.Close())
}

func (f folder) remove(name string) error { return unix.Unlinkat(int(f), name, 0) }

func (f folder) removeIfEmpty(name string) error {
	return unix.Unlinkat(int(f), name, unix.AT_REMOVEDIR)
}
