package workspace

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"strings"
	"sync"
)

// maxCachedTrees bounds a [TreeCache]. It starts again when it is full.
const maxCachedTrees = 4096

// TreeCache spares [Repository.Tree], which takes many runs of git and perhaps a sandbox, while a work tree stays as it is.
// Its zero value is ready for use.
type TreeCache struct {
	mu   sync.Mutex
	last map[string]cachedTree // by the top of the work tree
}

type cachedTree struct{ stamp, id string }

// Tree is [Repository.Tree].
func (c *TreeCache) Tree(ctx context.Context, r Repository) (string, error) {
	top := Locate(resolve(r.Root)).Worktree
	stamp := stampOfTree(ctx, top, r.Approved)
	c.mu.Lock()
	last := c.last[top]
	c.mu.Unlock()
	if stamp != "" && stamp == last.stamp {
		return last.id, nil
	}
	id, err := r.Tree(ctx)
	if err == nil && stamp != "" && stamp == stampOfTree(ctx, top, r.Approved) { // else the id may be of other files than the stamp
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.last == nil || len(c.last) == maxCachedTrees {
			c.last = map[string]cachedTree{}
		}
		c.last[top] = cachedTree{stamp, id}
	}
	return id, err
}

// stampOfTree returns what changes whenever the tree may have, or "" if that is not certain.
// As for a snapshot, git only says which files count, so it needs no sandbox.
func stampOfTree(ctx context.Context, top string, approved Approvals) string {
	sum := sha256.New()
	_, _ = fmt.Fprintf(sum, "%q", approved) // a hash takes all
	if top == "" || writeStamps(ctx, sum, top, false) != nil {
		return ""
	}
	return string(sum.Sum(nil))
}

// writeStamps goes on into the repositories inside dir, whose commits count too.
func writeStamps(ctx context.Context, sum io.Writer, dir string, inner bool) error {
	g, err := openGit(ctx, dir)
	if err != nil {
		return err
	}
	lines, err := g.list(ctx, "ls-files", "-z", "--stage", "-v", "--others", "--exclude-standard")
	if err != nil {
		return err
	}
	attributes, _ := ReadStart(filepath.Join(g.common, "info/attributes"), smallFileBytes) // there may be none
	_, _ = fmt.Fprintf(sum, "%#v %q", g.config, attributes)
	if inner {
		_, _ = io.WriteString(sum, g.commit(ctx, "HEAD"))
	}
	var (
		files []string
		links []indexEntry
	)
	for _, line := range lines {
		_, _ = io.WriteString(sum, line+"\x00")
		name, isNew := strings.CutPrefix(line, "? ")
		name, isRepository := strings.CutSuffix(name, "/")
		if !isNew {
			_, name, _ = strings.Cut(line, "\t")
			isRepository = strings.HasPrefix(line[2:], gitlink)
		}
		if files = append(files, name); isRepository {
			links = append(links, indexEntry{mode: gitlink, path: name})
		}
	}
	for _, name := range g.submodules(links) {
		if err := writeStamps(ctx, sum, filepath.Join(dir, name), true); err != nil {
			return err
		}
	}
	return writeFileStamps(sum, dir, files)
}

var errJustChanged = errors.New("a file may change again, and keep its stamp")

func writeFileStamps(sum io.Writer, top string, names []string) error {
	for len(names) > 0 {
		way, _ := path.Split(names[0])
		dir, err := openFolder(top, way, false)
		if err != nil && !isAbsent(err) {
			return err
		}
		opened := err == nil
		for ; len(names) > 0 && names[0][:strings.LastIndexByte(names[0], '/')+1] == way; names = names[1:] {
			var st fileStat
			if opened {
				st, err = dir.lstat(names[0][len(way):])
			}
			if st.mayChangeUnseen {
				err = errJustChanged
			}
			if err != nil && !isAbsent(err) {
				break
			}
			_, _ = fmt.Fprintln(sum, st.mode, st.stamp)
		}
		if opened {
			dir.close()
		}
		if err != nil && !isAbsent(err) {
			return err
		}
	}
	return nil
}
