package hooked

import (
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/gate"
)

// view is what the host last read of Claude's list of sessions and of the screen.
type view struct {
	Typed string `json:"spent,omitempty"` // the fingerprint of a dialog that keys may have reached

	status  Status
	sight   Sight
	sightAt time.Time // since when the screen has read so
}

// Status is Claude's entry in its list of live sessions. The zero value is none.
type Status struct {
	Conversation string `json:"sessionId"`
	Start        string `json:"procStart"`
	State        string `json:"status"`
	WaitingFor   string `json:"waitingFor"`
	ChangedMS    int64  `json:"statusUpdatedAt"`
}

// waitsForAnswer is false of a menu that the person has opened.
func (s Status) waitsForAnswer() bool { return s.State == "waiting" && s.WaitingFor != "dialog open" }

// newerThan reports whether the status is later word than a hook that came at a time.
func (s Status) newerThan(at, now time.Time) bool {
	return s.ChangedMS > at.UnixMilli() || now.Sub(at) > staleTime
}

// Listed takes the agent's entry. It must have been read before the transcript and the screen.
func (d *Driver) Listed(s Status) { d.view.status = s }

// Sight is a reading of the screen. The zero value is none.
type Sight struct {
	Idle, Working bool
	Unknown       bool     // or a menu, or a dialog from before the first turn
	Startup       bool     // the last of those
	Ask           *api.Ask // of a dialog, or of an unknown screen
	Call          *gate.Call
	Fingerprint   string
}

// Saw takes a reading.
func (d *Driver) Saw(s Sight, now time.Time) {
	if s.Ask == nil && d.terminal.NoKeys == NoPane && d.view.status.waitsForAnswer() {
		s.Fingerprint, s.Ask = unseen, &api.Ask{
			Kind: api.AskPermission, Reason: "It waits at its terminal, which is not in tmux.", Dialog: &api.Dialog{Manual: NoPane},
			Tool: &api.Tool{Name: "terminal", Kind: api.ToolOther, Summary: "Look at the terminal"},
		}
	}
	if s.Fingerprint != d.view.sight.Fingerprint {
		d.view.sightAt = now
	}
	d.view.sight = s
	if s.Idle || s.Working || s.Ask != nil && !s.Unknown && s.Fingerprint != d.view.Typed {
		d.view.Typed = ""
	}
}
