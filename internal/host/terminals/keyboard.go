package terminals

import (
	"maps"
	"slices"
	"strings"

	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/host/run"
	"github.com/reins/reins/internal/host/sandboxes"
)

// leaver is a [run.Process] that can be told that its agent has exited, though the command around it has not.
type leaver interface {
	// leave ends the run, and sends last what the end has to say of the agent's work. There is room for that.
	leave(last chan<- []string)
}

// keyboard tells the person at a sandboxed terminal what their agent cannot: that a card waits, and what became of its work.
type keyboard struct {
	w     *run.Worker
	shown *string
	last  chan<- []string // set once the agent has exited
}

// attend follows each step's command.
func (k *keyboard) attend() {
	cp := k.w.State
	if !cp.Confinement.Sandboxed {
		return
	}
	if !k.w.Agent.Busy() {
		k.w.Sandbox.WayOut.WithdrawIfLeft()
	}
	var wishes []string
	for _, ref := range slices.Sorted(maps.Keys(cp.Network.Asks)) {
		wishes = append(wishes, "connect to "+cp.Network.Asks[ref].Domain)
	}
	if k.w.Sandbox.WayOut.Asking() {
		wishes = append(wishes, "run a command outside")
	}
	now := strings.Join(wishes, ", ")
	if (k.shown == nil || *k.shown != now) && k.w.Env.Launcher.Sandboxes.Of(k.w.Run.Dir).SetWaiting(now) == nil { // else it is tried again
		k.shown = &now
	}
}

// sayLast comes before each commit, and waits for the one with the run's end.
func (k *keyboard) sayLast() {
	reports := k.w.Step.Reports
	if k.last == nil || !slices.ContainsFunc(reports, func(r agent.Report) bool { return r.End != nil }) {
		return
	}
	var remarks []string
	for _, r := range reports {
		if r.Failure != nil && r.Failure.Code == sandboxes.CodeCommitsNotTaken {
			remarks = append(remarks, r.Failure.Message)
		} else if ev := r.Event; ev != nil && ev.Notice != nil && (ev.Notice.Code == sandboxes.NoticeGit || ev.Notice.Code == sandboxes.NoticeSwept) {
			remarks = append(remarks, ev.Text)
		}
	}
	k.last <- remarks
	k.last = nil
}
