package store

import (
	"fmt"
	"time"

	"github.com/reins/reins/api"
)

// tail is the part of a session that changes with nearly every frame. It is stored apart from the rest.
type tail struct {
	LastSeq     int64         `json:"last_seq"`
	LastMessage string        `json:"last_message,omitempty"`
	Activity    *api.Activity `json:"activity,omitempty"`
	UpdatedAt   time.Time     `json:"updated_at"`
}

func (s *Session) tail() tail { return tail{s.LastSeq, s.LastMessage, s.Activity, s.UpdatedAt} }

func (s *Session) setTail(t tail) {
	s.LastSeq, s.LastMessage, s.Activity, s.UpdatedAt = t.LastSeq, t.LastMessage, t.Activity, t.UpdatedAt
}

func (tx *Tx) encodeSession(s *Session) (doc, end []byte) {
	t := s.tail()
	defer s.setTail(t)
	s.setTail(tail{})
	return tx.encode(s), tx.encode(t)
}

// SaveTail is [Tx.SaveRun] and [Tx.SaveSession] in one small statement, for a pair from [Tx.Recall].
// It stores only the run's Received and the session's LastSeq, LastMessage, Activity and UpdatedAt.
func (tx *Tx) SaveTail(run *Run, s *Session) {
	tx.update(&s.version, `UPDATE sessions SET rev = $2, tail = $3, run = $4, received = $5, stamp = $6 WHERE id = $1`, ` AND stamp = $7`,
		s.ID, tx.takeRev(), tx.encode(s.tail()), run.ID, run.Received)
	run.tailStamp = s.stamp
	tx.ring(TopicSession(s.ID), TopicFeed)
}

// confirmTail fails the write if a remembered run has its cursor from a SaveTail that was rolled back. Its own row cannot tell.
func (tx *Tx) confirmTail(run *Run) {
	if run.guessed && run.tailStamp != 0 {
		if err := tx.sql.Get([]any{new(int)}, `SELECT 1 FROM sessions WHERE id = $1 AND stamp = $2`, run.Session, run.tailStamp); err != nil {
			tx.Fail(fmt.Errorf("%w: %w", errStale, err))
		}
	}
	run.tailStamp = 0
}
