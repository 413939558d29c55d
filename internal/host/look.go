package host

import (
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"runtime"
	"strconv"
	"time"

	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/terminal/hooked"
	"github.com/reins/reins/internal/terminal/screen"
	"github.com/reins/reins/internal/terminal/tmux"
	"github.com/reins/reins/internal/terminal/typist"
	"github.com/reins/reins/internal/workspace"
)

const captureTime = 3 * time.Second

// look tells the driver what there is to see, and reports whether it stopped short of the transcript's end.
func (a *attendant) look(ctx context.Context, cmd *command) (more bool) {
	t, fromHook := a.cp.Terminal, cmd != nil && cmd.hook != nil
	if a.cp.Agent == claude.Name {
		status := a.listed()
		a.driver.Listed(status)
		if more = a.readTranscript(); !more && fromHook && cmd.hook.event != nil {
			a.followHook(ctx, cmd.hook.event)
		} else if !more {
			a.followList(ctx, status.Conversation)
		}
	}
	if fromHook { // it waits, and a capture takes longer than all the rest
		return more
	}
	var sight hooked.Sight
	if t.Pane != "" && a.driver.WantsScreen() {
		ctx, cancel := context.WithTimeout(ctx, captureTime)
		defer cancel()
		reading, err := typist.Look(ctx, a.target())
		if err == nil {
			sight = sightOf(reading)
			a.trimScreen(ctx, sight.Ask)
		} else if !errors.Is(err, typist.ErrGone) { // what it showed last stands
			return more
		}
	}
	a.driver.Saw(sight, a.run.step.Now)
	return more
}

// listed returns Claude's entry in its own list. A killed Claude leaves its file, and its pid may have gone to another.
func (a *attendant) listed() (s hooked.Status) {
	pid := a.cp.Terminal.PID
	data, err := workspace.ReadStart(filepath.Join(a.claudeFolder(), "sessions", strconv.Itoa(pid)+".json"), maxSettingsBytes)
	if err != nil {
		return s
	} else if json.Unmarshal(data, &s) != nil { // it is being written
		return a.status
	}
	if p, err := proc.Find(pid); err != nil || runtime.GOOS == "linux" && s.Start != strconv.FormatUint(p.Start, 10) {
		return hooked.Status{}
	}
	a.status = s
	return s
}

func (a *attendant) target() typist.Target {
	t := a.cp.Terminal
	return typist.Target{Pane: tmux.Pane{Socket: t.Socket, ID: t.Pane}, Agent: a.cp.Agent, Process: t.own()}
}

func sightOf(r screen.Reading) hooked.Sight {
	s := hooked.Sight{Idle: r.State == screen.Idle, Working: r.State == screen.Working}
	s.Startup = r.State == screen.Startup
	s.Unknown = r.State == screen.Unknown || r.State == screen.Overlay || s.Startup
	if !r.Composer() || r.Pending > 0 {
		s.Ask, s.Fingerprint = new(r.Ask()), r.Fingerprint
		if call, ok := r.Call(); ok {
			s.Call = &call
		}
	}
	return s
}

// press returns a denial's message as it was typed, if that took backslashes.
func press(ctx context.Context, target typist.Target, effect hooked.Effect) (escaped string, err error) {
	switch {
	case effect.Interrupt:
		return "", typist.Interrupt(ctx, target)
	case effect.Answer != nil:
		return typist.Answer(ctx, target, effect.Answer.Fingerprint, effect.Answer.Answer)
	}
	return "", typist.Prompt(ctx, target, effect.Prompt)
}
