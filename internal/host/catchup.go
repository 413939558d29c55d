package host

import (
	"bytes"
	"errors"
	"io"
	"os"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/agent/claude/transcript"
)

// A conversation can go on without reins, as with `claude --resume` at the desk. The log
// catches up on those turns whenever an agent of its session opens the conversation again.

// eachEntry visits the entries of a transcript's whole lines between two offsets, until visit
// returns false. It returns where it stopped. A file that cannot be read has none.
func eachEntry(path string, from, to int64, visit func(e *claude.Entry, line []byte, at int64) bool) int64 {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() { // opening a pipe would wait for ever
		return from
	}
	f, err := os.Open(path)
	if err != nil {
		return from
	}
	defer f.Close()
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

func sizeOf(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}

// recall logs what a transcript has before an offset, and after tip. It commits as it goes,
// and tip, which is in the checkpoint, moves with each commit, so that a crash repeats nothing.
func (r *run) recall(path string, to int64, tip *string, committing func()) (err error) {
	backlog, split := claude.Backlog{Tip: *tip}, claude.Split{Tip: *tip}
	eachEntry(path, 0, to, func(e *claude.Entry, _ []byte, at int64) bool {
		backlog.Take(e, at)
		split.Take(e)
		return true
	})
	if r.others.tellSplit(split, &r.step.Output); backlog.Entries == 0 {
		return nil
	}
	var (
		history = claude.History{Cwd: r.cp.Cwd}
		turns   claude.Turns
		out     agent.Output
		size    int
	)
	commit := func() error {
		for _, report := range out.Reports {
			r.step.Report(agent.Report{Recalled: report.Event})
		}
		for _, data := range out.Blobs {
			r.step.Blob(data, "")
		}
		out, size = agent.Output{}, 0
		committing()
		return r.commit()
	}
	r.step.Notice(api.LevelInfo, "caught_up", "The conversation went on outside this session. The agent remembers these turns, and reads any waiting prompt after them.")
	eachEntry(path, 0, to, func(e *claude.Entry, line []byte, at int64) bool {
		told := &out
		if at < backlog.From { // a later entry may undo this one, or answer its call
			told = new(agent.Output)
		}
		if turns.Take(e, told); e.ID == "" {
			return true
		}
		if history.Tell(e, line, told); at < backlog.From {
			return true
		}
		if *tip, size = e.ID, size+len(line); size > stepBytes {
			err = commit()
		}
		return err == nil
	})
	if err != nil {
		return err
	}
	return commit()
}

// catchUp logs the turns that a run's conversation has had since its session's last run.
func (r *run) catchUp(conversation string) error {
	path := r.transcriptOf(conversation)
	return r.recall(path, sizeOf(path), &r.cp.Tip, func() { r.step.Report(agent.Report{Tip: r.cp.Tip}) })
}

// otherTurns watches the transcript of a live agent for turns that are not its own.
type otherTurns struct {
	claude.Backlog
	split        claude.Split
	told         string // the prompt of the last split that the log tells of
	conversation string
	offset       int64
}

// any reads on, and reports whether there are some.
func (o *otherTurns) any(conversation, path, tip string) bool {
	size := sizeOf(path)
	if conversation != o.conversation || size < o.offset {
		*o = otherTurns{conversation: conversation, told: o.told}
	}
	o.Tip, o.split.Tip = tip, tip
	o.offset = eachEntry(path, o.offset, size, func(e *claude.Entry, _ []byte, at int64) bool {
		o.Take(e, at)
		o.split.Take(e)
		return true
	})
	return o.Turns > 0
}

// tellSplit says, once, that the conversation has two branches, if it does.
func (o *otherTurns) tellSplit(split claude.Split, out *agent.Output) {
	if prompt := split.Prompt(); prompt != "" && prompt != o.told {
		o.told = prompt
		out.Notice(api.LevelWarning, "conversation_split", "Another Claude Code has written to the conversation without knowing how the last turn ended. "+
			"The agent remembers only one of the two sides, and the log may lack the other's turns.")
	}
}
