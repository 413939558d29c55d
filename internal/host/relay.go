package host

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/terminal/mirror"
	"github.com/reins/reins/internal/terminal/tmux"
)

// How often a watched pane is read: quickly until it has stood still for a while.
const (
	quickLook = 50 * time.Millisecond
	slowLook  = 250 * time.Millisecond
	stillTime = time.Second
)

// mirrors are the terminals that somebody watches over one connection.
type mirrors struct {
	spent chan struct{} // holds one for each frame that the hub has yet to give credit for

	mu       sync.Mutex
	byStream map[string]*mirroring
}

type mirroring struct {
	run         string
	incarnation atomic.Int64 // 0 ends it
	poke        chan struct{}
}

func newMirrors() *mirrors {
	return &mirrors{spent: make(chan struct{}, link.RelayWindow), byStream: map[string]*mirroring{}}
}

// grant is the reader's alone.
func (m *mirrors) grant(credit int64) {
	for ; credit > 0 && len(m.spent) > 0; credit-- {
		<-m.spent
	}
}

func (m *mirrors) poke(run string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, one := range m.byStream {
		if one.run == run {
			link.Signal(one.poke)
		}
	}
}

func (c *connection) watchTerminal(ctx context.Context, w *link.Watch) {
	c.mirrors.mu.Lock()
	defer c.mirrors.mu.Unlock()
	one := c.mirrors.byStream[w.Stream]
	if one == nil {
		one = &mirroring{run: w.Run, poke: make(chan struct{}, 1)}
		c.mirrors.byStream[w.Stream] = one
		defer c.group.Go(func() error { return c.mirror(ctx, w, one) })
	}
	if one.incarnation.Store(w.Incarnation); w.Incarnation == 0 {
		delete(c.mirrors.byStream, w.Stream)
	}
	link.Signal(one.poke)
}

// mirror sends what has changed since it last had credit, so a slow link skips pictures and queues none.
func (c *connection) mirror(ctx context.Context, w *link.Watch, one *mirroring) error {
	var (
		painter  mirror.Painter
		painted  int64
		told     string // why there is no picture
		activeAt time.Time
	)
	for rest := slowLook; ; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(rest):
		case <-one.poke:
			activeAt = time.Now()
		}
		if now := one.incarnation.Load(); now == 0 {
			return nil
		} else if now != painted {
			painter, painted, told = mirror.Painter{}, now, ""
		}
		began := time.Now()
		view, failure := c.host.view(ctx, w.Run)
		took := time.Since(began)

		var frames []*link.Produce
		if failure == nil {
			for picture := painter.Paint(view); picture != ""; {
				chunk := text.Head(picture, link.RelayChunkBytes)
				frames, picture = append(frames, &link.Produce{Chunk: chunk}), picture[len(chunk):]
			}
			told = ""
		} else if failure.Message != told {
			painter, told, frames = mirror.Painter{}, failure.Message, []*link.Produce{{Failure: failure}}
		}
		for _, f := range frames {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case c.mirrors.spent <- struct{}{}:
			}
			f.Stream, f.Incarnation, activeAt = w.Stream, painted, time.Now()
			if err := c.conn.Send(ctx, f); err != nil {
				return err
			}
		}
		if rest = slowLook; time.Since(activeAt) < stillTime {
			rest = quickLook
		}
		rest = max(rest, min(4*took, stillTime)) // a busy tmux is left to its own clients
	}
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

func (h *Host) paneOf(id string) (mirror.Agent, *api.Terminal, *api.Failure) {
	if r := h.run(id); r != nil {
		if t := r.terminal.Load(); t != nil && t.Pane != "" {
			// The run lasts as long as a process that may be only the agent's wrapper.
			if own, err := proc.Find(t.PID); err == nil && r.process.Running() {
				return mirror.Agent{Pane: tmux.Pane{Socket: t.Socket, ID: t.Pane}, Process: own.ID}, t, nil
			}
		}
	}
	return mirror.Agent{}, nil, noTerminal("The agent has exited, or is not in a pane of tmux.")
}

func (h *Host) view(ctx context.Context, run string) (tmux.View, *api.Failure) {
	agent, _, failure := h.paneOf(run)
	if failure != nil {
		return tmux.View{}, failure
	}
	view, err := agent.View(ctx)
	if r := h.run(run); r != nil {
		for y, row := range view.Rows {
			view.Rows[y] = r.secrets.set.Load().Cover(row)
		}
		return view, paneFailure(err)
	}
	return tmux.View{}, paneFailure(mirror.ErrAway)
}

// trimScreen leaves on a card only what the live terminal would show, as the rest may be a shell's.
func (r *run) trimScreen(ctx context.Context, ask *api.Ask) {
	if ask != nil && ask.Dialog != nil && ask.Dialog.Screen != "" {
		view, _ := r.host.view(ctx, r.id) // which is empty if nothing may be shown
		ask.Dialog.Screen = mirror.Text(view)
	}
}

// typeKeys checks the host's own setting, whatever the hub believes of it.
func (h *Host) typeKeys(ctx context.Context, call link.TypeKeys) *api.Failure {
	if failure := h.need(home.AllowKeys, "raw keystrokes"); failure != nil {
		return failure
	}
	for _, keys := range call.Keys {
		agent, terminal, failure := h.paneOf(call.Run)
		if failure != nil {
			return failure
		}
		if terminal.NotifyOnly {
			return &api.Failure{Code: api.CodeHostRefuses, Message: "This terminal is watched with --notify-only, so nothing is typed into it."}
		}
		if err := agent.Type(ctx, keys); err != nil {
			return paneFailure(err)
		}
	}
	if c := h.connection(); c != nil {
		c.mirrors.poke(call.Run)
	}
	return nil
}
