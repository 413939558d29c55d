package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/reins/reins/api"
)

// comparison is the work tree against one commit.
type comparison struct {
	git
	from   string   // a commit, or the empty tree
	prefix string   // the folder that is compared, from the top; empty, or ending in a slash
	paths  []string // if not all
}

func (c *comparison) args(format ...string) []string {
	return slices.Concat([]string{
		"diff", "--no-ext-diff", "--no-textconv", "--no-color", "--ignore-submodules=dirty", "--submodule=short", "-O" + os.DevNull,
		"--find-renames", "-l1000", "--src-prefix=a/", "--dst-prefix=b/", "--relative=" + c.prefix,
	}, format, []string{c.from, "--"}, c.paths)
}

// changes lists the changed files by path, without their patches. It moves the comparison to an index of its own.
func (c *comparison) changes(ctx context.Context, index string) (files []api.ChangedFile, err error) {
	if c.from == "" {
		if c.from, err = c.run(ctx, "hash-object", "-t", "tree", "--stdin"); err != nil {
			return nil, err
		}
	}
	if files, err = c.trackNew(ctx, index); err != nil {
		return nil, err
	}
	out, err := c.run(ctx, c.args("--raw", "--numstat", "-z")...)
	if err != nil {
		return nil, err
	}
	fields := strings.Split(out, "\x00")
	next := func() (field string) {
		if len(fields) > 0 {
			field, fields = fields[0], fields[1:]
		}
		return field
	}
	at := map[string]int{}
	for field := next(); field != ""; field = next() {
		if field[0] == ':' { // :mode mode id id status
			f := api.ChangedFile{Path: next(), Status: api.FileModified}
			switch field[strings.LastIndexByte(field, ' ')+1] {
			case 'A':
				f.Status = api.FileAdded
			case 'D':
				f.Status = api.FileDeleted
			case 'R':
				f.Status, f.OldPath, f.Path = api.FileRenamed, f.Path, next()
			}
			at[f.Path], files = len(files), append(files, f)
			continue
		}
		added, rest, _ := strings.Cut(field, "\t")
		removed, path, _ := strings.Cut(rest, "\t")
		if path == "" { // a rename
			next()
			path = next()
		}
		if i, ok := at[path]; ok && added == "-" {
			files[i].Omitted = api.OmittedBinary
		} else if ok {
			files[i].Added, _ = strconv.Atoi(added)
			files[i].Removed, _ = strconv.Atoi(removed)
		}
	}
	slices.SortFunc(files, func(a, b api.ChangedFile) int { return strings.Compare(a.Path, b.Path) })
	return files, nil
}

// trackNew enters new files in a copy of the index, so that git compares them and finds
// their renames. It returns those that git could not enter, or would have to read for long.
func (c *comparison) trackNew(ctx context.Context, index string) (apart []api.ChangedFile, err error) {
	own, err := c.run(ctx, "rev-parse", "--path-format=absolute", "--git-path", "index")
	if err != nil {
		return nil, err
	}
	if err := copyIndex(own, index); err != nil {
		return nil, fmt.Errorf("copy git's index: %w", err)
	}
	c.git = c.with("GIT_INDEX_FILE=" + index)
	if err := c.unhide(ctx); err != nil {
		return nil, err
	}
	names, err := c.run(ctx, "ls-files", "--others", "--exclude-standard", "-z", "--", "./"+c.prefix)
	if err != nil || names == "" {
		return nil, err
	}
	empty, err := c.run(ctx, "hash-object", "--stdin")
	if err != nil {
		return nil, err
	}
	var entries strings.Builder
	for name := range strings.SplitSeq(strings.TrimSuffix(names, "\x00"), "\x00") {
		f := api.ChangedFile{Path: strings.TrimSuffix(strings.TrimPrefix(name, c.prefix), "/"), Status: api.FileAdded}
		switch {
		case strings.HasSuffix(name, "/"):
			f.Omitted = api.OmittedRepository
		case tooLarge(filepath.Join(c.dir, name)):
			f.Omitted = api.OmittedTooLarge
		default:
			// With no time and no size, the entry sends git to the file itself.
			fmt.Fprintf(&entries, "100644 %s\t%s\x00", empty, name)
			continue
		}
		apart = append(apart, f)
	}
	return apart, c.updateIndex(ctx, entries.String(), "--index-info")
}

// unhide makes git look at the files that it was told not to, but for those that a sparse checkout leaves out.
func (c *comparison) unhide(ctx context.Context) error {
	entries, err := c.run(ctx, "ls-files", "-v", "-z")
	var names strings.Builder
	for entry := range strings.SplitSeq(entries, "\x00") {
		if tag, name, _ := strings.Cut(entry, " "); tag == "h" || tag == "s" || tag == "S" {
			if _, err := os.Lstat(filepath.Join(c.dir, name)); err == nil || tag == "h" {
				names.WriteString(name + "\x00")
			}
		}
	}
	if err != nil || names.Len() == 0 {
		return err
	}
	return cmp.Or(c.updateIndex(ctx, names.String(), "--no-assume-unchanged", "--stdin"), c.updateIndex(ctx, names.String(), "--no-skip-worktree", "--stdin"))
}

func (c *comparison) updateIndex(ctx context.Context, input string, args ...string) error {
	discard := func(r io.Reader) error { _, err := io.Copy(io.Discard, r); return err }
	return c.stream(ctx, strings.NewReader(input), discard, append([]string{"update-index", "-z"}, args...)...)
}

// copyIndex keeps the time, by which git knows the entries that it must not trust.
func copyIndex(from, to string) error {
	info, err := os.Stat(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	data, err := ReadStart(from, 4*maxGitOutput)
	if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(to, data, 0o600), os.Chtimes(to, info.ModTime(), info.ModTime()))
}
