package workspace

import (
	"os"
	"path/filepath"
)

// tornDown stands in the place of a session in a worktree's record of its teardown. No id has a space.
const tornDown = "torn down"

// teardownRecord is no base's record, since no key has a space.
func (p Provider) teardownRecord(key string) string { return filepath.Join(p.Bases, key+" teardown") }

// OweTeardown records that a session is about to work in the worktree, so that its teardown is due, and belongs in that session's log.
func (s Spot) OweTeardown(session string) error {
	if err := os.MkdirAll(s.Bases, 0o700); err != nil {
		return err
	}
	return os.WriteFile(s.teardownRecord(s.Key), []byte(session), 0o600)
}

// NoteTornDown records that the teardown has succeeded.
func (s Spot) NoteTornDown() error { return s.OweTeardown(tornDown) }

// Teardown reports whether the worktree's is due, and in which session, if that is known.
func (s Spot) Teardown() (session string, due bool) {
	if session = firstLine(s.teardownRecord(s.Key)); session == tornDown {
		return "", false
	}
	return session, true
}
