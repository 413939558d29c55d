package workspace

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
	wire "github.com/reins/reins/wire/link"
)

// sniffBytes is how far a file is searched for the NUL that makes it binary.
const sniffBytes = 8192

// Repository gives the files under a folder, and none outside it, whatever a path or a symlink says.
type Repository struct {
	Root string // absolute; without it everything is refused
	// Protected, if set, closes a file or a folder. It gets absolute paths: as asked for, and past symlinks.
	Protected func(path string) bool
	Approved  Approvals // for a diff, like the next two
	Confine   Confine
	Spot      *Spot        // if Root is in a worktree of reins, which knows its base
	Turn      *TurnChanges // if set, a diff shows these, whatever the files are like by now
}

// resolve follows symlinks as far as path exists.
func resolve(path string) string {
	path = filepath.Clean(path)
	for above := range Upward(path, "") {
		if real, err := filepath.EvalSymlinks(above); err == nil {
			return filepath.Join(real, path[len(above):])
		}
	}
	return path
}

func (r Repository) protects(paths ...string) bool {
	return r.Protected != nil && slices.ContainsFunc(paths, r.Protected)
}

func (r Repository) open(path string) (*os.File, fs.FileInfo, error) {
	escape := refuse(PathEscape, api.CodePathEscape, "%s leads out of the repository.", quoted(path))
	if !filepath.IsAbs(r.Root) {
		return nil, nil, refuse(PathEscape, api.CodeNoRepository, "This host has no repository root.")
	}
	asked := filepath.Join(r.Root, path)
	if filepath.IsAbs(path) {
		asked = filepath.Clean(path)
	}
	if strings.ContainsRune(path, 0) || !Within(filepath.Clean(r.Root), asked) {
		return nil, nil, escape
	}
	root, real := resolve(r.Root), resolve(asked)
	inside, err := filepath.Rel(root, real)
	if err != nil || !filepath.IsLocal(inside) {
		return nil, nil, escape
	}
	if r.protects(asked, real) {
		return nil, nil, refuse(PathProtected, api.CodePathProtected, "%s is closed by the host's rules.", quoted(path))
	}
	jail, err := os.OpenRoot(root)
	if err != nil {
		return nil, nil, unreadable(path, err)
	}
	defer jail.Close()
	f, info, err := openDirectly(jail, inside)
	if err != nil {
		return nil, nil, unreadable(path, err)
	}
	return f, info, nil
}

var errThroughLink = errors.New("it changed while it was being opened")

// openDirectly opens a path that has no link in it. One that has been put there since it was checked could lead to a protected file.
func openDirectly(dir *os.Root, path string) (*os.File, fs.FileInfo, error) {
	name, rest, isAbove := strings.Cut(path, string(filepath.Separator))
	named, err := dir.Lstat(name)
	if err != nil {
		return nil, nil, err
	}
	if isAbove {
		below, err := dir.OpenRoot(name + "/.") // so that a pipe is not opened
		if err != nil {
			return nil, nil, err
		}
		defer below.Close()
		if opened, err := below.Stat("."); err != nil || !os.SameFile(named, opened) {
			return nil, nil, errThroughLink
		}
		return openDirectly(below, rest)
	}
	f, err := dir.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // without O_NONBLOCK, a pipe would never open
	if err != nil {
		return nil, nil, err
	}
	opened, err := f.Stat()
	if err != nil || !os.SameFile(named, opened) {
		_ = f.Close()
		return nil, nil, errThroughLink
	}
	return f, opened, nil
}

func unreadable(path string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return refuse(ReadFailed, api.CodeNotFound, "There is no %s in the repository.", quoted(path))
	}
	return refuse(ReadFailed, api.CodeFileUnreadable, "%s cannot be read: %v.", quoted(path), cmp.Or(errors.Unwrap(err), err))
}

// List returns up to limit of a folder's files and folders in the order of their names, less the
// first skip. It leaves out symlinks. An error is in the result too. Protocol 9's limit is 500.
func (r Repository) List(path string, skip, limit int) (result wire.RepositoryListResult, err error) {
	defer func() { result.Refusal = RefusalOf(err) }()
	result.Entries = []wire.RepositoryEntry{}
	f, info, err := r.open(path)
	if err != nil {
		return result, err
	}
	defer f.Close()
	if !info.IsDir() {
		return result, unreadable(path, errors.New("it is not a folder"))
	}
	all, err := f.ReadDir(-1)
	if err != nil {
		return result, unreadable(path, err)
	}
	all = slices.DeleteFunc(all, func(e fs.DirEntry) bool { return !e.IsDir() && !e.Type().IsRegular() })
	slices.SortFunc(all, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	all = all[min(skip, len(all)):]
	result.Truncated = len(all) > limit
	for _, entry := range all[:min(limit, len(all))] {
		info, err := entry.Info()
		if err != nil {
			continue // it has just gone
		}
		listed := wire.RepositoryEntry{Name: valid(entry.Name()), Directory: entry.IsDir(), MtimeMs: max(info.ModTime().UnixMilli(), 0)}
		if !listed.Directory {
			listed.SizeBytes = info.Size()
		}
		result.Entries = append(result.Entries, listed)
	}
	return result, nil
}

// Read returns a text file as far as maxBytes, cut between characters. An error is in the result too.
func (r Repository) Read(path string, maxBytes int) (result wire.RepositoryReadResult, err error) {
	defer func() { result.Refusal = RefusalOf(err) }()
	f, info, err := r.open(path)
	if err != nil {
		return result, err
	}
	defer f.Close()
	if !info.Mode().IsRegular() {
		return result, unreadable(path, errors.New("it is not a file"))
	}
	data, err := io.ReadAll(io.LimitReader(f, int64(max(maxBytes+1, sniffBytes))))
	if err != nil {
		return result, unreadable(path, err)
	}
	if bytes.IndexByte(data[:min(len(data), sniffBytes)], 0) >= 0 {
		return result, refuse(ReadFailed, api.CodeFileBinary, "%s is a binary file of %d bytes.", quoted(path), info.Size())
	}
	return wire.RepositoryReadResult{Text: new(valid(text.Head(string(data), maxBytes))), SizeBytes: info.Size(), Truncated: len(data) > maxBytes}, nil
}

func valid(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }
