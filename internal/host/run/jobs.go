package run

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"sync"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/base/panics"
	"github.com/reins/reins/internal/link"
)

// Performer does one kind of job, and returns nil or why it has failed. It runs in a goroutine of its own.
//
// It is called again from its start whenever its worker is replaced, as after a crash, so each of its steps must be one that
// can be repeated: see [Job.Save] and [Job.Run]. If its run ends first, it is called one last time, cancelled and with every
// process of the run gone, to say what has become of its work. What it returns once ctx has ended counts for nothing.
type Performer func(ctx context.Context, j *Job) *api.Failure

type jobsState struct {
	Jobs []*jobRecord `json:"jobs,omitempty"` // the first has its turn
	// NoAgent is set while the run has only jobs to do: until its worktree is set up, or for good if it was started for one job.
	NoAgent bool `json:"no_agent,omitempty"`
}

type jobRecord struct {
	link.Job
	Started   bool                      `json:"started,omitempty"`
	Cancelled bool                      `json:"cancelled,omitempty"`
	Saved     json.RawMessage           `json:"saved,omitempty"`
	Commands  map[string]*commandRecord `json:"commands,omitempty"` // by name
	Judged    []string                  `json:"judged,omitempty"`   // each verdict and command that the audit has
	Ask       *jobAsk                   `json:"ask,omitempty"`
}

// Jobs does what reins itself has to do for a session: one job at a time, between turns.
type Jobs struct {
	*jobsState
	w *Worker
	// ended are told of each job's end, in the step that commits it.
	ended []func(*Job)

	current *Job // set while a goroutine performs the first job
	running sync.WaitGroup
}

// add takes a job, which starts at once if it can.
func (js *Jobs) add(job link.Job) {
	js.Jobs = append(js.Jobs, &jobRecord{Job: job})
	if js.advance(); job.By == "" && !js.Jobs[len(js.Jobs)-1].Started { // the hub has announced those that it has sent
		js.report(api.Job{ID: job.ID, Kind: job.Of, State: api.JobWaiting})
	}
}

// addOwn takes a job that no person has asked for.
func (js *Jobs) addOwn(kind api.JobKind, args any) {
	data, _ := json.Marshal(args) // they are plain structs
	js.add(link.Job{ID: ids.New(), Of: kind, Args: data})
}

func (js *Jobs) report(job api.Job) { js.w.Step.Event(api.Event{Kind: api.EventJob, Job: &job}) }

// advance starts the first job, once no turn runs.
func (js *Jobs) advance() {
	w := js.w
	if len(js.Jobs) == 0 || js.Jobs[0].Started || w.State.Phase() != Live || !js.NoAgent && (!w.Agent.ready() || w.Agent.Busy()) {
		return
	}
	first := js.Jobs[0]
	first.Started = true
	w.Step.Sync()
	js.report(api.Job{ID: first.ID, Kind: first.Of, State: api.JobRunning})
}

// MayStart implements [TurnGuard]. A turn that the job waits for can still be steered.
func (js *Jobs) MayStart() bool { return len(js.Jobs) == 0 || js.w.Agent.Busy() }

// cancel cancels every job, and reports whether there was any. One that has started ends in its own way.
func (js *Jobs) cancel() bool {
	had := len(js.Jobs) > 0
	for _, record := range slices.Clone(js.Jobs) {
		if record.Cancelled = true; !record.Started {
			js.finish(js.newJob(record), errJobCancelled)
		}
	}
	return had
}

// stored acts on what a step has committed: it sets the first job to work, and tells it what it waits for.
func (js *Jobs) stored(ctx context.Context) {
	if len(js.Jobs) == 0 || !js.Jobs[0].Started {
		return
	}
	if js.current == nil {
		js.current = js.newJob(js.Jobs[0])
		js.current.notice(js.w)
		js.perform(ctx, js.current)
		return
	}
	js.current.notice(js.w)
}

func (js *Jobs) perform(ctx context.Context, j *Job) {
	ctx, j.abort = context.WithCancel(ctx)
	js.running.Go(func() {
		defer j.abort()
		if failure := j.perform(ctx); ctx.Err() == nil {
			_ = j.Do(ctx, func(*Worker) { js.finish(j, failure) }) // else the next worker performs it again
		}
	})
}

func (j *Job) perform(ctx context.Context) (failure *api.Failure) {
	performer := j.Env.Jobs[j.Result.Kind]
	if performer == nil {
		return &api.Failure{Code: api.CodeUnsupported, Message: "The reins on " + j.Env.HostName + " is too old for this. Upgrade it."}
	}
	if err := panics.Catch(func() error { failure = performer(ctx, j); return nil }); err != nil {
		j.Env.Log.Error("a job has panicked", "session", j.Session, "error", err)
		return &api.Failure{Code: api.CodeInternal, Message: "reins failed on this job (" + err.Error() + ")."}
	}
	return failure
}

func (js *Jobs) finish(j *Job, failure *api.Failure) {
	js.withdrawAsk(j.record)
	js.Jobs = slices.DeleteFunc(js.Jobs, func(other *jobRecord) bool { return other == j.record })
	if j == js.current {
		js.current = nil
	}
	j.Result.State, j.Result.Failure = api.JobSucceeded, failure
	if failure != nil {
		j.Result.State = api.JobFailed
	}
	js.w.Step.Sync()
	js.report(j.Result)
	for _, tell := range js.ended {
		tell(j)
	}
}

// stop lets go of the job. Its command runs on.
func (js *Jobs) stop() {
	if js.current != nil {
		js.current.abort()
		js.current = nil
	}
	js.running.Wait()
}

// windUp gives every job its end, once no process of the run is left.
func (js *Jobs) windUp(ctx context.Context) error {
	js.stop()
	cutOff := &api.Failure{Code: api.CodeJobCutOff, Message: "The session's run ended first."}
	for _, record := range slices.Clone(js.Jobs) {
		j, failure := js.newJob(record), cmp.Or(js.w.State.Failure, cutOff)
		if record.Started {
			j.last = js.w
			close(j.cancelled)
			if failure = j.perform(ctx); ctx.Err() != nil {
				return ctx.Err()
			} else if failure != nil && failure.Code == api.CodeJobCancelled && !record.Cancelled {
				failure = cutOff
			}
		}
		js.finish(j, failure)
	}
	return nil
}

// A job's ask is one of the host's own.

func (js *Jobs) waits() bool { return len(js.Jobs) > 0 }

func (js *Jobs) owns(ref string) bool {
	return len(js.Jobs) > 0 && js.Jobs[0].Ask != nil && js.Jobs[0].Ask.Ref == ref && js.Jobs[0].Ask.Answer == nil
}

func (js *Jobs) answer(_ string, answer api.Answer) { js.Jobs[0].Ask.Answer = &answer }

func (js *Jobs) withdrawAsk(record *jobRecord) {
	if ask := record.Ask; ask != nil && ask.Answer == nil {
		js.w.Step.CloseAsk(ask.Ref, api.AskWithdrawn, "What it was for has ended.")
	}
}
