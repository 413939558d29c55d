// Package background owns the work that outlasts the request that began it, so that the hub can wait for all of it
// before it closes the database.
package background

import (
	"context"
	"sync"
)

// Group is the hub's goroutines. Its context ends when the hub stops serving.
type Group struct {
	sync.WaitGroup
	ctx  context.Context
	stop context.CancelFunc
}

func NewGroup() *Group {
	ctx, stop := context.WithCancel(context.Background())
	return &Group{ctx: ctx, stop: stop}
}

func (g *Group) Context() context.Context { return g.ctx }

// Stop ends the context. It does not wait.
func (g *Group) Stop() { g.stop() }
