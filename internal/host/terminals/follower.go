package terminals

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/builtin"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/agent/claude/ondisk"
	"github.com/reins/reins/internal/agent/claude/transcript"
	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/host/run"
	"github.com/reins/reins/internal/terminal/hooked"
)

// listLag is how long Claude's list of sessions may differ from what its hooks have said.
const listLag = 3 * time.Second

// follower reads Claude Code's transcript, and goes with it from one conversation to the next.
// The transcript is the outbox of the agent's output, with an offset as its cursor.
type follower struct {
	w         *run.Worker
	t         *run.TerminalState
	files     claudeFiles
	driver    *hooked.Driver
	placement placement

	status       hooked.Status // the last that could be read
	absent       string        // a conversation that was seen to have no transcript
	seeded       bool          // the driver has had the entries before the offset
	differsSince time.Time     // when Claude began to list another conversation than its hooks have named
}

// follow tells the driver what is new, and reports whether it stopped short of the transcript's end. The hook may be nil.
func (f *follower) follow(ctx context.Context, hook *hookNews) (more bool) {
	status := f.listed()
	f.driver.Listed(status)
	switch more = f.read(); {
	case more:
	case hook != nil && hook.event != nil:
		f.followHook(ctx, hook.event)
	default:
		f.followList(ctx, status.Conversation)
	}
	return more
}

// listed returns Claude's entry in its own list of sessions.
func (f *follower) listed() (s hooked.Status) {
	data, err := f.files.listing()
	if err != nil {
		return s
	} else if json.Unmarshal(data, &s) != nil { // it is being written
		return f.status
	}
	// A sandbox's list is new, so it has no entry of an earlier process.
	if p, err := proc.Find(f.t.PID); err != nil || !f.w.Sandbox.InUse() && !ondisk.StartedAt(p, s.Start) {
		return hooked.Status{}
	}
	f.status = s
	return s
}

func (f *follower) sizeOf(path string) int64 {
	pinned, done := f.files.pin(path)
	defer done()
	return ondisk.SizeOf(pinned)
}

// eachEntry visits a transcript's entries before an offset.
func (f *follower) eachEntry(path string, to int64, visit func(e *claude.Entry, line []byte, at int64) bool) {
	pinned, done := f.files.pin(path)
	defer done()
	ondisk.EachEntry(pinned, 0, to, visit)
}

// recall logs the turns that the conversation had between its session's last run and this terminal, once the hub has said which.
func (f *follower) recall() error {
	w, t, reader := f.w, f.t, f.w.Conversation.Reader()
	if !t.Recalling || reader == nil {
		t.Recalling = false
		return nil
	}
	path, done := f.files.pin(t.Transcript)
	defer done()
	gap := agent.Gap{Path: path, Tip: t.Recalled, End: t.Entered, Cwd: w.State.Cwd}
	err := reader.Recall(gap, &w.Step.Output, func(tip string) error {
		t.Recalled = tip // with each commit, so that a crash repeats nothing
		return w.Commit()
	})
	t.Recalling = false
	return err
}

// followHook goes to the conversation that a hook names.
func (f *follower) followHook(ctx context.Context, e *hooked.Event) {
	t, starts := f.t, e.Name == "SessionStart"
	switch {
	case filepath.Base(e.Transcript) != e.Conversation+".jsonl" || !filepath.IsAbs(e.Transcript):
	case e.Conversation == t.Conversation && f.driver.Barred() && (!starts || e.Source != "resume"):
	case e.Conversation == t.Conversation && t.Transcript != "": // the same file, which may have moved
		t.Transcript = e.Transcript
	case starts && (e.Source == "startup" || e.Source == "clear"):
		f.switchTo(ctx, e.Conversation, e.Transcript, 0)
	case starts || t.Conversation == "":
		path := cmp.Or(f.files.pathOf(e.Conversation), e.Transcript)
		f.switchTo(ctx, e.Conversation, path, f.sizeOf(path))
	default: // its start found no host
		f.switchTo(ctx, e.Conversation, e.Transcript, f.missedFrom(e.Transcript))
	}
}

// followList goes to the conversation that Claude lists, where no hook has told of it. One has no file until its first prompt.
func (f *follower) followList(ctx context.Context, conversation string) {
	t, now := f.t, f.w.Step.Now
	if conversation == "" || conversation == t.Conversation && (t.Transcript != "" || f.driver.Barred()) {
		f.differsSince = time.Time{}
		return
	}
	if f.differsSince.IsZero() {
		f.differsSince = now
	}
	if f.driver.Hooked() && now.Sub(f.differsSince) < listLag {
		return
	}
	switch path := f.files.pathOf(conversation); {
	case path == "":
		f.absent = conversation
	case f.absent == conversation:
		f.switchTo(ctx, conversation, path, 0)
	case t.Conversation == "":
		f.switchTo(ctx, conversation, path, f.sizeOf(path))
	default:
		f.switchTo(ctx, conversation, path, f.missedFrom(path))
	}
}

// missedFrom returns where this terminal began to write in a file that it has gone to unseen: after it last wrote to the one before.
func (f *follower) missedFrom(path string) (offset int64) {
	since := f.w.State.StartedAt
	f.eachEntry(f.t.Transcript, f.t.Offset, func(e *claude.Entry, _ []byte, _ int64) bool {
		if at, err := time.Parse(time.RFC3339, e.At); err == nil && e.ID != "" && at.After(since) {
			since = at
		}
		return true
	})
	var ours bool // the turn is one that reins ran without a terminal
	f.eachEntry(path, f.sizeOf(path), func(e *claude.Entry, line []byte, start int64) bool {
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
func (f *follower) switchTo(ctx context.Context, conversation, path string, offset int64) {
	t, out := f.t, &f.w.Step.Output
	f.forgoRecall()
	f.driver.Leave(offset == 0, out)
	if t.Conversation != "" { // the next knows nothing of a sandbox
		f.w.Sandbox.Announce()
	}
	t.Conversation, t.Transcript, t.Offset, t.Entered = conversation, path, offset, offset
	t.Barred, t.Unplaced, t.Recalling, f.w.State.Conversation, f.seeded = 0, "", false, conversation, true
	if offset == 0 {
		return
	}
	if code, why := f.claim(ctx, conversation); why != "" {
		f.driver.Bar(code, why, out)
		if t.Origin != api.OriginWatch {
			t.Barred = t.PID
		}
		t.Transcript, t.Offset, f.w.State.Conversation = "", 0, ""
		return
	}
	f.seed()
	f.driver.Enter(conversation, out)
}

// claim makes the terminal the writer of a conversation, or returns why it cannot be.
func (f *follower) claim(ctx context.Context, conversation string) (code, why string) {
	w := f.w
	if w.Sandbox.InUse() { // where Claude cannot see who else has it open
		if inUse := (run.Writers{Runs: w.Runs}).InUseElsewhere(builtin.Named(claude.Name), w.Place.Machine(), conversation); inUse != nil {
			return inUse.Code, inUse.Message
		}
	} else if _, marked := w.Env.Launcher.Sandboxes.Marked(conversation); marked {
		return api.CodeSandboxRequired, staysSandboxed(claude.Name, conversation)
	}
	if holder := f.placement.claim(ctx, conversation); holder != nil {
		return agent.CodeConversationInUse, inTheWay(holder)
	}
	return "", ""
}

// seed gives the driver the entries before the offset, which later ones refer to.
func (f *follower) seed() {
	t := f.t
	f.eachEntry(t.Transcript, t.Offset, func(e *claude.Entry, _ []byte, _ int64) bool { f.driver.Earlier(e); return true })
	f.seeded = true
}

// forgoRecall tells the hub if the terminal leaves a conversation before it has heard what the log lacks of that.
func (f *follower) forgoRecall() {
	t := f.t
	if t.Unplaced == "" {
		return
	}
	var (
		last string
		ours bool // the last turn, which the log then has
	)
	f.eachEntry(t.Transcript, t.Entered, func(e *claude.Entry, _ []byte, _ int64) bool {
		last = cmp.Or(e.ID, last)
		if e.Opens {
			ours = claude.FromReins(e.ID)
		}
		return true
	})
	if last != "" && !ours {
		f.w.Step.Report(agent.Report{Unrecalled: last})
	}
}

func (f *follower) read() (more bool) {
	t := f.t
	// Claude moves it, whole, when it enters or leaves a worktree. Only a hook names one that has yet to be written.
	existed := t.Offset > 0 || t.Transcript != "" && !f.driver.Hooked()
	if _, err := os.Lstat(t.Transcript); err != nil && existed {
		t.Transcript = cmp.Or(f.files.pathOf(t.Conversation), t.Transcript)
	}
	path, done := f.files.pin(t.Transcript)
	defer done()
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() <= t.Offset {
		if err == nil { // it has been rewritten, with nothing new
			t.Offset = min(t.Offset, info.Size())
		}
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	if !f.seeded {
		f.seed()
	}
	start := t.Offset
	for line, err := range transcript.Lines(io.NewSectionReader(file, start, info.Size()-start)) {
		if errors.Is(err, transcript.ErrLongLine) {
			f.w.Step.Notice(api.LevelWarning, "transcript_skipped", "An entry of the transcript is too long to show, so the log has a hole here.")
			t.Offset = info.Size()
		}
		if err != nil || !bytes.HasSuffix(line, []byte("\n")) {
			return false
		}
		f.w.WatchLine(t.Offset, func() { f.driver.Written(t.Conversation, bytes.TrimSpace(line), &f.w.Step.Output) })
		t.Offset += int64(len(line))
		if t.Offset-start > run.StepBytes {
			return true
		}
	}
	return false
}
