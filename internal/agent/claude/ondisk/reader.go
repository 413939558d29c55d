package ondisk

import (
	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/claude"
)

// recallBatchBytes is how much of a transcript is recalled in one commit.
const recallBatchBytes = 128 << 10

// reader implements [agent.TranscriptReader]. A conversation can go on without reins, as with `claude --resume` at the desk.
type reader struct {
	warned string // the prompt of the last split that the log tells of

	// How far HasOtherTurns has got.
	conversation string
	offset       int64
	backlog      claude.Backlog
	split        claude.Split
}

func (r *reader) Recall(gap agent.Gap, out *agent.Output, commit func(tip string) error) (err error) {
	if gap.End == agent.WholeFile {
		gap.End = SizeOf(gap.Path)
	}
	backlog, split := claude.Backlog{Tip: gap.Tip}, claude.Split{Tip: gap.Tip}
	EachEntry(gap.Path, 0, gap.End, func(e *claude.Entry, _ []byte, at int64) bool {
		backlog.Take(e, at)
		split.Take(e)
		return true
	})
	r.warn(split, out)
	if backlog.Entries == 0 {
		return nil
	}
	var (
		history = claude.History{Cwd: gap.Cwd}
		turns   claude.Turns
		batch   agent.Output
		size    int
		tip     = gap.Tip
	)
	flush := func() error {
		for _, report := range batch.Reports {
			out.Report(agent.Report{Recalled: report.Event})
		}
		for _, data := range batch.Blobs {
			out.Blob(data, "")
		}
		batch, size = agent.Output{}, 0
		return commit(tip)
	}
	out.Notice(api.LevelInfo, "caught_up",
		"The conversation went on outside this session. The agent remembers these turns, and reads any waiting prompt after them.")
	EachEntry(gap.Path, 0, gap.End, func(e *claude.Entry, line []byte, at int64) bool {
		// An entry that the log has is read all the same, as a later one may undo it or answer its call.
		logged, into := at < backlog.From, &batch
		if logged {
			into = new(agent.Output)
		}
		turns.Take(e, into)
		if e.ID == "" {
			return true
		}
		history.Tell(e, line, into)
		if logged {
			return true
		}
		tip, size = e.ID, size+len(line)
		if size > recallBatchBytes {
			err = flush()
		}
		return err == nil
	})
	if err != nil {
		return err
	}
	return flush()
}

func (r *reader) HasOtherTurns(conversation, path, tip string) bool {
	size := SizeOf(path)
	if conversation != r.conversation || size < r.offset {
		*r = reader{conversation: conversation, warned: r.warned}
	}
	r.backlog.Tip, r.split.Tip = tip, tip
	r.offset = EachEntry(path, r.offset, size, func(e *claude.Entry, _ []byte, at int64) bool {
		r.backlog.Take(e, at)
		r.split.Take(e)
		return true
	})
	return r.backlog.Turns > 0
}

func (r *reader) WarnOfSplit(out *agent.Output) { r.warn(r.split, out) }

func (r *reader) warn(split claude.Split, out *agent.Output) {
	if prompt := split.Prompt(); prompt != "" && prompt != r.warned {
		r.warned = prompt
		out.Notice(api.LevelWarning, "conversation_split",
			"Another Claude Code has written to the conversation without knowing how the last turn ended. "+
				"The agent remembers only one of the two sides, and the log may lack the other's turns.")
	}
}
