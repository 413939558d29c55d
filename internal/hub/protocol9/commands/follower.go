package commands

import (
	"encoding/json"

	"github.com/reins/reins/internal/hub/dialect"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link/protocol9"
)

// Owns reports whether a run was started in this dialect.
func Owns(run *store.Run) bool { return run.DialectState != nil }

// Follower returns a copy of what the hub knows of such a run. A change to it takes [SetFollower].
func Follower(run *store.Run) (*protocol9.Follower, error) {
	f := new(protocol9.Follower)
	return f, json.Unmarshal(run.DialectState, f)
}

// SetFollower puts f in the run. The caller saves the run.
func SetFollower(tx *store.Tx, run *store.Run, f *protocol9.Follower) {
	state, err := json.Marshal(f)
	tx.Fail(err)
	run.DialectState = state
}

func follower(r dialect.Run) *protocol9.Follower {
	f, err := Follower(r.Run)
	r.Tx.Fail(err)
	return f
}
