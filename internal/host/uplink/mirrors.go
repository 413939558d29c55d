package uplink

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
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
	conn  *Connection
	view  func(ctx context.Context, run string) (tmux.View, *api.Failure)
	spent chan struct{} // holds one for each frame that the hub has yet to give credit for

	mu       sync.Mutex
	byStream map[string]*mirroring
}

type mirroring struct {
	run         string
	incarnation atomic.Int64 // 0 ends it
	poke        chan struct{}
}

func newMirrors(conn *Connection) *mirrors {
	return &mirrors{conn: conn, view: conn.uplink.View, spent: make(chan struct{}, link.RelayWindow), byStream: map[string]*mirroring{}}
}

// grant is the reader's alone.
func (m *mirrors) grant(credit int64) {
	for ; credit > 0 && len(m.spent) > 0; credit-- {
		<-m.spent
	}
}

// poke has a run's pane read at once.
func (m *mirrors) poke(run string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, one := range m.byStream {
		if one.run == run {
			link.Signal(one.poke)
		}
	}
}

// watch starts, restarts or ends a stream.
func (m *mirrors) watch(ctx context.Context, w *link.Watch) {
	m.mu.Lock()
	defer m.mu.Unlock()
	one := m.byStream[w.Stream]
	if one == nil {
		one = &mirroring{run: w.Run, poke: make(chan struct{}, 1)}
		m.byStream[w.Stream] = one
		defer m.conn.Go(func() error { return m.paint(ctx, w, one) })
	}
	one.incarnation.Store(w.Incarnation)
	if w.Incarnation == 0 {
		delete(m.byStream, w.Stream)
	}
	link.Signal(one.poke)
}

// paint sends what has changed since it last had credit, so a slow link skips pictures and queues none.
func (m *mirrors) paint(ctx context.Context, w *link.Watch, one *mirroring) error {
	var (
		painter  mirror.Painter
		painted  int64
		told     string // why there is no picture
		activeAt time.Time
	)
	for pause := slowLook; ; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		case <-one.poke:
			activeAt = time.Now()
		}
		if now := one.incarnation.Load(); now == 0 {
			return nil
		} else if now != painted {
			painter, painted, told = mirror.Painter{}, now, ""
		}
		began := time.Now()
		view, failure := m.view(ctx, w.Run)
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
			case m.spent <- struct{}{}:
			}
			f.Stream, f.Incarnation, activeAt = w.Stream, painted, time.Now()
			if err := m.conn.Send(ctx, f); err != nil {
				return err
			}
		}
		pause = slowLook
		if time.Since(activeAt) < stillTime {
			pause = quickLook
		}
		pause = max(pause, min(4*took, stillTime)) // a busy tmux is left to its own clients
	}
}
