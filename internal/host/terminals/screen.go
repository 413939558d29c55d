package terminals

import (
	"context"

	"github.com/reins/reins/internal/host/run"
	"github.com/reins/reins/internal/terminal/hooked"
	"github.com/reins/reins/internal/terminal/mirror"
	"github.com/reins/reins/internal/terminal/screen"
	"github.com/reins/reins/internal/terminal/tmux"
	"github.com/reins/reins/internal/terminal/typist"
)

// target is the agent as a typist needs it. For one in a sandbox, the process in the pane is the command that relays its keys.
func (p *hookedProcess) target() typist.Target {
	cp, t := p.w.State, p.w.State.Terminal
	target := typist.Target{Pane: tmux.Pane{Socket: t.Socket, ID: t.Pane}, Agent: cp.Agent, Process: t.AgentProcess()}
	if p.w.Sandbox.InUse() {
		target.Listing = p.files.listing
	}
	return target
}

// sightOf puts a reading of a run's screen in the driver's terms.
func sightOf(ctx context.Context, r *run.Run, reading screen.Reading) hooked.Sight {
	s := hooked.Sight{Idle: reading.State == screen.Idle, Working: reading.State == screen.Working, Startup: reading.State == screen.Startup}
	s.Unknown = reading.State == screen.Unknown || reading.State == screen.Overlay || s.Startup
	if reading.Composer() && reading.Pending == 0 {
		return s
	}
	s.Ask, s.Fingerprint = new(reading.Ask()), reading.Fingerprint
	if call, ok := reading.Call(); ok {
		s.Call = &call
	}
	// A card has only what the live terminal would show, as the rest may be a shell's.
	if dialog := s.Ask.Dialog; dialog != nil && dialog.Screen != "" {
		view, _ := viewOf(ctx, r) // which is empty if nothing may be shown
		dialog.Screen = mirror.Text(view)
	}
	return s
}
