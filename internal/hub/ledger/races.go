package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
)

// Placer finds where a session could run.
type Placer func(api.NewSession, Starter) (Placement, error)

// Race starts a session for each entrant, and returns the id of the first. place is asked outside the transaction.
func (l Sessions) Race(c Caller, req api.NewRace, place Placer) (string, error) {
	r := request{Caller: c, operation: "race", body: req, lasting: true}
	if id, err := r.earlier(l.Store.Reader); err != nil || id != "" {
		return id, err
	}
	tasks, err := tasksOf(req)
	if err != nil {
		return "", err
	}
	places := make([]Placement, len(tasks))
	for i := range tasks {
		task := &tasks[i]
		if err := c.checkNew(*task); err != nil {
			return "", err
		}
		by := c.Starter()
		by.Insists = req.Task.AutoCheck == nil // only the host knows whether the repository names a check
		places[i], err = place(*task, by)
		if p, ok := errors.AsType[*api.Problem](err); ok && p.Code == api.CodeNoCheck && req.Task.AutoCheck == nil {
			task.AutoCheck = nil
			places[i], err = place(*task, by)
		}
		if err != nil {
			return "", err
		}
	}
	return write(l.Store, r, func(tx *store.Tx) (string, error) {
		var (
			attempts []*Edit
			all      []string
		)
		for i, task := range tasks {
			e, err := newSession(tx, task, places[i], c.Starter())
			if err != nil {
				return "", err
			}
			e.s.Race = new(api.Attempt)
			if _, err := e.beginTask(c, task); err != nil {
				return "", err
			}
			attempts, all = append(attempts, e), append(all, e.s.ID)
		}
		for _, e := range attempts {
			e.s.Race.Sessions = all
			e.Save()
		}
		return all[0], nil
	})
}

func tasksOf(req api.NewRace) (tasks []api.NewSession, _ error) {
	if req.Task.Prompt == "" || req.Task.Branch != "" || req.Task.Mesh != nil {
		return nil, problem.New(api.CodeInvalid, "A race needs a prompt. It takes no branch and no name in the mesh, as each attempt would need its own.")
	}
	stem := cmp.Or(req.Task.Worktree, "race") + "-" + ids.New()[:5] // a key that is in use would join that worktree
	for i, entrant := range req.Entrants {
		task := req.Task
		task.Agent, task.Model = cmp.Or(entrant.Agent, task.Agent), cmp.Or(entrant.Model, task.Model)
		task.Worktree, task.Queue, task.AutoCheck = fmt.Sprintf("%s-%d", stem, i+1), true, cmp.Or(task.AutoCheck, new(api.AutoCheck))
		tasks = append(tasks, task)
	}
	return tasks, nil
}

// Attempts returns the sessions of the race that one is in.
func Attempts(db store.Reader, s *store.Session) (attempts []*store.Session, _ error) {
	if s.Race == nil {
		return nil, problem.New(api.CodeNotFound, "Session %s is in no race.", s.ID)
	}
	for _, id := range s.Race.Sessions {
		if attempt, err := db.Session(id); err == nil {
			attempts = append(attempts, attempt)
		} else if !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
	}
	return attempts, nil
}

func (rw *rows) beginAttempt() {
	if race := rw.s.Race; race != nil && race.StartedAt == nil {
		race.StartedAt = new(rw.now)
	}
}

func (rw *rows) endAttempt() {
	if race := rw.s.Race; race != nil && race.StartedAt != nil && race.EndedAt == nil {
		race.EndedAt, race.Check = new(rw.now), rw.s.Check
	}
}

// winRace stops and archives the other attempts. Their worktrees and conversations stay as they are.
func (rw *rows) winRace() {
	tx, winner := rw.tx, rw.s
	if winner.Race == nil || winner.Race.Landed {
		return
	}
	winner.Race.Landed = true
	landing := func(job *store.Job) bool { return job.Kind == api.JobLand }
	// Last, as frames that came with this one hold copies of the others' runs.
	tx.Last("race/"+winner.ID, func() {
		for _, id := range winner.Race.Sessions {
			e, err := Open(tx, id)
			if !rw.found(err) || e.s.Race.Landed || e.s.Archived || slices.ContainsFunc(e.s.Jobs, landing) {
				continue
			}
			e.log(notice(api.LevelInfo, "race_lost",
				"Session "+winner.ID+" has landed, so this attempt is archived. Its worktree stays: send it a prompt or land it to bring it back."))
			e.life.stop()
			e.s.Archived, e.s.Unread = true, false
			e.Save()
		}
	})
}
