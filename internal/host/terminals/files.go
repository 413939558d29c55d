package terminals

import (
	"cmp"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/google/uuid"

	"github.com/reins/reins/internal/agent/claude/ondisk"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/host/launch"
	"github.com/reins/reins/internal/host/run"
	"github.com/reins/reins/internal/host/sandboxes"
	"github.com/reins/reins/internal/terminal/hooked"
	"github.com/reins/reins/internal/workspace"
)

// claudeFiles are where a Claude Code in a terminal writes of itself: its transcripts, and its list of sessions.
type claudeFiles interface {
	// listing returns its entry in that list.
	listing() ([]byte, error)
	// pathOf returns a conversation's transcript, or "".
	pathOf(conversation string) string
	// vet puts right what an event says of paths.
	vet(*hooked.Event)
	// pin returns a name under which a transcript may be read, until done is called.
	pin(path string) (pinned string, done func())
}

func filesOf(w *run.Worker) claudeFiles {
	if !w.Sandbox.InUse() {
		return openFiles{w}
	}
	t, _ := launch.TerminalIn(w.Run.Dir) // without its record, no transcript is read
	machine := w.Place.Machine()
	return walledFiles{w: w, runDir: w.Run.Dir, projects: t.Projects, resumes: t.Resumes, folder: machine.Resolve(machine.ClaudeFolder())}
}

// openFiles are those of an agent that can read all that the host can, so its word is taken.
type openFiles struct{ w *run.Worker }

func (f openFiles) listing() ([]byte, error) {
	return ondisk.Listing(f.w.Place.Machine(), f.w.State.Terminal.PID)
}

func (f openFiles) pathOf(conversation string) string {
	return ondisk.TranscriptOf(f.w.Place.Machine(), conversation)
}

func (openFiles) vet(*hooked.Event) {}

func (openFiles) pin(path string) (string, func()) { return path, func() {} }

// walledFiles are those of an agent in a sandbox. Any script there can send an event, write the list,
// and put a link or a pipe in the place of a file.
type walledFiles struct {
	w        *run.Worker
	runDir   string
	folder   string   // Claude's, without symlinks
	projects []string // the folders in it that the sandbox can write, its own first
	resumes  string
}

const (
	maxListings     = 64
	maxListingBytes = 64 << 10
)

// listing reads the sandbox's own list, which goes by its own pids. The lowest is the agent's. It is safe for any goroutine.
func (f walledFiles) listing() ([]byte, error) {
	agent := sandboxes.AgentIn(f.runDir)
	if !agent.Running() { // its pid may be another's
		return nil, fs.ErrNotExist
	}
	root, folder := "/proc/"+strconv.Itoa(agent.PID)+"/root", filepath.Join(".", f.folder, "sessions")
	list, err := openWithin(root, folder)
	if err != nil {
		return nil, err
	}
	defer list.Close()
	names, _ := list.Readdirnames(maxListings) // what is no folder has none
	names = slices.DeleteFunc(names, func(name string) bool { return !strings.HasSuffix(name, ".json") })
	if len(names) == 0 {
		return nil, fs.ErrNotExist
	}
	name := slices.MinFunc(names, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
	file, err := openWithin(root, filepath.Join(folder, name))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, fs.ErrInvalid
	}
	return io.ReadAll(io.LimitReader(file, maxListingBytes))
}

// openWithin follows no link out of a folder, and waits for no pipe.
func openWithin(folder, name string) (*os.File, error) {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

func (f walledFiles) pathOf(conversation string) string {
	path := f.placeOf(conversation)
	if _, err := os.Lstat(path); err != nil {
		return ""
	}
	return path
}

// placeOf returns where a conversation's transcript is or would be, or "" unless that conversation is this project's alone.
// A file here with the id of another project's would take over that one's session.
func (f walledFiles) placeOf(conversation string) (path string) {
	if len(f.projects) == 0 || uuid.Validate(conversation) != nil || conversation != f.resumes && markedElsewhere(f.w, conversation) {
		return ""
	}
	all := filepath.Dir(f.projects[0])
	entries, _ := os.ReadDir(all) // the host has made it
	for _, entry := range entries {
		found := filepath.Join(all, entry.Name(), conversation+".jsonl")
		if _, err := os.Lstat(found); err != nil {
			continue
		} else if !slices.Contains(f.projects, filepath.Dir(found)) {
			return ""
		}
		path = cmp.Or(path, found)
	}
	return cmp.Or(path, filepath.Join(f.projects[0], conversation+".jsonl"))
}

// markedElsewhere reports whether a conversation is that of another repository's sandbox.
func markedElsewhere(w *run.Worker, conversation string) bool {
	repo, marked := w.Env.Launcher.Sandboxes.Marked(conversation)
	return marked && repo != w.Place.Situate(gate.Call{}).Repo
}

func (f walledFiles) vet(e *hooked.Event) {
	cp := f.w.State
	if e.Transcript = cp.Terminal.Transcript; e.Transcript == "" || e.Conversation != cp.Terminal.Conversation {
		e.Transcript = f.placeOf(e.Conversation)
	}
	within := func(folder string) bool { return workspace.Within(folder, f.w.Place.Machine().Resolve(e.Cwd)) }
	if !filepath.IsAbs(e.Cwd) || !within(cp.Workspace) && !slices.ContainsFunc(cp.Confinement.AddDirs, within) {
		e.Cwd = cp.Cwd
	}
}

// pin holds the file open, so that it cannot be swapped for a link. The folder above it is a mount point inside, and stays.
func (walledFiles) pin(path string) (string, func()) {
	file, err := openWithin(filepath.Dir(path), filepath.Base(path))
	if err != nil {
		return "", func() {}
	}
	return "/proc/self/fd/" + strconv.Itoa(int(file.Fd())), func() { _ = file.Close() }
}
