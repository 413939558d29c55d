package ondisk

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/agent/claude/transcript"
	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/workspace"
)

// transcripts implements [agent.Transcripts].
type transcripts struct{}

func (transcripts) Path(machine gate.Gate, conversation string) string {
	return TranscriptOf(machine, conversation)
}

// Holders goes by Claude's list of sessions, which has a file for each process.
func (transcripts) Holders(machine gate.Gate, conversation string) (holders []proc.Process) {
	folder := filepath.Join(machine.ClaudeFolder(), "sessions")
	entries, _ := os.ReadDir(folder) // no folder, no processes
	for _, entry := range entries {
		var listed struct {
			PID          int    `json:"pid"`
			Conversation string `json:"sessionId"`
			Start        string `json:"procStart"`
		}
		data, err := workspace.ReadStart(filepath.Join(folder, entry.Name()), maxSettingsBytes)
		if err != nil || json.Unmarshal(data, &listed) != nil || listed.Conversation != conversation {
			continue
		}
		if p, err := proc.Find(listed.PID); err == nil && (listed.Start == "" || StartedAt(p, listed.Start)) {
			holders = append(holders, p)
		}
	}
	return holders
}

// Listing returns a process's file in Claude's list of sessions.
func Listing(machine gate.Gate, pid int) ([]byte, error) {
	return workspace.ReadStart(filepath.Join(machine.ClaudeFolder(), "sessions", strconv.Itoa(pid)+".json"), maxSettingsBytes)
}

// StartedAt reports whether a process is the one that a listing with this procStart is about. A killed Claude
// leaves its file, and its pid may have gone to another process. Only on Linux can the two times be compared.
func StartedAt(p proc.Process, procStart string) bool {
	return runtime.GOOS != "linux" || procStart == strconv.FormatUint(p.Start, 10)
}

// Scheduled reads the transcript, as a resume restores schedules from there: a process may have some that it never made.
func (transcripts) Scheduled(machine gate.Gate, conversation string, now time.Time) (bool, error) {
	return transcript.Home(machine.ClaudeFolder()).Scheduled(conversation, now)
}

func (transcripts) Lines(machine gate.Gate, path string, visit func(line []byte)) {
	projects := machine.Resolve(filepath.Join(machine.ClaudeFolder(), "projects"))
	below, err := filepath.Rel(projects, machine.Resolve(path))
	if err != nil || !filepath.IsLocal(below) {
		return
	}
	project, name, _ := strings.Cut(below, string(filepath.Separator))
	if f, info, err := transcript.OpenIn(filepath.Join(projects, project), name); err == nil {
		defer f.Close()
		eachEntry(f, 0, info.Size(), func(_ *claude.Entry, line []byte, _ int64) bool { visit(line); return true })
	}
}

func (transcripts) NewReader() agent.TranscriptReader { return new(reader) }

// TranscriptOf returns a conversation's file, in whichever project's folder it is now, or "".
func TranscriptOf(machine gate.Gate, conversation string) string {
	projects := filepath.Join(machine.ClaudeFolder(), "projects")
	entries, _ := os.ReadDir(projects) // no folder, no transcript
	for _, project := range entries {
		path := filepath.Join(projects, project.Name(), filepath.Base(conversation)+".jsonl")
		if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() { // a sandbox can put a link there
			return path
		}
	}
	return ""
}

// EachEntry visits the entries of a transcript's whole lines between two offsets, until visit
// returns false. It returns where it stopped. A file that cannot be read has none.
func EachEntry(path string, from, to int64, visit func(e *claude.Entry, line []byte, at int64) bool) int64 {
	f, err := openTranscript(path)
	if err != nil {
		return from
	}
	defer f.Close()
	return eachEntry(f, from, to, visit)
}

func openTranscript(path string) (*os.File, error) {
	if strings.HasPrefix(path, "/proc/self/fd/") { // the caller holds it open
		f, _, err := transcript.Checked(os.OpenFile(path, transcript.ReadFlags, 0))
		return f, err
	}
	f, _, err := transcript.OpenIn(filepath.Dir(path), filepath.Base(path))
	return f, err
}

func eachEntry(f *os.File, from, to int64, visit func(e *claude.Entry, line []byte, at int64) bool) int64 {
	at := from
	for line, err := range transcript.Sized(io.NewSectionReader(f, from, to-from)) {
		if err != nil && !errors.Is(err, transcript.ErrLongLine) || err == nil && !bytes.HasSuffix(line.Data, []byte("\n")) {
			break
		}
		if bytes.Contains(line.Data, []byte(`"uuid"`)) { // most other lines are copies of requests, and large
			if e, err := claude.ReadEntry(line.Data); err == nil && !visit(e, bytes.TrimSpace(line.Data), at) {
				break
			}
		}
		at += line.Size
	}
	return at
}

// SizeOf is 0 for a file that is not there.
func SizeOf(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}
