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

// catchUp logs those turns.
type catchUp struct {
	Backlog *backlog `json:"backlog,omitempty"` // while one is under way; prompts wait for it

	catchUpDeps
}

type catchUpDeps struct {
	conn    *rpc.Conn
	threads *threads
}

type backlog struct {
	Tip     string `json:"tip"`               // the last turn that the log has
	Counted bool   `json:"counted,omitempty"` // the ids are listed first, as most often there is nothing to read
}

type pastTurn struct {
	ID        string
	StartedAt int64
	Items     []item
}

// start reports whether a catch-up has begun. The caller then calls listIDs, once the thread is open.
func (c *catchUp) start(tip string) bool {
	if !sortsByTime(tip) || c.Backlog != nil {
		return false
	}
	c.Backlog = &backlog{Tip: tip}
	return true
}

func (c *catchUp) abandon() { c.Backlog = nil }

func sortsByTime(id string) bool {
	parsed, err := uuid.Parse(id)
	return err == nil && parsed.Version() == 7
}

func (c *catchUp) listIDs(out *agent.Output) {
	if c.Backlog != nil {
		requestAbout(c.conn, c.threads.Main, listTurns, rpc.Object{"limit": maxCaughtUp, "itemsView": "notLoaded"}, out)
	}
}

// onListed takes a list of turns, newest first: their ids the first time, and their messages the second.
func (c *catchUp) onListed(f *rpc.Frame, out *agent.Output) {
	out.From(nil)
	b := c.Backlog
	if b == nil {
		return
	}
	c.Backlog = nil
	if f.Error != nil {
		out.Notice(api.LevelWarning, "agent_notice",
			"Codex did not list the conversation's turns, so the log lacks any that it had without reins: "+text.Line(f.Error.Message, 500))
		return
	}
	turns := decode[struct{ Data []pastTurn }](f.Result).Data
	turns = slices.DeleteFunc(turns, func(t pastTurn) bool { return !sortsByTime(t.ID) || t.ID <= b.Tip })
	newer, first := len(turns), c.threads.main().FirstTurn
	turns = slices.DeleteFunc(turns, func(t pastTurn) bool { return first != "" && t.ID >= first })
	if len(turns) == 0 {
		return
	}
	if !b.Counted {
		c.Backlog, b.Counted = b, true
		limit := min(newer+1, maxCaughtUp) // one more may have begun
		requestAbout(c.conn, c.threads.Main, listTurns, rpc.Object{"limit": limit, "itemsView": "summary"}, out)
		return
	}
	which := "these turns"
	if newer == maxCaughtUp {
		which = fmt.Sprintf("the last %d turns", len(turns))
	}
	out.Notice(api.LevelInfo, "caught_up", "The conversation went on outside this session. "+
		"The log has the prompt and the last reply of "+which+". The agent remembers them, and reads any waiting prompt after them.")
	for _, t := range slices.Backward(turns) {
		logPastTurn(t, out)
	}
	if first == "" {
		out.Report(agent.Report{Tip: turns[0].ID})
	}
}

func logPastTurn(t pastTurn, out *agent.Output) {
	now, from := out.Now, len(out.Reports)
	if t.StartedAt > 0 {
		out.Now = time.Unix(t.StartedAt, 0)
	}
	for _, it := range t.Items {
		if it.Type == "userMessage" {
			out.Event(api.Event{Kind: api.EventPrompt, Text: it.userText()})
		} else if it.Type == "agentMessage" && it.Text != "" {
			out.Event(api.Event{Kind: api.EventMessage, Text: it.Text})
		}
	}
	for i := from; i < len(out.Reports); i++ {
		out.Reports[i] = agent.Report{Recalled: out.Reports[i].Event}
	}
	out.Now = now
}
