package ledger

import (
	"fmt"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
)

// Keystrokes audits what people type into terminals.
type Keystrokes struct{ Store *store.Store }

// keysInput never holds the keys, which may be a password.
type keysInput struct {
	Bytes int `json:"bytes,omitempty"`
}

func (in keysInput) summary() string {
	if in.Bytes == 0 {
		return "raw keystrokes, past the gate"
	}
	return fmt.Sprintf("raw keystrokes, bytes: %d", in.Bytes)
}

// NeedPane refuses a session whose terminal cannot be shown or typed into.
func NeedPane(s *store.Session) error {
	switch {
	case s.State == api.StateEnded:
		return problem.New(api.CodeNoTerminal, "The agent has exited.")
	case s.Terminal == nil:
		return problem.New(api.CodeNoTerminal, "This session does not run in a terminal.")
	case s.Terminal.Pane == "":
		return problem.New(api.CodeNoTerminal, "This session's terminal is not in tmux, so it cannot be shown or typed into.")
	}
	return nil
}

// BeginKeys records that the caller types into a session's terminal. No key may go before it has returned.
func (l Keystrokes) BeginKeys(c Caller, s *store.Session) error {
	_, err := write(l.Store, request{Caller: c}, func(tx *store.Tx) (string, error) {
		e, err := Open(tx, s.ID)
		if err != nil {
			return "", err
		}
		if c.IsGuest() && !e.s.Steered {
			e.quiet, e.s.Steered = true, true
			e.Save()
		}
		record(tx, c.actor(), api.AuditRow{Kind: api.AuditKeys, Action: "begin", Host: s.Host, Session: s.ID}, keysInput{})
		return s.ID, nil
	})
	return err
}

// EndKeys records how much was sent since then, also if the caller's token has ended.
func (l Keystrokes) EndKeys(c Caller, s *store.Session, bytes int) error {
	return l.Store.Write(func(tx *store.Tx) error {
		record(tx, c.actor(), api.AuditRow{Kind: api.AuditKeys, Action: "sent", Host: s.Host, Session: s.ID}, keysInput{bytes})
		return nil
	})
}
