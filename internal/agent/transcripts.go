package agent

import (
	"time"

	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/gate"
)

// Transcripts are the files of an agent that keeps each conversation in one, and takes no lock on it.
// Any process of that agent can then add turns, and the host must find them and keep to one writer.
type Transcripts interface {
	// Path returns a conversation's file, or "".
	Path(machine gate.Gate, conversation string) string
	// Holders returns the processes that have a conversation open.
	Holders(machine gate.Gate, conversation string) []proc.Process
	// Scheduled reports whether the agent has set itself work for later. It fails if the conversation cannot be resumed.
	Scheduled(machine gate.Gate, conversation string, now time.Time) (bool, error)
	// Lines visits the entries of a file that the agent has named, unless it is no transcript.
	Lines(machine gate.Gate, path string, visit func(line []byte))
	// NewReader returns a reader for one run.
	NewReader() TranscriptReader
}

// TranscriptReader finds the turns that a conversation has had outside a run.
type TranscriptReader interface {
	// Recall reports the turns that the log lacks, in batches. After each it calls commit with the new tip.
	Recall(gap Gap, out *Output, commit func(tip string) error) error
	// HasOtherTurns reads on, and reports whether another process has added a turn after the tip.
	HasOtherTurns(conversation, path, tip string) bool
	// WarnOfSplit says, once, that what HasOtherTurns has read has two branches, if it does.
	WarnOfSplit(out *Output)
}

// Gap is a part of a transcript that the log may lack.
type Gap struct {
	Path string
	Tip  string // the last entry that the log has
	End  int64  // an offset, or WholeFile
	Cwd  string
}

// WholeFile is the End of a [Gap] that reaches as far as its file does.
const WholeFile = -1
