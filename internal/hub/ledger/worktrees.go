package ledger

import (
	"errors"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/hub/store"
)

// RecordTeardown audits the verdict on a release's teardown, if it had one. It belongs to no session.
func (l Hosts) RecordTeardown(host string, judged *agent.Judged) error {
	if judged == nil {
		return nil
	}
	return l.Store.Write(func(tx *store.Tx) error {
		recordVerdict(tx, &store.Run{Host: host}, judged)
		return nil
	})
}

// RecordRelease audits a release, if it removed anything.
func (l Hosts) RecordRelease(c Caller, host string, result api.Release, forced bool) error {
	if !result.Removed && !result.BranchDeleted {
		return nil
	}
	row := api.AuditRow{Kind: api.AuditWorktree, Action: "release", Host: host}
	if forced {
		row.Action = "force"
	}
	return l.Store.Write(func(tx *store.Tx) error {
		record(tx, c.actor(), row, result)
		return nil
	})
}

// NoteBranch records the branch that a session's folder was found on, unless the session has moved
// since it was seen. It returns the branch as stored.
func (l Sessions) NoteBranch(seen api.Session, branch string) (string, error) {
	branch = text.Head(branch, maxFactBytes)
	return branch, l.Store.Write(func(tx *store.Tx) error {
		e, err := Open(tx, seen.ID)
		if errors.Is(err, store.ErrNotFound) {
			return nil
		} else if err != nil {
			return err
		}
		if e.s.Cwd == seen.Cwd && e.s.Branch == seen.Branch {
			e.s.Branch, e.quiet = branch, true
			e.Save()
		}
		return nil
	})
}
