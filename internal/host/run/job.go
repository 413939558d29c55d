package run

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/link"
)

var errJobCancelled = &api.Failure{Code: api.CodeJobCancelled, Message: "It was cancelled."}

// Job is what a [Performer] works with. A method that fails because ctx has ended returns a failure that nobody will see,
// so a performer passes every failure up as it is.
type Job struct {
	// Result is reported when the performer returns. That sets the members of its kind.
	Result api.Job
	// Output is the end of what a failed check has printed.
	Output string

	Env       *Env
	Runs      *Registry
	Own       *Run // that it belongs to
	Session   string
	Checkout  link.Checkout // the session's folder, as a request about its files would name it
	Workspace string        // the top of that folder

	record      *jobRecord // for the run's own goroutine alone
	args, saved json.RawMessage
	cancelled   chan struct{}
	abort       context.CancelFunc
	last        *Worker // set for the call that the run's end makes, in the run's own goroutine

	// These are for the run's own goroutine alone.
	awaited func(*Worker) bool
	arrived chan struct{}
}

func (js *Jobs) newJob(record *jobRecord) *Job {
	w, cp := js.w, js.w.State
	return &Job{
		Result: api.Job{ID: record.ID, Kind: record.Of, By: record.By},
		Env:    w.Env, Runs: w.Runs, Own: w.Run, Session: cp.Session, Workspace: cp.Workspace,
		Checkout: link.Checkout{Agent: cp.Agent, Cwd: cp.Cwd, Confinement: cp.Confinement},
		record:   record, args: record.Args, saved: record.Saved, cancelled: make(chan struct{}),
	}
}

// notice passes on a cancel, and ends a wait.
func (j *Job) notice(w *Worker) {
	if j.record.Cancelled && j.Cancelled() == nil {
		close(j.cancelled)
	}
	if j.awaited != nil && j.awaited(w) {
		close(j.arrived)
		j.awaited = nil
	}
}

// Args reads the request that the job was made from.
func (j *Job) Args(into any) *api.Failure { return readJobJSON(j.args, into) }

// Load reads what [Job.Save] has stored last, and leaves into alone if that is nothing.
func (j *Job) Load(into any) *api.Failure { return readJobJSON(j.saved, into) }

func readJobJSON(data json.RawMessage, into any) *api.Failure {
	if len(data) == 0 {
		return nil
	}
	if err := json.Unmarshal(data, into); err != nil {
		return &api.Failure{Code: api.CodeInvalid, Message: "The host cannot read the job: " + err.Error()}
	}
	return nil
}

// Save stores the performer's progress, against a loss of power too. If also is set, what it does is committed with that.
func (j *Job) Save(ctx context.Context, state any, also ...func(*Worker)) *api.Failure {
	data, err := json.Marshal(state)
	if err != nil {
		return &api.Failure{Code: api.CodeInternal, Message: "The host cannot store the job: " + err.Error()}
	}
	j.saved = data
	return j.Do(ctx, func(w *Worker) {
		j.record.Saved = data
		w.Step.Sync()
		for _, fn := range also {
			fn(w)
		}
	})
}

// Do calls fn in a step of the run, and returns once that is committed.
func (j *Job) Do(ctx context.Context, fn func(*Worker)) *api.Failure {
	if j.last != nil {
		fn(j.last)
		return nil
	}
	// Unlike [Run.Do] this gives up on a command that the worker has taken, as the worker may be waiting for the job to stop.
	var calling sync.Mutex
	called := false
	cmd := command{done: make(chan error, 1), do: func(w *Worker) {
		calling.Lock()
		defer calling.Unlock()
		if called = ctx.Err() == nil; called {
			fn(w)
		}
	}}
	select {
	case j.Own.commands <- cmd:
	case <-ctx.Done():
	}
	select {
	case err := <-cmd.done:
		if err == nil && called {
			return nil
		}
	case <-ctx.Done():
	}
	<-ctx.Done() // the worker is on its way out, and nothing may be done on the strength of a step that was lost
	calling.Lock()
	defer calling.Unlock()
	return errJobCancelled
}

// Until returns once a condition holds of what the run has committed. It fails if the job is cancelled first.
func (j *Job) Until(ctx context.Context, holds func(*Worker) bool) *api.Failure {
	if j.last != nil && holds(j.last) {
		return nil
	}
	arrived := make(chan struct{})
	if failure := j.Do(ctx, func(*Worker) { j.awaited, j.arrived = holds, arrived }); failure != nil {
		return failure
	}
	select {
	case <-arrived:
		return nil
	case <-j.cancelled:
	case <-ctx.Done():
	}
	return errJobCancelled
}

// Cancelled returns a failure once a person has cancelled the job, or its run has ended.
func (j *Job) Cancelled() *api.Failure {
	select {
	case <-j.cancelled:
		return errJobCancelled
	default:
		return nil
	}
}

// WhenCancelled is closed from then on.
func (j *Job) WhenCancelled() <-chan struct{} { return j.cancelled }

// Notice adds one to the session's log.
func (j *Job) Notice(ctx context.Context, level api.Level, code, message string) *api.Failure {
	return j.Do(ctx, func(w *Worker) { w.Step.Notice(level, code, message) })
}

// RunHasEnded reports whether this is the call that the end of the run makes.
func (j *Job) RunHasEnded() bool { return j.last != nil }

// EndRun stops the session. It returns nil only in the call that the end of the run then makes.
func (j *Job) EndRun(ctx context.Context) *api.Failure {
	if j.RunHasEnded() {
		return nil
	}
	if j.Do(ctx, func(w *Worker) { w.Step.Sync(); w.Turns.Stop() }) == nil {
		<-ctx.Done()
	}
	return errJobCancelled
}
