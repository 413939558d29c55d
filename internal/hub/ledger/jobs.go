package ledger

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strconv"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
	wire "github.com/reins/reins/wire/link"
)

// maxJobs bounds those that a host can have under way in one session.
const maxJobs = 8

const noticeJobCancelled = "job_cancel_requested"

// NewJob is a person's request for a job.
type NewJob struct {
	Kind api.JobKind
	Args any
	// NeedsAgent has a session that has ended resumed for it. Otherwise that gets a run without an agent.
	NeedsAgent bool
	// Admit, if set, may refuse the job or audit it, within its transaction.
	Admit func(tx *store.Tx, s *store.Session) error
	// Prepare, if set, does the same, and returns what the host gets in the place of Args.
	Prepare func(tx *store.Tx, s *store.Session) (args any, _ error)
	// StopsAgent has the job wait until the session's agent has gone.
	StopsAgent bool
}

// StartJob has a session's host do a job, and returns that as it was accepted.
func (l Sessions) StartJob(c Caller, session string, req NewJob) (api.Job, error) {
	made, err := write(l.Store, request{Caller: c, operation: string(req.Kind), target: session, body: req.Args}, func(tx *store.Tx) (string, error) {
		e, err := Open(tx, session)
		if err == nil {
			err = e.jobs().admit(c, req)
		}
		if err != nil {
			return "", err
		}
		args, err := req.argsFor(tx, e.s)
		if err == nil && req.StopsAgent {
			err = e.stopFor(c, req.Kind)
		}
		if err != nil {
			return "", err
		}
		job := &store.Job{Args: args, NeedsAgent: req.NeedsAgent, Job: api.Job{ID: ids.New(), Kind: req.Kind, State: api.JobWaiting, By: c.Name()}}
		e.jobs().open(job)
		e.life.dispatch(job, e.life.startIfRoom)
		e.Save()
		return strconv.FormatInt(job.Seq, 10), nil
	})
	if err != nil {
		return api.Job{}, err
	}
	return l.jobAt(session, made)
}

func (req NewJob) argsFor(tx *store.Tx, s *store.Session) (_ json.RawMessage, err error) {
	args := req.Args
	if req.Prepare != nil {
		if args, err = req.Prepare(tx, s); err != nil {
			return nil, err
		}
	}
	return json.Marshal(args)
}

// stopFor stops an agent that has nothing under way.
func (e *Edit) stopFor(c Caller, kind api.JobKind) error {
	switch {
	case !e.live():
		return nil
	case e.s.Status == api.StatusWorking:
		return problem.New(api.CodeSessionBusy, "Session %s has work in the background. Wait for it, or stop the session.", e.s.ID)
	}
	if err := e.dialect().CheckStop(); err != nil {
		return err
	}
	e.log(notice(api.LevelInfo, "stop_requested", c.Name()+" stopped the session, to "+string(kind)+" its work."))
	e.life.stop()
	return nil
}

// jobAt reads a job from its first event.
func (l Sessions) jobAt(session, seq string) (api.Job, error) {
	n, err := strconv.ParseInt(seq, 10, 64)
	if err != nil {
		return api.Job{}, err
	}
	events, _, err := l.Store.Events(session, n-1, 1, false)
	if err != nil || len(events) == 0 {
		return api.Job{}, cmp.Or(err, store.ErrNotFound)
	}
	ev, err := events[0].Decode()
	if err != nil || ev.Job == nil {
		return api.Job{}, cmp.Or(err, errors.New("the log has no job at event "+seq))
	}
	return *ev.Job, nil
}

// jobList is a session's jobs, until each has its last state.
type jobList struct{ *rows }

func (rw *rows) jobs() jobList { return jobList{rw} }

func (list jobList) admit(c Caller, req NewJob) error {
	s := list.s
	host, err := list.tx.Host(s.Host)
	if err == nil {
		err = cmp.Or(checkRunnable(s), list.steeredBy(c), NeedFeature(host, link.FeatureOfJob(req.Kind), string(req.Kind)+" a session's work"))
	}
	switch {
	case err != nil:
		return err
	case s.Waiting != nil:
		return problem.New(api.CodeSessionBusy, "Session %s waits in the queue. Wait for it, or cancel it.", s.ID)
	case len(s.Jobs) > 0:
		return problem.New(api.CodeSessionBusy, "Session %s is busy with its %s. Wait for that, or cancel it.", s.ID, s.Jobs[0].Kind)
	case list.live() && (s.State == api.StateWorking || s.QueuedPrompts > s.HeldPrompts):
		return problem.New(api.CodeSessionBusy, "Session %s is in the middle of a turn. Wait for it, or cancel it.", s.ID)
	case req.Admit != nil:
		return req.Admit(list.tx, s)
	}
	return nil
}

// open logs a new job.
func (list jobList) open(job *store.Job) {
	job.Session, job.Seq, job.CreatedAt = list.s.ID, list.s.LastSeq+1, list.now
	list.s.Jobs = append(list.s.Jobs, job)
	list.show(job.Job)
	if job.Kind != api.JobCheck && job.Kind != api.JobTeardown {
		list.doubtCheck()
	}
}

func (list jobList) show(job api.Job) {
	list.s.Job = &job
	list.log(api.Event{Kind: api.EventJob, Job: &job})
}

// take stores a host's word on a job: one that was sent to it, or one of its own.
func (list jobList) take(reported api.Job) {
	at := slices.IndexFunc(list.s.Jobs, func(job *store.Job) bool { return job.ID == reported.ID })
	if at < 0 {
		if !reported.Ended() && len(list.s.Jobs) < maxJobs {
			list.open(&store.Job{Job: api.Job{ID: Name(reported.ID), Kind: api.JobKind(Name(string(reported.Kind))), State: reported.State}})
		}
		return
	}
	job := list.s.Jobs[at]
	// Whose job it is, and where it stands in the log, is not the host's to say.
	reported.Session, reported.Seq, reported.Kind, reported.By, reported.CreatedAt = job.Session, job.Seq, job.Kind, job.By, job.CreatedAt
	job.Job = reported
	list.show(reported)
	if reported.Ended() {
		list.s.Jobs = slices.Delete(list.s.Jobs, at, at+1)
		list.noteCheck(job)
		list.recordUndone(reported)
		list.noteLanding(reported)
	}
}

// cutOff fails the jobs that a run has taken with it. Those that it was never sent stay.
func (list jobList) cutOff(end agent.End) {
	for _, job := range slices.Clone(list.s.Jobs) {
		if job.By == "" || job.Sent {
			list.fail(job, cmp.Or(end.Failure, &api.Failure{Code: api.CodeJobCutOff, Message: "The session's run ended first. Try again."}))
		}
	}
}

// dropUnsent fails the jobs that wait for the next run.
func (list jobList) dropUnsent() {
	for _, job := range slices.Clone(list.s.Jobs) {
		if job.By != "" && !job.Sent {
			list.fail(job, &api.Failure{Code: api.CodeJobCancelled, Message: "It was cancelled."})
		}
	}
}

func (list jobList) fail(job *store.Job, why *api.Failure) {
	failed := job.Job
	failed.State, failed.Failure = api.JobFailed, why
	list.take(failed)
}

// dispatch sends a job to the session's run, or starts one for it: with start, if that is to have an agent.
// If a run is on its way out, the end of that calls this again.
func (life lifecycle) dispatch(job *store.Job, start func()) {
	command := &link.Job{ID: job.ID, Of: job.Kind, By: job.By, Args: job.Args}
	switch {
	case life.s.Waiting != nil:
		return
	case life.run.Ended && !job.NeedsAgent:
		job.Sent = true
		life.nextRun(false, command)
		return
	case life.run.Ended:
		if start(); life.s.Waiting != nil {
			return
		}
	case !life.live():
		return
	}
	job.Sent = true
	life.tx.Command(life.run, command)
}

// dispatchAll gives a new run, or one that is yet to start, the jobs that people have asked for.
func (life lifecycle) dispatchAll() {
	for _, job := range life.s.Jobs {
		if job.By != "" {
			life.dispatch(job, life.startOrWait)
		}
	}
}

// cancelJobs leaves alone the prompts that wait behind them.
func (life lifecycle) cancelJobs(c Caller) {
	life.log(notice(api.LevelInfo, noticeJobCancelled, c.Name()+" cancelled the "+string(life.s.Jobs[0].Kind)+"."))
	life.jobs().dropUnsent()
	if len(life.s.Jobs) > 0 && !life.run.Stopping {
		life.tx.Command(life.run, &wire.SessionCancel{})
	}
}
