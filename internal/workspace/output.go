package workspace

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/reins/reins/api"
)

// patchStart begins a file's patch. No line of content does so: each has a sign or a space in front, or is base 85.
const patchStart = "diff --git "

// diffOutput reads what one git diff prints: the list of changes, and then their patches in the same order.
type diffOutput struct {
	lines   *bufio.Reader
	changes []*api.ChangedFile // by path, with those that were set aside
	pending []*api.ChangedFile // whose patch is still to come
	current *api.ChangedFile
	midLine bool
}

// readDiff runs git diff once, and calls use when the list has been read. With only, the list has just that file.
func (c *comparison) readDiff(ctx context.Context, format, only string, use func(*diffOutput) error) error {
	args := []string{
		"diff", "--no-ext-diff", "--no-textconv", "--no-color", "--ignore-submodules=dirty", "--submodule=short", "-O" + os.DevNull,
		"--find-renames", "-l1000", "--src-prefix=a/", "--dst-prefix=b/", "--relative=" + c.prefix,
		"--raw", "-z", "--patch", "--unified=3", format, c.from,
	}
	if c.to != "" {
		args = append(args, c.to)
	}
	return c.stream(ctx, nil, func(r io.Reader) error {
		out := &diffOutput{lines: bufio.NewReaderSize(r, 64<<10)}
		if err := out.readList(maps.Clone(c.apart)); err != nil {
			return err
		}
		if only != "" {
			out.changes = slices.DeleteFunc(out.changes, func(f *api.ChangedFile) bool { return valid(f.Path) != valid(only) })
		}
		return use(out)
	}, append(args, "--")...)
}

func notChanged(path string) error {
	return refuse(ReadFailed, api.CodeNotFound, "%s is not among the changed files.", quoted(path))
}

func statusOf(letter string) string {
	switch letter[0] {
	case 'A':
		return api.FileAdded
	case 'D':
		return api.FileDeleted
	case 'R':
		return api.FileRenamed
	}
	return api.FileModified
}

// readList reads the records of --raw, and those of --numstat if there are any.
func (o *diffOutput) readList(byPath map[string]api.ChangedFile) (err error) {
	next := func() (field string) {
		if err == nil {
			field, err = o.lines.ReadString(0)
		}
		return strings.TrimSuffix(field, "\x00")
	}
	listed := map[string]*api.ChangedFile{}
	for field := next(); field != ""; field = next() {
		if field[0] == ':' { // :mode mode id id status
			letter := field[strings.LastIndexByte(field, ' ')+1:]
			f := &api.ChangedFile{Path: next(), Status: statusOf(letter)}
			if f.Status == api.FileRenamed {
				f.OldPath, f.Path = f.Path, next()
			}
			f.Omitted = byPath[f.Path].Omitted
			delete(byPath, f.Path)
			listed[f.Path], o.changes, o.pending = f, append(o.changes, f), append(o.pending, f)
			if letter == "T" { // a file that became a link is deleted in one patch, and added in the next
				o.pending = append(o.pending, f)
			}
			continue
		}
		added, rest, _ := strings.Cut(field, "\t")
		removed, path, _ := strings.Cut(rest, "\t")
		if path == "" { // a rename
			next()
			path = next()
		}
		switch f := listed[path]; {
		case f == nil || f.Omitted != "":
		case added == "-":
			f.Omitted = api.OmittedBinary
		default:
			f.Added, _ = strconv.Atoi(added)
			f.Removed, _ = strconv.Atoi(removed)
		}
	}
	for _, f := range byPath {
		o.changes = append(o.changes, &f)
	}
	slices.SortFunc(o.changes, func(a, b *api.ChangedFile) int { return strings.Compare(a.Path, b.Path) })
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// piece is a line of a patch or, of a long line, a part. Its text is good until the next is read.
type piece struct {
	file       *api.ChangedFile
	text       []byte
	startsLine bool
	startsFile bool
}

// next returns io.EOF after the last piece.
func (o *diffOutput) next() (piece, error) {
	text, err := o.lines.ReadSlice('\n')
	long := errors.Is(err, bufio.ErrBufferFull)
	if err != nil && !long {
		return piece{}, err
	}
	p := piece{text: text, startsLine: !o.midLine, startsFile: !o.midLine && bytes.HasPrefix(text, []byte(patchStart))}
	o.midLine = long
	if p.startsFile {
		at := slices.IndexFunc(o.pending, func(f *api.ChangedFile) bool {
			return string(text) == patchStart+gitQuoted("a/"+cmp.Or(f.OldPath, f.Path), "")+" "+gitQuoted("b/"+f.Path, "")+"\n"
		})
		if at < 0 {
			return p, fmt.Errorf("git printed a patch that it did not list: %s", quoted(string(text)))
		}
		o.current, o.pending = o.pending[at], o.pending[at+1:]
	}
	if p.file = o.current; p.file == nil {
		return p, fmt.Errorf("git printed %s where a patch should start", quoted(string(text)))
	}
	return p, nil
}

// gitQuoted spells a path as git does in a patch. It also quotes one that has any of also.
func gitQuoted(path, also string) string {
	var b strings.Builder
	for _, c := range []byte(path) {
		if i := strings.IndexByte("\a\b\t\n\v\f\r\"\\", c); i >= 0 {
			b.WriteString(`\` + `abtnvfr"\`[i:i+1])
		} else if c < ' ' || c > '~' {
			fmt.Fprintf(&b, `\%03o`, c)
		} else {
			b.WriteByte(c)
		}
	}
	if b.Len() == len(path) && !strings.ContainsAny(path, also) {
		return path
	}
	return `"` + b.String() + `"`
}
