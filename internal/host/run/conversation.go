package run

import (
	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/proc"
)

type conversationState struct {
	Conversation string `json:"conversation,omitempty"` // the agent's own id, as last reported or resumed
	Tip          string `json:"tip,omitempty"`          // the last entry of the transcript that the log is known to have
}

// Conversation is a run's conversation as its agent keeps it on the disk. For an agent
// without [agent.Transcripts] it finds nothing: no other turns, no other writer and no schedule.
type Conversation struct {
	*conversationState
	run     *Run
	step    *Step
	program agent.Program
	place   *Place
}

// followReports keeps what a step says of the conversation. It is called before anything acts on that.
func (c *Conversation) followReports() {
	for _, report := range c.step.Reports {
		if f := report.Facts; f != nil && f.Conversation != "" {
			c.Conversation = f.Conversation
		} else if report.Tip != "" {
			c.Tip = report.Tip
		}
	}
}

// Reader returns nil for an agent without transcripts.
func (c *Conversation) Reader() agent.TranscriptReader {
	if c.run.transcripts == nil && c.program.Transcripts != nil {
		c.run.transcripts = c.program.Transcripts.NewReader()
	}
	return c.run.transcripts
}

func (c *Conversation) path(conversation string) string {
	return c.program.Transcripts.Path(c.place.Machine(), conversation)
}

// catchUp logs the turns that a conversation has had since its session's last run, as with `claude --resume` at the desk.
// The tip is in the checkpoint and moves with each commit, so that a crash repeats nothing.
func (c *Conversation) catchUp(conversation string, commit func() error) error {
	if c.Reader() == nil {
		return nil
	}
	gap := agent.Gap{Path: c.path(conversation), Tip: c.Tip, End: agent.WholeFile, Cwd: c.place.cp.Cwd}
	return c.Reader().Recall(gap, &c.step.Output, func(tip string) error {
		c.Tip = tip
		c.step.Report(agent.Report{Tip: tip})
		return commit()
	})
}

// inUse refuses a conversation that a process other than own has open.
func (c *Conversation) inUse(conversation string, own proc.ID) *api.Failure {
	const advice = "Quit it and send the prompt again, or fork the session."
	return Writers{c.run.runs}.InUse(c.program, c.place.Machine(), conversation, own, advice)
}

func (c *Conversation) scheduled() (bool, error) {
	if c.program.Transcripts == nil {
		return false, nil
	}
	return c.program.Transcripts.Scheduled(c.place.Machine(), c.Conversation, c.step.Now)
}
