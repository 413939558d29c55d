package run

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/workspace"
)

// snapshotTime bounds one snapshot. Only a session's first reads every file.
const snapshotTime = 2 * time.Minute

// NoticeNoSnapshot is the code of a notice that a turn cannot be undone.
const NoticeNoSnapshot = "no_snapshot"

type historyState struct {
	At      workspace.Mark `json:"at,omitzero"`      // where this agent's conversation stands
	Resumes workspace.Mark `json:"resumes,omitzero"` // where the one does that the hub would resume. They differ until a copy is stored

	Begun  int    `json:"begun,omitempty"`  // how many turns the run has had
	Open   string `json:"open,omitempty"`   // the session that the last is of, until it has ended
	Handed bool   `json:"handed,omitempty"` // its prompt is on its way to the agent
	Note   string `json:"note,omitempty"`   // for the agent
	Warned bool   `json:"warned,omitempty"` // that a snapshot has failed

	Copying   bool `json:"copying,omitempty"`   // the agent was started on a copy that ends at a mark, and has yet to name that
	Restored  bool `json:"restored,omitempty"`  // there has been an undo or a redo since the agent's last turn
	Replacing bool `json:"replacing,omitempty"` // the agent is being ended for that
}

// History takes the snapshots around each turn. A turn lasts until the agent is at rest, in the background too, or gets its next prompt.
//
// It holds up the run's loop on purpose: no prompt or verdict may go out before the
// first snapshot is taken, and no turn may read as done before the second is.
type History struct {
	*historyState
	w *Worker
}

func (h *History) snapshots() workspace.Snapshots { return h.w.Env.Folders.Worktrees().Snapshots() }

// snapshot calls take with a session's history. It warns of a failure once, and the turn goes on.
func (h *History) snapshot(session string, take func(context.Context, *workspace.History) error) {
	step, life := h.w.Step, h.w.Runs.life
	kept, done, err := h.snapshots().Edit(session)
	if err == nil {
		defer done()
		ctx, cancel := context.WithTimeout(life, snapshotTime)
		defer cancel()
		err = take(ctx, kept)
	}
	step.cutShort = cmp.Or(step.cutShort, life.Err())
	if err != nil && !h.Warned {
		h.Warned = true
		step.Notice(api.LevelWarning, NoticeNoSnapshot, "This turn cannot be undone, as its snapshot failed: "+text.Line(err.Error(), 500))
	}
}

// mark returns where the conversation stands. In a terminal that is not known, as its person can move in it at any time.
func (h *History) mark() workspace.Mark {
	if h.w.State.Terminal != nil {
		return workspace.Mark{Conversation: cmp.Or(h.At.Conversation, h.w.Run.ID)}
	}
	return h.At
}

func (h *History) key() string { return h.w.Run.ID + "-" + strconv.Itoa(h.Begun) }

// promptGoes comes before a prompt is handed over. One that gives a failed check back belongs to the turn that was checked.
func (h *History) promptGoes(p link.Prompt) {
	if h.w.Agent.Busy() {
		return
	}
	h.followReports()
	if !p.CarriesOn || h.Open == "" {
		h.begin(p.Text)
	}
	h.Handed = true
}

func (h *History) begin(prompt string) {
	h.end()
	cp := h.w.State
	// A peer that speaks only protocol 9 could not ask for an undo.
	if !h.w.Run.ForHub() || cp.Workspace == "" || workspace.Locate(cp.Workspace).Worktree != cp.Workspace {
		return
	}
	h.Begun, h.Open, h.Restored = h.Begun+1, cp.Session, false
	h.snapshot(cp.Session, func(ctx context.Context, kept *workspace.History) error {
		note, err := kept.BeginTurn(ctx, workspace.TurnStart{Key: h.key(), Prompt: h.masked(prompt), Top: cp.Workspace, At: h.mark()})
		h.Note += note
		return err
	})
}

func (h *History) end() {
	session := h.Open
	h.Open, h.Handed = "", false
	if session == "" {
		return
	}
	h.snapshot(session, func(ctx context.Context, kept *workspace.History) error {
		return kept.EndTurn(ctx, h.key(), h.w.State.Workspace, h.mark())
	})
}

// followReports acts on those of the step that it has not seen yet.
func (h *History) followReports() {
	step := h.w.Step
	copying := h.Copying
	for ; step.recorded < len(step.Reports); step.recorded++ {
		switch report := step.Reports[step.recorded]; {
		case report.Facts != nil:
			h.enter(report.Facts.Conversation)
		case report.Tip != "":
			// Codex names a turn just before it begins, and the mark from before that turn is still needed.
			if next := step.Reports[step.recorded+1:]; h.Open == "" && len(next) > 0 && slices.ContainsFunc(next[:min(2, len(next))], beginsWork) {
				h.begin("")
				h.Handed = true
			}
			h.At.Tip = report.Tip
		case compacts(report):
			h.At.Tip = ""
			h.snapshot(h.w.State.Session, func(_ context.Context, kept *workspace.History) error { return kept.ForgetMarks(h.At.Conversation) })
		case beginsWork(report):
			h.agentBegins()
		case report.Event != nil && report.Event.Kind == api.EventPrompt:
			h.typed(report.Event.Text)
		}
		if !h.Copying {
			h.Resumes = h.At
		}
	}
	if copying && !h.Copying && h.At.Tip != "" { // the hub's is of the conversation that was copied
		step.Report(agent.Report{Tip: h.At.Tip})
	}
}

// compacts reports whether the agent has replaced its conversation by a summary. Claude Code then
// has that summary in every copy, wherever it is cut, and so would remember turns that were undone.
func compacts(report agent.Report) bool {
	ev := cmp.Or(report.Event, report.Recalled)
	return ev != nil && ev.Notice != nil && ev.Notice.Code == "compacted"
}

func beginsWork(report agent.Report) bool {
	ev := report.Event
	return ev != nil && ev.Transition != nil && ev.Transition.To == api.StateWorking && ev.Transition.From != api.StateWorking
}

func (h *History) enter(conversation string) {
	if conversation == "" || conversation == h.At.Conversation {
		return
	}
	if !h.Copying && h.At.Conversation != "" {
		h.At.Tip = ""
	}
	h.At.Conversation, h.Copying = conversation, false
}

// agentBegins takes the start of work. Without a prompt of reins', it carries on what ran in the background, or else is a turn of its own.
// In a terminal it always is, as a prompt that was typed there is only reported later.
func (h *History) agentBegins() {
	if !h.Handed && (h.Open == "" || h.w.State.Terminal != nil) {
		h.begin("")
	}
	h.Handed = false
}

// typed takes a prompt that a person has typed at the agent's terminal. It may come before the start of its work, or after.
func (h *History) typed(prompt string) {
	if h.Open == "" {
		h.begin(prompt)
		h.Handed = true
		return
	}
	h.snapshot(h.Open, func(_ context.Context, kept *workspace.History) error {
		return kept.NameTurn(h.key(), h.masked(prompt))
	})
}

func (h *History) masked(prompt string) string {
	return text.Head(h.w.Run.Secrets.refresh(h.w).Mask(prompt), 4<<10)
}

// closeStep ends the turn of an agent that is at rest.
func (h *History) closeStep() {
	h.followReports()
	goesOn, winding := h.w.Background.work()
	if h.Open != "" && !goesOn && !winding && !h.w.AutoCheck.underWay() && h.w.Agent.started() && !h.w.Agent.Busy() {
		h.end()
	}
}

// takeNote returns what the agent is to be told now, or "".
func (h *History) takeNote() string {
	h.followReports()
	note := h.Note
	if h.Note = ""; note == "" {
		return ""
	}
	return "From reins: " + strings.TrimSpace(note) + "\n"
}

// tellInTurn passes the note to an agent that has begun a turn without a prompt of reins', and has no hook to take it by.
func (h *History) tellInTurn() {
	h.followReports()
	if teller, ok := h.w.Agent.Controls.(agent.Teller); ok && h.Note != "" && teller.CanBeTold() {
		teller.Tell(h.takeNote(), &h.w.Step.Output)
	}
}
