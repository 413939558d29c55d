package run

import (
	"context"
	"time"

	"github.com/reins/reins/internal/agent"
)

// Worker is a run's state from its last checkpoint on. It belongs to the run's goroutine.
type Worker struct {
	Env   *Env
	Runs  *Registry
	Run   *Run
	State *Checkpoint
	Step  *Step
	Agent *Agent
	// Hooks are for the driver. A [Kind] may replace some while it makes its parts.
	Hooks agent.Hooks

	Place        *Place
	Conversation *Conversation
	Turns        *Turns
	Budget       *Budget
	Mail         *Mailbox
	Sandbox      *Sandbox
	Jobs         *Jobs
	AutoCheck    *AutoCheck
	History      *History
	Background   *Background
	answers      *answers
	timeLimit    *timeLimit
	deadlines    *deadlines
	attachments  *attachments
	startup      *startup
	parking      *parking

	Upstream Upstream
	Process  Process
	pruneAt  time.Time // zero unless acknowledged frames wait to be deleted
}

// newWorker is where the features of a run are made and joined.
func newWorker(r *Run, cp *Checkpoint) (_ *Worker, err error) {
	env, step, driver := r.runs.env, new(Step), new(Agent)
	w := &Worker{Env: env, Runs: r.runs, Run: r, State: cp, Step: step, Agent: driver}
	program, _ := env.Launcher.Programs.Named(cp.Agent) // the settings may have lost it, and the run then does without its optional parts
	kept := keptCommands{env.DB, r.ID, step}

	w.Place = &Place{run: r, cp: cp, step: step, program: program, folders: env.Folders, rules: env.Rules}
	w.Conversation = &Conversation{conversationState: &cp.conversationState, run: r, step: step, program: program, place: w.Place}
	w.Budget = &Budget{budgetState: &cp.budgetState, step: step, agent: driver, rules: env.Rules, db: env.DB}
	w.Sandbox = newSandbox(r, cp, step, driver, w.Place)
	w.History = &History{&cp.History, w}
	w.Mail = &Mailbox{
		mailState: &cp.mailState, run: r.ID, step: step, agent: driver, defuse: program.Defuse, restarted: true,
		notes: w.Sandbox.takeNotes, undone: w.History.takeNote,
	}
	w.Jobs = &Jobs{jobsState: &cp.jobsState, w: w}
	w.Background = newBackground(r, cp, step, driver)
	w.AutoCheck = &AutoCheck{autoCheckState: &cp.autoCheckState, step: step, jobs: w.Jobs, agent: driver, background: w.Background}
	w.answers = &answers{answerState: &cp.Answers, step: step, background: w.Background}
	w.timeLimit = &timeLimit{&cp.Time, r.Keeper, cp, step, driver, w.Background}
	w.Jobs.ended = []func(*Job){w.afterJob, w.AutoCheck.jobEnded}
	w.attachments = &attachments{run: r, kept: kept}
	w.Turns = &Turns{
		queueState: &cp.queueState, cp: cp, step: step, agent: driver, kept: kept,
		budget: w.Budget, mail: w.Mail, attachments: w.attachments, promptGoes: w.History.promptGoes, powers: env.Launcher.Powers,
		askers: []asker{w.Sandbox.Network, w.Sandbox.WayOut, w.Jobs},
	}
	w.deadlines = &deadlines{deadlineState: &cp.deadlineState, step: step, answer: w.Turns.Answer}
	w.startup = &startup{startupState: &cp.startupState, cp: cp, step: step, agent: driver}
	w.parking = &parking{
		parkingState: &cp.Parking,
		run:          r, life: &cp.Lifecycle, step: step, agent: driver, turns: w.Turns, conversation: w.Conversation, background: &cp.backgroundState,
	}

	w.Turns.Guard(w.Jobs)
	w.Turns.Guard(w.AutoCheck)
	if env.Launcher.Sandboxes.Always() {
		w.Turns.Guard(onlySandboxed{w.Sandbox, driver, w.Turns, w.parking})
	}
	w.Turns.Guard(w.Budget)
	w.Turns.Guard(w.History)
	w.Turns.Watch(w.Sandbox)
	w.Turns.Watch(roleWorkReturn{w.Mail})
	w.Turns.Watch(queueHold{cp, step})
	w.Turns.Watch(w.AutoCheck)

	w.Hooks = hooksOf(w)
	if w.Upstream, err = r.kind.Upstream(w); err != nil {
		return nil, damaged("it is not the JSON that was stored", err)
	}
	w.Process = r.kind.Process(w)
	w.Begin()
	return w, nil
}

// Begin starts a step, and drops whatever the one before has not committed.
func (w *Worker) Begin() {
	*w.Step = Step{Output: agent.Output{Now: time.Now().UTC()}, WasReady: w.Agent.ready()}
}

// work returns once the run is forgotten, or with again if a new worker is to start an agent: the first, or one in place of a process that hung.
func (w *Worker) work(ctx context.Context) (again bool, err error) {
	if w.State.HasProcess() {
		if err := w.follow(ctx); err != nil || w.startup.replacing() || w.awaitsLaunch() {
			return err == nil, err
		}
	}
	if w.State.Phase() == Parked {
		if err := w.waitWhileParked(ctx); err != nil {
			return false, err
		}
	}
	return false, w.waitForHub(ctx)
}

// follow is the run's loop. It returns when the agent has gone, or is to be replaced.
func (w *Worker) follow(ctx context.Context) error {
	defer func() { w.Process.Close() }() // opening it may replace it
	if err := w.Process.Open(ctx); err != nil || !w.State.HasProcess() {
		return err
	}
	following, stop := context.WithCancel(ctx)
	defer w.Upstream.Close()
	defer stop()
	defer w.attachments.stop()
	defer w.Sandbox.WayOut.stop()
	defer w.Jobs.stop()
	timer := time.NewTimer(0)
	defer timer.Stop()

	var cmd *command
	defer func() { _ = cmd.reply(errUnanswered) }() // first, as its sender may be a goroutine that the calls above wait for
	for ; ; w.Begin() {
		// The agent comes first, so that a command meets it as it is now.
		var news any
		if cmd != nil {
			news = cmd.news
		}
		more, err := w.Process.Read(ctx, news)
		if err != nil {
			return cmd.reply(err)
		} else if !w.State.HasProcess() {
			return w.takeLate(cmd)
		}
		if err := cmd.reply(w.step(ctx, cmd, more)); err != nil || w.startup.replacing() || w.awaitsLaunch() {
			return err
		}
		w.Upstream.Stored(following)
		w.Jobs.stored(following)

		next, sooner := w.Process.Next(more)
		if due := earliest(next, w.pruneAt, w.Budget.due(), w.deadlines.due(), w.timeLimit.due(), w.Sandbox.due(), w.Upstream.Due()); due.IsZero() {
			timer.Stop()
		} else {
			timer.Reset(time.Until(due))
		}
		cmd = nil
		select {
		case <-ctx.Done():
			return ctx.Err()
		case c := <-w.Run.commands:
			cmd = &c
		case <-sooner:
		case <-timer.C:
		}
	}
}

// step acts on what has been read and on a command, and commits.
func (w *Worker) step(ctx context.Context, cmd *command, more bool) error {
	w.Mail.failStaleCarriers()
	w.Sandbox.tick(ctx)
	w.expire()
	if !more {
		if w.Agent.started() {
			w.Agent.Tick(&w.Step.Output)
		}
		w.Process.Tick()
	}
	if err := w.take(cmd); err != nil {
		return err
	}
	if err := w.attachments.fetchNext(ctx, w.State.Queue); err != nil {
		return err
	}
	w.Jobs.advance()
	if err := w.Turns.advance(); err != nil {
		return err
	}
	w.expire() // an ask that has only just opened may have no time at all
	w.Sandbox.tellInTurn()
	w.History.tellInTurn()
	w.Process.Settle(more)
	return w.Commit()
}

func (w *Worker) expire() {
	w.Upstream.Tick()
	w.deadlines.expire()
}

// earliest passes over zero times, and returns one if all are.
func earliest(times ...time.Time) (first time.Time) {
	for _, t := range times {
		if !t.IsZero() && (first.IsZero() || t.Before(first)) {
			first = t
		}
	}
	return first
}
