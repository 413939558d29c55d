package hostlink

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reins/reins/internal/link"
)

// A note may be lost, so a replica asks for a terminal anew this often. A wish that is not renewed ends.
const (
	RenewEvery = 5 * time.Second
	wishLife   = 4 * RenewEvery
)

// terminals asks a host for the pictures of terminals, and gives it credit for them.
type terminals struct {
	conn     *link.Conn
	watches  chan *link.Watch
	owed     atomic.Int64 // credit
	consumed chan struct{}
	wishes   sync.Map // of other replicas, by the stream that the host knows each as
}

type wish struct {
	run string
	at  time.Time
}

func newTerminals(conn *link.Conn) *terminals {
	return &terminals{conn: conn, watches: make(chan *link.Watch, 16), consumed: make(chan struct{}, 1)}
}

// took gives credit for a piece of a picture. If another replica asked for it, it returns that one's name, and
// gives the stream the name that it has there. It is called by the link's reader, so it waits for nothing.
func (t *terminals) took(p *link.Produce) (replica string, ok bool) {
	t.owed.Add(1)
	link.Signal(t.consumed)
	if len(p.Chunk) > link.RelayChunkBytes {
		return "", false
	}
	if _, wished := t.wishes.Load(p.Stream); wished {
		p.Stream, replica, _ = strings.Cut(p.Stream, "@")
	}
	return replica, true
}

// watchFor gives another replica a stream of its own, so that their incarnations are kept apart. It never waits.
func (t *terminals) watchFor(replica string, w *link.Watch) {
	w.Stream += "@" + replica
	t.wishes.Store(w.Stream, wish{w.Run, time.Now()})
	select {
	case t.watches <- w:
	default:
	}
}

func (t *terminals) run(ctx context.Context, replicated bool) (err error) {
	var expire <-chan time.Time
	if replicated {
		expire = time.Tick(wishLife)
	}
	for err == nil {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case w := <-t.watches:
			err = t.conn.Send(ctx, w)
		case <-t.consumed:
			err = t.conn.Send(ctx, &link.Credit{Credit: t.owed.Swap(0)})
		case <-expire:
			for stream, kept := range t.wishes.Range {
				if w := kept.(wish); err == nil && time.Since(w.at) > wishLife && t.wishes.CompareAndDelete(stream, kept) {
					err = t.conn.Send(ctx, &link.Watch{Stream: stream.(string), Run: w.run})
				}
			}
		}
	}
	return err
}
