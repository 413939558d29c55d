package ledger

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
)

// CheckCommand refuses one that no shell could take.
func CheckCommand(req api.NewCheck) error {
	if len(req.Command) > api.MaxCheckCommandBytes || strings.ContainsRune(req.Command, 0) {
		return problem.New(api.CodeInvalid, "A check's command is text of at most %d bytes. Put a longer one in a script.", api.MaxCheckCommandBytes)
	}
	return nil
}

// NewCheck returns the job for a person's check. Without a command, that is the one which the session runs after its turns.
func NewCheck(req api.NewCheck) NewJob {
	return NewJob{Kind: api.JobCheck, Args: req, Prepare: func(_ *store.Tx, s *store.Session) (any, error) {
		if req.Command == "" && s.AutoCheck != nil {
			return s.AutoCheck.NewCheck, nil
		}
		return req, nil
	}}
}

// autoCheckOf returns what a session's next run is to do after each turn, or nil.
func autoCheckOf(s *store.Session) *link.AutoCheck {
	if s.AutoCheck == nil {
		return nil
	}
	return &link.AutoCheck{AutoCheck: *s.AutoCheck, Allowed: s.CheckAllowed, Owed: s.CheckOwed}
}

// checkFailures fail a turn that has finished, for want of a check that passes.
var checkFailures = []string{api.CodeCheckFailed, api.CodeJobCutOff, api.CodeCommandDenied, api.CodeNoCheck, api.CodeInvalidRepo}

// noteCheck takes the result of a job's check, if it has run one. Only its own check speaks for a session that has failed for want of it.
func (rw *rows) noteCheck(job *store.Job) {
	result, failed := job.Check, rw.s.Failure != nil && (rw.s.CheckOwed || slices.Contains(checkFailures, rw.s.Failure.Code))
	if job.Kind == api.JobCheck && job.By == "" {
		rw.s.CheckOwed = result == nil && job.Failure != nil && job.Failure.Code != api.CodeJobCancelled
	}
	if result == nil || failed && rw.checksSomethingElse(job) {
		return
	}
	rw.s.Check, rw.s.SeenTree = result, ""
	if result.State != api.CheckStale {
		rw.s.SeenTree = result.Tree
	}
	if failed && result.Passed && rw.s.HeldPrompts == 0 {
		rw.s.Failure, rw.s.CheckOwed = nil, false
	}
}

// checksSomethingElse reports whether a person has given another command than the one that follows the session's turns.
func (rw *rows) checksSomethingElse(job *store.Job) bool {
	var given api.NewCheck
	if job.Kind != api.JobCheck || rw.s.AutoCheck == nil || json.Unmarshal(job.Args, &given) != nil {
		return false
	}
	lastFailed := rw.s.Check != nil && !rw.s.Check.Passed && rw.s.Check.Command == given.Command // the hub does not know the repository's otherwise
	return given.Command != rw.s.AutoCheck.Command && !lastFailed
}

// doubtCheck makes a result stale as something begins that may change the files. [Sessions.NoteTree] can undo that.
func (rw *rows) doubtCheck() {
	if rw.s.Check != nil {
		stale := *rw.s.Check
		stale.State, rw.s.Check = api.CheckStale, &stale
	}
}

// NoteTree takes a host's word on a session's files, unless the session has moved on since it was seen. It returns the result as it then stands.
func (l Sessions) NoteTree(seen *store.Session, tree link.Tree) (*api.CheckResult, error) {
	result := seen.Check.Against(tree.ID)
	if tree.Changes != nil {
		result.Changes = tree.Changes
	}
	if result.State == seen.Check.State && tree.ID == seen.SeenTree {
		return seen.Check, nil
	}
	return &result, l.Store.Write(func(tx *store.Tx) error {
		e, err := Open(tx, seen.ID)
		if errors.Is(err, store.ErrNotFound) {
			return nil
		} else if err == nil && e.s.LastSeq == seen.LastSeq {
			e.s.Check, e.s.SeenTree, e.quiet = &result, text.Head(tree.ID, maxFactBytes), true
			e.Save()
		}
		return err
	})
}

// repair gives a failed check back to the agent. The host holds its queue until it has this prompt.
func (life lifecycle) repair(words string) {
	if !life.live() {
		return
	}
	req := api.NewPrompt{Text: strings.ToValidUTF8(text.Head(words, 4*maxFailureBytes), ""), Literal: true}
	p := life.prompts.accept(byReins, req)
	p.CarriesOn = true
	life.prompts.send(p, req.Text)
}

// checkText completes an alert's first words, as in "Finished (check passed, 3 files, +10 -2)". It is empty without a check.
func checkText(result *api.CheckResult) string {
	if result == nil {
		return ""
	}
	words := "check " + string(result.State)
	if c := result.Changes; c != nil && result.State != api.CheckStale {
		words += ", " + c.String()
	}
	return fmt.Sprintf(" (%s)", words)
}
