package codex

import (
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/rpc"
	"github.com/reins/reins/internal/base/text"
)

// A thread can go on without reins, as with `codex resume` at the desk. The log catches up on
// the prompts and last replies of those turns. Their ids, which sort by time, say which they are.

const (
	listTurns   = "thread/turns/list"
	maxCaughtUp = 100
)

// backlog is a catch-up that is under way. Prompts wait for it.
type backlog struct {
	Tip     string `json:"tip"`               // the last turn that the log has
	Counted bool   `json:"counted,omitempty"` // the ids are listed first, as most often there is nothing to read
}

type pastTurn struct {
	ID        string
	StartedAt int64
	Items     []item
}

// CatchUp logs the turns that the thread has had after tip, once it is open.
func (d *Driver) CatchUp(tip string, out *agent.Output) {
	if !timed(tip) || d.Backlog != nil {
		return
	}
	if d.Backlog = (&backlog{Tip: tip}); d.Ready() {
		d.countTurns(out)
	}
}

func timed(id string) bool {
	parsed, err := uuid.Parse(id)
	return err == nil && parsed.Version() == 7
}

func (d *Driver) countTurns(out *agent.Output) {
	if d.Backlog != nil {
		d.send(out, listTurns, d.Main, rpc.Object{"limit": maxCaughtUp, "itemsView": "notLoaded"})
	}
}

func (d *Driver) turnsListed(f *rpc.Frame, out *agent.Output) {
	out.From(nil)
	b := d.Backlog
	if d.Backlog = nil; b == nil {
		return
	}
	if f.Error != nil {
		out.Notice(api.LevelWarning, "agent_notice", "Codex did not list the conversation's turns, so the log lacks any that it had without reins: "+text.Line(f.Error.Message, 500))
		return
	}
	turns := slices.DeleteFunc(decode[struct{ Data []pastTurn }](f.Result).Data, func(t pastTurn) bool { return !timed(t.ID) || t.ID <= b.Tip })
	newer, first := len(turns), d.thread(d.Main).First
	if turns = slices.DeleteFunc(turns, func(t pastTurn) bool { return first != "" && t.ID >= first }); len(turns) == 0 {
		return
	}
	if !b.Counted {
		d.Backlog, b.Counted = b, true
		d.send(out, listTurns, d.Main, rpc.Object{"limit": min(newer+1, maxCaughtUp), "itemsView": "summary"}) // one more may have begun
		return
	}
	which := "these turns"
	if newer == maxCaughtUp {
		which = fmt.Sprintf("the last %d turns", len(turns))
	}
	out.Notice(api.LevelInfo, "caught_up", "The conversation went on outside this session. The log has the prompt and the last reply of "+which+
		". The agent remembers them, and reads any waiting prompt after them.")
	for _, t := range slices.Backward(turns) {
		recall(t, out)
	}
	if first == "" {
		out.Report(agent.Report{Tip: turns[0].ID})
	}
}

func recall(t pastTurn, out *agent.Output) {
	now, from := out.Now, len(out.Reports)
	if t.StartedAt > 0 {
		out.Now = time.Unix(t.StartedAt, 0)
	}
	for _, it := range t.Items {
		if it.Type == "userMessage" {
			out.Event(api.Event{Kind: api.EventPrompt, Text: it.said()})
		} else if it.Type == "agentMessage" && it.Text != "" {
			out.Event(api.Event{Kind: api.EventMessage, Text: it.Text})
		}
	}
	for i := from; i < len(out.Reports); i++ {
		out.Reports[i] = agent.Report{Recalled: out.Reports[i].Event}
	}
	out.Now = now
}

// logsTurn says that the log has a turn of the session's thread.
func (d *Driver) logsTurn(id string, out *agent.Output) {
	if t := d.thread(d.Main); t.First == "" {
		t.First = id
	}
	out.Report(agent.Report{Tip: id})
}
