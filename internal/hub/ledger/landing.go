package ledger

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
)

// The actions of the audit's rows about a landing. The first is a person's request, and one of the others follows it.
const (
	actionLand      = "land"
	actionLanded    = "landed"
	actionNotLanded = "not_landed"
)

// landingInput is that of those rows.
type landingInput struct {
	Worktree string           `json:"worktree"`
	Request  *api.NewLanding  `json:"request,omitempty"`
	Landing  *api.Landing     `json:"landing,omitempty"`
	Check    *api.CheckResult `json:"check,omitempty"`
	Failure  *api.Failure     `json:"failure,omitempty"`
}

// Land stops a session's agent, and has its host land the session's worktree.
func (l Sessions) Land(c Caller, session string, req api.NewLanding) (api.Job, error) {
	req.Message = strings.TrimSpace(req.Message)
	switch {
	case len(req.Message) > api.MaxCommitMessageBytes || strings.ContainsRune(req.Message, 0):
		return api.Job{}, problem.New(api.CodeInvalid, "A commit's message is text of at most %d KiB.", api.MaxCommitMessageBytes>>10)
	case req.PR && req.Push:
		return api.Job{}, problem.New(api.CodeInvalid, "A landing either pushes the base, or opens a pull request.")
	case req.PR && req.Squash:
		return api.Job{}, problem.New(api.CodeInvalid, "A pull request is squashed where it is merged. To do so here, reins would have to force its pushes.")
	}
	return l.StartJob(c, session, NewJob{Kind: api.JobLand, Args: req, StopsAgent: true, Prepare: func(tx *store.Tx, s *store.Session) (any, error) {
		host, err := tx.Host(s.Host)
		if err != nil {
			return nil, err
		}
		args := link.Land{NewLanding: req, Title: s.Title, Guest: Confines(c, host)}
		if s.AutoCheck != nil {
			args.Check = s.AutoCheck.Command
		}
		switch {
		case s.Worktree == "":
			return nil, problem.New(api.CodeNoWorktree, "Session %s works in %s itself, where its changes cannot be told from yours, so there is "+
				"nothing to land. Commit them there. `reins run --worktree KEY` starts a session that can land.", s.ID, s.Cwd)
		case args.Guest && (req.Push || req.PR):
			return nil, sandboxRequired(host, "push with its owner's login", "Land without a push, or ask an admin.")
		}
		record(tx, c.actor(), landingRow(s, actionLand), landingInput{Worktree: s.Worktree, Request: &req})
		return args, nil
	}})
}

func landingRow(s *store.Session, action string) api.AuditRow {
	return api.AuditRow{Kind: api.AuditWorktree, Action: action, Host: s.Host, Session: s.ID}
}

// noteLanding audits how a landing has ended. That is its host's word, so the row is in nobody's name.
func (rw *rows) noteLanding(job api.Job) {
	if job.Kind != api.JobLand {
		return
	}
	action := actionLanded
	if job.Failure != nil {
		action = actionNotLanded
	}
	input := landingInput{Worktree: rw.s.Worktree, Landing: job.Landing, Check: job.Check, Failure: job.Failure}
	if job.Landing != nil {
		input.Landing = new(*job.Landing)
		input.Landing.Prompt = ""
	}
	record(rw.tx, store.Actor{}, landingRow(rw.s, action), input)
	if f := job.Failure; f != nil && f.Code != api.CodeJobCancelled { // whoever asked may have left during the check
		rw.s.Unread = true
		rw.alert(api.AlertFailed, "Not landed: "+f.Message, "")
	}
	if job.Failure == nil {
		rw.s.Unread = false
	}
	if job.Failure == nil && job.Landing != nil && !job.Landing.Empty {
		rw.winRace()
	}
	if job.Landing != nil && job.Landing.Released { // whatever had failed there is done with
		rw.s.Check, rw.s.SeenTree = nil, ""
		if rw.s.HeldPrompts == 0 {
			rw.s.Failure = nil
		}
	}
}

func (in landingInput) summary() string {
	switch l := in.Landing; {
	case in.Failure != nil:
		return in.Worktree + ": " + in.Failure.Code
	case l != nil && l.PullRequest != nil:
		return l.Branch + " for " + l.Base + ": " + l.URL
	case l != nil && l.Remote != "":
		return fmt.Sprintf("%s on %s as %.12s, pushed to %s", l.Branch, l.Base, l.Commit, l.Remote)
	case l != nil:
		return fmt.Sprintf("%s on %s as %.12s", l.Branch, l.Base, l.Commit)
	}
	return in.Worktree
}

// boundLanding bounds a host's words. The address becomes a link, so it has to be one of the web.
func boundLanding(l *api.Landing) {
	if l == nil {
		return
	}
	for _, s := range []*string{&l.Branch, &l.Base, &l.Commit, &l.Remote, &l.URL, &l.Trash} {
		*s = text.Head(*s, maxFactBytes)
	}
	if !strings.HasPrefix(l.URL, "https://") && !strings.HasPrefix(l.URL, "http://") {
		l.URL = ""
	}
	l.Prompt, l.Conflicts = text.Head(l.Prompt, 4*maxFailureBytes), l.Conflicts[:min(len(l.Conflicts), 200)]
	for i, name := range l.Conflicts {
		l.Conflicts[i] = text.Head(name, 300)
	}
	for _, f := range []*api.Failure{cmp.Or(l.Kept, new(api.Failure)), cmp.Or(l.Behind, new(api.Failure))} {
		f.Code, f.Message = Name(f.Code), text.Head(f.Message, maxFailureBytes)
	}
	if p := l.PullRequest; p != nil {
		p.State = Name(p.State)
	}
}

// Confines reports whether all that a caller causes on a host has to run in a sandbox.
func Confines(c Caller, host *store.Host) bool { return c.IsGuest() && guarded(host) }
