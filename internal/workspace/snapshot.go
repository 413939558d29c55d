package workspace

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// A snapshot has each file's bytes as they are on the disk. Git only says which files count. So no filter runs to take or
// to restore one, whatever git would do to line endings comes back exactly, and git reads no file of a sandbox's work tree.

// snapshot is a work tree at one moment. It is stored as a gob, as names need not be UTF-8, so members are only ever added.
type snapshot struct {
	Turn  int // that it was taken before
	Top   string
	Files []snapshotFile // by path
	Index string         // as ls-files --stage -v -z prints it

	Head       string            // as a value of [refs]
	Branches   map[string]string // their tips, by their full names
	MergeFiles map[string]string // the content of those of mergeFiles that are there

	IDLength   int
	Submodules map[string]string // the folder of each one's objects, by the way down to it, which ends in a slash
	Exclude    string            // the content of info/exclude
}

// mergeFiles make the next commit conclude a merge, a cherry-pick or a revert.
var mergeFiles = []string{"MERGE_HEAD", "MERGE_MODE", "MERGE_MSG", "CHERRY_PICK_HEAD", "REVERT_HEAD"}

// branch returns the full name of the one that is checked out, or "".
func (s *snapshot) branch() string {
	if name, ok := strings.CutPrefix(s.Head, symbolic); ok {
		return name
	}
	return ""
}

// commit is "" before the first.
func (s *snapshot) commit() string {
	if s.branch() == "" {
		return s.Head
	}
	return s.Branches[s.branch()]
}

func (s *snapshot) lenders() []string { return slices.Sorted(maps.Values(s.Submodules)) }

// takeSnapshot reads the work tree of g, as far as it has changed since the last snapshot, which may be empty.
// It has the files that git tracks or would add, and those of last and also, even if git ignores them by now.
func takeSnapshot(ctx context.Context, g git, store *contents, last *snapshot, also []string) (*snapshot, error) {
	s := &snapshot{Top: g.dir, Submodules: map[string]string{}, IDLength: 40}
	if g.last("extensions.objectformat") == "sha256" {
		s.IDLength = 64
	}
	var (
		asking  sync.WaitGroup
		refsErr error
	)
	asking.Go(func() { refsErr = s.readRefs(ctx, g) })
	l := &listing{now: s, last: last, committed: map[string]bool{}}
	err := l.add(ctx, g, "")
	asking.Wait()
	if err := cmp.Or(err, refsErr); err != nil {
		return nil, err
	}
	s.Files = l.withKnown(also, g.last("core.ignorecase") == "true")
	s.Files, err = scan{top: g.dir, idLength: s.IDLength, store: store, committed: l.committed}.run(ctx, s.Files)
	return s, err
}

func (s *snapshot) readRefs(ctx context.Context, g git) error {
	listed, err := g.run(ctx, "for-each-ref", "--format=%(HEAD)%(refname) %(objectname)", "refs/heads/")
	s.Branches, s.MergeFiles = map[string]string{}, map[string]string{}
	for line := range strings.Lines(listed) {
		name, tip, _ := strings.Cut(strings.TrimSpace(line[1:]), " ")
		s.Branches[name] = tip
		if line[0] == '*' {
			s.Head = symbolic + name
		}
	}
	if s.Head == "" { // it is detached, or on a branch with no commit
		if branch := g.branch(ctx); branch != "" {
			s.Head = symbolic + "refs/heads/" + branch
		} else if s.Head = g.commit(ctx, "HEAD"); s.Head == "" {
			err = cmp.Or(err, errors.New("git cannot read HEAD"))
		}
	}
	for _, name := range mergeFiles {
		if content, err := ReadStart(filepath.Join(gitDirOf(g.dir), name), smallFileBytes); err == nil {
			s.MergeFiles[name] = string(content)
		}
	}
	exclude, _ := ReadStart(filepath.Join(g.common, "info/exclude"), smallFileBytes) // there may be none
	s.Exclude = string(exclude)
	return err
}

// listing collects the names of a snapshot's files.
type listing struct {
	now, last *snapshot
	names     []string
	committed map[string]bool // the blobs of HEAD, in the repositories that last does not know
}

// add lists a work tree, and the submodules that are checked out in it.
func (l *listing) add(ctx context.Context, g git, way string) error {
	out, err := g.output(ctx, nil, "ls-files", "-z", "--stage", "-v", "--others", "--exclude-standard")
	if err != nil {
		return err
	}
	for strings.HasPrefix(out, "? ") { // the new files come first
		var line string
		if line, out, _ = strings.Cut(out, "\x00"); !strings.HasSuffix(line, "/") { // that would be another repository
			l.names = append(l.names, way+line[2:])
		}
	}
	var links []indexEntry
	for line := range strings.SplitSeq(out, "\x00") {
		if about, name, ok := strings.Cut(line, "\t"); ok && strings.HasPrefix(about[2:], gitlink) {
			links = append(links, indexEntry{mode: gitlink, path: name})
		} else if ok {
			l.names = append(l.names, way+name)
		}
	}
	if way == "" {
		l.now.Index = out
	} else {
		l.now.Submodules[way], l.names = filepath.Join(g.common, "objects"), append(l.names, way+".git")
	}
	if l.last.Top == "" || way != "" && l.last.Submodules[way] == "" {
		blobs, _ := g.run(ctx, "ls-tree", "-r", "-z", "HEAD") // it fails before the first commit
		for line := range strings.SplitSeq(blobs, "\x00") {
			about, _, _ := strings.Cut(line, "\t")
			l.committed[about[strings.LastIndexByte(about, ' ')+1:]] = true
		}
	}
	for _, name := range g.submodules(links) {
		// A submodule that git cannot read is like one that is not checked out.
		if inside, err := openGit(ctx, filepath.Join(g.dir, name)); err == nil && inside.common != "" {
			_ = l.add(ctx, inside, way+name+"/")
		}
	}
	return ctx.Err()
}

// withKnown returns the files that are listed, known from the last snapshot or named in also, each as the last one has it.
func (l *listing) withKnown(also []string, ignoreCase bool) []snapshotFile {
	slices.Sort(l.names)
	files := make([]snapshotFile, 0, len(l.names))
	var unlisted []snapshotFile
	known := l.last.Files
	for _, name := range slices.Compact(l.names) {
		for ; len(known) > 0 && known[0].Path < name; known = known[1:] {
			unlisted = append(unlisted, known[0])
		}
		if len(known) > 0 && known[0].Path == name {
			files, known = append(files, known[0]), known[1:]
		} else {
			files = append(files, snapshotFile{Path: name})
		}
	}
	unlisted = append(unlisted, known...)
	for _, name := range also {
		unlisted = append(unlisted, snapshotFile{Path: name})
	}
	if len(unlisted) == 0 {
		return files
	}
	if ignoreCase { // an old spelling would find the same file again
		listed := map[string]bool{}
		for _, f := range files {
			listed[strings.ToLower(f.Path)] = true
		}
		unlisted = slices.DeleteFunc(unlisted, func(f snapshotFile) bool { return listed[strings.ToLower(f.Path)] })
	}
	files = append(files, unlisted...)
	slices.SortStableFunc(files, func(a, b snapshotFile) int { return strings.Compare(a.Path, b.Path) })
	return slices.CompactFunc(files, func(a, b snapshotFile) bool { return a.Path == b.Path })
}
