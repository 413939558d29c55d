package ledger

import (
	"fmt"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/store"
)

// undoInput is what the audit has of an undo or a redo: its request or, in a second row, its outcome.
type undoInput struct {
	api.Undo
	Restored *api.Restored `json:"restored,omitempty"`
	Failure  *api.Failure  `json:"failure,omitempty"`
}

func (in undoInput) summary() string {
	said := "the last one"
	switch {
	case in.Failure != nil:
		return in.Failure.Message
	case in.Restored != nil:
		return fmt.Sprintf("turns: %v, files: %d", in.Restored.Turns, in.Restored.Files)
	case in.To != nil:
		said = fmt.Sprint("back to turn ", *in.To)
	}
	if in.Force {
		said += ", by force"
	}
	return said
}

// StartUndo is [Sessions.StartJob] for an undo or a redo, which the audit gets.
func (l Sessions) StartUndo(c Caller, session string, job NewJob, force bool) (api.Job, error) {
	job.Admit = func(tx *store.Tx, s *store.Session) error {
		// Force can drop other people's commits, which no sandboxed agent can.
		if host, err := tx.Host(s.Host); err != nil {
			return err
		} else if force && Confines(c, host) {
			return sandboxRequired(host, "overwrite other people's work by force", "Ask an admin.")
		}
		record(tx, c.actor(), api.AuditRow{Kind: api.AuditUndo, Action: string(job.Kind), Host: s.Host, Session: s.ID}, job.Args)
		return nil
	}
	return l.StartJob(c, session, job)
}

// undid reports whether a job has taken turns back.
func undid(job *api.Job) bool {
	return job != nil && job.Kind == api.JobUndo && job.State == api.JobSucceeded
}

// recordUndone audits the end of a job, if that is an undo or a redo. A turn's failure goes with the turn, unless prompts are held for it.
func (list jobList) recordUndone(job api.Job) {
	if undid(&job) && list.s.HeldPrompts == 0 {
		list.s.Failure = nil
	}
	if job.Kind == api.JobUndo || job.Kind == api.JobRedo {
		row := api.AuditRow{Kind: api.AuditUndo, Action: string(job.State), Host: list.s.Host, Session: list.s.ID, Subject: job.ID}
		record(list.tx, store.Actor{}, row, undoInput{Restored: job.Restored, Failure: job.Failure})
	}
}
