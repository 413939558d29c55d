package host

import (
	"context"
	"net"
	"os"
	"slices"
	"sync"

	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/host/launch"
	"github.com/reins/reins/internal/keeper"
)

// fakeKeeper keeps the keeper's contract in memory. Like a real one, it outlives its host.
type fakeKeeper struct {
	dir string

	mu      sync.Mutex
	changed *sync.Cond
	starts  int
	started bool
	alive   bool
	strays  bool
	slow    bool // a stop begins, and the agent goes on until the test ends it
	deaf    bool // writes are lost on their way
	journal []keeper.Item
	stdin   []string
	lastID  uint64
}

func newFakeKeeper(dir string) *fakeKeeper {
	k := &fakeKeeper{dir: dir}
	k.changed = sync.NewCond(&k.mu)
	return k
}

// with calls fn under the lock, and wakes whoever waits for a change.
func (k *fakeKeeper) with(fn func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	fn()
	k.changed.Broadcast()
}

func (k *fakeKeeper) exit(status keeper.Status) {
	if k.alive {
		k.journal, k.alive = append(k.journal, keeper.Item{Kind: keeper.Exit, Exit: &status}), false
	}
}

func (k *fakeKeeper) Start(string, keeper.Spec) error {
	k.with(func() {
		if !k.started {
			k.started, k.alive, k.starts = true, true, k.starts+1
		}
	})
	return os.MkdirAll(k.dir, 0o700)
}

func (k *fakeKeeper) Alive() (alive bool)      { k.with(func() { alive = k.alive }); return alive }
func (k *fakeKeeper) HasStrays() (strays bool) { k.with(func() { strays = k.strays }); return strays }
func (*fakeKeeper) Finished() bool             { return false }
func (*fakeKeeper) Agent() proc.ID             { return proc.ID{} }

func (k *fakeKeeper) End(context.Context) error {
	k.with(func() { k.exit(keeper.Status{Stopped: true}) })
	return nil
}

func (k *fakeKeeper) Reset(context.Context) error {
	k.with(func() { k.started, k.alive, k.journal = false, false, nil })
	return nil
}

func (k *fakeKeeper) OpenJournal(at keeper.Cursor) (launch.Journal, error) {
	return &fakeJournal{k, at}, nil
}

func (k *fakeKeeper) Dial(context.Context) (launch.KeeperConn, error) {
	if !k.Alive() {
		return nil, keeper.ErrGone
	}
	return &fakeConn{k: k, seen: -1}, nil
}

type fakeJournal struct {
	k  *fakeKeeper
	at keeper.Cursor
}

func (j *fakeJournal) Cursor() keeper.Cursor { return j.at }
func (*fakeJournal) Close() error            { return nil }

func (j *fakeJournal) Next() (item keeper.Item, ok bool, _ error) {
	j.k.with(func() {
		if ok = j.at.Record < int64(len(j.k.journal)); ok {
			item = j.k.journal[j.at.Record]
			j.at.Record++
		}
	})
	return item, ok, nil
}

type fakeConn struct {
	k      *fakeKeeper
	seen   int
	closed bool
}

func (*fakeConn) Trim(keeper.Cursor) error { return nil }
func (c *fakeConn) Close() error           { c.k.with(func() { c.closed = true }); return nil }

func (c *fakeConn) Write(id uint64, data []byte) error {
	k := c.k
	k.with(func() {
		if id > k.lastID && k.alive && !k.deaf {
			k.lastID, k.stdin, k.journal = id, append(k.stdin, string(data)), append(k.journal, keeper.Item{Kind: keeper.Stdin, ID: id})
		}
	})
	return nil
}

func (c *fakeConn) Stop() error {
	k := c.k
	k.with(func() {
		if k.alive && !slices.ContainsFunc(k.journal, func(item keeper.Item) bool { return item.Kind == keeper.Stop }) {
			k.journal = append(k.journal, keeper.Item{Kind: keeper.Stop})
		}
		if !k.slow {
			k.exit(keeper.Status{Stopped: true})
		}
	})
	return nil
}

func (c *fakeConn) Wait() error {
	k := c.k
	k.mu.Lock()
	defer k.mu.Unlock()
	for !c.closed && k.alive && c.seen == len(k.journal) {
		k.changed.Wait()
	}
	c.seen = len(k.journal)
	if c.closed {
		return net.ErrClosed
	} else if !k.alive {
		return keeper.ErrGone
	}
	return nil
}
