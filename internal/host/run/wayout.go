package run

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/host/launch"
	"github.com/reins/reins/internal/mesh"
	"github.com/reins/reins/internal/terminal/control"
)

const (
	// maxOutsideBytes is the longest command that a person is asked to read.
	maxOutsideBytes = 16 << 10
	// keptOutcomes is how many finished commands are remembered, for a caller that has missed its reply.
	keptOutcomes = 4
)

// NoticeRanOutside is the code of a notice that says how a command outside the sandbox has ended.
const NoticeRanOutside = "ran_outside"

type wayOutState struct {
	Count    int              `json:"count,omitempty"`
	Current  *outsideCommand  `json:"current,omitempty"`
	Finished []outsideOutcome `json:"finished,omitempty"`
}

type outsideCommand struct {
	control.Outside
	Deadline time.Time `json:"deadline,omitzero"` // set once a person has allowed it
}

type outsideOutcome struct {
	Key string `json:"key"`
	control.Outcome
}

// WayOut runs one command at a time outside a sandbox, each after a person's yes. No rule and no mode gives that yes.
type WayOut struct {
	*wayOutState
	run    *Run
	step   *Step
	place  *Place
	notes  *notes
	upkeep *upkeep

	cancel  context.CancelFunc // set while a goroutine follows the command
	running sync.WaitGroup
	askedAt time.Time // when its caller was last heard of
}

// Request returns how a command stands, and asks about it if it is new.
func (o *WayOut) Request(r control.Outside) control.Outcome {
	for _, finished := range o.Finished {
		if finished.Key == r.Key {
			return finished.Outcome
		}
	}
	if o.Current == nil {
		if why := o.refusal(r); why != "" {
			return control.Outcome{Text: why}
		}
		o.ask(r)
	}
	if o.Current.Key == r.Key {
		o.askedAt = o.step.Now
	}
	return control.Outcome{Waiting: true}
}

func (o *WayOut) refusal(r control.Outside) (why string) {
	switch {
	case !o.run.runs.env.Launcher.Sandboxes.HasWayOut():
		return "This host lets no command run outside the sandbox. Say what is left to do."
	case strings.TrimSpace(r.Command) == "" || strings.ContainsRune(r.Command, 0) || len(r.Command) > maxOutsideBytes || len(r.Key) > 100:
		return fmt.Sprintf("Give one shell command, of at most %d KiB.", maxOutsideBytes>>10)
	}
	return o.denial(r.Command)
}

// denial returns why the policy denies a command, if it does.
func (o *WayOut) denial(command string) (why string) {
	call := o.callOf(command)
	if verdict := o.place.gate().Judge(call); verdict.Action == gate.Deny {
		o.step.Judged(call, verdict)
		o.step.Denied(toolOf(command), verdict)
		return verdict.Reason
	}
	return ""
}

func (o *WayOut) callOf(command string) gate.Call {
	return gate.Call{
		Tool: mesh.OpOutside, Kind: string(api.ToolShell), Command: command, Cwd: o.place.cp.Cwd,
		Workspace: o.place.cp.Workspace, Repo: o.place.repo(), Agent: o.place.cp.Agent, Session: o.place.cp.Session,
	}
}

func toolOf(command string) *api.Tool {
	return &api.Tool{Name: mesh.OpOutside, Kind: api.ToolShell, Summary: text.Line(command, 120), Command: command}
}

func (o *WayOut) ref() string { return "outside-" + strconv.Itoa(o.Count) }

func (o *WayOut) ask(r control.Outside) {
	r.Reason = text.Line(r.Reason, 500)
	o.Count, o.Current = o.Count+1, &outsideCommand{Outside: r}
	reason := "Any script of the agent's that it starts runs outside too."
	o.step.Judged(o.callOf(r.Command), gate.Verdict{Action: gate.Ask, Rule: api.RuleOutsideSandbox, Reason: reason})
	if r.Reason != "" {
		reason += " The agent says: " + r.Reason
	}
	o.step.Event(api.Event{Kind: api.EventAsk, Ask: &api.Ask{
		ID: o.ref(), Kind: api.AskPermission, State: api.AskOpen, Rule: api.RuleOutsideSandbox, Reason: reason, Tool: toolOf(r.Command),
	}})
}

// Asking reports whether a card waits.
func (o *WayOut) Asking() bool { return o.Current != nil && o.Current.Deadline.IsZero() }

func (o *WayOut) owns(ref string) bool { return o.Asking() && ref == o.ref() }

func (o *WayOut) waits() bool { return o.Current != nil }

func (o *WayOut) answer(_ string, answer api.Answer) {
	if answer.Decision != api.Allow {
		o.finish(control.Outcome{Text: strings.TrimSpace("It was not allowed, and has not run. " + answer.Message)})
	} else if why := o.denial(o.Current.Command); why != "" { // a yes does not beat a rule that denies it by now
		o.finish(control.Outcome{Text: why})
	} else {
		o.Current.Deadline = o.step.Now.Add(launch.OutsideTime)
	}
}

func (o *WayOut) finish(outcome control.Outcome) {
	o.Finished = append(o.Finished[max(0, len(o.Finished)+1-keptOutcomes):], outsideOutcome{o.Current.Key, outcome})
	o.Current = nil
	o.step.Sync()
}

// TurnEnded implements [TurnWatcher].
func (o *WayOut) TurnEnded(*api.Failure) {
	// In a terminal, any script can say that a turn has ended. There, [WayOut.WithdrawIfLeft] has the last word.
	if o.Asking() && o.place.cp.Terminal == nil {
		o.withdraw()
	}
}

// WithdrawIfLeft takes back the card of a command whose caller has stopped waiting. It is for a terminal that has no turn.
func (o *WayOut) WithdrawIfLeft() {
	if o.askedAt.IsZero() { // the host has restarted
		o.askedAt = o.step.Now
	}
	if o.Asking() && o.step.Now.Sub(o.askedAt) > 25*control.AskAgainTime {
		o.withdraw()
	}
}

func (o *WayOut) withdraw() {
	o.step.CloseAsk(o.ref(), api.AskWithdrawn, "The turn has ended.")
	o.finish(control.Outcome{Text: "The turn ended before anyone had answered, so it has not run."})
}

// follow starts the command that has been allowed, or finds it running. It comes before a step's command, so that yes is committed.
func (o *WayOut) follow(ctx context.Context) {
	if !o.toFollow() {
		return
	}
	o.upkeep.settle() // the command may push the agent's commits, and must meet nothing that the agent has planted
	ctx, o.cancel = context.WithCancel(ctx)
	command, dir, cwd := *o.Current, launch.OutsideDir(o.run.Dir, o.Count), o.place.cp.Cwd
	o.running.Go(func() {
		_ = o.run.persist(ctx, "run a command outside its sandbox", func() error { // it fails only as the worker goes
			output, ending, err := o.run.runs.env.Launcher.RunOutside(ctx, dir, cwd, command.Command, command.Deadline)
			if err == nil {
				_, err = o.run.Do(ctx, func(w *Worker) { w.Sandbox.WayOut.ran(command.Key, output, ending) })
			}
			return err
		})
	})
}

func (o *WayOut) toFollow() bool {
	return o.Current != nil && !o.Asking() && o.cancel == nil && !o.place.cp.IsEnding()
}

func (o *WayOut) ran(key, output, ending string) {
	if o.Current == nil || o.Current.Key != key {
		return
	}
	how := "The command outside the sandbox " + ending + "."
	o.step.Notice(api.LevelInfo, NoticeRanOutside, how)
	// The sandbox is not to have the host's secrets, whatever the command prints.
	result := strings.TrimSpace(o.run.Secrets.Known().Mask(strings.ToValidUTF8(output, "\uFFFD")) + "\n" + how)
	if !o.askedAt.IsZero() && o.step.Now.Sub(o.askedAt) > 10*control.AskAgainTime { // the agent has stopped waiting
		o.notes.add(result)
	}
	o.upkeep.refresh()
	o.finish(control.Outcome{Allowed: true, Text: result})
	o.letGo()
}

// interrupt ends the command that runs, as a person has cancelled its turn.
func (o *WayOut) interrupt() {
	if o.Current != nil && !o.Asking() {
		o.Current.Deadline = o.step.Now
		o.letGo() // the next step follows it anew, to that deadline
	}
}

func (o *WayOut) letGo() {
	if o.cancel != nil {
		o.cancel()
		o.cancel = nil
	}
}

// stop lets go of the command, which runs on.
func (o *WayOut) stop() {
	o.letGo()
	o.running.Wait()
}
