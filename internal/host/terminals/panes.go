package terminals

import (
	"context"
	"errors"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/host/rules"
	"github.com/reins/reins/internal/host/run"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/terminal/mirror"
	"github.com/reins/reins/internal/terminal/tmux"
)

// Panes shows the terminals that are in tmux, and types into them. It is safe for concurrent use.
type Panes struct {
	Runs   *run.Registry
	Powers rules.Powers
	// OnlySandboxed is set on a host with sandbox = "always", which may have adopted a terminal that has none.
	OnlySandboxed bool
	Typed         func(run string) // is called after keys have been typed
}

// View returns what a run's pane shows, with the agent's secrets covered.
func (p Panes) View(ctx context.Context, id string) (tmux.View, *api.Failure) {
	return viewOf(ctx, p.Runs.Get(id))
}

func viewOf(ctx context.Context, r *run.Run) (tmux.View, *api.Failure) {
	pane, failure := paneOf(r)
	if failure != nil {
		return tmux.View{}, failure
	}
	view, err := pane.View(ctx)
	for y, row := range view.Rows {
		view.Rows[y] = r.Secrets.Known().Cover(row)
	}
	return view, paneFailure(err)
}

// TypeKeys checks the host's own setting, whatever the hub believes of it.
func (p Panes) TypeKeys(ctx context.Context, request link.TypeKeys) (done link.Done, _ *api.Failure) {
	if failure := p.Powers.Need(home.AllowKeys, "raw keystrokes"); failure != nil {
		return done, failure
	}
	for _, keys := range request.Keys {
		r := p.Runs.Get(request.Run)
		pane, failure := paneOf(r)
		if failure != nil {
			return done, failure
		}
		if r.Terminal().NotifyOnly {
			return done, &api.Failure{Code: api.CodeHostRefuses, Message: "This terminal is watched with --notify-only, so nothing is typed into it."}
		}
		if p.OnlySandboxed && !r.Standing().Sandboxed {
			return done, &api.Failure{Code: api.CodeSandboxRequired, Message: `This terminal has no sandbox, and its host has sandbox = "always".`}
		}
		if err := pane.Type(ctx, keys); err != nil {
			return done, paneFailure(err)
		}
	}
	p.Typed(request.Run)
	return done, nil
}

// paneOf takes nil for a run that is gone.
func paneOf(r *run.Run) (mirror.Agent, *api.Failure) {
	if r != nil {
		if t := r.Terminal(); t != nil && t.Pane != "" {
			// The run lasts as long as a process that may be only the agent's wrapper.
			if own, err := proc.Find(t.PID); err == nil && r.TerminalProcess.Running() {
				return mirror.Agent{Pane: tmux.Pane{Socket: t.Socket, ID: t.Pane}, Process: own.ID}, nil
			}
		}
	}
	return mirror.Agent{}, noTerminal("The agent has exited, or is not in a pane of tmux.")
}

func noTerminal(message string) *api.Failure {
	return &api.Failure{Code: api.CodeNoTerminal, Message: message}
}

func paneFailure(err error) *api.Failure {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, mirror.ErrAway):
		return noTerminal("The agent has exited or is suspended, so its pane is neither shown nor typed into.")
	case errors.Is(err, mirror.ErrHidden):
		return noTerminal("The pane may show a shell's text just now, so it is hidden until the agent draws its own.")
	case errors.Is(err, tmux.ErrNoPane):
		return noTerminal("The agent's pane has been closed.")
	}
	return noTerminal("The pane cannot be reached: " + err.Error())
}
