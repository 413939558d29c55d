package httpapi

import (
	"context"
	"slices"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/workspace"
)

// teardownTime is how long a release waits for the teardowns that it has started. They go on after that.
const teardownTime = 45 * time.Second

// teardowns runs those of a release as jobs of the sessions that last worked in the worktrees, so that each shows in a log.
type teardowns struct{ sessions ledger.Sessions }

// start returns nil if the session cannot do that, as when it has been removed or has moved. The host then runs the teardown by itself.
func (t teardowns) start(c ledger.Caller, host *store.Host, session, path string) *api.Job {
	job, err := t.sessions.StartJob(c, session, ledger.NewJob{Kind: api.JobTeardown, Admit: func(_ *store.Tx, s *store.Session) error {
		if s.Host != host.ID || !workspace.Within(path, s.Cwd) {
			return store.ErrNotFound
		}
		return nil
	}})
	if err != nil {
		return nil
	}
	return &job
}

// await returns why the worktree has to stay, if it does.
func (t teardowns) await(ctx context.Context, job *api.Job) (*api.Failure, error) {
	changed, stop := t.sessions.Store.Watch(store.TopicSession(job.Session))
	defer stop()
	for {
		s, err := t.sessions.Store.Session(job.Session)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(s.Jobs, func(open *store.Job) bool { return open.ID == job.ID }) {
			if s.Job.ID != job.ID { // the host knows whether it has succeeded
				return nil, nil
			}
			return s.Job.Failure, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return &api.Failure{Code: api.CodeWorktreeInUse, Message: "Its teardown is still running. Wait for that with `reins wait " +
				job.Session + "`, and release it again."}, nil
		}
	}
}
