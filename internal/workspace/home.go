package workspace

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
)

// Home is reins' own folder, without symlinks. It keeps the worktrees of any number of
// repositories, as worktrees/NAME/KEY. Agents may write there, so which repository a
// NAME stands for is read from the symlink repositories/NAME, which is closed to them.
type Home string

// Spot is a folder in a worktree of a [Home].
type Spot struct {
	Provider
	Key   string
	Below string // the way down from the top of the worktree
}

// Top returns the worktree's folder.
func (s Spot) Top() string { return filepath.Join(s.Root, s.Key) }

// Provider returns that of a repository.
func (h Home) Provider(repository string) Provider {
	sum := sha256.Sum256([]byte(repository))
	name := fmt.Sprintf("%s-%x", text.Head(strings.TrimLeft(filepath.Base(repository), "./"), 40), sum[:4])
	return Provider{
		Root: filepath.Join(string(h), "worktrees", name), Repository: repository, Scheme: "reins/{key}", OwnBranch: true,
		Bases: filepath.Join(string(h), "bases", name), Trash: h.Trash(),
	}
}

// Trash returns where releases put what git does not hold.
func (h Home) Trash() Trash { return Trash(filepath.Join(string(h), "trash")) }

// Enrol records whose worktrees p keeps. It comes before the first is made.
func (h Home) Enrol(p Provider) error {
	if resolve(p.Root) != p.Root {
		return refuse(ProvisionFailed, api.CodePathEscape, "%s leads through a symlink, and the gate knows a worktree by its place. Make it a folder.", p.Root)
	}
	record := filepath.Join(string(h), "repositories", filepath.Base(p.Root))
	if err := os.MkdirAll(filepath.Dir(record), 0o700); err != nil {
		return err
	}
	err := os.Symlink(p.Repository, record)
	if recorded, _ := os.Readlink(record); errors.Is(err, fs.ErrExist) && recorded == p.Repository {
		return nil
	}
	return err
}

func (h Home) enrolled(name string) (Provider, bool) {
	repository, err := os.Readlink(filepath.Join(string(h), "repositories", name))
	p := h.Provider(repository)
	return p, err == nil && resolve(p.Root) == p.Root
}

// Providers returns those that were enrolled.
func (h Home) Providers() (all []Provider) {
	records, _ := os.ReadDir(filepath.Join(string(h), "repositories")) // no folder, no worktrees
	for _, record := range records {
		if p, ok := h.enrolled(record.Name()); ok {
			all = append(all, p)
		}
	}
	return all
}

// Find places a path without symlinks in a worktree, whether or not that exists now.
func (h Home) Find(path string) (Spot, bool) {
	rel, err := filepath.Rel(filepath.Join(string(h), "worktrees"), path)
	name, rest, ok := strings.Cut(rel, string(filepath.Separator))
	if err != nil || !filepath.IsLocal(rel) || !ok {
		return Spot{}, false
	}
	key, below, _ := strings.Cut(rest, string(filepath.Separator))
	p, ok := h.enrolled(name)
	return Spot{p, key, below}, ok
}
