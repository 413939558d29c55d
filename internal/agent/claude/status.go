package claude

import (
	"cmp"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
)

// status reports the run's state, and what its turn is busy with.
type status struct {
	Phase    api.State     `json:"phase"`
	Activity *api.Activity `json:"activity,omitempty"`

	// current returns the activity that the open asks and calls amount to, if there are any.
	current func() api.Activity
}

func (s *status) ready() bool { return s.Phase != api.StateSpawning }

// move reports a change of state.
func (s *status) move(out *agent.Output, to api.State, cause api.Cause) {
	if to != api.StateWorking {
		s.Activity = nil
	}
	out.Event(api.Event{Kind: api.EventState, Transition: &api.Transition{From: s.Phase, To: to, Activity: s.Activity, Cause: cause}})
	s.Phase = to
}

// updateActivity reports a change in what the turn is busy with. With no open ask or call, that is the fallback.
func (s *status) updateActivity(out *agent.Output, cause api.Cause, fallback string) {
	if s.Phase != api.StateWorking {
		return
	}
	now := cmp.Or(s.current(), api.Activity{Kind: fallback})
	if now == *cmp.Or(s.Activity, &api.Activity{}) {
		return
	}
	s.Activity = &now
	if now.Kind == "" {
		s.Activity = nil
	}
	s.move(out, api.StateWorking, cause)
}

// folders are where Claude works.
type folders struct {
	Cwd   string `json:"cwd"`            // the session's
	Shell string `json:"here,omitempty"` // where its shell is now, once a callback has said
}

func (f *folders) shell() string { return cmp.Or(f.Shell, f.Cwd) }
