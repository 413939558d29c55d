// Package transcript finds and reads the conversations that Claude Code keeps on disk.
//
// No name, and no link on the way, leads to a file outside the folder of
// transcripts, and a file is read in bounded memory.
package transcript

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/reins/reins/internal/base/lazy"
	"github.com/reins/reins/internal/base/text"
	wire "github.com/reins/reins/wire/link"
)

// HeadBytes is how far into a transcript its first prompt is looked for. Claude may note the first reply's calls, whole, ahead of that.
const HeadBytes = 4 << 20

const (
	extension  = ".jsonl"
	bulkPrefix = "claude-transcript:"

	pageEntries = 100
	pageBytes   = 56 << 10 // so that a page of long paths still fits a frame of protocol 9
	maxCwd      = 4096
)

// ErrEscape means that a name is not a plain one, or leads out of the folder.
var ErrEscape = errors.New("it names no transcript inside the agent's home")

var plainName = lazy.MustCompile(`^[A-Za-z0-9._-]+$`)

func valid(name string) bool { return plainName.MatchString(name) && name != "." && name != ".." }

// What names a transcript in a bulk request.
func What(slug, id string) string { return bulkPrefix + slug + "/" + id }

// ParseWhat is the reverse of [What].
func ParseWhat(what string) (slug, id string, ok bool) {
	rest, ours := strings.CutPrefix(what, bulkPrefix)
	slug, id, _ = strings.Cut(rest, "/")
	return slug, id, ours && slug != "" && id != "" && !strings.Contains(id, "/")
}

// Home is the agent's folder, such as ~/.claude.
type Home string

func (h Home) root() string { return filepath.Join(string(h), "projects") }

// Open returns a transcript with its size and time, or fails with [ErrEscape], [fs.ErrNotExist] or an error of I/O.
func (h Home) Open(slug, id string) (*os.File, fs.FileInfo, error) {
	escape := fmt.Errorf("%q: %w", text.Head(slug+"/"+id, 100), ErrEscape)
	if !valid(slug) || !valid(id) {
		return nil, nil, escape
	}
	root, err := filepath.EvalSymlinks(h.root())
	if err != nil {
		return nil, nil, err
	}
	path, err := filepath.EvalSymlinks(filepath.Join(root, slug, id+extension))
	if err != nil {
		return nil, nil, err
	}
	rel, err := filepath.Rel(root, path)
	if err != nil || !filepath.IsLocal(rel) {
		return nil, nil, escape
	}
	return OpenIn(root, rel)
}

// ReadFlags keep the opening of a pipe from waiting for ever.
const ReadFlags = os.O_RDONLY | syscall.O_NONBLOCK

// maxFileBytes is far more than Claude Code could resume. A sandbox can make a file of any size at no cost.
const maxFileBytes = 4 << 30

// OpenIn opens a transcript in a folder that a sandbox may write in, and follows no link out of that.
func OpenIn(folder, name string) (*os.File, fs.FileInfo, error) {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil, nil, err
	}
	defer root.Close()
	return Checked(root.OpenFile(name, ReadFlags, 0))
}

// Checked passes on a file that has been opened, if it can be a transcript.
func Checked(f *os.File, err error) (*os.File, fs.FileInfo, error) {
	if err != nil {
		return nil, nil, err
	}
	info, err := f.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s is not a file", f.Name())
	} else if err == nil && info.Size() > maxFileBytes {
		err = fmt.Errorf("%s has over %d GiB", f.Name(), maxFileBytes>>30)
	}
	if err != nil {
		return nil, nil, errors.Join(err, f.Close())
	}
	return f, info, nil
}

// List returns the page that starts at an index, newest first.
func (h Home) List(from int64) (*wire.TranscriptListResult, error) {
	all, err := h.entries()
	if err != nil {
		return nil, err
	}
	page, size := &wire.TranscriptListResult{TotalCount: int64(len(all))}, 0
	for i := from; i < page.TotalCount; i++ {
		entry := all[i]
		entry.Cwd = h.cwd(entry.ProjectSlug, entry.SessionID)
		encoded, _ := json.Marshal(entry) // strings and numbers
		size += len(encoded)
		if len(page.Entries) == pageEntries || size > pageBytes {
			page.NextIndex = &i
			break
		}
		page.Entries = append(page.Entries, entry)
	}
	return page, nil
}

func (h Home) entries() (all []wire.TranscriptEntry, err error) {
	projects, err := os.ReadDir(h.root())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, project := range projects {
		if !project.IsDir() || !valid(project.Name()) {
			continue
		}
		files, _ := os.ReadDir(filepath.Join(h.root(), project.Name())) // one that cannot be read hides no other
		for _, file := range files {
			id, ok := strings.CutSuffix(file.Name(), extension)
			if !ok || !valid(id) || !file.Type().IsRegular() {
				continue
			}
			if info, err := file.Info(); err == nil {
				all = append(all, wire.TranscriptEntry{ProjectSlug: project.Name(), SessionID: id, SizeBytes: info.Size(), MtimeMs: Mtime(info)})
			}
		}
	}
	// Stable, so that ties keep the order of their names from page to page.
	slices.SortStableFunc(all, func(a, b wire.TranscriptEntry) int { return cmp.Compare(b.MtimeMs, a.MtimeMs) })
	return all, nil
}

// Mtime is a file's time as protocol 9 has it, which knows none before 1970.
func Mtime(info fs.FileInfo) int64 { return max(0, info.ModTime().UnixMilli()) }

// cwd returns the first folder that the start of a transcript names. Later ones follow `cd`.
func (h Home) cwd(slug, id string) *string {
	f, _, err := h.Open(slug, id)
	if err != nil {
		return nil
	}
	defer f.Close()
	for line, err := range Lines(io.LimitReader(f, HeadBytes)) {
		var entry struct {
			Cwd string `json:"cwd"`
		}
		if err == nil && json.Unmarshal(line, &entry) == nil && entry.Cwd != "" && len(entry.Cwd) <= maxCwd {
			return &entry.Cwd
		}
	}
	return nil
}

// Tail says whether a user wrote something with needle in it, past an offset.
func (h Home) Tail(ctx context.Context, slug, id string, from int64, needle string) (*wire.TranscriptTailResult, error) {
	f, info, err := h.Open(slug, id)
	if errors.Is(err, fs.ErrNotExist) {
		return &wire.TranscriptTailResult{Absent: true}, nil
	} else if err != nil {
		return nil, err
	}
	defer f.Close()
	size := info.Size()
	if from > size { // it was rewritten
		from = 0
	}
	result := &wire.TranscriptTailResult{NewOffset: size, SizeBytes: &size, MtimeMs: new(Mtime(info))}
	for line, err := range Lines(io.NewSectionReader(f, from, size-from)) {
		if err = cmp.Or(ctx.Err(), err); err != nil && !errors.Is(err, ErrLongLine) {
			return nil, err
		}
		if said := userText(line); said != "" && strings.Contains(said, needle) {
			result.Found = true
			break
		}
	}
	return result, nil
}

// userText returns the text of a user's line with its white space collapsed, and nothing for any other line.
func userText(line []byte) string {
	var entry struct {
		Type    string `json:"type"`
		Message struct {
			Content any `json:"content"`
		} `json:"message"`
	}
	if !bytes.Contains(line, []byte(`"user"`)) || json.Unmarshal(line, &entry) != nil || entry.Type != "user" {
		return ""
	}
	said, _ := entry.Message.Content.(string)
	words := strings.Fields(said)
	blocks, _ := entry.Message.Content.([]any)
	for _, block := range blocks {
		if members, _ := block.(map[string]any); members["type"] == "text" {
			said, _ := members["text"].(string)
			words = append(words, strings.Fields(said)...)
		}
	}
	return strings.Join(words, " ")
}
