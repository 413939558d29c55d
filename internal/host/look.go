package host

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/proc"
	"github.com/reins/reins/internal/terminal/hooked"
	"github.com/reins/reins/internal/terminal/screen"
	"github.com/reins/reins/internal/terminal/tmux"
	"github.com/reins/reins/internal/terminal/typist"
	"github.com/reins/reins/internal/transcript"
	"github.com/reins/reins/internal/workspace"
)

const captureTime = 3 * time.Second

// look tells the driver what there is to see, and reports whether it stopped short of the transcript's end.
func (a *attendant) look(ctx context.Context, cmd *command) (more bool) {
	t, fromHook := a.cp.Terminal, cmd != nil && cmd.hook != nil
	if a.cp.Agent == claude.Name {
		status := a.listed()
		a.driver.Listed(status)
		if more = a.readTranscript(); !more && fromHook && cmd.hook.event != nil {
			e := cmd.hook.event
			a.followTranscript(e.Conversation, e.Transcript, e.Name == "SessionStart" && (e.Source == "startup" || e.Source == "clear"))
		} else if !more && status.Conversation != "" && (status.Conversation != t.Conversation && !a.driver.Hooked() || t.Transcript == "") {
			a.findTranscript(status.Conversation)
		}
	}
	if fromHook { // it waits, and a capture takes longer than all the rest
		return more
	}
	var sight hooked.Sight
	if t.Pane != "" && a.driver.WantsScreen() {
		ctx, cancel := context.WithTimeout(ctx, captureTime)
		defer cancel()
		reading, err := typist.Look(ctx, a.target())
		if err == nil {
			sight = sightOf(reading)
			a.trimScreen(ctx, sight.Ask)
		} else if !errors.Is(err, typist.ErrGone) { // what it showed last stands
			return more
		}
	}
	a.driver.Saw(sight, a.run.step.Now)
	return more
}

// listed returns Claude's entry in its own list. A killed Claude leaves its file, and its pid may have gone to another.
func (a *attendant) listed() (s hooked.Status) {
	pid := a.cp.Terminal.PID
	data, err := workspace.ReadStart(filepath.Join(a.host.claudeFolder(), "sessions", strconv.Itoa(pid)+".json"), maxSettingsBytes)
	if err != nil {
		return s
	} else if json.Unmarshal(data, &s) != nil { // it is being written
		return a.status
	}
	if p, err := proc.Find(pid); err != nil || runtime.GOOS == "linux" && s.Start != strconv.FormatUint(p.Start, 10) {
		return hooked.Status{}
	}
	a.status = s
	return s
}

// findTranscript is for an agent without hooks. A conversation has no file until its first prompt.
func (a *attendant) findTranscript(conversation string) {
	t := a.cp.Terminal
	if conversation != t.Conversation {
		t.Conversation, t.Transcript, t.Offset, a.absent = conversation, "", 0, false
	}
	if path := a.transcriptOf(conversation); path != "" {
		a.followTranscript(conversation, path, a.absent)
	} else {
		a.absent = true
	}
}

// transcriptOf returns a conversation's file, in whichever project's folder it is now, or "".
func (a *attendant) transcriptOf(conversation string) string {
	projects := filepath.Join(a.host.claudeFolder(), "projects")
	folders, _ := os.ReadDir(projects) // no folder, no transcript
	for _, folder := range folders {
		path := filepath.Join(projects, folder.Name(), filepath.Base(conversation)+".jsonl")
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return ""
}

// followTranscript moves to another file. What that holds already is not this session's, unless the conversation is new.
func (a *attendant) followTranscript(conversation, path string, isNew bool) {
	t := a.cp.Terminal
	if path == t.Transcript || filepath.Base(path) != conversation+".jsonl" || !filepath.IsAbs(path) {
		return
	}
	if conversation == t.Conversation && t.Transcript != "" { // the same file, moved
		t.Transcript = path
		return
	}
	t.Conversation, t.Transcript, t.Offset = conversation, path, 0
	if info, err := os.Stat(path); err == nil && !isNew {
		t.Offset = info.Size()
		a.driver.Resumable(conversation)
	}
}

func (a *attendant) readTranscript() (more bool) {
	t := a.cp.Terminal
	info, err := os.Stat(t.Transcript)
	if err != nil && t.Offset > 0 { // Claude moves it, whole, when it enters or leaves a worktree
		t.Transcript = cmp.Or(a.transcriptOf(t.Conversation), t.Transcript)
		info, err = os.Stat(t.Transcript)
	}
	if err != nil || !info.Mode().IsRegular() || info.Size() <= t.Offset {
		if err == nil { // it has been rewritten, with nothing new
			t.Offset = min(t.Offset, info.Size())
		}
		return false
	}
	f, err := os.Open(t.Transcript)
	if err != nil {
		return false
	}
	defer f.Close()
	start := t.Offset
	for line, err := range transcript.Lines(io.NewSectionReader(f, start, info.Size()-start)) {
		if errors.Is(err, transcript.ErrLongLine) {
			a.run.step.Notice(api.LevelWarning, "transcript_skipped", "An entry of the transcript is too long to show, so the log has a hole here.")
			t.Offset = info.Size()
		}
		if err != nil || !bytes.HasSuffix(line, []byte("\n")) {
			return false
		}
		a.lines.handle(t.Offset, func() { a.driver.Written(t.Conversation, bytes.TrimSpace(line), &a.run.step.Output) })
		if t.Offset += int64(len(line)); t.Offset-start > stepBytes {
			return true
		}
	}
	return false
}

func (a *attendant) target() typist.Target {
	t := a.cp.Terminal
	return typist.Target{Pane: tmux.Pane{Socket: t.Socket, ID: t.Pane}, Agent: a.cp.Agent, Process: t.own()}
}

func sightOf(r screen.Reading) hooked.Sight {
	s := hooked.Sight{Idle: r.State == screen.Idle, Working: r.State == screen.Working}
	s.Startup = r.State == screen.Startup
	s.Unknown = r.State == screen.Unknown || r.State == screen.Overlay || s.Startup
	if !r.Composer() || r.Pending > 0 {
		s.Ask, s.Fingerprint = new(r.Ask()), r.Fingerprint
		if call, ok := r.Call(); ok {
			s.Call = &call
		}
	}
	return s
}

func press(ctx context.Context, target typist.Target, effect hooked.Effect) error {
	switch {
	case effect.Interrupt:
		return typist.Interrupt(ctx, target)
	case effect.Answer != nil:
		return typist.Answer(ctx, target, effect.Answer.Fingerprint, effect.Answer.Answer)
	}
	return typist.Prompt(ctx, target, effect.Prompt)
}
