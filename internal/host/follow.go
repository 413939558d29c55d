package host

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/agent/claude/transcript"
	"github.com/reins/reins/internal/terminal/hooked"
)

// A terminal's log follows Claude from one conversation to the next.

// listLag is how long Claude's list of sessions may differ from what its hooks have said.
const listLag = 3 * time.Second

// followHook goes to the conversation that a hook names.
func (a *attendant) followHook(ctx context.Context, e *hooked.Event) {
	t, starts := a.cp.Terminal, e.Name == "SessionStart"
	switch {
	case filepath.Base(e.Transcript) != e.Conversation+".jsonl" || !filepath.IsAbs(e.Transcript):
	case e.Conversation == t.Conversation && a.driver.Barred() && (!starts || e.Source != "resume"):
	case e.Conversation == t.Conversation && t.Transcript != "": // the same file, which may have moved
		t.Transcript = e.Transcript
	case starts && (e.Source == "startup" || e.Source == "clear"):
		a.switchTo(ctx, e.Conversation, e.Transcript, 0)
	case starts || t.Conversation == "":
		path := cmp.Or(a.transcriptOf(e.Conversation), e.Transcript)
		a.switchTo(ctx, e.Conversation, path, sizeOf(path))
	default: // its start found no host
		a.switchTo(ctx, e.Conversation, e.Transcript, a.missedFrom(e.Transcript))
	}
}

// followList goes to the conversation that Claude lists, where no hook has told of it. One has no file until its first prompt.
func (a *attendant) followList(ctx context.Context, conversation string) {
	t, now := a.cp.Terminal, a.run.step.Now
	if conversation == "" || conversation == t.Conversation && (t.Transcript != "" || a.driver.Barred()) {
		a.strayed = time.Time{}
		return
	}
	if a.strayed.IsZero() {
		a.strayed = now
	}
	if a.driver.Hooked() && now.Sub(a.strayed) < listLag {
		return
	}
	switch path := a.transcriptOf(conversation); {
	case path == "":
		a.absent = conversation
	case a.absent == conversation:
		a.switchTo(ctx, conversation, path, 0)
	case t.Conversation == "":
		a.switchTo(ctx, conversation, path, sizeOf(path))
	default:
		a.switchTo(ctx, conversation, path, a.missedFrom(path))
	}
}

// missedFrom returns where this terminal began to write in a file that it has gone to unseen: after it last wrote to the one before.
func (a *attendant) missedFrom(path string) (offset int64) {
	since := a.cp.StartedAt
	eachEntry(a.cp.Terminal.Transcript, 0, a.cp.Terminal.Offset, func(e *claude.Entry, _ []byte, _ int64) bool {
		if at, err := time.Parse(time.RFC3339, e.At); err == nil && e.ID != "" && at.After(since) {
			since = at
		}
		return true
	})
	var ours bool // the turn is one that reins ran without a terminal
	eachEntry(path, 0, sizeOf(path), func(e *claude.Entry, line []byte, start int64) bool {
		if e.Opens {
			ours = claude.FromReins(e.ID)
		}
		if at, err := time.Parse(time.RFC3339, e.At); e.ID != "" && (ours || err == nil && at.Before(since)) {
			offset = start + int64(len(line)) + 1
		}
		return true
	})
	return offset
}

// switchTo follows a file from an offset. What comes before that was not written at this terminal.
func (a *attendant) switchTo(ctx context.Context, conversation, path string, offset int64) {
	t, out := a.cp.Terminal, &a.run.step.Output
	a.forgoRecall()
	a.driver.Leave(offset == 0, out)
	t.Conversation, t.Transcript, t.Offset, t.Entered = conversation, path, offset, offset
	t.Barred, t.Unplaced, t.Recalling, a.cp.Conversation, a.seeded = 0, "", false, conversation, true
	if offset == 0 {
		return
	}
	if holder := a.claim(ctx, conversation); holder != nil {
		if a.driver.Bar(holder.inTheWay(), out); t.Origin != api.OriginWatch {
			t.Barred = t.PID
		}
		t.Transcript, t.Offset, a.cp.Conversation = "", 0, ""
		return
	}
	a.seed()
	a.driver.Enter(conversation, out)
}

func (a *attendant) seed() {
	t := a.cp.Terminal
	eachEntry(t.Transcript, 0, t.Offset, func(e *claude.Entry, _ []byte, _ int64) bool { a.driver.Earlier(e); return true })
	a.seeded = true
}

// recallTurns logs those that the conversation had between its session's last run and this terminal.
func (a *attendant) recallTurns() error {
	t := a.cp.Terminal
	if !t.Recalling {
		return nil
	}
	err := a.recall(t.Transcript, t.Entered, &t.Recalled, func() {})
	t.Recalling = false
	return err
}

// forgoRecall tells the hub if the terminal leaves a conversation before it has heard what the log lacks of that.
func (a *attendant) forgoRecall() {
	t := a.cp.Terminal
	if t.Unplaced == "" {
		return
	}
	var (
		last string
		ours bool // the last turn, which the log then has
	)
	eachEntry(t.Transcript, 0, t.Entered, func(e *claude.Entry, _ []byte, _ int64) bool {
		if last = cmp.Or(e.ID, last); e.Opens {
			ours = claude.FromReins(e.ID)
		}
		return true
	})
	if last != "" && !ours {
		a.run.step.Report(agent.Report{Unrecalled: last})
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
	if !a.seeded {
		a.seed()
	}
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
