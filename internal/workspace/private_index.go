package workspace

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// noMode is that of a path which is not there.
const noMode = "000000"

// givenIndex is the real index as the private folder last got it.
func (p *PrivateGit) givenIndex() string { return filepath.Join(p.dir, "index") }

// indexStamp changes when the real index does. An index ends in its checksum.
func (p *PrivateGit) indexStamp() string {
	f, err := os.Open(filepath.Join(p.Common, p.own("index")))
	if err != nil {
		return ""
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return ""
	}
	end := make([]byte, 20)
	_, _ = f.ReadAt(end, info.Size()-int64(len(end))) // the size and the time remain
	return fmt.Sprintf("%d %d %x", info.Size(), info.ModTime().UnixNano(), end)
}

// copyRealIndex writes the real index to a file as the sandbox should have it, and returns that. It is in
// one piece, and has the masked paths as they were committed, with the flags by which git does not look at them.
func (p *PrivateGit) copyRealIndex(ctx context.Context, g git, to string) ([]byte, error) {
	gitDir := filepath.Join(p.Common, p.record.GitDir)
	if err := errors.Join(os.RemoveAll(to), os.RemoveAll(to+".lock"), copyIndex(filepath.Join(gitDir, "index"), to)); err != nil {
		return nil, err
	}
	g = g.with("GIT_INDEX_FILE=" + to)
	if parts, _ := filepath.Glob(filepath.Join(globEscaper.Replace(gitDir), "sharedindex.*")); len(parts) > 0 {
		if _, err := g.run(ctx, "update-index", "--no-split-index"); err != nil {
			return nil, err
		}
	}
	index, err := os.ReadFile(to)
	if errors.Is(err, fs.ErrNotExist) {
		return []byte{}, nil
	} else if err != nil {
		return nil, err
	}
	// A masked path is seldom tracked. Before version 4 an index has each name in full, so that takes no process to see.
	mayBeTracked := func(name string) bool {
		return bytes.HasPrefix(index, []byte("DIRC\x00\x00\x00\x04")) ||
			bytes.Contains(index, []byte(name+"\x00")) || bytes.Contains(index, []byte(name+"/"))
	}
	if !slices.ContainsFunc(p.record.Masked, mayBeTracked) {
		return index, nil
	}
	return index, p.hideMasked(ctx, g)
}

func (p *PrivateGit) hideMasked(ctx context.Context, g git) error {
	staged, err := g.list(ctx, append([]string{"ls-files", "--stage", "-v", "-z", "--"}, p.record.Masked...)...)
	if err != nil || len(staged) == 0 {
		return err
	}
	var entries []indexEntry
	for _, e := range parseEntries(staged) {
		entries = append(entries, indexEntry{mode: noMode, id: e.id, path: e.path})
	}
	committed, _ := g.list(ctx, append([]string{"ls-tree", "-r", "-z", "HEAD", "--"}, p.record.Masked...)...) // it fails before the first commit
	for _, line := range committed {
		about, path, _ := strings.Cut(line, "\t")
		if fields := strings.Fields(about); len(fields) == 3 { // mode type id
			entries = append(entries, indexEntry{tag: 's', mode: fields[0], id: fields[2], path: path})
		}
	}
	return setEntries(entries, g.indexUpdater(ctx, p.dir))
}

// setEntries writes entries and their flags to an index, by calls of git update-index.
func setEntries(entries []indexEntry, update func(input string, args ...string) error) error {
	var lines, skipped, assumed strings.Builder
	for _, e := range entries {
		fmt.Fprintf(&lines, "%s %s %s\t%s\x00", e.mode, e.id, cmp.Or(e.stage, "0"), e.path)
		if e.mode != noMode && (e.tag == 'S' || e.tag == 's') {
			skipped.WriteString(e.path + "\x00")
		}
		if e.mode != noMode && (e.tag == 'h' || e.tag == 's') {
			assumed.WriteString(e.path + "\x00")
		}
	}
	for _, step := range []struct{ input, args string }{
		{lines.String(), "--index-info"}, {skipped.String(), "--skip-worktree --stdin"}, {assumed.String(), "--assume-unchanged --stdin"},
	} {
		if step.input == "" {
			continue
		}
		if err := update(step.input, strings.Fields("update-index -z "+step.args)...); err != nil {
			return err
		}
	}
	return nil
}

// indexUpdater runs git outside for [setEntries]. The input is a file, since git would act on half a line if reins were killed.
func (g git) indexUpdater(ctx context.Context, scratch string) func(string, ...string) error {
	return func(input string, args ...string) error {
		f, err := os.CreateTemp(scratch, "input-")
		if err != nil {
			return err
		}
		defer f.Close()
		_ = os.Remove(f.Name()) // at worst it goes with the folder
		if _, err := f.WriteString(input); err != nil {
			return err
		}
		// An editor's git status holds the lock for a moment, and git does not wait for it.
		for tries := 1; ; tries++ {
			if _, err := f.Seek(0, io.SeekStart); err != nil {
				return err
			}
			_, err := g.output(ctx, f, args...)
			if err == nil || tries == 10 || !strings.Contains(err.Error(), "git process") {
				return err
			}
			time.Sleep(100 * time.Millisecond)
		}
	}
}

// takeEntries brings the real index up to date for the paths that commits have changed. Other staged work stays.
func (p *PrivateGit) takeEntries(ctx context.Context, g git, entries []indexEntry, index map[string]indexEntry) error {
	sparse := g.last("core.sparsecheckout") == "true"
	for i := range entries {
		if e := &entries[i]; !sparse {
			e.tag = index[e.path].tag
		} else if !exists(filepath.Join(p.Top, e.path)) {
			e.tag = 'S'
		}
	}
	wasGiven := p.indexStamp() == p.record.Index
	if err := setEntries(entries, g.indexUpdater(ctx, p.dir)); err != nil {
		return err
	}
	_, _ = g.run(ctx, "update-index", "-q", "--ignore-submodules", "--refresh") // it only saves later commands the time
	if err := os.RemoveAll(p.givenIndex() + ".lock"); err != nil {
		return err
	}
	if err := setEntries(entries, g.with("GIT_INDEX_FILE="+p.givenIndex()).indexUpdater(ctx, p.dir)); err != nil {
		return err
	}
	if wasGiven {
		p.record.Index = p.indexStamp()
	}
	return nil
}

// giveEntries makes the changes of the real index in the private one, but for the paths where the agent has staged something.
// Without apply it only notes them as given.
func (p *PrivateGit) giveEntries(ctx context.Context, inside Inside, apply bool) error {
	stamp, next := p.indexStamp(), p.givenIndex()+".next"
	g, err := p.openReal(ctx)
	if err != nil {
		return err
	}
	if _, err := p.copyRealIndex(ctx, g, next); err != nil {
		return err
	}
	if apply {
		before, err1 := g.with("GIT_INDEX_FILE=" + p.givenIndex()).entries(ctx)
		now, err2 := g.with("GIT_INDEX_FILE=" + next).entries(ctx)
		if err := cmp.Or(err1, err2); err != nil {
			return err
		}
		if err := p.mergeEntries(ctx, inside, stagesByPath(before), stagesByPath(now)); err != nil {
			return err
		}
	}
	if err := os.Rename(next, p.givenIndex()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	p.record.Index = stamp
	return nil
}

func (p *PrivateGit) mergeEntries(ctx context.Context, inside Inside, before, now map[string][]indexEntry) error {
	changed := map[string]string{} // some id of the right length, by path
	for _, side := range []map[string][]indexEntry{before, now} {
		for path, stages := range side {
			if !slices.Equal(before[path], now[path]) && (before[path] != nil || !onlyIntended(p.Top, stages[0])) {
				changed[path] = stages[0].id
			}
		}
	}
	if len(changed) == 0 {
		return nil
	}
	listed, err := p.runInside(ctx, inside, "", "ls-files", "--stage", "-v", "-z")
	if err != nil {
		return err
	}
	private := stagesByPath(parseEntries(strings.Split(listed, "\x00")))
	sameContent := func(a, b indexEntry) bool { return a.mode == b.mode && a.id == b.id && a.stage == b.stage }
	var removed, added []indexEntry
	for path, id := range changed {
		if slices.EqualFunc(private[path], before[path], sameContent) || slices.EqualFunc(private[path], now[path], sameContent) {
			removed, added = append(removed, indexEntry{mode: noMode, id: id, path: path}), append(added, now[path]...)
		}
	}
	return setEntries(append(removed, added...), func(input string, args ...string) error {
		_, err := p.runInside(ctx, inside, input, args...)
		return err
	})
}

// onlyIntended reports whether an entry looks like that of `git add --intent-to-add`. Entered anew, it would stage an empty file.
func onlyIntended(top string, e indexEntry) bool {
	if !isTextBlob(e.id, "") {
		return false
	}
	info, err := os.Lstat(filepath.Join(top, e.path))
	return err == nil && info.Size() > 0
}

func stagesByPath(entries []indexEntry) map[string][]indexEntry {
	stages := make(map[string][]indexEntry, len(entries))
	for _, e := range entries {
		stages[e.path] = append(stages[e.path], e)
	}
	return stages
}
