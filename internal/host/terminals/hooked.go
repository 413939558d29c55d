package terminals

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"syscall"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/builtin"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/agent/claude/ondisk"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/host/run"
	"github.com/reins/reins/internal/host/sandboxes"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/terminal/control"
	"github.com/reins/reins/internal/terminal/hooked"
	"github.com/reins/reins/internal/terminal/typist"
)

const (
	activeLook  = 100 * time.Millisecond
	idleLook    = 500 * time.Millisecond
	captureTime = 3 * time.Second
	quitTime    = 10 * time.Second // from SIGTERM to SIGKILL
)

// hookedProcess is the [run.Process] of an agent that no keeper holds. It looks at the agent several times a second.
type hookedProcess struct {
	w          *run.Worker
	driver     *hooked.Driver // nil until it is open
	placement  placement
	home       homeFinder
	files      claudeFiles
	transcript *follower
	keyboard   keyboard
	effects    *effects

	toldTerminal     agent.Found
	toldCapabilities api.Capabilities
	stored           []byte // the checkpoint as last committed; nil while a commit is under way
	killAt           time.Time
	exited           bool // the agent in a sandbox has, and the command around it waits for the run's end
}

// hookNews is what the socket has for a run: an event, or what became of one.
type hookNews struct {
	from  control.From
	event *hooked.Event        // nil when only from is news
	reply chan json.RawMessage // with room for one

	left    bool  // the hook has gone without a reply
	printed *bool // or with one
}

func newHooked(w *run.Worker) run.Process {
	p := &hookedProcess{w: w, placement: placement{w}, keyboard: keyboard{w: w}}
	w.Turns.Guard(p.placement)
	judge := w.Hooks.Judge
	w.Hooks.Judge = func(call gate.Call) gate.Verdict { return w.Budget.AskAtEachCall(judge(call)) }
	// The driver reads the hooks of every agent as Claude Code's.
	w.Hooks.Inline = func(call gate.Call) agent.Inline { return ondisk.Inline(w.Place.Surroundings(), call) }
	return p
}

func (p *hookedProcess) Open(ctx context.Context) (err error) {
	w, cp := p.w, p.w.State
	if cp.Driver == nil {
		p.announce()
		w.Sandbox.Announce()
		p.driver = hooked.Start(cp.Agent, cp.Cwd, w.Hooks, &w.Step.Output)
	} else if p.driver, err = hooked.Restore(cp.Driver, w.Hooks); err != nil {
		p.driver = nil
		return w.Finish(ctx, &api.Failure{Code: agent.CodeHostLostRun, Message: err.Error() + "."})
	}
	w.Agent.Controls = p.driver
	p.files = filesOf(w)
	p.transcript = &follower{w: w, files: p.files, t: cp.Terminal, driver: p.driver, placement: p.placement}
	p.effects = startEffects(ctx, w.Run)
	p.driver.Restarted(&w.Step.Output)
	p.quitIfEnding()
	return nil
}

func (p *hookedProcess) Close() {
	if p.effects != nil {
		p.effects.stop()
	}
	p.driver, p.effects = nil, nil
}

func (p *hookedProcess) Read(ctx context.Context, news any) (more bool, err error) {
	w, t := p.w, p.w.State.Terminal
	alive := t.Process.Running() && !p.exited // first, so that all that a dead agent wrote is read
	hook, _ := news.(*hookNews)
	if hook != nil && hook.event != nil {
		t.PID = cmp.Or(hook.from.AgentPID, t.PID)
		p.files.vet(hook.event)
	}
	if err := p.home.refresh(w.State, w.Env.Rules); err != nil {
		return false, err
	}
	if err := p.transcript.recall(); err != nil {
		return false, err
	}
	if w.State.Agent == claude.Name { // reins reads no other's transcript
		more = p.transcript.follow(ctx, hook)
	}
	if hook == nil { // a hook waits, and a capture takes longer than all the rest
		p.lookAtScreen(ctx)
	}
	if !more && (!alive || p.leftToItsPerson()) {
		return false, p.finish(ctx)
	}

	if hook != nil {
		p.takeHook(hook)
	} else if keys, ok := news.(typed); ok {
		keys.report(p.driver, &w.Step.Output)
	}
	p.announce()
	p.driver.HoldTyping(p.placement.waiting())
	return more, nil
}

func (p *hookedProcess) lookAtScreen(ctx context.Context) {
	var sight hooked.Sight
	if p.w.State.Terminal.Pane != "" && p.driver.WantsScreen() {
		ctx, cancel := context.WithTimeout(ctx, captureTime)
		defer cancel()
		reading, err := typist.Look(ctx, p.target())
		if err == nil {
			sight = sightOf(ctx, p.w.Run, reading)
		} else if !errors.Is(err, typist.ErrGone) { // what it showed last stands
			return
		}
	}
	p.driver.Saw(sight, p.w.Step.Now)
}

func (p *hookedProcess) takeHook(news *hookNews) {
	t, out, from := p.w.State.Terminal, &p.w.Step.Output, news.from
	switch {
	case news.left:
		p.effects.forgetHook(from.Relay)
		p.driver.Left(from.Relay, out)
	case news.printed != nil:
		p.driver.Passed(from.Relay, *news.printed, out)
	case news.event == nil:
		t.NotifyOnly = from.NotifyOnly
		t.Pane, t.Socket = cmp.Or(from.Pane.ID, t.Pane), cmp.Or(from.Pane.Socket, t.Socket)
	default:
		t.Inbox = cmp.Or(from.Inbox, t.Inbox)
		t.Leaving = news.event.Name == "SessionEnd"
		p.effects.awaitReply(from.Relay, news.reply)
		p.driver.Hook(from.Relay, from.Again, *news.event, out)
		if news.event.Name == "PostToolUse" {
			p.w.Budget.CallRan()
		}
	}
}

// announce tells the hub of the terminal, and then of changes. The first word makes the session there.
func (p *hookedProcess) announce() {
	w := p.w
	if found := describe(w); !reflect.DeepEqual(found, p.toldTerminal) {
		p.toldTerminal = found
		w.Step.Report(agent.Report{Found: &found})
	}
	if p.driver == nil {
		return
	}
	can := p.driver.Describe(w.State.Terminal.Terminal, builtin.Named(w.State.Agent).Capabilities.Title)
	if !reflect.DeepEqual(can, p.toldCapabilities) {
		p.toldCapabilities = can
		w.Step.Report(agent.Report{Capabilities: &can})
	}
}

// Tick lets go of a run that the hub has lost, unless it has a sandbox: that needs its host for as long as it lasts.
func (p *hookedProcess) Tick() {
	if p.w.Run.Disowned() && !p.w.Sandbox.InUse() {
		p.w.State.End(nil)
	}
}

func (p *hookedProcess) Settle(bool) {
	p.keyboard.attend()
	if p.killAt.IsZero() {
		p.quitIfEnding()
	} else if t := p.w.State.Terminal; p.w.Step.Now.After(p.killAt) {
		_, _ = t.AgentProcess().Signal(syscall.SIGKILL), t.Process.Signal(syscall.SIGKILL) // they may have gone by themselves
	}
}

func (p *hookedProcess) leave(last chan<- []string) { p.exited, p.keyboard.last = true, last }

// quitIfEnding asks the agent to end. One that is only watched, or that a hub has lost, is left to its person.
func (p *hookedProcess) quitIfEnding() {
	if t := p.w.State.Terminal; p.w.State.IsEnding() && t.Origin != api.OriginWatch && !p.w.Run.Disowned() {
		_ = t.AgentProcess().Signal(syscall.SIGTERM) // it may have gone by itself
		p.killAt = time.Now().Add(quitTime)
	}
}

func (p *hookedProcess) leftToItsPerson() bool { return p.w.State.IsEnding() && p.killAt.IsZero() }

// Stage compares checkpoints, as a terminal has no journal whose cursor would show a change.
func (p *hookedProcess) Stage(due bool) (_ bool, err error) {
	p.keyboard.sayLast()
	if p.driver == nil {
		return true, nil
	}
	if !due {
		if p.w.State.Driver, err = p.driver.Checkpoint(); err != nil {
			return false, err
		}
		if now, err := json.Marshal(p.w.State); err != nil || bytes.Equal(now, p.stored) {
			return false, err
		}
	}
	// Before reins types it records that it is about to. That must outlast even a loss of power, or the keys could be pressed twice.
	if p.driver.WillType() {
		p.w.Step.Sync()
	}
	p.stored = nil
	return true, nil
}

func (p *hookedProcess) Stored([][]byte) {
	cp := p.w.State
	if p.driver == nil || !cp.HasProcess() {
		return
	}
	if p.stored == nil {
		p.stored, _ = json.Marshal(cp) // the commit has just done the same
	}
	p.effects.carryOut(p.driver.Effects(), p.target(), cp.Terminal.Inbox)
}

func (p *hookedProcess) Next(more bool) (time.Time, <-chan struct{}) {
	pause := idleLook
	switch {
	case more || p.exited || p.w.State.Terminal.Recalling || p.leftToItsPerson():
		pause = 0
	case p.driver.Active() || p.w.State.IsEnding():
		pause = activeLook
	}
	return time.Now().Add(pause), nil
}

// Placed implements [run.Placeable].
func (p *hookedProcess) Placed(placed *link.Placed) {
	moved, awaited := p.placement.take(placed)
	if moved {
		p.driver.DropPrompt()
	}
	if t := p.w.State.Terminal; awaited {
		t.Recalling, t.Recalled = placed.Known, placed.Tip
	}
}

// finish ends the run. The session can then be resumed like any other.
func (p *hookedProcess) finish(ctx context.Context) error {
	p.announce()
	p.transcript.forgoRecall()
	p.w.Step.Report(agent.Report{Capabilities: new(builtin.Named(p.w.State.Agent).Capabilities)})
	if failure := sandboxes.FailureIn(p.w.Run.Dir); failure != nil {
		return p.w.Finish(ctx, failure)
	} else if p.w.State.Terminal.Leaving {
		return p.w.Finish(ctx, nil)
	}
	return p.w.Finish(ctx, &api.Failure{
		Code: agent.CodeAgentExited, Message: "The agent in the terminal has gone. Send a prompt to carry on without a terminal.",
	})
}
