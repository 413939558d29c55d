package ledger

import (
	"cmp"
	"errors"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/hub/cron"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
)

// One transaction makes an occasion's session and moves its schedule past the present. So an occasion
// has one session on any number of replicas, and all that were missed meanwhile share that one.

// overlapWait is how often a schedule that is due looks whether its last session has ended.
const overlapWait = 10 * time.Second

// taskOf returns the request for the session of an occasion.
func taskOf(req api.NewSchedule, times cron.Times, at time.Time) api.NewSession {
	task, local := api.NewSession(req.Task), at.In(times.Zone())
	task.Queue, task.Sandboxed = true, !req.NoSandbox
	task.Title = cmp.Or(task.Title, text.Line(task.Prompt, autoTitleLength)+" ("+req.Name+", "+local.Format("2 Jan 15:04")+")")
	if task.Worktree == "" && !req.NoWorktree {
		task.Worktree = req.Name + local.Format("-2006-01-02-") + ids.New()[:4]
	}
	return task
}

// maker is whom a schedule acts as.
type maker struct {
	Caller  Caller
	Starter Starter
}

// makerOf refuses a schedule whose maker could no longer start its sessions.
func makerOf(db store.Reader, s *store.Schedule) (maker, error) {
	user, err := db.User(s.By)
	switch {
	case errors.Is(err, store.ErrNotFound), err == nil && (user.Num != s.UserNum || !user.Role.Can(api.RoleOperator)):
		return maker{}, problem.New(api.CodeForbidden, "Its maker, %s, may no longer start sessions.", s.By)
	case err != nil:
		return maker{}, err
	case s.Until != nil && !Now().Before(*s.Until):
		return maker{}, problem.New(api.CodeForbidden, "The token that made it has expired.")
	}
	role := store.Within(user.Role, s.Limit)
	return maker{Caller{Token: api.Token{User: s.By, Name: "schedule " + s.Name, Role: role}}, Starter{Guest: !role.Can(api.RoleAdmin)}}, nil
}

// checkNoOverlap refuses a schedule whose last session has not ended.
func checkNoOverlap(db store.Reader, s *store.Schedule) error {
	last, err := db.Session(s.LastSession)
	if errors.Is(err, store.ErrNotFound) || err == nil && (isAtRest(last) || last.Status == api.StatusStopped) {
		return nil
	}
	return cmp.Or[error](err, problem.New(api.CodeSessionBusy, "Its last session, %s, has not ended. Wait for it, or stop it.", s.LastSession))
}

// occasion is a schedule's next session, as it was worked out before the transaction.
type occasion struct {
	times cron.Times
	maker maker
	task  api.NewSession
	at    Placement
}

func (l Schedules) prepare(s *store.Schedule, now time.Time, place Placer) (o occasion, err error) {
	if o.times, err = timesOf(s.NewSchedule); err != nil {
		return o, err
	}
	if o.maker, err = makerOf(l.Store.Reader, s); err != nil {
		return o, err
	}
	o.task = taskOf(s.NewSchedule, o.times, now)
	o.at, err = place(o.task, o.maker.Starter)
	return o, err
}

func (o occasion) start(tx *store.Tx, s *store.Schedule) error {
	by, err := makerOf(tx.Reader, s)
	if err = cmp.Or(err, checkNoOverlap(tx.Reader, s)); err != nil {
		return err
	}
	if last, err := Open(tx, s.LastSession); err == nil {
		last.makeWayForNext(s.Task.Worktree != "")
	} else if !errors.Is(err, store.ErrNotFound) {
		return err
	}
	e, err := newSession(tx, o.task, o.at, by.Starter)
	if err != nil {
		return err
	}
	e.s.Schedule, s.LastSession, s.LastAt = s.Name, e.s.ID, new(e.now)
	_, err = e.beginTask(by.Caller, o.task)
	return err
}

// makeWayForNext keeps a schedule's last session from being resumed with all others, and from holding a worktree that the next must land.
func (e *Edit) makeWayForNext(sharesWorktree bool) {
	if e.quiet = true; sharesWorktree {
		e.life.stop()
	}
	e.giveUpRetry()
	e.Save()
}

// fail makes a session that only says why the occasion has none, since that is where people look, and are told.
func (o occasion) fail(tx *store.Tx, s *store.Schedule, why *api.Problem) {
	failed := &store.Session{NeverRan: true, Session: api.Session{
		Title: text.Line(cmp.Or(o.task.Title, s.Name), titleLength), Host: s.Host, Agent: cmp.Or(s.Task.Agent, "claude"), Cwd: s.Task.Cwd, Schedule: s.Name,
		Settings: api.Settings{Mode: api.ModeDefault}, Confinement: api.Confinement{Sandboxed: !s.NoSandbox},
	}}
	e := create(tx, failed, store.Instructions{})
	failed.State, s.LastSession, s.LastAt = api.StateEnded, failed.ID, new(e.now)
	e.fail(&api.Failure{Code: why.Code, Message: "The schedule " + s.Name + " could not start its task. " + why.Detail})
	e.Save()
}

// checkRunnable refuses such a session. It has nothing of the task, not even its worktree.
func checkRunnable(s *store.Session) error {
	if !s.NeverRan {
		return nil
	}
	return problem.New(api.CodeInvalid, "Session %s only says why a schedule could not start. `reins schedule run %s` tries again.", s.ID, s.Schedule)
}

// Run starts a schedule's task now, and returns the session's id.
func (l Schedules) Run(c Caller, name string, place Placer) (string, error) {
	r := request{Caller: c, operation: "run-schedule", target: name}
	if id, err := r.earlier(l.Store.Reader); err != nil || id != "" {
		return id, err
	}
	seen, err := ownSchedule(l.Store.Reader, c, name)
	if err != nil {
		return "", err
	}
	o, err := l.prepare(seen, Now(), place)
	if err != nil {
		return "", err
	}
	return write(l.Store, r, func(tx *store.Tx) (string, error) {
		s, err := tx.Schedule(seen.Name)
		if err != nil || s.Num != seen.Num {
			return "", cmp.Or(err, store.ErrNotFound)
		}
		if err := o.start(tx, s); err != nil {
			return "", err
		}
		tx.SaveSchedule(s)
		recordSchedule(tx, c, "run", s)
		return s.LastSession, nil
	})
}

// FireDue starts the sessions whose time has come, and returns when to call it again, or the zero time.
func (l Schedules) FireDue(now time.Time, place Placer) (time.Time, error) {
	due, next, err := l.Store.DueSchedules(now)
	for _, s := range due {
		failed := checkNoOverlap(l.Store.Reader, s)
		if failed == nil {
			failed = l.fire(s, now, place)
		}
		if p, ok := errors.AsType[*api.Problem](failed); !ok || p.Code != api.CodeSessionBusy {
			err = errors.Join(err, failed)
		} else if again := now.Add(overlapWait); next.IsZero() || again.Before(next) {
			next = again
		}
	}
	return next, err
}

func (l Schedules) fire(seen *store.Schedule, now time.Time, place Placer) error {
	o, err := l.prepare(seen, now, place)
	if err == nil {
		err = l.advance(seen, func(tx *store.Tx, s *store.Schedule) error {
			s.NextAt = new(o.times.Next(now))
			return o.start(tx, s)
		})
	}
	refusal, ok := errors.AsType[*api.Problem](err)
	if !ok || refusal.Code == api.CodeSessionBusy {
		return err
	}
	return l.advance(seen, func(tx *store.Tx, s *store.Schedule) error {
		o.fail(tx, s, refusal)
		if o.maker.Caller.Token.User == "" { // it has no rights left, and no later occasion would do better
			pause(tx, Caller{}, s, refusal.Detail)
		} else {
			s.NextAt = new(o.times.Next(now))
		}
		return nil
	})
}

// advance changes a schedule, unless a person or another replica has dealt with the occasion that was seen.
func (l Schedules) advance(seen *store.Schedule, change func(*store.Tx, *store.Schedule) error) error {
	return l.Store.Write(func(tx *store.Tx) error {
		s, err := tx.Schedule(seen.Name)
		if errors.Is(err, store.ErrNotFound) || err == nil && (s.Num != seen.Num || s.NextAt == nil || !s.NextAt.Equal(*seen.NextAt)) {
			return nil
		} else if err != nil {
			return err
		}
		if err := change(tx, s); err != nil {
			return err
		}
		tx.SaveSchedule(s)
		return nil
	})
}
