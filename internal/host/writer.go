package host

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/agent/codex"
	"github.com/reins/reins/internal/keeper"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/terminal/hooked"
)

// A conversation has one writer. An agent holds it in memory, so one that has missed a turn would
// branch off and lose that turn. An idle agent therefore makes way for a terminal, and is replaced after anyone else.

// yieldTime is how long a terminal waits for another run to say whether it makes way.
const yieldTime = 5 * time.Second

// standing is what other goroutines may know of a run, as last committed.
type standing struct {
	session      string
	conversation string   // that it writes to
	barred       int      // the pid of an agent that has a conversation open, and is kept from writing to it
	after        []string // as in [terminalRun]
	unplaced     bool     // likewise
}

func (r *run) session() string { return r.standing.Load().session }

func (cp *checkpoint) standing() *standing {
	s := &standing{session: cp.Session, conversation: cp.Conversation}
	if t := cp.Terminal; t != nil {
		s.barred, s.after, s.unplaced = t.Barred, slices.Clone(t.After), t.Unplaced != ""
		if t.Transcript != "" { // the first release noted it only here
			s.conversation = cmp.Or(s.conversation, t.Conversation)
		}
	}
	return s
}

// makeWay ends the idle runs that have a conversation, but for self. It returns those that are on their way out, and one that is not.
func (h *Host) makeWay(ctx context.Context, conversation string, self *run) (leaving []*run, holder *run) {
	ctx, cancel := context.WithTimeout(ctx, yieldTime)
	defer cancel()
	for _, other := range h.allRuns() {
		if other == self || other.standing.Load().conversation != conversation || other.disowned.Load() {
			continue
		}
		var busy bool
		if other.terminal.Load() != nil {
			busy = other.process.Running() && !other.hasEnded()
		} else if _, err := other.hand(ctx, command{busy: &busy}); err != nil {
			return nil, other
		}
		if busy {
			return nil, other
		}
		leaving = append(leaving, other)
	}
	return leaving, nil
}

// yield ends the run for a terminal that has opened its conversation, unless that would lose something.
func (r *run) yield() (busy bool) {
	switch {
	case r.cp.Parking:
		_ = os.Remove(filepath.Join(r.dir, parkedFile)) // which stops it
	case r.cp.Ending:
	case r.idle() && !r.hasStrays():
		r.step.command = true
		r.end(nil)
	default:
		return true
	}
	return false
}

func (r *run) hasStrays() bool {
	strays, err := keeper.Strays(r.dir)
	return err != nil || strays > 0
}

// soleWriter reports whether the agent may begin a turn. If another has the conversation open or has
// written to it, the run is parked and roused at once: the next one refuses the prompt, or catches up.
func (r *run) soleWriter() bool {
	cp := &r.cp
	if r.unplaced() {
		return false
	}
	if cp.Protocol != claude.Name || r.plain || cp.Conversation == "" || r.driver.Busy() {
		return true
	}
	own, _ := keeper.Agent(r.dir) // without one, the run is about to end
	failure := r.host.conversationFree(r.claudeFolder(), cp.Conversation, own, inUseAdvice)
	// An agent that has only just started has read all that there is.
	if failure == nil && (!r.step.wasReady || !r.others.any(cp.Conversation, r.transcriptOf(cp.Conversation), cp.Tip)) {
		r.others.tellSplit(r.others.split, &r.step.Output)
		return true
	}
	if r.driver.Idle() && !r.hasStrays() && os.WriteFile(filepath.Join(r.dir, parkedFile), nil, 0o600) == nil {
		cp.Parking, cp.Roused, r.step.command = true, true, true
		r.end(nil)
		return false
	}
	why := "The conversation has gone on elsewhere, and this agent would not know of it. It has work in the background: end that with `reins stop`, and send the prompt again."
	if failure != nil {
		why = failure.Message
	}
	if r.refuseMail(why); len(cp.Queue) > 0 {
		r.step.Fail(agent.CodeConversationInUse, why)
		r.failFirst(why)
		r.holdQueue()
	}
	return false
}

// noteReports keeps what a step says of the conversation. It is called before anything acts on that.
func (r *run) noteReports() {
	for _, report := range r.step.Reports {
		if f := report.Facts; f != nil && f.Conversation != "" && r.cp.Terminal == nil {
			r.cp.Conversation = f.Conversation
		} else if report.Tip != "" {
			r.cp.Tip = report.Tip
		}
	}
}

// claim makes a terminal the writer of a conversation, unless it returns the run that still is.
func (r *run) claim(ctx context.Context, conversation string) (holder *run) {
	t := r.cp.Terminal
	leaving, holder := r.host.makeWay(ctx, conversation, r)
	if holder != nil {
		return holder
	}
	t.After = slices.DeleteFunc(t.After, func(id string) bool { return r.host.run(id) == nil })
	for _, other := range leaving {
		t.After = append(t.After, other.id)
	}
	r.cp.Conversation, t.Used = conversation, r.cp.used().plus(amountOf(r.step.Spent))
	if c := r.host.connection(); c == nil || !c.blind.Load() {
		t.Unplaced = conversation
	}
	return nil
}

// claimThread does that when Codex's terminal has opened a thread. Codex has let it, so nobody else is writing.
func (r *run) claimThread(ctx context.Context) {
	for i := 0; i < len(r.step.Reports) && r.bridged(); i++ {
		if f := r.step.Reports[i].Facts; f != nil && f.Conversation != "" && f.Conversation != r.cp.Conversation {
			r.claim(ctx, f.Conversation)
			r.cp.Conversation = f.Conversation
			r.step.Reports = slices.Insert(r.step.Reports, i, agent.Report{Entered: f.Conversation})
		}
	}
}

// placed takes the hub's word on which session a terminal now belongs to.
func (r *run) placed(p *link.Placed) {
	cp, t := &r.cp, r.cp.Terminal
	if t == nil {
		return
	}
	moved := p.Session != cp.Session
	if moved { // the hub has settled what waited for the other one
		for _, q := range cp.Queue {
			r.step.drop = append(r.step.drop, q.Seq)
		}
		cp.Session, cp.Member, cp.Queue, cp.Mail = p.Session, p.Member, nil, nil
		cp.changeAccount(p.Account)
	}
	switch d := r.driver.(type) {
	case *hooked.Driver:
		if moved {
			d.DropPrompt()
		}
		if p.Conversation == t.Unplaced {
			t.Recalling, t.Recalled = p.Known, p.Tip
		}
	case *codex.Driver:
		if p.Conversation == t.Unplaced && p.Known {
			d.CatchUp(p.Tip, &r.step.Output)
		}
	}
	if p.Conversation == t.Unplaced {
		t.Unplaced = ""
	}
}

// changeAccount goes on with another session's count. What the terminal has used since it entered is not in that yet.
func (cp *checkpoint) changeAccount(account link.Account) {
	t := cp.Terminal
	since := cp.used().minus(t.Used)
	if cp.Price != priceKnown { // a waiver was the other session's
		cp.Price = priceUnknown
	}
	cp.inherit(account)
	t.Used, cp.Spent = cp.used(), cp.Spent.plus(since)
}

func (cp *checkpoint) used() amount { return cp.Spent.plus(cp.Renewed) }

// unplaced reports whether a terminal waits to hear whose conversation it has entered. Until then, a prompt may be meant for the one before.
func (r *run) unplaced() bool {
	t := r.cp.Terminal
	if t == nil {
		return false
	}
	if c := r.host.connection(); c != nil && c.blind.Load() {
		t.Unplaced = ""
	}
	return t.Unplaced != ""
}

// awaitPlace gives the hub a moment to say which session a terminal belongs to.
func (r *run) awaitPlace(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, yieldTime)
	defer cancel()
	_ = until(ctx, func() bool { return !r.standing.Load().unplaced || r.host.connection() == nil }) // the session so far will do
}

// awaitTurn holds a terminal's frames back until the hub has the end of each run that made way for it.
func (r *run) awaitTurn(ctx context.Context) error {
	return until(ctx, func() bool {
		return !slices.ContainsFunc(r.standing.Load().after, func(id string) bool { return r.host.run(id) != nil })
	})
}

func until(ctx context.Context, holds func() bool) error {
	for !holds() {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(20 * time.Millisecond):
		}
	}
	return nil
}
