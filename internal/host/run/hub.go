package run

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/host/launch"
	"github.com/reins/reins/internal/host/mask"
	"github.com/reins/reins/internal/link"
	wire "github.com/reins/reins/wire/link"
)

// seatTime is how long a run waits for room. The hub counts a run as gone once it has asked for its stop.
const seatTime = 10 * time.Second

// Placeable is a [Process] that can move from one session to another, as a terminal does.
type Placeable interface {
	// Placed takes the hub's word on which session it now belongs to.
	Placed(*link.Placed)
}

// hub is the [Upstream] that speaks to a reins hub.
type hub struct {
	w      *Worker
	deltas mask.Deltas
}

// Hub makes that upstream.
func Hub(w *Worker) (Upstream, error) { return &hub{w: w, deltas: mask.Deltas{}}, nil }

// Starting returns the first checkpoint of a run that a reins hub starts.
func Starting(start *link.Start) Checkpoint {
	cp := Checkpoint{
		Session: start.Session, Agent: start.Agent, Member: start.Member,
		Location: Location{Cwd: start.Cwd}, Cursors: Cursors{Received: StartSeq, Taken: StartSeq},
	}
	cp.AskTimeoutMS, cp.AutoCheck, cp.Answers.Schema = start.AskTimeoutMS, start.AutoCheck, start.Launch.Schema
	cp.CheckDue = start.AutoCheck != nil && start.AutoCheck.Owed
	cp.inherit(start.Account)
	cp.Time = timeLimitState{Limit: start.Limits.TimeLimit(), Worked: time.Duration(start.WorkedMS) * time.Millisecond}
	return cp
}

func (h *hub) Start(ctx context.Context) error {
	w, cp := h.w, h.w.State
	var start link.Start
	if err := w.LoadStart(&start); err != nil {
		return err
	}
	if err := h.awaitPredecessors(ctx); err != nil {
		return err
	}
	if w.Run.Disowned() {
		return w.Finish(ctx, nil)
	}
	w.Begin()
	failure := h.makeRoom(ctx, &start)
	if ctx.Err() != nil {
		return ctx.Err()
	} else if failure != nil {
		return w.Finish(ctx, failure)
	}
	w.History.placeAt(&start, cmp.Or(cp.Tip, start.Tip))
	if start.OnlyJob != nil || !w.Run.Keeper.Alive() && w.Env.Folders.NeedsSetup(start.Cwd) {
		start.Launch.Fork = false // a job needs no agent that can
		if failure := w.beginWithoutAgent(&start); failure != nil {
			return w.Finish(ctx, failure)
		}
		return w.Commit()
	}
	cp.Home, cp.Tip = w.Env.Rules.HomeOf(start.Agent, start.Launch.Resume), cmp.Or(cp.Tip, start.Tip)
	w.History.rewindStart(&start)
	if conversation := resumed(&start); conversation != "" && !w.Run.Keeper.Alive() {
		if err := w.Conversation.catchUp(conversation, w.Commit); err != nil {
			return err
		}
	}
	if failure := w.Launch(ctx, &start); failure != nil {
		return w.Finish(ctx, failure)
	}
	return w.Commit()
}

// awaitPredecessors waits for the session's runs that the hub has given up on, and that are still on their way out.
func (h *hub) awaitPredecessors(ctx context.Context) error {
	r := h.w.Run
	for _, other := range h.w.Runs.All() {
		if other != r && other.Standing().Session == h.w.State.Session && other.Disowned() && !launch.UnderTerminal(other.Dir) && !r.Disowned() {
			select {
			case <-other.ended:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
	return nil
}

// makeRoom finds the agent space on the disk, a seat, and its folder.
func (h *hub) makeRoom(ctx context.Context, start *link.Start) *api.Failure {
	w := h.w
	if !w.Run.Keeper.Alive() { // else an earlier worker has started it
		if failure := w.Env.Disk.Trouble(); failure != nil {
			return failure
		}
	}
	if start.OnlyJob != nil {
		return w.Env.Folders.Revisit(start, w.Run.Occupy)
	}
	if failure := w.Env.Folders.CheckUnder(start.Cwd, start.Worktree, start.Under); failure != nil {
		return failure
	}
	if failure := w.TakeSeat(ctx, seatTime); failure != nil {
		return failure
	}
	if failure := w.History.claimWorktree(ctx, start); failure != nil {
		return failure
	}
	warn := func(message string) { w.Step.Notice(api.LevelWarning, "worktree_incomplete", message) }
	if failure := w.Env.Folders.Enter(ctx, start, w.Run.Occupy, warn); failure != nil {
		return failure
	}
	return w.History.descend(ctx, start)
}

func (h *hub) Take(frame wire.Frame) error {
	w, out := h.w, &h.w.Step.Output
	switch p := frame.Payload.(type) {
	case *link.Prompt:
		w.State.AwaitsRepair = w.State.AwaitsRepair && !p.CarriesOn
		return w.Turns.Enqueue(frame.Seq, p)
	case *link.Job:
		w.Jobs.add(*p)
	case *link.Answer:
		// The driver reports a delivery once the agent confirms it, but some asks are the host's own.
		ours := w.Turns.isOwnAsk(p.Ref)
		if w.Turns.Answer(p.Ref, w.State.Masked.Restore(p.Answer)) && ours {
			out.CloseAsk(p.Ref, api.AskDelivered, "")
		}
	case *link.Mail:
		w.Mail.take(frame.Seq, p)
	case *link.Placed:
		if terminal, ok := w.Process.(Placeable); ok {
			terminal.Placed(p)
		}
	case *link.Configure:
		w.Turns.Configure(p.Settings)
	case *wire.SessionCancel:
		w.cancel()
	case *link.Park:
		w.parking.press()
	case *link.Stop:
		w.Turns.Stop()
	case *link.Unreadable:
		out.End(agent.CodeFrameRefused, "The host could not read a command from the hub ("+p.Reason+"). "+agent.ResumeAdvice)
	default:
		out.Notice(api.LevelWarning, "command_unknown", "This host's reins does not know the command "+p.Kind()+". Upgrade it.")
	}
	return nil
}

// cancel ends the jobs, and the turn. Between turns it takes only one of a job and a prompt that waits.
func (w *Worker) cancel() {
	w.AutoCheck.cancel()
	if hadJobs := w.Jobs.cancel(); !hadJobs || w.Agent.ready() && w.Agent.Busy() {
		w.Turns.Cancel()
	}
}

func (h *hub) Line(line []byte, cut bool) bool {
	return h.w.Agent.Piped.Line(line, cut, &h.w.Step.Output)
}

// Stage never needs a commit, as a hub's deltas take no place in the outbox.
func (h *hub) Stage() bool {
	h.sendDeltas()
	return false
}

func (h *hub) sendDeltas() {
	w, size := h.w, 0
	deltas := h.deltas.Mask(w.Run.Secrets.refresh(w), &w.Step.Output)
	for _, delta := range deltas {
		size += len(delta.Text) + len(delta.Block) + len(delta.Parent)
	}
	if len(deltas) == 0 || size > 2*StepBytes { // hundreds of batches may wait for the link
		return
	}
	if l := w.Runs.Link(); l != nil {
		l.SendDeltas(&link.Deltas{Run: w.Run.ID, Deltas: deltas})
	}
}

// Frames makes one frame of all the step's reports.
func (h *hub) Frames() ([]link.Stored, error) {
	w, s, cp := h.w, h.w.Step, h.w.State
	if len(s.Reports) == 0 {
		return nil, nil
	}
	w.Place.annotate()
	mask.Reports(w.Run.Secrets.refresh(w), &s.Output, &cp.Masked)
	cp.Sent++
	frame, err := link.Encode(w.Run.ID, cp.Sent, &link.Output{Reports: s.Reports})
	if err != nil {
		// Only absurd ids and names get here, as bodies are bounded. The step would fail for ever.
		s.Reports = slices.DeleteFunc(s.Reports, func(report agent.Report) bool { return report.End == nil })
		cp.End(&api.Failure{Code: api.CodeAgentFailed, Message: "The agent printed something that cannot be passed on: " + err.Error()})
		frame, err = link.Encode(w.Run.ID, cp.Sent, &link.Output{Reports: s.Reports})
	}
	if err != nil {
		return nil, damaged("its last frame", err)
	}
	return []link.Stored{{Seq: cp.Sent, Frame: frame}}, w.Run.Outbox.saveBlobs(cp.Sent, s.Blobs)
}

func (*hub) CanResume() bool { return true }

// A hub keeps its own time, and all that it is told goes through the outbox.

func (*hub) Tick()                  {}
func (*hub) Due() time.Time         { return time.Time{} }
func (*hub) Stored(context.Context) {}
func (*hub) Close()                 {}
