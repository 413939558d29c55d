package ledger

import (
	"cmp"
	"errors"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/lazy"
	"github.com/reins/reins/internal/hub/cron"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
)

// Schedules makes, changes and fires schedules.
type Schedules struct{ Store *store.Store }

var scheduleName = lazy.MustCompile(`^[a-z0-9][a-z0-9_-]{0,63}$`)

// scheduleInput is that of the audit's rows. It leaves out the prompt, as no removal could erase it there.
type scheduleInput struct {
	Cron      string   `json:"cron"`
	Zone      string   `json:"zone"`
	Cwd       string   `json:"cwd"`
	NoSandbox bool     `json:"no_sandbox,omitempty"`
	Allow     []string `json:"allow,omitempty"`
}

func (in scheduleInput) summary() string { return in.Cron + " " + in.Zone + ", in " + in.Cwd }

func recordSchedule(tx *store.Tx, c Caller, action string, s *store.Schedule) {
	record(tx, c.actor(), api.AuditRow{Kind: api.AuditSchedule, Action: action, Subject: s.Name},
		scheduleInput{s.Cron, s.Zone, s.Task.Cwd, s.NoSandbox, s.Task.Allow})
}

func timesOf(req api.NewSchedule) (cron.Times, error) {
	times, err := cron.Parse(req.Cron, req.Zone)
	if err != nil {
		return times, problem.New(api.CodeInvalid, "%v.", err)
	}
	return times, nil
}

func checkSchedule(req api.NewSchedule) error {
	switch task := req.Task; {
	case !scheduleName().MatchString(req.Name):
		return problem.New(api.CodeInvalid, "%.100q cannot be a schedule's name. Use up to 64 letters, digits, - and _, such as nightly-deps.", req.Name)
	case strings.TrimSpace(task.Prompt) == "":
		return problem.New(api.CodeInvalid, "A schedule needs a prompt.")
	case len(task.Attachments) > 0 || task.Mesh != nil:
		return problem.New(api.CodeInvalid, "A schedule's sessions take no attachments and no name in the mesh. Name a file in the prompt.")
	case req.NoSandbox && task.Sandboxed || req.NoWorktree && task.Worktree != "":
		return problem.New(api.CodeInvalid, "The schedule asks both for and against a sandbox or a worktree.")
	case task.Branch != "" && task.Worktree == "":
		return problem.New(api.CodeInvalid, "One branch cannot be in each session's new worktree. Name a worktree for them to share.")
	}
	return nil
}

// Create stores a schedule whose task some host could run now, and returns its name. place is asked outside the transaction.
func (l Schedules) Create(c Caller, req api.NewSchedule, place Placer) (string, error) {
	req.Name = strings.ToLower(req.Name)
	r := request{Caller: c, operation: "schedule", body: req}
	if name, err := r.earlier(l.Store.Reader); err != nil || name != "" {
		return name, err
	}
	times, err := timesOf(req)
	if err = cmp.Or(checkSchedule(req), err, c.checkNew(api.NewSession(req.Task))); err != nil {
		return "", err
	}
	task, by := taskOf(req, times, Now()), c.Starter()
	by.Insists = true
	at, err := place(task, by)
	if err != nil {
		return "", err
	}
	return write(l.Store, r, func(tx *store.Tx) (string, error) {
		user, userErr := tx.User(c.Token.User)
		first, _, placeErr := placesFor(tx, task, at, by)
		if err := cmp.Or(userErr, placeErr, checkRoomFor(tx, req.Name)); err != nil {
			return "", err
		}
		// The defaults are those of today: which host is online at night is another matter.
		req.Task.Host = cmp.Or(req.Task.Host, first.Host)
		s := &store.Schedule{
			Schedule: api.Schedule{NewSchedule: req, By: user.Name, CreatedAt: Now(), NextAt: new(times.Next(Now()))},
			UserNum:  user.Num, Token: c.Token.ID, Limit: c.Token.Role, Until: c.Token.ExpiresAt, Host: first.Host,
		}
		tx.SaveSchedule(s)
		recordSchedule(tx, c, "create", s)
		return s.Name, nil
	})
}

func checkRoomFor(tx *store.Tx, name string) error {
	if _, err := tx.Schedule(name); err == nil {
		return problem.New(api.CodeNameTaken, "There is a schedule called %s. Remove it first, or choose another name.", name)
	} else if !errors.Is(err, store.ErrNotFound) {
		return err
	}
	n, err := tx.CountSchedules()
	if n >= api.MaxSchedules {
		return problem.New(api.CodeInvalid, "There are %d schedules, which is the limit.", n)
	}
	return err
}

// ownSchedule returns one that the caller may change or run: it acts with its maker's rights, and so is theirs and the admins'.
func ownSchedule(db store.Reader, c Caller, name string) (*store.Schedule, error) {
	s, err := db.Schedule(strings.ToLower(name))
	switch {
	case errors.Is(err, store.ErrNotFound):
		return nil, problem.New(api.CodeNotFound, "No schedule is called %.100q. `reins schedule ls` lists them.", name)
	case err != nil:
		return nil, err
	case s.By != c.Token.User:
		return s, c.Need(api.RoleAdmin, "Somebody else's schedule")
	}
	user, err := db.User(s.By)
	if err != nil {
		return nil, err
	}
	return s, c.Need(store.Within(user.Role, s.Limit), "A schedule that was made with more rights")
}

// Update pauses a schedule or ends its pause, and returns its name.
func (l Schedules) Update(c Caller, name string, req api.ScheduleUpdate) (string, error) {
	return write(l.Store, request{Caller: c, operation: "update-schedule", target: name, body: req}, func(tx *store.Tx) (string, error) {
		s, err := ownSchedule(tx.Reader, c, name)
		if err != nil {
			return "", err
		}
		switch {
		case req.Paused == s.Paused:
		case req.Paused:
			pause(tx, c, s, "")
		default:
			times, err := timesOf(s.NewSchedule)
			if _, rightsErr := makerOf(tx.Reader, s); cmp.Or(err, rightsErr) != nil {
				return "", cmp.Or(err, rightsErr)
			}
			if s.By == c.Token.User { // whoever has ended the pause now vouches for it
				s.Token = c.Token.ID
			}
			s.Paused, s.Problem, s.NextAt = false, "", new(times.Next(Now()))
			tx.SaveSchedule(s)
			recordSchedule(tx, c, "resume", s)
		}
		return s.Name, nil
	})
}

func pause(tx *store.Tx, c Caller, s *store.Schedule, why string) {
	s.Paused, s.Problem, s.NextAt = true, why, nil
	tx.SaveSchedule(s)
	recordSchedule(tx, c, "pause", s)
}

// pauseSchedules pauses those that a change has left without their maker's word.
func pauseSchedules(tx *store.Tx, c Caller, why string, affected func(*store.Schedule) bool) error {
	all, err := tx.Schedules(0, everything)
	for _, s := range all {
		if !s.Paused && affected(s) {
			pause(tx, c, s, why)
		}
	}
	return err
}

func pauseSchedulesOf(tx *store.Tx, c Caller, user string) {
	tx.Fail(pauseSchedules(tx, c, "Its maker, "+user+", may no longer start sessions.", func(s *store.Schedule) bool { return s.By == user }))
}

// Remove deletes a schedule.
func (l Schedules) Remove(c Caller, name string) error {
	_, err := write(l.Store, request{Caller: c, operation: "remove-schedule", target: name}, func(tx *store.Tx) (string, error) {
		s, err := ownSchedule(tx.Reader, c, name)
		if err != nil {
			return "", err
		}
		tx.RemoveSchedule(s.Name)
		recordSchedule(tx, c, "remove", s)
		return s.Name, nil
	})
	return err
}
