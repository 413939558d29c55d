package host

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/link"
	wire "github.com/reins/reins/wire/link"
)

// command is on its way to a run: a frame from the hub, or one of the members after that.
type command struct {
	frame wire.Frame

	say     wire.Payload // for a plain run to send on its lane
	decided *decided

	hook     *hooking // for one in a terminal
	typed    *typed
	shutdown bool
	busy     *bool // is set if the run does not make way for a terminal

	carrying *carrying // for a member

	done chan error // buffered; gets nil once the frame may be acknowledged
}

// reply passes err to whoever waits for the command, if there is one, and returns it.
func (c *command) reply(err error) error {
	if c != nil {
		select {
		case c.done <- err:
		default: // it has had one
		}
	}
	return err
}

// take acts on a command, unless it is a repeat.
func (r *run) take(cmd *command) error {
	switch {
	case cmd == nil:
		return nil
	case cmd.say != nil:
		r.story().Say(cmd.say)
		return nil
	case cmd.decided != nil:
		r.decide(*cmd.decided)
		return nil
	case cmd.carrying != nil:
		r.carry(cmd.carrying)
		return nil
	case cmd.busy != nil:
		*cmd.busy = r.yield()
		return nil
	case cmd.shutdown:
		r.end(nil)
		return nil
	case cmd.frame.Seq != r.cp.Received+1:
		return nil
	}
	r.cp.Received, r.step.command = cmd.frame.Seq, true
	if r.cp.Ending || r.step.Abort != nil {
		r.cp.Roused = r.cp.Roused || rouses(cmd.frame.Payload)
		return nil
	}
	if r.cp.Taken = cmd.frame.Seq; r.plain {
		return r.takePlain(cmd.frame)
	}
	out := &r.step.Output
	switch p := cmd.frame.Payload.(type) {
	case *link.Prompt:
		return r.enqueue(cmd.frame.Seq, p)
	case *link.Answer:
		// The driver reports a delivery once the agent confirms it, but the budget's ask is our own.
		if ours := r.cp.BudgetAsk != nil && r.cp.BudgetAsk.Ref == p.Ref; r.answer(p.Ref, r.cp.Masked.restore(p.Answer)) && ours {
			out.CloseAsk(p.Ref, api.AskDelivered, "")
		}
	case *link.Mail:
		r.takeMail(cmd.frame.Seq, p)
	case *link.Placed:
		r.placed(p)
	case *link.Configure:
		r.configure(p.Settings)
	case *wire.SessionCancel:
		r.cancel()
	case *link.Stop:
		if d, ok := r.driver.(*claude.Driver); ok {
			d.Hush(out)
		}
		if r.cp.Stopping = r.driver.Copying() || r.hushing(); !r.cp.Stopping {
			r.end(nil)
		}
	case *link.Unreadable:
		out.End(agent.CodeFrameRefused, "The host could not read a command from the hub ("+p.Reason+"). Resume the session to carry on.")
	default:
		out.Notice(api.LevelWarning, "command_unknown", "This host's reins does not know the command "+p.Kind()+". Upgrade it.")
	}
	return nil
}

// hushing reports whether a stop waits for the reply that it has interrupted.
func (r *run) hushing() bool {
	d, ok := r.driver.(*claude.Driver)
	return ok && d.Hushing()
}

func (r *run) configure(change api.Settings) {
	if failure := r.host.permit(agent.Launch{Settings: change}); failure != nil {
		r.step.RefuseSettings(api.Settings{Mode: change.Mode}, failure.Message)
		change.Mode = ""
	}
	r.cp.Settings = agent.Merge(r.cp.Settings, change)
}

func (r *run) enqueue(seq int64, p *link.Prompt) error {
	if r.cp.Rounds = r.cp.Rounds || p.Round != 0; r.heldByHub(p) {
		return nil
	}
	payload, err := json.Marshal(p)
	if err != nil {
		return err
	}
	r.step.hold = map[int64][]byte{seq: payload}
	entry := queued{Seq: seq, ID: p.ID, Round: p.Round, Steer: p.Delivery == api.DeliverySteer, Jumps: p.Delivery == api.DeliveryInterrupt}
	entry.Fetching = len(p.Attachments) > 0
	at := len(r.cp.Queue)
	if entry.Jumps {
		r.cancel()
		if at = slices.IndexFunc(r.cp.Queue, func(q queued) bool { return !q.Jumps }); at < 0 {
			at = len(r.cp.Queue)
		}
	}
	r.cp.Queue = slices.Insert(r.cp.Queue, at, entry)
	return nil
}

// cancel interrupts the turn. While the agent starts, or a prompt waits on a budget or its attachments, that is the first in the queue.
func (r *run) cancel() {
	fetching := len(r.cp.Queue) > 0 && r.cp.Queue[0].Fetching
	held := (r.cp.BudgetAsk != nil || fetching) && !r.driver.Busy() && !r.driver.Deferred()
	if r.step.wasReady && !held {
		r.driver.Cancel(&r.step.Output)
	} else if len(r.cp.Queue) > 0 {
		r.failFirst("It was cancelled before the agent read it.")
	}
}

func (r *run) failFirst(why string) {
	r.step.FailPrompt(r.cp.Queue[0].ID, why)
	r.step.drop = append(r.step.drop, r.cp.Queue[0].Seq)
	r.cp.Queue = r.cp.Queue[1:]
}

// release hands the agent what has been waiting for it: settings, the next
// prompt if no turn runs, and every prompt that steers.
func (r *run) release() error {
	r.reviewBudgetAsk()
	if !r.driver.Ready() || r.cp.Ending || r.step.Abort != nil {
		return nil
	}
	if r.cp.Stopping {
		if !r.hushing() {
			r.end(nil)
		}
		return nil
	}
	if r.cp.Settings != (api.Settings{}) {
		r.driver.Configure(r.cp.Settings, &r.step.Output)
		r.cp.Settings = api.Settings{}
	}
	for {
		r.holdQueue()
		i := r.nextPrompt()
		if i < 0 {
			r.wake()
			return nil
		}
		if !r.soleWriter() {
			return nil
		}
		q := r.cp.Queue[i]
		r.cp.Queue = slices.Delete(r.cp.Queue, i, i+1)
		if err := r.handOver(q); err != nil {
			return err
		}
	}
}

// nextPrompt returns the place in the queue of a prompt that the agent can have now, or -1.
func (r *run) nextPrompt() int {
	i := slices.IndexFunc(r.cp.Queue, func(q queued) bool { return q.Steer || !r.driver.Busy() })
	if i < 0 || r.paused() || r.cp.Queue[i].Fetching { // no prompt overtakes one that waits only for its attachments
		return -1
	}
	return i
}

func (r *run) handOver(q queued) error {
	var p link.Prompt
	if err := r.loadHeld(q.Seq, &p); err != nil {
		return err
	}
	r.step.drop = append(r.step.drop, q.Seq)
	// Synced, or after a loss of power the prompt would look unread, and be sent again.
	r.step.command = true
	files, err := r.loadFiles(p.Attachments)
	if err != nil {
		r.step.Fail(api.NoticePromptFailed, err.Error())
		r.step.FailPrompt(p.ID, err.Error())
		return nil
	}
	prompt := agent.Prompt{ID: p.ID, Text: p.Text, Steer: q.Steer, Literal: p.Literal, Files: files}
	r.driver.Prompt(r.withMail(prompt, q.Seq), &r.step.Output)
	return nil
}

// hand returns once the run has stored what follows from cmd, and reports false if the run is gone.
func (r *run) hand(ctx context.Context, cmd command) (bool, error) {
	cmd.done = make(chan error, 1)
	select {
	case r.commands <- cmd:
		return true, <-cmd.done
	case <-r.gone:
		return false, nil
	case <-ctx.Done():
		return false, ctx.Err()
	}
}
