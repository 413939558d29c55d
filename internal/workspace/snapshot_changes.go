package workspace

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// part is a kind of thing that a snapshot has, under names. They are restored in this order.
type part int

const (
	partFile      part = iota // as [snapshotFile.Value]
	partIndex                 // the lines of [snapshot.Index] for a path
	partBranch                // its tip
	partHead                  // has no name
	partMergeFile             // a + and its content
)

// item is one thing that a snapshot has.
type item struct {
	Part part
	Name string
}

// change is a difference between two snapshots. The value of what is not there is "".
type change struct {
	Item     item
	From, To string
	// Unseen marks a file that is new to the snapshots, but may have been there before, where they did not look.
	Unseen bool
}

// values are all that a snapshot has.
type values map[item]string

func (s *snapshot) values() values {
	v := make(values, 2*len(s.Files))
	for _, f := range s.Files {
		v[item{partFile, f.Path}] = f.Value
	}
	v.addIndex(s.Index)
	v.addRefs(s, slices.Collect(maps.Keys(s.Branches)))
	return v
}

func (v values) addIndex(index string) {
	for line := range strings.SplitAfterSeq(index, "\x00") {
		if _, name, ok := strings.Cut(strings.TrimSuffix(line, "\x00"), "\t"); ok {
			v[item{partIndex, name}] += line
		}
	}
}

func (v values) addRefs(s *snapshot, branches []string) {
	v[item{Part: partHead}] = s.Head
	for _, name := range branches {
		v[item{partBranch, name}] = s.Branches[name]
	}
	for name, content := range s.MergeFiles {
		v[item{partMergeFile, name}] = "+" + content
	}
}

// changesTo returns the differences, in order.
func (v values) changesTo(other values) (changes []change) {
	for it, from := range v {
		if from != other[it] {
			changes = append(changes, change{Item: it, From: from, To: other[it]})
		}
	}
	for it, to := range other {
		if _, had := v[it]; !had && to != "" {
			changes = append(changes, change{Item: it, To: to})
		}
	}
	sortChanges(changes)
	return changes
}

func sortChanges(changes []change) {
	slices.SortFunc(changes, func(a, b change) int {
		return cmp.Or(cmp.Compare(a.Item.Part, b.Item.Part), strings.Compare(a.Item.Name, b.Item.Name))
	})
}

// changesTo returns what differs in a later snapshot. Of the branches, only those count that one of the two has checked out.
func (s *snapshot) changesTo(later *snapshot) []change {
	from, to := values{}, values{}
	// Most files are the same, and both lists are in order.
	for a, b := s.Files, later.Files; len(a)+len(b) > 0; {
		switch {
		case len(b) == 0 || len(a) > 0 && a[0].Path < b[0].Path:
			from[item{partFile, a[0].Path}], a = a[0].Value, a[1:]
		case len(a) == 0 || b[0].Path < a[0].Path || a[0].Value != b[0].Value:
			to[item{partFile, b[0].Path}], b = b[0].Value, b[1:]
		default:
			a, b = a[1:], b[1:]
		}
	}
	if s.Index != later.Index {
		from.addIndex(s.Index)
		to.addIndex(later.Index)
	}
	branches := []string{s.branch(), later.branch()}
	from.addRefs(s, branches)
	to.addRefs(later, branches)
	return from.changesTo(to)
}

// blobsOf returns the ids of the contents on both sides of some changes.
func blobsOf(changes []change) (ids []string) {
	for _, c := range changes {
		ids = append(append(ids, c.Item.blobs(c.From)...), c.Item.blobs(c.To)...)
	}
	return ids
}

// blobs returns the ids of the contents that a value of the item names.
func (it item) blobs(value string) (ids []string) {
	switch {
	case value == "":
	case it.Part == partFile:
		_, id := parseFile(value)
		ids = append(ids, id)
	case it.Part == partIndex:
		for _, e := range parseEntries(strings.Split(value, "\x00")) {
			if e.mode != gitlink {
				ids = append(ids, e.id)
			}
		}
	}
	return ids
}

const ignoreFile = ".gitignore"

// markUnseen finds the new files that the earlier snapshot would not have had if they were there. An agent that
// edits .gitignore, or adds a file by force, brings such files to light, and an undo must not take them for its work.
func markUnseen(ctx context.Context, g git, store *contents, before, after *snapshot, changes []change) error {
	added, doubtful := map[string]*change{}, before.Exclude != after.Exclude || before.Index != after.Index
	for i, c := range changes {
		if c.Item.Part != partFile {
			continue
		}
		doubtful = doubtful || path.Base(c.Item.Name) == ignoreFile
		if c.From != "" {
			continue
		}
		added["./"+c.Item.Name] = &changes[i] // a name may start with a colon, which git would take for magic
		for way := range after.Submodules {
			changes[i].Unseen = changes[i].Unseen || before.Submodules[way] == "" && strings.HasPrefix(c.Item.Name, way)
		}
	}
	if len(added) == 0 || !doubtful {
		return nil
	}
	ignored, err := before.ignored(ctx, g, store, slices.Collect(maps.Keys(added)))
	for _, name := range ignored {
		if c := added[name]; c != nil {
			c.Unseen = true
		}
	}
	return err
}

// ignored returns those of some paths that git ignored when the snapshot was taken. It asks in a work tree with only the rules of then.
func (s *snapshot) ignored(ctx context.Context, g git, store *contents, names []string) (ignored []string, err error) {
	scratch, err := os.MkdirTemp("", "reins-ignore-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	rules := map[string]string{".git/HEAD": "ref: refs/heads/main\n", ".git/objects/x": "", ".git/refs/x": "", ".git/info/exclude": s.Exclude}
	for _, f := range s.Files {
		if _, id := parseFile(f.Value); path.Base(f.Path) == ignoreFile {
			content, _ := store.get(id) // git could not read it either
			rules[f.Path] = string(content)
		}
	}
	for name, content := range rules {
		name = filepath.Join(scratch, name)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(content), 0o600)); err != nil {
			return nil, err
		}
	}
	then := g.with("GIT_LITERAL_PATHSPECS=0")
	then.dir, then.common = scratch, filepath.Join(scratch, ".git")
	// Git fails if it ignores none, so it is given one that it does.
	const always = "./.reins-ignored"
	if err := appendTo(then.common, "info/exclude", "\n"+always[1:]+"\n"); err != nil {
		return nil, err
	}
	fields, err := then.pipe(ctx, append(names, always), "check-ignore", "--no-index", "--verbose", "-z", "--stdin")
	for i := 3; i < len(fields); i += 4 { // source line pattern path
		if !strings.HasPrefix(fields[i-1], "!") {
			ignored = append(ignored, fields[i])
		}
	}
	return ignored, err
}
